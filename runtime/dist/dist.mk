# Installing and packaging. The installed tree names no absolute path, so it can be moved.

DIST ?= .build/dist

.PHONY: install uninstall dist dist-binary dist-source test-dist

install: all
	@runtime/dist/tree.sh install "$(DESTDIR)$(PREFIX)" $(OUT)

uninstall:
	@runtime/dist/tree.sh uninstall "$(DESTDIR)$(PREFIX)"

dist: dist-binary dist-source

dist-binary: all
	@$(NEED) dist
	@runtime/dist/package.sh binary $(OUT) "$(DIST)"

dist-source:
	@runtime/dist/package.sh source $(OUT) "$(DIST)"

test-dist: all
	@$(NEED) test
	@CCM_BIN=$(CCM) node tests/support/run.js tests/dist
