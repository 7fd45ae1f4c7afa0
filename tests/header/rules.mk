# The committed C header against the Rust source, from which `make header` rewrites it.

.PHONY: header test-header lint-header
header:
	REWRITE_HEADER=1 $(CARGO) test --locked $(TOOL_TEST_PACKAGES) --test header

test-all: test-header
test-header:
	$(CARGO) test --quiet --locked $(TOOL_TEST_PACKAGES) --test header

lint: lint-header
lint-header:
	$(CARGO) clippy --locked $(TOOL_TEST_PACKAGES) --tests -- -D warnings
