$(eval $(call module,regex,runtime/data/regex.c,libpcre2-8))
