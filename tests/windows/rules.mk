# The tests for Windows, built with MinGW and run under Wine. CMakeLists.txt here describes the C, C++ and
# Lua ones: `make windows-ctest-c-coro` runs one program, and `make windows-ctest-c` a group.

WINDOWS_PARTS := $(addprefix windows-ctest-,cpp c windows tls lua demo) windows-installed

.PHONY: test-windows test-windows-headers lint-windows cmake-all installed
test-all: test-windows
test-windows: windows-cross-rust $(WINDOWS_PARTS) test-windows-headers lint-windows

include tests/windows/msvc/rules.mk

# One job builds everything first, or the others would each hold a job while they waited for the lock.
$(WINDOWS_PARTS): windows-cmake-all

test-windows-headers:
	@tests/windows/headers $(BUILD)/windows/headers

# The tests are built for MinGW, so this takes the other target. It leaves out what would compile C.
WINDOWS_CLIPPY = $(call clippy_for,x86_64-pc-windows-msvc) --no-default-features
lint-windows: | $(call rust_std,x86_64-pc-windows-msvc) $(call rust_std,x86_64-pc-windows-gnu)
	$(call clippy_for,x86_64-pc-windows-gnu) --package coweave --features capi -- -D warnings
	$(WINDOWS_CLIPPY) --package coweave -- -D warnings
	$(WINDOWS_CLIPPY) --package coweave --package coweave-lua --features coweave-lua/core -- -D warnings

# The goals below make sense only under the prefix `windows-`.

WINDOWS_TESTS = $(BUILD)/cmake
# Ninja must not run twice at once in one folder.
WINDOWS_BUILD = flock $(BUILD)/cmake.lock cmake --build $(WINDOWS_TESTS) --parallel 1

$(WINDOWS_TESTS)/build.ninja:
	mkdir -p $(@D)
	flock $(BUILD)/cmake.lock cmake -S tests/windows -B $(@D) -G Ninja --log-level=WARNING \
		--toolchain $(CURDIR)/tests/windows/mingw.cmake >/dev/null

cmake-all: $(WINDOWS_TESTS)/build.ninja
	$(WINDOWS_BUILD) -- --quiet -k 0

ctest-%: $(WINDOWS_TESTS)/build.ninja
	$(WINDOWS_BUILD) --target $* -- --quiet -k 0
	tests/windows/with-wine ctest --test-dir $(WINDOWS_TESTS) --label-regex '^$*$$' --no-tests=error \
		--output-on-failure --no-label-summary

installed:
	tests/windows/with-wine tests/windows/installed $(WINDOWS_TESTS) $(BUILD)/installed
