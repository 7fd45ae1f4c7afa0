# The tests for Windows, built with MinGW and run under Wine. CMakeLists.txt here describes the C, C++ and
# Lua ones: `make windows-ctest-c-coro` runs one program, and `make windows-ctest-c` a group.

# The goals below make sense only under the prefix `windows-`.

WINDOWS_TESTS = $(BUILD)/cmake
# Ninja must not run twice at once in one folder.
WINDOWS_BUILD = flock $(BUILD)/cmake.lock cmake --build $(WINDOWS_TESTS) --parallel 1

$(WINDOWS_TESTS)/build.ninja:
	mkdir -p $(@D)
	flock $(BUILD)/cmake.lock cmake -S tests/windows -B $(@D) -G Ninja --log-level=WARNING \
		--toolchain $(CURDIR)/tests/windows/mingw.cmake >/dev/null

ctest-%: $(WINDOWS_TESTS)/build.ninja
	$(WINDOWS_BUILD) --target $* -- --quiet -k 0
	tests/windows/with-wine ctest --test-dir $(WINDOWS_TESTS) --label-regex '^$*$$' --no-tests=error \
		--output-on-failure --no-label-summary
