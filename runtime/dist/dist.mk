# Installing and packaging. The installed tree names no absolute path, so it can be moved.

INTO = $(DESTDIR)$(PREFIX)

.PHONY: install uninstall

install: all
	@runtime/dist/tree.sh install "$(INTO)" $(OUT)

uninstall:
	@runtime/dist/tree.sh uninstall "$(INTO)"
