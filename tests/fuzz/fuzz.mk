# make fuzz                      each target in tests/fuzz/targets, briefly and from a fixed seed
# make fuzz FUZZ_SECONDS=600     each for that long, adding to a corpus in .build/fuzz/corpus
# make fuzz ONLY=json            some targets; with INPUT=FILE, only that input

.PHONY: fuzz
fuzz:
	@$(NEED) fuzz
	@$(MAKE) --no-print-directory BUILD=fuzz CC=clang all
	@CCM_BIN=$(abspath .build/fuzz/bin/ccm) node tests/fuzz/run.js $(ONLY)

ifeq ($(BUILD),fuzz)
FLAGS_fuzz = $(FLAGS_sanitize) -fsanitize=fuzzer-no-link
LIBFUZZER := $(shell find "$$(clang -print-resource-dir)/" -name 'libclang_rt.fuzzer_no_main*.a' | \
  grep "$$(uname -m)")
$(OUT)/bin/ccm: $(call objects,tests/fuzz/driver.c) $(LIBFUZZER)
$(OUT)/bin/ccm: LDFLAGS += -lstdc++
endif
