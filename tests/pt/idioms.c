/* What existing protothread programs do beyond the documented macros. It is built as C and as C++,
 * in both modes. */
#include <coweave/classic/coroutine.h>
#include <coweave/classic/pt-sem.h>
#include <coweave/pt/save.h>

#include "../c/check.h"

static int is_open, tails;

#define PASS_GATE(pt)                                                                              \
    do {                                                                                           \
        PT_YIELD_FLAG = 0;                                                                         \
        LC_SET((pt)->lc);                                                                          \
        if (PT_YIELD_FLAG == 0 || !is_open)                                                        \
            return PT_YIELDED;                                                                     \
    } while (0)

static PT_THREAD(gated(struct pt *pt)) {
    PT_BEGIN(pt);
    EQUAL(PT_YIELD_FLAG, 1);
    PASS_GATE(pt);
    PT_END(pt);
}

TEST(a_programs_own_wait_may_use_the_yield_flag) {
    struct pt pt = {0};
    is_open = 1;
    EQUAL(gated(&pt), PT_YIELDED);
    is_open = 0;
    EQUAL(gated(&pt), PT_YIELDED);
    is_open = 1;
    EQUAL(gated(&pt), PT_ENDED);
}

static PT_THREAD(own_begin(struct pt *pt)) {
    char PT_YIELD_FLAG = 1;
    LC_RESUME(pt->lc);
    PT_YIELD(pt);
    LC_END(pt->lc);
    return PT_ENDED;
}

TEST(a_programs_own_begin_may_declare_the_yield_flag) {
    struct pt pt = {0};
    EQUAL(own_begin(&pt), PT_YIELDED);
    EQUAL(own_begin(&pt), PT_ENDED);
}

static PT_THREAD(classic_with_handler(struct pt *pt, int quit)) {
    if (quit)
        goto out;
    PT_BEGIN(pt);
    for (;;)
        PT_YIELD(pt);
out:
    PT_YIELD(pt);
    tails++;
    PT_END(pt);
}

static int with_handler(cw_pt *pt, int quit) {
    if (quit)
        goto out;
    CW_PT_BEGIN(pt);
    for (;;)
        CW_PT_YIELD(pt);
out:
    CW_PT_YIELD(pt);
    CW_PT_CLEANUP(pt);
    CW_PT_WAIT_UNTIL(pt, ++tails % 2 == 0);
    CW_PT_END(pt);
}

#define CHECKPOINTS(AT) AT(idle)

static int savable_with_handler(cw_pt *pt, int quit) {
    if (quit)
        goto out;
    CW_PT_BEGIN_SAVABLE(pt, CHECKPOINTS);
    for (;;)
        CW_PT_CHECKPOINT(pt, idle);
out:
    CW_PT_YIELD(pt);
    tails++;
    CW_PT_END(pt);
}

/* The first round jumps in on the very first step, before anything of the body has run. */
TEST(an_exit_handler_before_the_body_may_jump_to_a_tail_that_suspends) {
    for (int has_started = 0; has_started < 2; has_started++) {
        struct pt classic = {0};
        cw_pt native = {0}, savable = {0};
        if (has_started) {
            EQUAL(classic_with_handler(&classic, 0), PT_YIELDED);
            EQUAL(with_handler(&native, 0), CW_PT_YIELDED);
            EQUAL(savable_with_handler(&savable, 0), CW_PT_YIELDED);
        }
        tails = 0;
        EQUAL(with_handler(&native, 1), CW_PT_YIELDED);
        EQUAL(with_handler(&native, 0), CW_PT_WAITING);
        EQUAL(with_handler(&native, 0), CW_PT_DONE);
        EQUAL(classic_with_handler(&classic, 1), PT_YIELDED);
        EQUAL(classic_with_handler(&classic, 0), PT_ENDED);
        EQUAL(savable_with_handler(&savable, 1), CW_PT_YIELDED);
        EQUAL(savable_with_handler(&savable, 0), CW_PT_DONE);
        EQUAL(tails, 4);
    }
}

static PT_THREAD(jumps_past_the_end(struct pt *pt)) {
    PT_BEGIN(pt);
    PT_YIELD(pt);
    goto failed;
    PT_END(pt);
failed:
    PT_EXIT(pt);
}

TEST(a_body_may_jump_to_a_label_after_its_end) {
    struct pt pt = {0};
    EQUAL(jumps_past_the_end(&pt), PT_YIELDED);
    CHECK(pt.lc != 0); /* how programs ask whether one is under way */
    EQUAL(jumps_past_the_end(&pt), PT_EXITED);
    CHECK(pt.lc == 0);
}

TEST(the_semaphores_macros_have_the_new_count_as_their_value) {
    struct pt_sem sem;
    EQUAL(PT_SEM_INIT(&sem, 2), 2);
    EQUAL(PT_SEM_SIGNAL(NULL, &sem), 3);
}

static int static_twice(int quit) {
    if (quit)
        goto out;
    scrBegin;
    scrReturn(1);
    scrReturn(2);
out:
    scrLine = 0;
    scrFinish(0);
}

static int reentrant_twice(ccrContParam, int start_over) {
    ccrBeginContext;
    ccrEndContext(self);
    if (start_over)
        self->ccrLine = 0;
    ccrBegin(self);
    ccrReturn(1);
    ccrReturn(2);
    ccrFinish(0);
}

TEST(a_coroutine_starts_over_when_its_line_is_cleared) {
    ccrContext context = 0;
    EQUAL(static_twice(0), 1);
    EQUAL(static_twice(1), 0);
    EQUAL(static_twice(0), 1);
    EQUAL(reentrant_twice(&context, 0), 1);
    EQUAL(reentrant_twice(&context, 1), 1);
    EQUAL(reentrant_twice(&context, 0), 2);
    EQUAL(reentrant_twice(&context, 0), 0);
}
