# A server's processor time for each connection, echo and TLS reply, beside bare epoll's and tokio's.

NETWORK_BENCH := $(addprefix $(BUILD)/bench/network_,ours client epoll)

.PHONY: bench-network
bench: bench-network
bench-network: $(NETWORK_BENCH) $(BUILD)/bench/tokio_network $(BUILD)/tests/tls/files/made
	@benches/network/table $(BUILD)/bench $(CERTIFICATES)

$(filter-out %epoll,$(NETWORK_BENCH)): $(BUILD)/bench/network_%: benches/network/%.c \
		benches/network/network.h $(HEADERS) $(TLS_STATIC) $(STATIC) | $(BUILD)/bench
	gcc $(BENCH_CFLAGS) $< $(TLS_STATIC) $(STATIC) $(SYSTEM_LIBS) -o $@
$(BUILD)/bench/network_epoll: benches/network/epoll.c benches/network/network.h | $(BUILD)/bench
	gcc $(BENCH_CFLAGS) $< -o $@
$(BUILD)/bench/tokio_network: benches/network/tokio.rs | $(BUILD)/bench
	$(BENCH_CARGO) --features tls --bin tokio_network
	cp $(CARGO_TARGET_DIR)/peers/release/tokio_network $@

# They must keep building. `make lint` compiles tokio's.
test-all: $(NETWORK_BENCH)
