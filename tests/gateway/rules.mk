# Real clients against the real gateway. `make test-gateway-NAME` runs one file's tests.

GATEWAY_TESTS := $(basename $(notdir $(wildcard tests/gateway/*.c)))
GATEWAY_CLIENTS = $(BUILD)/tests/gateway
GATEWAY_ASAN = $(GATEWAY_CLIENTS)/gateway-asan
GATEWAY_TSAN = $(GATEWAY_CLIENTS)/gateway-tsan

.PHONY: test-gateway test-gateway-all test-gateway-curl test-gateway-wrk
.PRECIOUS: $(GATEWAY_CLIENTS)/%

$(GATEWAY_CLIENTS)/%: tests/gateway/%.c $(wildcard tests/gateway/*.h) tests/c/check.h
	@mkdir -p $(@D)
	@$(CC) $(EXAMPLE_FLAGS) $< -o $@

$(GATEWAY_ASAN): $(GATEWAY_INPUTS)
	@mkdir -p $(@D)
	@clang -fsanitize=address,undefined -fno-sanitize-recover=all $(GATEWAY_BUILD)

$(GATEWAY_TSAN): $(GATEWAY_INPUTS)
	@mkdir -p $(@D)
	@clang -fsanitize=thread $(GATEWAY_BUILD)

test-threaded-gateway-%: $(GATEWAY_CLIENTS)/% $(GATEWAY_TSAN)
	@GATEWAY=$(GATEWAY_TSAN) GATEWAY_IS_THREADED=1 TSAN_OPTIONS=halt_on_error=1:atexit_sleep_ms=0 $<
test-gateway-%: $(GATEWAY_CLIENTS)/% $(GATEWAY)
	@GATEWAY=$(GATEWAY) $<
test-sanitized-gateway-%: $(GATEWAY_CLIENTS)/% $(GATEWAY_ASAN)
	@GATEWAY=$(GATEWAY_ASAN) $<
test-gateway-curl test-gateway-wrk: test-gateway-%: $(GATEWAY)
	@GATEWAY=$(GATEWAY) tests/gateway/with-gateway tests/gateway/$*

test: test-gateway
test-gateway: $(GATEWAY_TESTS:%=test-gateway-%)
test-all: test-gateway-all
test-gateway-all: $(addprefix test-sanitized-gateway-,$(filter-out bare_%,$(GATEWAY_TESTS)))
test-gateway-all: test-gateway-curl test-gateway-wrk
test-gateway-all: $(addprefix test-threaded-gateway-,threads requests handlers)
