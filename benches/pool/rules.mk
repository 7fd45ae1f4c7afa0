# The loop pool on two cores: its speed-up, its channels beside tokio's and Go's, and its idle cost.

POOL_BENCH := $(addprefix $(BUILD)/bench/,pool tokio_pool go_pool)

.PHONY: bench-pool
bench: bench-pool
bench-pool: $(POOL_BENCH)
	@benches/pool/table $(BUILD)/bench

# A tree of a million tasks beside its peers, and graphs of jobs on one core and on two.
.PHONY: bench-tree bench-graph
bench: bench-tree bench-graph
bench-tree: $(addprefix $(BUILD)/bench/,tree tokio_tree rayon_tree go_tree boost_tree)
	@python3 -B benches/pool/workloads.py tree $(BUILD)/bench
bench-graph: $(BUILD)/bench/graph
	@python3 -B benches/pool/workloads.py graph $(BUILD)/bench

POOL_BENCH_C := $(addprefix $(BUILD)/bench/,pool tree graph)
$(POOL_BENCH_C): $(BUILD)/bench/%: benches/pool/%.c benches/c/bench.h $(HEADERS) $(STATIC) \
		| $(BUILD)/bench
	gcc $(BENCH_CFLAGS) $< $(STATIC) $(SYSTEM_LIBS) -o $@
$(addprefix $(BUILD)/bench/,tokio_pool tokio_tree rayon_tree): $(BUILD)/bench/%: \
		benches/peers/rust/src/bin/%.rs | $(BUILD)/bench
	$(BENCH_CARGO) --features workers --bin $*
	cp $(CARGO_TARGET_DIR)/peers/release/$* $@
$(addprefix $(BUILD)/bench/,go_pool go_tree): $(BUILD)/bench/go_%: benches/peers/go/%/main.go \
		| $(BUILD)/bench
	CGO_ENABLED=0 $(GO) build -o $@ $<
$(BUILD)/bench/boost_tree: benches/peers/boost_tree.cpp | $(BUILD)/bench
	g++ -O2 $(WARNINGS) $< -l:libboost_fiber.a -l:libboost_context.a -pthread -o $@

# They must keep building.
test-all: $(POOL_BENCH_C)
