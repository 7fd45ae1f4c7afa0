# The crate as another crate's dependency: what must not compile, `panic = "abort"`, and features.

.PHONY: test-crate test-rejected rejected lint-crate
test: test-crate
test-crate:
	@CARGO='$(CARGO)' tests/crate/run $(abspath $(BUILD))/crate

# Not in `make test`, since the recorded messages depend on the compiler's version.
test-all: test-rejected
test-rejected:
	$(CARGO) test --quiet --locked $(TOOL_TEST_PACKAGES) --test rejected
rejected:
	TRYBUILD=overwrite $(CARGO) test --locked $(TOOL_TEST_PACKAGES) --test rejected unsound

lint: lint-crate
lint-crate:
	rustfmt --edition 2024 --check tests/crate/*.rs tests/crate/rejected/*.rs tests/install/*.rs
