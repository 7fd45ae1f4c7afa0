# <coweave.hpp> in several dialects. Templates are slow to compile, so each build is one translation
# unit, and the builds cover each compiler, library and standard without being their product.
# `make test-cpp-NAME` runs one build, under $(RUN) if that names an emulator.

CPP_TESTS := $(filter-out %/no_exceptions.cpp,$(wildcard tests/cpp/*.cpp))

# $(call cpp_test_build,NAME,compiler and flags,files)
define cpp_test_build
$$(BUILD)/tests/cpp/$1: $3 $$(wildcard tests/cpp/*.hpp tests/c/*.h) $$(HEADERS) $$(STATIC)
	@mkdir -p $$(@D)
	@printf '#include "%s"\n' $3 >$$@.cpp
	@$2 $$(WARNINGS) -Wpedantic -I. -Iinclude $$(LDFLAGS) $$@.cpp $$(STATIC) $$(SYSTEM_LIBS) -o $$@
.PHONY: test-cpp-$1
test-cpp-$1: $$(BUILD)/tests/cpp/$1
	@$$(RUN) $$<
endef

$(eval $(call cpp_test_build,20,$$(CXX) -std=c++20 -O0,$(CPP_TESTS)))
$(eval $(call cpp_test_build,20-optimized,$$(CXX) -std=c++20 -O2,$(CPP_TESTS)))
$(eval $(call cpp_test_build,17,$$(CXX) -std=c++17 -O0,$(CPP_TESTS)))
$(eval $(call cpp_test_build,17-codes,$$(CXX) -std=c++17 -O2 -fno-exceptions -fno-rtti,\
	tests/cpp/no_exceptions.cpp))
$(eval $(call cpp_test_build,17-clang,clang++ -std=c++17 -O0,$(CPP_TESTS)))
$(eval $(call cpp_test_build,20-libc++-asan,clang++ -std=c++20 -stdlib=libc++ -O0 \
	-fsanitize=address -DUNDER_ASAN,$(CPP_TESTS)))
$(eval $(call cpp_test_build,20-tsan,clang++ -std=c++20 -O0 -fsanitize=thread,\
	tests/cpp/parallel.cpp tests/cpp/coordination.cpp))
$(eval $(call cpp_test_build,20-libc++-codes,clang++ -std=c++20 -stdlib=libc++ -O2 -fno-exceptions,\
	tests/cpp/no_exceptions.cpp))

test-cpp-20-libc++-asan: export ASAN_OPTIONS := detect_stack_use_after_return=1

.PHONY: test-cpp-valgrind
test-cpp-valgrind: $(BUILD)/tests/cpp/20
	@SHORT_CHAINS=1 $(VALGRIND) $<

.PHONY: test-cpp-foreign-macros
test-cpp-foreign-macros:
	@tests/cpp/foreign-macros '$(CC)' '$(CXX)'

test: test-cpp-20 test-cpp-17-codes
test-all: $(addprefix test-cpp-,20-optimized 17-clang 20-libc++-asan 20-libc++-codes)
test-all: test-cpp-20-tsan test-cpp-foreign-macros
test-extra: test-cpp-17 test-cpp-valgrind
