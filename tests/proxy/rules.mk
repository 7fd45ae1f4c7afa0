# c_examples/proxy.c, built with ASan, between a client and a backend of the test's own, and under wrk.

PROXY_TESTS = $(BUILD)/tests/proxy

$(PROXY_TESTS)/proxy: c_examples/proxy.c $(HEADERS) $(TLS_STATIC) $(STATIC)
	@mkdir -p $(@D)
	@clang -fsanitize=address $(EXAMPLE_FLAGS) -Iinclude $< $(filter %.a,$^) $(SYSTEM_LIBS) -o $@
$(PROXY_TESTS)/behaviour: tests/proxy/behaviour.c $(wildcard tests/c/*.h) $(HEADERS) $(TLS_STATIC) $(STATIC)
	@mkdir -p $(@D)
	@$(CC) $(TLS_TEST_FLAGS)

.PHONY: test-example-proxy
test-examples: test-example-proxy
test-example-proxy: $(PROXY_TESTS)/behaviour $(PROXY_TESTS)/proxy $(BUILD)/tests/tls/files/made
	@cd $(CERTIFICATES) && PROXY=$(abspath $(word 2,$^)) $(abspath $<)
