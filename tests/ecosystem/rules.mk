# The crate with other people's Rust libraries: anyhow, hyper, tokio and the like.

.PHONY: test-ecosystem lint-ecosystem
test-all: test-ecosystem
test-ecosystem: $(BUILD)/tests/tls/files/made
	CERTIFICATES=$(abspath $(<D)) $(CARGO) test --quiet --locked --package coweave-ecosystem-tests
	$(CARGO) run --quiet --locked --package coweave-ecosystem-tests --example hyper
	$(CARGO) run --quiet --locked --package coweave-ecosystem-tests --example own_errors
	$(CARGO) test --quiet --locked --package coweave --features tracing --doc tracing

lint: lint-ecosystem
lint-ecosystem:
	$(CARGO) clippy --locked --package coweave-ecosystem-tests --all-targets -- -D warnings
	$(CARGO) clippy --locked --package coweave --features futures-io -- -D warnings
	$(CARGO) clippy --locked --package coweave --features tokio,tracing -- -D warnings
