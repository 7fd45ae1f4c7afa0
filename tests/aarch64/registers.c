/* What AArch64 asks of a switch. It is built as a shared object that is marked for BTI, because the
 * system's start-up files may lack the mark, and the executable would then go unchecked. */
#include "../c/support.h"
#include <arm_sve.h>
#include <execinfo.h>
#include <fenv.h>
#include <signal.h>
#include <sys/auxv.h>
#include <sys/resource.h>

#ifndef cw_coro_resume
#error "the switch is not inlined"
#endif

static cw_coro *make(cw_coro_fn fn, uint64_t flags) {
    cw_coro *co;
    OK(cw_coro_create(&co, fn, NULL, &(cw_options){.flags = flags}));
    return co;
}

static int signal_that_ends(void (*body)(void)) {
    int status;
    pid_t child = fork();
    if (child == 0) {
        OK(setrlimit(RLIMIT_CORE, &(struct rlimit){0, 0}));
        close(2); /* The emulator would announce the crash. */
        body();
        _exit(0);
    }
    CHECK(waitpid(child, &status, 0) == child);
    return WIFSIGNALED(status) ? WTERMSIG(status) : 0;
}

static void jump_to_no_landing_pad(void) {
    __asm__ volatile("adr x9, 1f; br x9; 1: nop" : : : "x9");
}

static void use_a_forged_return_address(void) {
    /* A forgery passes by chance once in 128 times. */
    for (uintptr_t salt = 0; salt < 16; salt++)
        __asm__ volatile("adr x17, 1f; mov x16, %0; hint #12 /* autia1716 */; ret x17; 1:"
                         :
                         : "r"(salt)
                         : "x16", "x17");
}

TEST(branch_protection_is_enforced_here) {
    EQUAL(signal_that_ends(jump_to_no_landing_pad), SIGILL);
    CHECK(signal_that_ends(use_a_forged_return_address) != 0);
}

/* Overwrites every register that a compiler may keep a value in. */
static void *scribble(cw_coro *self, void *arg) {
    do
        __asm__ volatile(".arch_extension sve\n"
                         ".irp n,0,1,2,3,4,5,6,7,8,9,10,11,12,13,14,15\n"
                         "pfalse p\\n\\().b; dup z\\n\\().b, #-1\n.endr\n"
                         ".irp n,16,17,18,19,20,21,22,23,24,25,26,27,28,29,30,31\n"
                         "dup z\\n\\().b, #-1\n.endr\n"
                         ".irp n,8,9,10,11,12,13,14,15,16,17,18,19,20,21,22,23,24,25,26,27,28,30\n"
                         "mov x\\n, #-1\n.endr"
                         :
                         :
                         : "x8", "x9", "x10", "x11", "x12", "x13", "x14", "x15", "x16", "x17",
                           "x18", "x19", "x20", "x21", "x22", "x23", "x24", "x25", "x26", "x27",
                           "x28", "x30");
    while (cw_coro_yield(self, NULL, NULL) == 0);
    return arg;
}

static volatile long seed = 3;

#define EIGHT(each, p)                                                                             \
    each(p##0) each(p##1) each(p##2) each(p##3) each(p##4) each(p##5) each(p##6) each(p##7)
#define THIRTY_TWO(each) EIGHT(each, a) EIGHT(each, b) EIGHT(each, c) EIGHT(each, d)
#define LOAD(name)                                                                                 \
    long name = seed;                                                                              \
    double name##_real = (double)seed;
#define ADD(name) +name + (long)name##_real

/* A leaf function, so that the compiler is free to use x18 and x30 as well. */
__attribute__((noinline)) static long sum_across_the_jump(struct cw__coro *co) {
    THIRTY_TWO(LOAD)
    co->state = CW_CORO_RUNNING;
    co->parent = NULL;
    co->thread->current = co;
    struct cw__received passed = {NULL, 0};
    CW__SWITCH(co, outer, inner, passed);
    return 0 THIRTY_TWO(ADD);
}

__attribute__((noinline)) static long sum_across_the_call(cw_coro *co) {
    THIRTY_TWO(LOAD)
    (cw_coro_resume)(co, NULL, NULL);
    return 0 THIRTY_TWO(ADD);
}

TEST(every_live_register_survives_the_inlined_switch) {
    EQUAL(sum_across_the_jump((void *)make(scribble, 0)), 64 * 3);
}

TEST(x19_to_x28_and_d8_to_d15_survive_the_exported_switch) {
    EQUAL(sum_across_the_call(make(scribble, 0)), 64 * 3);
    EQUAL(sum_across_the_call(make(scribble, CW_OWN_FPENV)), 64 * 3);
}

static void *increase_x18(cw_coro *self, void *arg) {
    while (cw_coro_yield(self, NULL, NULL) == 0)
        __asm__ volatile("add x18, x18, #1" : : : "x18");
    return arg;
}

/* Where a platform reserves it, it belongs to the thread. */
TEST(the_switch_neither_writes_nor_restores_x18) {
    long seen;
    cw_coro *co = make(increase_x18, 0);
    EQUAL(cw_coro_resume(co, NULL, NULL), CW_YIELDED);
    __asm__ volatile("mov x18, #1800" : : : "x18");
    cw_coro_resume(co, NULL, NULL);
    __asm__ volatile("mov %0, x18" : "=r"(seen));
    EQUAL(seen, 1801);
}

/* With GCC the file has no SVE, so this also tries a function that gets it from an attribute. */
#ifndef __ARM_FEATURE_SVE
__attribute__((target("+sve")))
#endif
static long
sum_of_lanes(cw_coro *co) {
    svbool_t first = svwhilelt_b64((int64_t)0, (int64_t)seed);
    svuint64_t lanes = svindex_u64(seed, 1);
    __asm__ volatile("" : "+Upl"(first), "+w"(lanes));
    for (int i = 0; i < seed; i++)
        cw_coro_resume(co, NULL, NULL);
    return svaddv_u64(first, lanes);
}

TEST(scalable_vectors_and_predicates_survive_the_inlined_switch) {
    CHECK(getauxval(AT_HWCAP) & HWCAP_SVE);
    EQUAL(sum_of_lanes(make(scribble, 0)), 3 + 4 + 5);
}

static void *divide_by_zero(cw_coro *self, void *arg) {
    feraiseexcept(FE_DIVBYZERO);
    OK(cw_coro_yield(self, NULL, NULL));
    EQUAL(fetestexcept(FE_ALL_EXCEPT), FE_DIVBYZERO);
    return arg;
}

TEST(own_fpenv_keeps_each_sides_sticky_flags) {
    feclearexcept(FE_ALL_EXCEPT);
    cw_coro *co = make(divide_by_zero, CW_OWN_FPENV);
    EQUAL(cw_coro_resume(co, NULL, NULL), CW_YIELDED);
    feraiseexcept(FE_INVALID);
    EQUAL(fetestexcept(FE_ALL_EXCEPT), FE_INVALID);
    EQUAL(cw_coro_resume(co, NULL, NULL), CW_DONE);
}

static void *walk_the_stack(cw_coro *self, void *arg) {
    void *frames[64];
    OK(cw_coro_yield(self, NULL, NULL));
    int depth = backtrace(frames, 64), records = 0;
    /* The coroutine's outermost return address is the trap that ends the library's `start`. */
    int own = 0;
    while (own < depth && *(uint32_t *)frames[own] != 0xd4200020 /* brk #1 */)
        own++;
    CHECK(own < 7 && own + 2 < depth && depth < 20);
    for (void **record = __builtin_frame_address(0); record; record = *record)
        CHECK(++records < 8);
    return arg;
}

TEST(frame_records_end_where_the_coroutine_began_and_unwind_tables_go_on) {
    cw_coro *co = make(walk_the_stack, 0);
    EQUAL(cw_coro_resume(co, NULL, NULL), CW_YIELDED);
    EQUAL(cw_coro_resume(co, NULL, NULL), CW_DONE);
}

static char *dump;

/* These are exported, so that the dump can name them. Each uses `seed` last, to rule out a tail
 * call. */
__attribute__((noinline)) void *innermost_frame(cw_coro *self, void *is_parked) {
    if (is_parked)
        cw_sleep(HOUR);
    else
        OK(cw_dump(&dump, CW_JSON));
    return (char *)self + seed;
}

/* The array makes the unwinder depend on x29. */
__attribute__((noinline)) void *middle_frame(cw_coro *self, void *is_parked) {
    volatile char sized_at_run_time[seed];
    cw_coro *co;
    sized_at_run_time[0] = 1;
    OK(cw_coro_create(&co, innermost_frame, is_parked, NULL));
    EQUAL(cw_coro_resume(co, NULL, NULL), CW_DONE);
    OK(cw_coro_destroy(co));
    return (char *)self + sized_at_run_time[0];
}

__attribute__((noinline)) int resuming_frame(void *is_parked) {
    cw_coro *co;
    OK(cw_coro_create(&co, middle_frame, is_parked, NULL));
    EQUAL(cw_coro_resume(co, NULL, NULL), CW_DONE);
    return cw_coro_destroy(co) + (int)seed;
}

__attribute__((noinline)) int task_frame(void *is_parked) {
    return resuming_frame(is_parked) - (int)seed;
}

static void check_dump_has_every_frame(void) {
    const char *frames[] = {"innermost_frame", "middle_frame", "resuming_frame", "task_frame"};
    const char *rest = dump;
    for (int i = 0; i < 4; i++)
        check_equal(!(rest = strstr(rest, frames[i])), 0, dump, __FILE__, __LINE__);
    free(dump);
}

TASK_TEST(a_dump_follows_a_parked_task_through_signed_frames_on_three_stacks) {
    cw_group *group = open_group(0, 0);
    OK(cw_spawn(group, task_frame, group, NULL));
    OK(cw_pause());
    OK(cw_dump(&dump, CW_JSON));
    check_dump_has_every_frame();
    OK(cw_group_cancel(group));
    OK(cw_group_join(group));
}

TASK_TEST(a_dump_follows_the_running_task_too) {
    OK(task_frame(NULL));
    check_dump_has_every_frame();
}
