/* A failure that no caller can be given goes to the error hook. */
#include "support.h"
#include <errno.h>

static int fail_at_once(void *code) {
    return *(int *)code;
}

static int fail_when_cancelled(void *code) {
    EQUAL(cw_sleep(HOUR), CW_ECANCELED);
    return *(int *)code;
}

TASK_TEST(a_groups_second_failure_is_reported_and_a_cancellation_is_not) {
    cw_group *group = open_group(0, 0);
    catch_reports();
    OK(cw_spawn(group, fail_when_cancelled, &(int){-EPIPE}, NULL));
    OK(cw_spawn(group, fail_when_cancelled, &(int){CW_ECANCELED}, NULL));
    OK(cw_spawn(group, fail_at_once, &(int){-EIO}, NULL));
    EQUAL(cw_group_join(group), -EIO);
    EQUAL(reports.count, 1);
    EQUAL(reports.code, -EPIPE);
}

static int fail_with_a_scope_open(void *arg) {
    (void)arg;
    enter_scope(HOUR, 0);
    return -EIO;
}

TASK_TEST(leaving_a_scope_open_does_not_hide_the_tasks_own_failure) {
    cw_group *group = open_group(0, 0);
    catch_reports();
    OK(cw_spawn(group, fail_with_a_scope_open, NULL, NULL));
    EQUAL(cw_group_join(group), CW_ESCOPE);
    EQUAL(reports.count, 1);
    EQUAL(reports.code, -EIO);
}

static int leave_a_group_open(void *code) {
    return cw_spawn(open_group(0, 0), fail_when_cancelled, code, NULL);
}

TASK_TEST(the_failure_of_a_group_that_was_never_joined_is_reported) {
    cw_group *group = open_group(0, 0);
    catch_reports();
    OK(cw_spawn(group, leave_a_group_open, &(int){-EIO}, NULL));
    EQUAL(cw_group_join(group), CW_ESCOPE);
    EQUAL(reports.count, 1);
    EQUAL(reports.code, -EIO);
    CHECK(strstr(reports.message, "never joined"));
}

static void *open_a_group_and_return(cw_coro *co, void *code) {
    (void)co;
    OK(leave_a_group_open(code));
    return NULL;
}

TASK_TEST(so_is_that_of_a_coroutines_group) {
    cw_coro *co;
    catch_reports();
    OK(cw_coro_create(&co, open_a_group_and_return, &(int){-EIO}, NULL));
    cw_coro_resume(co, NULL, NULL);
    OK(cw_coro_destroy(co));
    EQUAL(reports.code, -EIO);
}

static int fail_after_a_deadlock(void *arg) {
    (void)arg;
    EQUAL(cw_sleep(CW_FOREVER), CW_ECANCELED);
    return -EIO;
}

TEST(a_deadlock_does_not_hide_the_main_tasks_failure) {
    catch_reports();
    EQUAL(cw_run(fail_after_a_deadlock, NULL), CW_EDEADLOCK);
    EQUAL(reports.count, 2);
    EQUAL(reports.code, -EIO);
}
