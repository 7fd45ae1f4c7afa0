# The examples and links in the README and the manual. The Lua tests run the Lua ones.

MANUAL := README.md $(wildcard docs/*.md)

.PHONY: test-docs
test: test-docs
# With the features of `make test-rust`, so that the two share one build.
test-docs: $(STATIC)
	@$(CARGO) build --quiet --locked --target-dir $(CARGO_TARGET_DIR) --package coweave --features capi
	@CC='$(CC) $(WARNINGS)' CXX='$(CXX) $(WARNINGS)' LIBS='$(STATIC) $(SYSTEM_LIBS)' \
		RUST_LIBS='$(CARGO_TARGET_DIR)/debug' tests/docs/run $(BUILD)/docs \
		$(filter-out docs/tutorial.md,$(MANUAL))

.PHONY: test-links
test-docs: test-links
test-links:
	@tests/docs/links $(MANUAL)

# Its last step needs the openssl command, which `make test` does without.
.PHONY: test-tutorial
test-all: test-tutorial
test-tutorial: $(STATIC) $(TLS_STATIC)
	@CC='$(CC) $(WARNINGS)' LIBS='$(TLS_STATIC) $(STATIC) $(SYSTEM_LIBS)' \
		tests/docs/run $(BUILD)/tutorial docs/tutorial.md

.PHONY: reference test-reference
reference:
	python3 scripts/reference.py write

test-all: test-reference
test-reference:
	python3 scripts/reference.py check
