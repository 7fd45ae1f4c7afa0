# cw_cooperate beside a thread for each client, against a Redis server on loopback.

COOPERATE_BENCH := $(addprefix $(BUILD)/bench/cooperate_,tasks threads outside)

.PHONY: bench-cooperate
bench: bench-cooperate
bench-cooperate: $(COOPERATE_BENCH)
	@tests/cooperate/with-servers redis benches/cooperate/table $(BUILD)/bench

$(BUILD)/bench/cooperate_tasks: benches/cooperate/redis.c $(HEADERS) $(BUILD)/lib/libcoweave-cooperate.so | $(BUILD)/bench
	gcc $(BENCH_CFLAGS) -DIN_TASKS $< -lhiredis $(COOPERATE_LINK_shared) -o $@
$(BUILD)/bench/cooperate_threads: benches/cooperate/redis.c | $(BUILD)/bench
	gcc $(BENCH_CFLAGS) $< -lhiredis -lpthread -o $@
$(BUILD)/bench/cooperate_outside: benches/cooperate/outside.c $(HEADERS) $(BUILD)/lib/libcoweave-cooperate.so | $(BUILD)/bench
	gcc $(BENCH_CFLAGS) $< $(COOPERATE_LINK_shared) -ldl -o $@

# They must keep building.
test-all: $(COOPERATE_BENCH)
