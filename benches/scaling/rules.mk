# Each operation at n and at 10n: in processor time as a benchmark, and in instructions as a test.

$(BUILD)/bench/scaling: benches/scaling/scaling.c $(HEADERS) $(STATIC)
	@mkdir -p $(@D)
	@$(CC) -O2 $(WARNINGS) -Iinclude $< $(STATIC) $(SYSTEM_LIBS) -o $@

.PHONY: bench-scaling test-scaling
bench: bench-scaling
bench-scaling: $(BUILD)/bench/scaling
	@$< 10000

test-all: test-scaling
test-scaling: $(BUILD)/bench/scaling
	@benches/scaling/check $<
