/* What 32-bit ARM asks of the exported switch, and of the unwinder's way through it. */
#include "../c/support.h"
#include <fenv.h>

typedef int switch_fn(cw_coro *, void *, void **);
typedef unsigned changed_fn(switch_fn *function, void *first, void *second, unsigned seed);
changed_fn changed_in_arm, changed_in_thumb;
static changed_fn *const modes[] = {changed_in_arm, changed_in_thumb};

static cw_coro *make(cw_coro_fn fn, void *arg, uint64_t flags) {
    cw_coro *co;
    OK(cw_coro_create(&co, fn, arg, &(cw_options){.flags = flags}));
    return co;
}

static void *yield_with_patterns(cw_coro *self, void *mode) {
    for (int i = 0; i < 3; i++)
        EQUAL(modes[(intptr_t)mode](cw_coro_yield, self, NULL, 2000), 0);
    return NULL;
}

TEST(r4_to_r11_and_d8_to_d15_survive_on_both_sides_for_arm_and_thumb_callers) {
    for (intptr_t i = 0; i < 8; i++) {
        cw_coro *co = make(yield_with_patterns, (void *)(i & 1), i & 4 ? CW_OWN_FPENV : 0);
        for (int round = 0; round < 4; round++)
            EQUAL(modes[i >> 1 & 1](cw_coro_resume, co, NULL, 1000), 0);
        EQUAL(cw_coro_status(co), CW_CORO_FINISHED);
    }
}

static int pause_task(cw_coro *a, void *b, void **c) {
    (void)a, (void)b, (void)c;
    return cw_pause();
}

static int pause_with_patterns(void *seed) {
    for (int i = 0; i < 4; i++)
        EQUAL(modes[i & 1](pause_task, NULL, NULL, (uintptr_t)seed), 0);
    return 0;
}

TASK_TEST(they_survive_a_tasks_switch_to_itself_and_to_another) {
    OK(pause_with_patterns((void *)1000));
    cw_group *group = open_group(0, 0);
    OK(cw_spawn(group, pause_with_patterns, (void *)2000, NULL));
    OK(pause_with_patterns((void *)1000));
    OK(cw_group_join(group));
}

static void *check_alignment(cw_coro *self, void *arg) {
    _Alignas(8) char local; /* The compiler counts on the stack for this. */
    volatile uintptr_t address = (uintptr_t)&local;
    EQUAL(address % 8, 0);
    return arg ? self : NULL;
}

TEST(the_stack_is_aligned_to_eight_bytes_in_any_memory) {
    static char memory[32768];
    for (size_t i = 0; i < 16; i++) {
        cw_coro *co;
        cw_options options = {.memory = memory + i, .stack_size = 16384};
        OK(cw_coro_create(&co, check_alignment, NULL, &options));
        EQUAL(cw_coro_resume(co, NULL, NULL), CW_DONE);
        OK(cw_coro_destroy(co));
    }
}

enum { FLUSH_TO_ZERO = 1 << 24 };

static void *change_the_fpscr(cw_coro *self, void *arg) {
    OK(fesetround(FE_UPWARD) || feraiseexcept(FE_DIVBYZERO));
    __builtin_arm_set_fpscr(__builtin_arm_get_fpscr() | FLUSH_TO_ZERO);
    OK(cw_coro_yield(self, NULL, NULL));
    EQUAL(fetestexcept(FE_ALL_EXCEPT), FE_DIVBYZERO);
    CHECK(fegetround() == FE_UPWARD && __builtin_arm_get_fpscr() & FLUSH_TO_ZERO);
    return arg;
}

TEST(own_fpenv_keeps_each_sides_modes_and_sticky_flags) {
    OK(feclearexcept(FE_ALL_EXCEPT));
    cw_coro *co = make(change_the_fpscr, NULL, CW_OWN_FPENV);
    EQUAL(cw_coro_resume(co, NULL, NULL), CW_YIELDED);
    OK(feraiseexcept(FE_INVALID));
    EQUAL(fetestexcept(FE_ALL_EXCEPT), FE_INVALID);
    CHECK(fegetround() == FE_TONEAREST && !(__builtin_arm_get_fpscr() & FLUSH_TO_ZERO));
    EQUAL(cw_coro_resume(co, NULL, NULL), CW_DONE);
}

static volatile int seed = 3;
static char *dump;

static void *innermost_frame(cw_coro *self, void *is_parked) {
    if (is_parked)
        cw_sleep(HOUR);
    else
        OK(cw_dump(&dump, CW_JSON));
    return self;
}

static void run_in_a_coroutine(cw_coro_fn fn, void *arg) {
    cw_coro *co = make(fn, arg, 0);
    EQUAL(cw_coro_resume(co, NULL, NULL), CW_DONE);
    OK(cw_coro_destroy(co));
}

/* The arrays make the unwinder depend on r11 in the first, and on r7 in the second. */
__attribute__((target("arm"))) static void *arm_frame(cw_coro *self, void *is_parked) {
    volatile char sized_at_run_time[seed];
    sized_at_run_time[0] = 0;
    run_in_a_coroutine(innermost_frame, is_parked);
    return (char *)self + sized_at_run_time[0];
}

__attribute__((target("thumb"))) static int thumb_frame(void *is_parked) {
    volatile char sized_at_run_time[seed];
    sized_at_run_time[0] = 0;
    run_in_a_coroutine(arm_frame, is_parked);
    return sized_at_run_time[0];
}

static int task_frame(void *is_parked) {
    return thumb_frame(is_parked);
}

static void check_dump_has_every_frame(void) {
    const char *frames[] = {"innermost_frame", "arm_frame", "thumb_frame", "task_frame"};
    const char *rest = dump;
    for (int i = 0; i < 4; i++)
        check_equal(!(rest = strstr(rest, frames[i])), 0, dump, __FILE__, __LINE__);
    free(dump);
}

static void dump_while_parked(cw_task_fn task) {
    cw_group *group = open_group(0, 0);
    OK(cw_spawn(group, task, group, NULL));
    OK(cw_pause());
    OK(cw_dump(&dump, CW_JSON));
    OK(cw_group_cancel(group));
    OK(cw_group_join(group));
}

TASK_TEST(a_dump_follows_a_parked_task_through_arm_and_thumb_frames_on_three_stacks) {
    dump_while_parked(task_frame);
    check_dump_has_every_frame();
}

TASK_TEST(a_dump_follows_the_running_task_too) {
    OK(task_frame(NULL));
    check_dump_has_every_frame();
}

/* Sleeps, in a frame such as a C compiler makes by default. */
int frame_without_a_table(void *);
__asm__(".pushsection .text\n.p2align 2\n.type frame_without_a_table, %function\n"
        "frame_without_a_table: .fnstart\n.cantunwind\n"
        "push {r4, lr}; mov r0, #0; mov r1, #1024; bl cw_sleep; pop {r4, pc}\n"
        ".fnend\n.size frame_without_a_table, . - frame_without_a_table\n.popsection");

TASK_TEST(a_dump_names_the_first_frame_that_has_no_unwind_table) {
    dump_while_parked(frame_without_a_table);
    check_equal(!strstr(dump, "frame_without_a_table"), 0, dump, __FILE__, __LINE__);
    free(dump);
}
