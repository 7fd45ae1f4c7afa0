# Building for other platforms. `make PLATFORM-GOAL` makes any goal for one, and runs what it built under
# that platform's emulator: `make aarch64-test-c-coro`, for instance.

# Targets are named by relative paths, since make cannot take a space in the checkout's.
CROSS_TOOLS ?= $(BUILD)/tools
WITH_CROSS_RUST = PATH="$(abspath $(CROSS_TOOLS))/rust/bin:$$PATH"
# The compiler and linker for the systems that Debian has none for.
export ZIG := $(CROSS_TOOLS)/zig/ziglang/zig

$(CROSS_TOOLS)/rust/installed:
	tests/platforms/install-rust $(abspath $(@D)) $(CROSS_TARGETS)
	touch $@

# $(call rust_std,TARGET) is the prerequisite of a command that needs that standard library.
rust_std = $(CROSS_TOOLS)/rust/installed-$1
$(call rust_std,%): | $(CROSS_TOOLS)/rust/installed
	$(WITH_CROSS_RUST) tests/platforms/install-std $*
	touch $@
.PRECIOUS: $(call rust_std,%)

# $(call clippy_for,TARGET) is the start of a command. One folder serves all, so that build scripts compile once.
clippy_for = $(WITH_CROSS_RUST) cargo clippy --quiet --locked --target-dir $(BUILD)/cross-lint --target $1

$(ZIG):
	python3 -m venv $(CROSS_TOOLS)/python
	$(CROSS_TOOLS)/python/bin/pip install --quiet --disable-pip-version-check --upgrade \
		--target $(CROSS_TOOLS)/zig ziglang==0.15.2

# $(call cross_platform,PLATFORM,Rust's target,other tools)
define cross_platform
CROSS_TARGETS += $2
$1-%: | $$(call rust_std,$2) $3
	@$$(WITH_CROSS_RUST) CROSS_TOOLS=$$(abspath $$(CROSS_TOOLS)) \
		tests/platforms/cross $1 $2 $$(abspath $$(BUILD))/$1 make -s $$*
endef

CROSS_TARGETS := x86_64-pc-windows-msvc
$(eval $(call cross_platform,aarch64,aarch64-unknown-linux-gnu))
$(eval $(call cross_platform,armv7,armv7-unknown-linux-gnueabihf))
$(eval $(call cross_platform,riscv64,riscv64gc-unknown-linux-gnu))
$(eval $(call cross_platform,musl,x86_64-unknown-linux-musl))
$(eval $(call cross_platform,windows,x86_64-pc-windows-gnu))
$(eval $(call cross_platform,macos-arm64,aarch64-apple-darwin,$(CROSS_TOOLS)/macos/installed))
$(eval $(call cross_platform,macos-x86_64,x86_64-apple-darwin,$(CROSS_TOOLS)/macos/installed))
$(eval $(call cross_platform,freebsd,x86_64-unknown-freebsd,$(CROSS_TOOLS)/freebsd/installed))
