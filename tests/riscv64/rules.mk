# The tests on 64-bit RISC-V, under qemu-user.

RISCV64_PARTS := $(addprefix riscv64-,cross-rust cross-c saved-registers debugger)

.PHONY: test-riscv64 lint-riscv64
test-all: test-riscv64
test-riscv64: $(RISCV64_PARTS)

# These depend least on the processor: the C tests include C++ exceptions.
RISCV64_EXTRA := riscv64-test-cpp-20 riscv64-cross-lua riscv64-cross-tls
test-extra: $(RISCV64_EXTRA)

$(filter-out %-rust,$(RISCV64_PARTS)) $(RISCV64_EXTRA): riscv64-cross-libraries

lint: lint-riscv64
lint-riscv64: | $(call rust_std,riscv64gc-unknown-linux-gnu)
	$(call clippy_for,riscv64gc-unknown-linux-gnu) --package coweave --features capi -- -D warnings

# The goals below make sense only under the prefix `riscv64-`.
ifeq ($(PLATFORM),riscv64)

.PHONY: saved-registers debugger

# With the shared library, which no other test here loads.
saved-registers: tests/riscv64/registers.c $(SHARED)
	@mkdir -p $(BUILD)/tests
	$(CC) $(CFLAGS) $(WARNINGS) -D_GNU_SOURCE -Iinclude $^ -Wl,-rpath,$(BUILD)/lib -lm -o $(BUILD)/tests/registers
	$(RUN) $(BUILD)/tests/registers

debugger: $(STATIC)
	tests/platforms/debugger $<

endif
