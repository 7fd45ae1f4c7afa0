/* Stacks on Windows: they are committed as they grow, are reused and given back, and end in a
 * guard. */
#include "../../c/support.h"
#include "death.h"

enum { KIB = 1024 };

static MEMORY_BASIC_INFORMATION region_at(const void *address) {
    MEMORY_BASIC_INFORMATION region;
    CHECK(VirtualQuery(address, &region, sizeof region));
    return region;
}

/* The committed bytes of the stack that holds `address`, or 0 if it has been released. */
static size_t committed(const void *address) {
    char *start = region_at(address).AllocationBase;
    size_t bytes = 0;
    for (char *at = start; start && region_at(at).AllocationBase == start;) {
        bytes += region_at(at).State == MEM_COMMIT ? region_at(at).RegionSize : 0;
        at += region_at(at).RegionSize;
    }
    return bytes;
}

static size_t descend(size_t kib) {
    volatile char frame[KIB - 64];
    frame[0] = 1;
    return kib == 0 ? 0 : descend(kib - 1) + frame[0];
}

/* Also checks that the TEB's limit is where the guard pages end, which stack probes count on. */
static void *use_stack(cw_coro *self, void *kib) {
    char *limit;
    __asm__ volatile("mov %%gs:0x10, %0" : "=r"(limit));
    EQUAL(region_at(limit).Protect, PAGE_READWRITE);
    EQUAL(region_at(limit - 1).Protect, PAGE_READWRITE | PAGE_GUARD);
    EQUAL(descend((size_t)kib), (size_t)kib);
    return self;
}

static cw_coro *run(cw_coro_fn body, size_t arg, cw_options options) {
    cw_coro *co;
    OK(cw_coro_create(&co, body, (void *)arg, &options));
    EQUAL(cw_coro_resume(co, NULL, NULL), CW_DONE);
    return co;
}

TEST(a_stack_is_committed_only_as_far_as_it_is_used) {
    cw_coro *shallow = run(use_stack, 0, (cw_options){.stack_size = CW_STACK_MAX});
    cw_coro *deep = run(use_stack, 500, (cw_options){.stack_size = CW_STACK_MAX});
    CHECK(committed(shallow) <= 32 * KIB);
    CHECK(committed(deep) > 450 * KIB && committed(deep) < 600 * KIB);
}

static void *use_one_large_frame(cw_coro *self, void *bytes) {
    volatile char *frame = __builtin_alloca((size_t)bytes);
    frame[0] = 1;
    return self;
}

TEST(the_whole_stack_that_was_asked_for_can_be_used) {
    for (size_t bytes = 16 * KIB; bytes <= 1024 * KIB; bytes *= 4)
        OK(cw_coro_destroy(run(use_one_large_frame, bytes, (cw_options){.stack_size = bytes})));
}

TEST(a_stack_that_has_grown_goes_on_growing_in_its_next_use) {
    const cw_options kinds[] = {{0}, {.name = "pooled"}, {.flags = CW_MEASURE_STACK}, {0}};
    for (size_t use = 0; use < 8; use++) {
        cw_coro *co = run(use_stack, 20 + 25 * use, kinds[use / 2]);
        OK(cw_coro_reset(co, use_stack, (void *)(30 + 25 * use)));
        EQUAL(cw_coro_resume(co, NULL, NULL), CW_DONE);
        OK(cw_coro_destroy(co));
    }
}

enum { MANY = 400, KEPT = 64 };
static cw_coro *many[MANY];

static void *use_many_stacks(void *arg) {
    for (int i = 0; i < MANY; i++)
        many[i] = run(use_stack, 60, (cw_options){0});
    for (int i = 0; i < MANY; i++)
        OK(cw_coro_destroy(many[i]));
    return arg;
}

static int stacks_with_at_least(size_t bytes) {
    int count = 0;
    for (int i = 0; i < MANY; i++)
        count += committed(many[i]) >= bytes;
    return count;
}

TEST(free_stacks_give_back_their_pages_and_their_addresses_and_can_grow_again) {
    for (int round = 0; round < 2; round++) {
        use_many_stacks(NULL);
        EQUAL(stacks_with_at_least(50 * KIB), KEPT + 1); /* and the thread's spare one */
        CHECK(stacks_with_at_least(1) <= 2 * KEPT + 1);
    }
}

TEST(a_thread_gives_its_stacks_back_when_it_ends) {
    on_another_thread(use_many_stacks, NULL);
    EQUAL(stacks_with_at_least(1), 0);
}

static int use_stack_and_pause(void *arg) {
    descend(60);
    return arg ? 0 : cw_pause();
}

static cw_metrics metrics(void) {
    cw_metrics now = {.size = sizeof now};
    OK(cw_metrics_get(&now));
    return now;
}

TASK_TEST(a_loop_counts_a_bursts_memory_and_then_gives_it_back) {
    cw_group *group = open_group(0, 0);
    for (int i = 0; i < MANY; i++)
        OK(cw_spawn(group, use_stack_and_pause, NULL, NULL));
    OK(cw_pause());
    size_t peak = metrics().stack_resident;
    CHECK(peak > MANY * 50 * KIB && peak < MANY * 100 * KIB);
    OK(cw_group_join(group));
    while (metrics().stack_resident > peak / 4)
        OK(cw_sleep(50 * MILLISECOND));
}

static void *recurse(cw_coro *self, void *arg) {
    return descend(SIZE_MAX) ? self : arg;
}

static void overflow_unexplained(void) {
    run(recurse, 0, (cw_options){0});
}

TEST(endless_recursion_ends_the_process_as_an_overflow) {
    EQUAL(DEATH_OF(overflow_unexplained), EXCEPTION_STACK_OVERFLOW);
    CHECK(!strstr(last_words, "coweave"));
}

static void overflow_in_a_coroutine(void) {
    OK(cw_overflow_handler_install() | cw_overflow_handler_install());
    run(recurse, 0, (cw_options){.name = "deep", .stack_size = 16 * KIB});
}

TEST(a_coroutines_overflow_is_named_once_with_its_size) {
    const char *report = "coweave: stack overflow in coroutine \"deep\", whose stack has 16 KiB\n";
    EQUAL(DEATH_OF(overflow_in_a_coroutine), EXCEPTION_STACK_OVERFLOW);
    CHECK(strstr(last_words, report) && !strstr(strstr(last_words, report) + 1, report));
}

static int take_a_huge_frame(void *arg) {
    return use_one_large_frame(NULL, (void *)(64 * KIB * KIB)) != arg;
}

static void *run_such_a_task(void *arg) {
    cw_run(take_a_huge_frame, arg);
    return arg;
}

static void overflow_in_a_task(void) {
    OK(cw_overflow_handler_install());
    on_another_thread(run_such_a_task, NULL);
}

TEST(a_huge_frame_cannot_skip_the_guard_and_a_task_is_named_on_any_thread) {
    EQUAL(DEATH_OF(overflow_in_a_task), EXCEPTION_STACK_OVERFLOW);
    CHECK(strstr(last_words, "coweave: stack overflow in task "));
}

static LONG WINAPI exit_with_42(EXCEPTION_POINTERS *exception) {
    if (exception->ExceptionRecord->ExceptionCode == EXCEPTION_ACCESS_VIOLATION)
        TerminateProcess(GetCurrentProcess(), 42);
    return EXCEPTION_CONTINUE_SEARCH;
}

static void *write_to(cw_coro *self, void *address) {
    *(volatile char *)address = 1;
    return self;
}

static void fault_elsewhere(void) {
    SetUnhandledExceptionFilter(exit_with_42);
    OK(cw_overflow_handler_install());
    run(write_to, 8, (cw_options){0});
}

TEST(another_fault_reaches_the_hosts_crash_filter_and_is_not_called_an_overflow) {
    EQUAL(DEATH_OF(fault_elsewhere), 42);
    CHECK(!strstr(last_words, "overflow"));
}
