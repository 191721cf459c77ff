$(eval $(call module,tail,runtime/io/tail.c))
