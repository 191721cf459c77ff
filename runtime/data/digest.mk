$(eval $(call module,digest,runtime/data/digest.c,libcrypto))
