/* cw_fd_hook_set: waking a loop in which no task waits for the descriptor. */
#include "check.h"
#include <coweave.h>

static int calls;

static void cancel(void *scope) {
    calls++;
    EQUAL(cw_task_id(), 0);
    OK(cw_scope_cancel(scope));
}

TASK_TEST(the_hook_wakes_a_sleeping_loop_once) {
    int ends[2];
    cw_scope *scope;
    OK(pipe(ends));
    OK(cw_scope_enter(&scope, CW_FOREVER, 0));
    OK(cw_fd_hook_set(ends[0], cancel, scope));
    OK(close(ends[0]));
    OK(cw_sleep(1000));
    EQUAL(calls, 0);

    EQUAL(write(ends[1], "x", 1), 1);
    EQUAL(cw_sleep(INT64_C(100000000000)), CW_ECANCELED);
    EQUAL(cw_scope_exit(scope), CW_ECANCELED);
    OK(close(ends[1]));
    OK(cw_sleep(1000000));
    EQUAL(calls, 1);
}

static void ignore_report(void *context, int code, const char *message) {
    (void)context, (void)code, (void)message;
}

static int wait_for_nothing(void *fd) {
    OK(cw_fd_hook_set(*(int *)fd, cancel, NULL));
    return cw_sleep(CW_FOREVER);
}

TEST(the_hook_hides_no_deadlock) {
    int ends[2];
    OK(pipe(ends));
    OK(cw_error_hook_set(ignore_report, NULL));
    EQUAL(cw_run(wait_for_nothing, &ends[0]), CW_EDEADLOCK);
    OK(close(ends[0]));
    OK(close(ends[1]));
}
