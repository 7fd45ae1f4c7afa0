/* What RISC-V asks of a switch. */
#include "../c/support.h"
#include <fenv.h>

/* The registers that a call must preserve, besides sp, gp and tp. */
struct saved {
    uint64_t s[12], fs[12];
};

/* Calls `function(first, second, third)` with the registers set to `*values`, and stores there what
 * they hold afterwards. It is assembly, so that no compiler can save one on the library's behalf.
 */
int call_with(struct saved *values, void *function, void *first, void *second, void *third);
__asm__(".macro each_saved integer, real, base\n"
        ".irp n,0,1,2,3,4,5,6,7,8,9,10,11\n"
        "\\integer s\\n, 8 * \\n(\\base)\n"
        "\\real fs\\n, 96 + 8 * \\n(\\base)\n"
        ".endr\n"
        ".endm\n"
        ".pushsection .text\n"
        "call_with:\n"
        "addi sp, sp, -208\n"
        "each_saved sd, fsd, sp\n"
        "sd ra, 192(sp)\n"
        "sd a0, 200(sp)\n"
        "each_saved ld, fld, a0\n"
        "mv t1, a1; mv a0, a2; mv a1, a3; mv a2, a4\n"
        "jalr t1\n"
        "ld t1, 200(sp)\n"
        "each_saved sd, fsd, t1\n"
        "each_saved ld, fld, sp\n"
        "ld ra, 192(sp)\n"
        "addi sp, sp, 208\n"
        "ret\n"
        ".popsection");

static int is_lost(const char *kind, int number, uint64_t after, uint64_t before) {
    if (after != before)
        fprintf(stderr, "%s%d was not preserved\n", kind, number);
    return after != before;
}

/* Every register gets a value that it has in no other call, on this side or the other. */
static int checked_call(void *function, void *first, void *second, void *third) {
    static uint64_t count;
    struct saved before, after;
    for (int i = 0; i < 12; i++) {
        before.s[i] = ++count * UINT64_C(0x0101010101010101);
        before.fs[i] = ++count * UINT64_C(0x0101010101010101);
    }
    after = before;
    int result = call_with(&after, function, first, second, third), lost = 0;
    for (int i = 0; i < 12; i++) {
        lost += is_lost("s", i, after.s[i], before.s[i]);
        lost += is_lost("fs", i, after.fs[i], before.fs[i]);
    }
    EQUAL(lost, 0);
    return result;
}

static cw_coro *make(cw_coro_fn fn, void *arg, uint64_t flags) {
    cw_coro *co;
    OK(cw_coro_create(&co, fn, arg, &(cw_options){.flags = flags}));
    return co;
}

static void *yield_twice(cw_coro *self, void *arg) {
    for (int i = 0; i < 2; i++)
        OK(checked_call(cw_coro_yield, self, NULL, NULL));
    return arg;
}

static void run_to_its_end(cw_coro *co) {
    for (int i = 0; i < 2; i++)
        EQUAL(checked_call(cw_coro_resume, co, NULL, NULL), CW_YIELDED);
    EQUAL(checked_call(cw_coro_resume, co, NULL, NULL), CW_DONE);
    OK(cw_coro_destroy(co));
}

TEST(every_saved_register_survives_a_resume_and_a_yield) {
    run_to_its_end(make(yield_twice, NULL, 0));
    run_to_its_end(make(yield_twice, NULL, CW_OWN_FPENV));
}

static int pause_twice(void *arg) {
    for (int i = 0; i < 2; i++)
        OK(checked_call(cw_pause, arg, NULL, NULL));
    return 0;
}

TASK_TEST(every_saved_register_survives_a_switch_to_another_task_or_to_itself) {
    cw_group *group = open_group(0, 0);
    OK(cw_spawn(group, pause_twice, NULL, NULL));
    pause_twice(NULL);
    OK(cw_group_join(group));
    pause_twice(NULL);
}

static void *thread_pointer(void) {
    void *pointer;
    __asm__ volatile("mv %0, tp" : "=r"(pointer));
    return pointer;
}

static void *report_thread_pointer(cw_coro *self, void *arg) {
    while (checked_call(cw_coro_yield, self, thread_pointer(), NULL) == 0)
        ;
    return arg;
}

static void *borrow(void *co) {
    void *seen;
    OK(cw_coro_attach(co));
    EQUAL(checked_call(cw_coro_resume, co, NULL, &seen), CW_YIELDED);
    CHECK(seen == thread_pointer());
    OK(cw_coro_detach(co));
    return NULL;
}

TEST(tp_stays_with_the_thread_when_a_coroutine_moves) {
    cw_coro *co = make(report_thread_pointer, NULL, 0);
    OK(cw_coro_detach(co));
    borrow(co);
    on_another_thread(borrow, co);
    borrow(co);
}

static void *divide_by_zero(cw_coro *self, void *arg) {
    OK(fesetround(FE_UPWARD));
    feraiseexcept(FE_DIVBYZERO);
    OK(cw_coro_yield(self, NULL, NULL));
    EQUAL(fetestexcept(FE_ALL_EXCEPT), FE_DIVBYZERO);
    EQUAL(fegetround(), FE_UPWARD);
    return arg;
}

TEST(own_fpenv_keeps_each_sides_rounding_mode_and_sticky_flags) {
    feclearexcept(FE_ALL_EXCEPT);
    cw_coro *co = make(divide_by_zero, NULL, CW_OWN_FPENV);
    EQUAL(cw_coro_resume(co, NULL, NULL), CW_YIELDED);
    feraiseexcept(FE_INVALID);
    EQUAL(fetestexcept(FE_ALL_EXCEPT), FE_INVALID);
    EQUAL(fegetround(), FE_TONEAREST);
    EQUAL(cw_coro_resume(co, NULL, NULL), CW_DONE);
}
