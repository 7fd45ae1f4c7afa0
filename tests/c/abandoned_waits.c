/* A protothread that abandons a wait leaves nothing of it in the loop. */
#include "support.h"

static int poll_for_an_hour(void *unused, cw_waiter *me) {
    (void)unused;
    return cw_waiter_wake_at(me, cw_now() + HOUR);
}

static int poll_that_wakes_itself(void *kept, cw_waiter *me) {
    cw_waker **waker = kept;
    cw_waiter_waker(me, waker);
    OK(cw_waker_wake(*waker));
    return CW_PENDING;
}

/* Leaves the task ready rather than parked, with a timer set and a waker out. */
static void begin_select(void) {
    cw_waker *waker;
    cw_case cases[] = {
        {.kind = CW_CASE_WAIT, .item = &(cw_wait_case){poll_for_an_hour, NULL}},
        {.kind = CW_CASE_WAIT, .item = &(cw_wait_case){poll_that_wakes_itself, &waker}}};
    cw_pt_await_begin();
    EQUAL(cw_pt_await_end(cw_select(cases, 2, CW_IN_ORDER, NULL)), CW_PENDING);
    OK(cw_waker_release(waker));
}

static void check_that_nothing_is_left(void) {
    cw_metrics metrics = {.size = sizeof metrics};
    OK(cw_metrics_get(&metrics));
    EQUAL(metrics.timers, 0);
}

static int end_at_second_step(void *steps) {
    if ((*(int *)steps)++ > 0)
        return 0;
    begin_select();
    return CW_PT_WAITING;
}

TASK_TEST(a_task_that_ends_in_a_wait_leaves_no_timer) {
    int steps = 0;
    cw_group *group = open_group(0, 0);
    OK(cw_spawn_pt(group, end_at_second_step, &steps));
    OK(cw_group_join(group));
    check_that_nothing_is_left();
}

static int change_wait_at_second_step(void *steps) {
    if ((*(int *)steps)++ == 0) {
        begin_select();
        return CW_PT_WAITING;
    }
    cw_pt_await_begin();
    EQUAL(cw_pt_await_end(cw_sleep(HOUR)), CW_ESTATE);
    check_that_nothing_is_left();
    return 0;
}

TASK_TEST(a_wait_that_another_replaces_leaves_no_timer) {
    int steps = 0;
    cw_group *group = open_group(0, 0);
    OK(cw_spawn_pt(group, change_wait_at_second_step, &steps));
    OK(cw_group_join(group));
}
