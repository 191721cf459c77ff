$(eval $(call module,regex,$(addprefix runtime/data/,regex.c scan.c scan_shape.c),libpcre2-8))
