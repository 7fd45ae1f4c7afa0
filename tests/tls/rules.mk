# libcoweave-tls, against itself and against OpenSSL and curl. `make test-tls-NAME` runs one file's tests.

TLS_TESTS := $(basename $(notdir $(wildcard tests/tls/*.c)))
CERTIFICATES = $(BUILD)/tests/tls/files
TLS_TEST_INPUTS = $(wildcard tests/tls/*.h tests/c/*.h) $(HEADERS) $(TLS_STATIC) $(STATIC)
TLS_TEST_FLAGS = -std=c11 $(CFLAGS) $(WARNINGS) -D_GNU_SOURCE -Iinclude $< $(TLS_STATIC) $(STATIC) \
	$(SYSTEM_LIBS) -o $@

$(CERTIFICATES)/made: tests/tls/make-certificates
	@$< $(@D)

.PRECIOUS: $(BUILD)/tests/tls/c/% $(BUILD)/tests/tls/asan/%
$(BUILD)/tests/tls/c/%: tests/tls/%.c $(TLS_TEST_INPUTS)
	@mkdir -p $(@D)
	@$(CC) $(TLS_TEST_FLAGS)
$(BUILD)/tests/tls/asan/%: tests/tls/%.c $(TLS_TEST_INPUTS)
	@mkdir -p $(@D)
	@clang -fsanitize=address $(TLS_TEST_FLAGS)

test-tls-%: $(BUILD)/tests/tls/c/% $(CERTIFICATES)/made
	@cd $(CERTIFICATES) && $(abspath $<)
test-sanitized-tls-%: $(BUILD)/tests/tls/asan/% $(CERTIFICATES)/made
	@cd $(CERTIFICATES) && $(abspath $<)

.PHONY: test-tls test-tls-rust
test-tls-rust: $(CERTIFICATES)/made
	CERTIFICATES=$(abspath $(CERTIFICATES)) $(CARGO) test --quiet --locked --package coweave-tls

test-all: test-tls
test-tls: $(TLS_TESTS:%=test-tls-%) $(TLS_TESTS:%=test-sanitized-tls-%) test-tls-rust
# These install the library, and must not build it at the same time as another target does.
test-install test-packaging: $(TLS_STATIC) $(TLS_SHARED)
