# The table of ratios to the peers, the table of scale, criterion, and the instruction counts.
# Beside .ci/packages, the table needs Go: `micromamba create -p DIR -c conda-forge go-nocgo`.

GO ?= go
BENCH := $(BUILD)/bench
BENCH_INPUTS = benches/c/bench.h $(HEADERS) $(STATIC) $(SHARED)
BENCH_CFLAGS = -O2 $(WARNINGS) -Iinclude
BENCH_SHARED = -L$(BUILD)/lib -lcoweave -Wl,-rpath,$(abspath $(BUILD))/lib
BENCH_CARGO = $(CARGO) build --quiet --locked --release --target-dir $(CARGO_TARGET_DIR)/peers \
	--manifest-path benches/peers/rust/Cargo.toml
BENCH_C := $(addprefix $(BENCH)/,micro micro-shared micro-clang micro-clang-shared http scale \
	dump boost epoll_http uv_http)

.PHONY: bench-programs bench-table bench-scale bench-rust bench-check bench-record lint-bench
bench: bench-table bench-scale bench-rust

$(BENCH):
	mkdir -p $@
$(BENCH)/micro $(BENCH)/http $(BENCH)/scale $(BENCH)/dump: $(BENCH)/%: benches/c/%.c \
		$(BENCH_INPUTS) | $(BENCH)
	gcc $(BENCH_CFLAGS) $< $(STATIC) $(SYSTEM_LIBS) -o $@
$(BENCH)/micro-shared: benches/c/micro.c $(BENCH_INPUTS) | $(BENCH)
	gcc $(BENCH_CFLAGS) $< $(BENCH_SHARED) -o $@
$(BENCH)/micro-clang: benches/c/micro.c $(BENCH_INPUTS) | $(BENCH)
	clang $(BENCH_CFLAGS) $< $(STATIC) $(SYSTEM_LIBS) -o $@
$(BENCH)/micro-clang-shared: benches/c/micro.c $(BENCH_INPUTS) | $(BENCH)
	clang $(BENCH_CFLAGS) $< $(BENCH_SHARED) -o $@

$(BENCH)/boost: benches/peers/boost.cpp | $(BENCH)
	g++ -O2 $(WARNINGS) $< -l:libboost_fiber.a -l:libboost_context.a -pthread -o $@
$(BENCH)/epoll_http: benches/peers/epoll_http.c | $(BENCH)
	gcc -O2 $(WARNINGS) $< -o $@
$(BENCH)/uv_http: benches/peers/uv_http.c | $(BENCH)
	gcc -O2 $(WARNINGS) $< -luv -o $@

BENCH_RUST := $(addprefix $(BENCH)/,coweave corosensei tokio tokio_http)
$(BENCH)/coweave: FORCE | $(BENCH)
	@$(BENCH_CARGO) --no-default-features --bin coweave
	@cp $(CARGO_TARGET_DIR)/peers/release/coweave $@
$(filter-out %/coweave,$(BENCH_RUST)): $(BENCH)/%: benches/peers/rust/src/bin/%.rs | $(BENCH)
	$(BENCH_CARGO) --bin $*
	cp $(CARGO_TARGET_DIR)/peers/release/$* $@

$(BENCH)/go: benches/peers/go/micro/main.go | $(BENCH)
	CGO_ENABLED=0 $(GO) build -o $@ $<
$(BENCH)/go_http: benches/peers/go/http/main.go | $(BENCH)
	CGO_ENABLED=0 $(GO) build -o $@ $<

bench-programs: $(BENCH_C) $(BENCH_RUST) $(BENCH)/go $(BENCH)/go_http \
	$(BUILD)/lib/lua/5.4/coweave.so

# ROWS=TEXT picks the rows whose name holds that text.
bench-table: bench-programs
	@python3 -B benches/table/table.py $(BUILD) '$(ROWS)'

bench-scale: $(BENCH)/scale
	@echo '| tasks | resident B | page tables B | spawn and start ns | cancel and join ns | fire and join ns |'
	@echo '|---|---|---|---|---|---|'
	@for count in 10000 100000 1000000; do $< $$count || exit; done

.PHONY: bench-dump
bench: bench-dump
bench-dump: $(BENCH)/dump
	@$< 100000

bench-rust:
	$(CARGO) bench --locked --package coweave-benches --bench api

bench-check: $(BENCH)/micro $(BENCH)/coweave
	@benches/count-instructions $(BENCH) benches/instructions.txt
bench-record: $(BENCH)/micro $(BENCH)/coweave
	benches/count-instructions $(BENCH) >benches/instructions.txt

# The benchmarks must keep building.
test-all: $(BENCH_C) bench-check

lint: lint-bench
lint-bench:
	$(CARGO) clippy --quiet --locked --package coweave-benches --benches -- -D warnings
	$(CARGO) fmt --check --manifest-path benches/peers/rust/Cargo.toml
	$(CARGO) clippy --quiet --locked --target-dir $(CARGO_TARGET_DIR) \
		--manifest-path benches/peers/rust/Cargo.toml --all-features -- -D warnings
