# Copying beside bare splice and sendfile loops, and cached files beside the system calls and tokio.

STREAM_BENCH := $(addprefix $(BUILD)/bench/,copy files)

.PHONY: bench-copy bench-files
bench: bench-copy bench-files
bench-copy: $(BUILD)/bench/copy
	@$<
# The second folder is on tmpfs, which cannot tell what is cached, so its reads go to workers.
bench-files: $(BUILD)/bench/files $(BUILD)/bench/tokio_files
	@$^ $(abspath $(BUILD))/bench /dev/shm

$(STREAM_BENCH): $(BUILD)/bench/%: benches/streams/%.c benches/streams/rounds.h benches/c/bench.h \
		$(HEADERS) $(STATIC) | $(BUILD)/bench
	gcc $(BENCH_CFLAGS) -D_GNU_SOURCE $< $(STATIC) $(SYSTEM_LIBS) -o $@
$(BUILD)/bench/tokio_files: benches/peers/rust/src/bin/tokio_files.rs | $(BUILD)/bench
	$(BENCH_CARGO) --features files --bin tokio_files
	cp $(CARGO_TARGET_DIR)/peers/release/tokio_files $@

# They must keep building.
test-all: $(STREAM_BENCH)
