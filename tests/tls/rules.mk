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

$(BUILD)/tests/tls/asan/wrappers: tests/tls/wrappers.cpp $(TLS_TEST_INPUTS)
	@mkdir -p $(@D)
	@$(CXX) -std=c++17 -fno-exceptions $(WARNINGS) -Wpedantic -fsyntax-only -x c++ include/coweave/tls.hpp
	@clang++ -std=c++20 -fsanitize=address $(WARNINGS) -Iinclude $< $(filter %.a,$^) $(SYSTEM_LIBS) -o $@
$(BUILD)/tests/tls/asan/lua-host: tests/tls/host/lua.c $(BUILD)/lib/libcoweave-lua5.4.a $(TLS_TEST_INPUTS)
	@mkdir -p $(@D)
	@clang -fsanitize=address $(WARNINGS) -D_GNU_SOURCE -Iinclude $< $(filter %.a,$^) \
		$$(pkg-config --cflags --libs lua5.4) $(SYSTEM_LIBS) -o $@

.PRECIOUS: $(call lua_tls_module,%) $(BUILD)/lib/lua/%/coweave.so
test-module-tls-5.5: $(call lua_needs,5.5)
test-module-tls-%: $(BUILD)/lib/lua/%/coweave.so $(call lua_tls_module,%) $(CERTIFICATES)/made
	@$(call use_lua,$*) ulimit -n 4096 && CERTIFICATES=$(CERTIFICATES) LUA_CPATH='$(<D)/?.so' \
		lua$* tests/lua/main.lua tests/tls/module.lua

test-tls-%: $(BUILD)/tests/tls/c/% $(CERTIFICATES)/made
	@cd $(CERTIFICATES) && $(abspath $<)
test-sanitized-tls-%: $(BUILD)/tests/tls/asan/% $(CERTIFICATES)/made
	@cd $(CERTIFICATES) && $(abspath $<)

.PHONY: test-gateway-https
test-all: test-gateway-https
test-gateway-https: export GATEWAY_OPTIONS = --threads 2 --client-timeout 5 \
	--certificate $(CERTIFICATES)/server.pem --key $(CERTIFICATES)/server.key
test-gateway-https: $(GATEWAY_ASAN) $(CERTIFICATES)/made
	@GATEWAY=$< CURL_CA_BUNDLE=$(CERTIFICATES)/root.pem tests/gateway/with-gateway tests/gateway/https

.PHONY: test-tls test-tls-rust
test-tls-rust: $(CERTIFICATES)/made
	CERTIFICATES=$(abspath $(CERTIFICATES)) $(CARGO) test --quiet --locked --package coweave-tls

test-all: test-tls
test-tls: $(TLS_TESTS:%=test-tls-%) $(TLS_TESTS:%=test-sanitized-tls-%) test-tls-rust
test-tls: test-sanitized-tls-wrappers test-sanitized-tls-lua-host $(LUA_VERSIONS:%=test-module-tls-%)
# These install the library, and must not build it at the same time as another target does.
test-install test-packaging: $(TLS_STATIC) $(TLS_SHARED) $(call lua_tls_module,$(LUA))
test-packaging: $(call lua_tls_module,5.4) $(call lua_tls_module,jit)
