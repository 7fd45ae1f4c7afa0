# The examples that use other libraries, against the real thing on loopback.

EXAMPLE_TESTS := $(addprefix test-example-,postgres downloads tls_echo glib)
DATABASE_TEST = $(BUILD)/tests/examples/postgres

.PHONY: test-examples $(EXAMPLE_TESTS)

test-all: test-examples
test-examples: $(EXAMPLE_TESTS)

$(DATABASE_TEST): tests/examples/database.c $(wildcard tests/c/*.h) \
		$(filter-out %/main.c,$(wildcard c_examples/postgres/*)) $(HEADERS) $(STATIC)
	$(build_example)

test-example-postgres: $(EXAMPLES)/postgres $(DATABASE_TEST)
	@tests/examples/postgres $^
test-example-downloads: $(EXAMPLES)/downloads $(GATEWAY)
	@GATEWAY=$(GATEWAY) tests/gateway/with-gateway tests/examples/downloads $<
test-example-tls_echo test-example-glib: test-example-%: $(EXAMPLES)/%
	@tests/examples/$* $<
