# The tests on AArch64, under qemu-user. `make aarch64-GOAL` makes any goal for that processor:
# `make aarch64-test-c-coro`, for instance.

AARCH64_PARTS := $(addprefix aarch64-,emulated-rust test-cpp-20 emulated-lua emulated-c \
	emulated-switch emulated-pages)

.PHONY: test-aarch64 emulated-c emulated-switch emulated-pages emulated-lua emulated-rust
.PHONY: emulated-libraries
test-all: test-aarch64
test-aarch64: $(AARCH64_PARTS)

aarch64-%: $(BUILD)/cross-rust/installed
	@$(WITH_CROSS_RUST) tests/aarch64/cross $(abspath $(BUILD))/aarch64 make -s $*

# Each part is a make of its own, so what two of them need is built before either.
$(filter-out %-rust,$(AARCH64_PARTS)): aarch64-emulated-libraries
aarch64-emulated-pages: aarch64-emulated-c

# The goals below make sense only under that prefix.

emulated-libraries: $(STATIC) $(SHARED)

# The list is not known yet where this file is included.
emulated-c:
	$(MAKE) -s --keep-going $(patsubst %,test-c-%,$(or $(C_TESTS),$(error no C tests))) test-exported-coro

emulated-switch: $(STATIC) $(SHARED)
	tests/aarch64/switch $(BUILD)/lib

$(BUILD)/tests/pages: tests/aarch64/pages.c $(wildcard tests/c/*.h) $(HEADERS) $(STATIC)
	@mkdir -p $(@D)
	$(CC) $(CFLAGS) $(C_TEST_FLAGS)
emulated-pages: $(BUILD)/tests/pages $(addprefix $(BUILD)/tests/c/,coro tasks bare_overflow)
	PAGE_SIZE=4096 $(RUN) $<
	for size in 16384 65536; do for program in $^; do PAGE_SIZE=$$size $(RUN) $$program || exit; done; done

emulated-lua: $(addprefix $(BUILD)/tests/lua/embedded/,interpreter await channel inspect lifetime)
	$(RUN) $< tests/lua/main.lua $(LUA_SUITE)
	for host in $(filter-out $<,$^); do $(RUN) $$host || exit; done

emulated-rust:
	tests/aarch64/crates
