# The tests on 32-bit ARM, under qemu-user.

ARMV7_PARTS := $(addprefix armv7-,cross-rust test-cpp-20 cross-lua cross-c narrow-c narrow-rust)

.PHONY: test-armv7 lint-armv7
test-all: test-armv7
# TLS is slow to build.
test-extra: armv7-cross-tls
test-armv7: $(ARMV7_PARTS) armv7-narrow-lua

$(filter-out %-rust,$(ARMV7_PARTS)) armv7-cross-tls: armv7-cross-libraries
armv7-narrow-lua: armv7-cross-lua

lint: lint-armv7
lint-armv7: | $(call rust_std,armv7-unknown-linux-gnueabihf)
	$(call clippy_for,armv7-unknown-linux-gnueabihf) --package coweave --features capi -- -D warnings

# The goals below make sense only under the prefix `armv7-`.
ifeq ($(PLATFORM),armv7)

.PHONY: narrow-c narrow-lua narrow-rust

$(BUILD)/tests/narrow/%: tests/armv7/%.c tests/armv7/patterns.s $(wildcard tests/c/*.h) $(HEADERS) $(STATIC)
	@mkdir -p $(@D)
	$(CC) $(CFLAGS) tests/armv7/patterns.s $(C_TEST_FLAGS)
narrow-c: $(addprefix $(BUILD)/tests/narrow/,registers widths) $(BUILD)/pt/save
	for program in $^; do $(RUN) $$program || exit; done
	tests/platforms/debugger $(STATIC)

narrow-lua: $(BUILD)/tests/lua/embedded/interpreter
	$(RUN) $< tests/lua/main.lua tests/armv7/widths.lua

# Rust's own Thumb targets set this feature. Naming it draws a warning.
narrow-rust:
	mkdir -p $(BUILD)/tests
	for thumb in - +; do \
		rustc --edition 2024 --test -O -A warnings --target $(RUST_TARGET) -C linker=$(CC) \
			-C target-feature=$${thumb}thumb-mode tests/armv7/switch.rs -o $(BUILD)/tests/switch && \
			$(RUN) $(BUILD)/tests/switch --quiet || exit; \
	done

endif
