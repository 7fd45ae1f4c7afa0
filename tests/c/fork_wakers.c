/* A forked child that goes on with the inherited loop is still woken by its own threads. */
#include "waits.h"

static cw_future *future;
static cw_promise *promise;
static cw_waker *waker;
static _Atomic int is_set;

static int wait_for_future(waiter *w) {
    return cw_future_wait(future, &w->pointer);
}

static int poll_flag(void *arg, cw_waiter *me) {
    (void)arg;
    return is_set ? 0 : waker ? CW_PENDING : cw_waiter_waker(me, &waker);
}

static int wait_for_flag(waiter *w) {
    return cw_wait("flag", poll_flag, w);
}

static void *complete_both(void *arg) {
    is_set = 1;
    OK(cw_waker_wake(waker));
    OK(cw_promise_complete(promise, arg));
    return NULL;
}

static int complete_in_a_loop(void *arg) {
    return complete_both(arg) != NULL;
}

/* The wake-up comes before the loop has noticed the fork, after it has, or from a second loop. */
WAIT_TEST(waits_that_began_before_a_fork_end_in_both_processes) {
    for (int moment = 0; moment < 3; moment++) {
        waiter a = {.wait = wait_for_future}, b = {.wait = wait_for_flag};
        cw_scope *limit = enter_scope(60000 * MILLISECOND, 0);
        cw_group *group = open_group(0, 0);
        int status;
        is_set = 0;
        waker = NULL;
        OK(cw_future_create(&future, &promise, NULL));
        start_waiter(group, &a);
        start_waiter(group, &b);
        pid_t child = fork();
        if (moment > 0)
            OK(cw_sleep(MILLISECOND));
        if (moment == 2 && child == 0)
            OK(cw_run(complete_in_a_loop, NULL));
        else
            on_another_thread(complete_both, NULL);
        OK(cw_group_join(group));
        OK(cw_scope_exit(limit));
        CHECK(a.status == 0 && b.status == 0);
        OK(cw_waker_release(waker));
        OK(cw_future_destroy(future));
        if (child == 0)
            _exit(0);
        CHECK(waitpid(child, &status, 0) == child && status == 0);
    }
}
