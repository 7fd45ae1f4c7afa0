# macOS, which is linked here and cannot be run. In `test-all`, x86-64 gets only what depends on the processor.

MACOS_PARTS := $(addprefix macos-arm64-linked-,cpp install-tls c lua)

.PHONY: test-macos lint-macos
test-all: test-macos
test-macos: macos-arm64-linked-rust $(MACOS_PARTS) macos-x86_64-linked-switch
$(MACOS_PARTS): macos-arm64-linked-libraries

test-extra: macos-x86_64-linked-rust $(subst arm64,x86_64,$(MACOS_PARTS))
$(subst arm64,x86_64,$(MACOS_PARTS)): macos-x86_64-linked-libraries

$(CROSS_TOOLS)/macos/installed $(CROSS_TOOLS)/freebsd/installed: $(CROSS_TOOLS)/%/installed: | $(ZIG)
	CROSS_TOOLS=$(abspath $(CROSS_TOOLS)) ZIG=$(abspath $(ZIG)) tests/$*/install-tools $(abspath $(@D))
	touch $@

# The bridge's default features would compile C for that system.
lint: lint-macos
lint-macos: | $(call rust_std,aarch64-apple-darwin)
	$(call clippy_for,aarch64-apple-darwin) --package coweave --no-default-features -- -D warnings
	$(call clippy_for,aarch64-apple-darwin) --package coweave --package coweave-lua --no-default-features \
		--features coweave-lua/core -- -D warnings

# The goals below make sense only under the prefix of a platform that is linked alone.

.PHONY: $(addprefix linked-,libraries frameworks c cpp lua rust switch install install-tls)

linked-libraries: $(STATIC) $(SHARED) $(BUILD)/lua-host.stamp

# There is no C++ library for FreeBSD here. The shared library is several times quicker to link with.
LINKED_C_TESTS := $(patsubst tests/c/%,$(BUILD)/tests/c/%,$(basename $(filter-out $(CHECK_EXCLUDED), \
	$(wildcard tests/c/*.c $(if $(filter macos-%,$(PLATFORM)),tests/c/*.cpp)))))
linked-c: STATIC = $(SHARED)
linked-c: $(SHARED) $(LINKED_C_TESTS)

linked-cpp: $(BUILD)/tests/cpp/20

linked-lua: $(addprefix $(BUILD)/tests/lua/embedded/,interpreter await channel inspect lifetime)

linked-rust:
	tests/platforms/crates --no-run

# Optimised, since the header inlines the switch.
linked-switch: CFLAGS = -O1
linked-switch: CXXFLAGS = -O1
linked-switch: $(SHARED) $(addprefix $(BUILD)/tests/c/,coro_threads coro_exceptions tasks)

linked-install:
	tests/macos/installed

linked-frameworks: $(BUILD)/tls.o
	tests/macos/frameworks $< $(BUILD)/frameworks

linked-install-tls: $(if $(filter macos-%,$(PLATFORM)),linked-frameworks)
	tests/macos/installed tls
