# The tests on AArch64, under qemu-user.

AARCH64_PARTS := $(addprefix aarch64-,cross-rust test-cpp-20 cross-lua cross-c test-exported-coro \
	emulated-switch emulated-pages)

.PHONY: test-aarch64 emulated-switch emulated-pages
test-all: test-aarch64
test-aarch64: $(AARCH64_PARTS)
test-extra: aarch64-cross-tls

$(filter-out %-rust,$(AARCH64_PARTS)) aarch64-cross-tls: aarch64-cross-libraries
aarch64-emulated-pages: aarch64-cross-c

# The goals below make sense only under the prefix `aarch64-`.

emulated-switch: $(STATIC) $(SHARED)
	tests/aarch64/switch $(BUILD)/lib

$(BUILD)/tests/pages: tests/aarch64/pages.c $(wildcard tests/c/*.h) $(HEADERS) $(STATIC)
	@mkdir -p $(@D)
	$(CC) $(CFLAGS) $(C_TEST_FLAGS)
emulated-pages: $(BUILD)/tests/pages $(addprefix $(BUILD)/tests/c/,coro tasks bare_overflow)
	PAGE_SIZE=4096 $(RUN) $<
	for size in 16384 65536; do for program in $^; do PAGE_SIZE=$$size $(RUN) $$program || exit; done; done
