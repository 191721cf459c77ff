# make test-claude: the real Claude Code client, isolated and offline. ONLY=NAME runs one file.

.PHONY: test-claude
test-claude: all tests/node_modules tests/claude/node_modules
	@$(NEED) claude
	@CCM_BIN=$(CCM) tests/claude/isolate.sh node tests/support/run.js \
	  $(or $(ONLY:%=tests/claude/%.test.js),$(wildcard tests/claude/*.test.js))

tests/claude/node_modules: tests/claude/package-lock.json
	@$(NEED) test
	cd tests/claude && npm ci --ignore-scripts --no-audit --no-fund
	@touch $@
