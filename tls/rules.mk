# libcoweave-tls.

TLS_RUST = $(DIST)/libcoweave_tls.a

all: $(TLS_STATIC) $(TLS_SHARED)

$(TLS_RUST): $(ASK_CARGO)
	@$(CARGO) rustc --quiet --locked --target-dir $(CARGO_TARGET_DIR) --package coweave-tls --lib \
		$(CARGO_FOR) --profile dist --no-default-features --features capi --crate-type staticlib $(RUSTC_ARGUMENTS)

$(BUILD)/tls.o: $(TLS_RUST) $(SEAL)
	@mkdir -p $(BUILD)/lib
	$(SEAL) $< $@ 'cw_tls_*'

$(TLS_STATIC): $(BUILD)/tls.o
	rm -f $@ && $(AR) rcs $@ $<

$(TLS_SHARED): $(BUILD)/tls.o $(SHARED)
	$(call link_library,$(NO_UNDEFINED) $(call run_path) $< -L$(@D) -lcoweave $(TLS_SYSTEM_LIBS))

.PHONY: lint-tls
lint: lint-tls
lint-tls:
	$(CARGO) clippy --locked --package coweave-tls --all-targets --features capi -- -D warnings
	RUSTDOCFLAGS='-D warnings' $(CARGO) doc --locked --package coweave-tls --no-deps

.PHONY: test-restated-tls
test-all: test-restated-tls
test-restated-tls:
	@tests/tls/restated '$(CXX)'
