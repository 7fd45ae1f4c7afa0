# The examples in the README and the manual. The Lua tests run the Lua ones.

.PHONY: test-docs
test: test-docs
# With the features of `make test-rust`, so that the two share one build.
test-docs: $(STATIC)
	@$(CARGO) build --quiet --locked --target-dir $(CARGO_TARGET_DIR) --package coweave --features capi
	@CC='$(CC) $(WARNINGS)' CXX='$(CXX) $(WARNINGS)' LIBS='$(STATIC) $(SYSTEM_LIBS)' \
		RUST_LIBS='$(CARGO_TARGET_DIR)/debug' tests/docs/run $(BUILD)/docs README.md docs/*.md

.PHONY: reference test-reference
reference:
	python3 scripts/reference.py write

test-all: test-reference
test-reference:
	python3 scripts/reference.py check
