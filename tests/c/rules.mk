# Real C and C++ programs against the built library. `make test-c-NAME` runs one.

C_TESTS := $(basename $(notdir $(wildcard tests/c/*.c tests/c/*.cpp)))
# These crash on purpose, or measure memory and system calls, which a tool would disturb.
C_TESTS_BARE := $(filter bare_%,$(C_TESTS))
C_TESTS_WATCHED := $(filter-out $(C_TESTS_BARE),$(C_TESTS))
C_TEST_INPUTS = $(wildcard tests/c/*.h) $(HEADERS) $(STATIC)
C_TEST_FLAGS = $(WARNINGS) -D_GNU_SOURCE -Iinclude $< $(STATIC) $(SYSTEM_LIBS) -o $@

# $(call c_test_flavour,NAME,C compiler,C++ compiler,flags)
define c_test_flavour
$$(BUILD)/tests/$1/%: tests/c/%.c $$(C_TEST_INPUTS)
	@mkdir -p $$(@D)
	@$2 -std=c11 $$(CFLAGS) $4 $$(C_TEST_FLAGS)
$$(BUILD)/tests/$1/%: tests/c/%.cpp $$(C_TEST_INPUTS)
	@mkdir -p $$(@D)
	@$3 -std=c++17 $$(CXXFLAGS) $4 $$(C_TEST_FLAGS)
.PRECIOUS: $$(BUILD)/tests/$1/%
test-$1-%: $$(BUILD)/tests/$1/%
	@$$(RUN) $$<
endef

$(eval $(call c_test_flavour,c,$(CC),$(CXX),))
$(eval $(call c_test_flavour,clang,clang,clang++,))
$(eval $(call c_test_flavour,exported,$(CC),$(CXX),-O0 -DCW_NO_INLINE))
$(eval $(call c_test_flavour,asan,clang,clang++,-O1 -fsanitize=address))
$(eval $(call c_test_flavour,tsan,clang,clang++,-O1 -fsanitize=thread))

test-asan-%: export ASAN_OPTIONS := detect_stack_use_after_return=1:allocator_may_return_null=1
VALGRIND := valgrind --quiet --error-exitcode=1 --leak-check=full --show-leak-kinds=definite,indirect \
	--errors-for-leak-kinds=definite,indirect --suppressions=tests/c/valgrind.supp
# Valgrind turns vfork into fork, so posix_spawn cannot report a failure.
test-valgrind-process: export CHECK_EXCLUDED := \
	$() a_missing_directory_can_be_told_from_a_missing_program $()
# It only pretends to lower the limit on descriptors.
test-valgrind-passing: export CHECK_EXCLUDED := \
	$() descriptors_that_do_not_fit_the_process_stay_unread $()
test-valgrind-%: $(BUILD)/tests/c/%
	@$(VALGRIND) $<

# What switches by hand is also run without the inlined switch, with Clang, and under TSan.
C_TESTS_SWITCHING := $(filter coro%,$(C_TESTS))

test: $(C_TESTS:%=test-c-%) $(C_TESTS_SWITCHING:%=test-exported-%)
# Before LLVM 18, a child can find ASan's own allocator locked by a thread that the fork left behind.
test-asan-fork_threads: export CHECK_EXCLUDED := \
	$() a_child_is_refused_a_group_that_the_pool_was_busy_with $()
# Its many forks are slow under Valgrind.
test-extra: test-valgrind-fork_threads
test-all: $(C_TESTS_WATCHED:%=test-asan-%) $(filter-out %-fork_threads,$(C_TESTS_WATCHED:%=test-valgrind-%)) \
	$(C_TESTS_SWITCHING:%=test-clang-%) $(C_TESTS_SWITCHING:%=test-tsan-%)
# What crosses threads must not look like a race to an instrumented program.
test-all: $(addprefix test-tsan-,future offload files resolve process parallel thread_channel \
	select_sources own_wait group_wait job_graphs pool_fairness \
	signal_threads handing_over spreading custom_streams shared_descriptors)
