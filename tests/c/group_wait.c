/* Waiting for a group to empty, without joining or cancelling it. */
#include "waits.h"
#include <errno.h>

static cw_group *workers;
static cw_parallel *remote_workers;
static cw_thread_chan *gate;

static int work(void *status) {
    *(int *)status = cw_thread_chan_recv(gate, NULL);
    return 0;
}

static int wait_for_workers(waiter *w) {
    (void)w;
    return remote_workers ? cw_parallel_wait(remote_workers) : cw_group_wait(workers);
}

/* Two workers are waiting at the gate. */
static void check_waits(const int statuses[2]) {
    TIMES_OUT(wait_for_workers(NULL));
    cancel_parked(&(waiter){.wait = wait_for_workers});
    waiter first = {.wait = wait_for_workers}, second = first;
    cw_group *waiters = open_group(0, 0);
    start_waiter(waiters, &first), start_waiter(waiters, &second);
    OK(cw_thread_chan_send(gate, NULL) || cw_sleep(MILLISECOND));
    CHECK(!first.done);
    OK(cw_thread_chan_send(gate, NULL) || cw_group_join(waiters));
    OK(first.status | second.status | statuses[0] | statuses[1]);
}

WAIT_TEST(a_timeout_leaves_the_tasks_running_and_the_group_open) {
    OK(cw_thread_chan_create(&gate, 0, 0));
    workers = open_group(0, 0);
    OK(cw_group_wait(workers));
    for (int round = 0; round < 2; round++) {
        int statuses[2] = {1, 1};
        OK(cw_spawn(workers, work, &statuses[0], NULL) |
           cw_spawn(workers, work, &statuses[1], NULL));
        check_waits(statuses);
    }
    OK(cw_group_join(workers) | cw_thread_chan_destroy(gate));
}

WAIT_TEST(so_it_does_for_a_parallel_group) {
    cw_loop_pool *pool;
    OK(cw_thread_chan_create(&gate, 0, 0) | cw_loop_pool_create(&pool, 2));
    OK(cw_parallel_open(&remote_workers, pool, 0, 0));
    OK(cw_parallel_wait(remote_workers));
    for (int round = 0; round < 2; round++) {
        int statuses[2] = {1, 1};
        for (int i = 0; i < 2; i++)
            OK(cw_parallel_spawn(remote_workers, CW_ANY_LOOP, work, &statuses[i], NULL));
        check_waits(statuses);
    }
    OK(cw_parallel_join(remote_workers) | cw_loop_pool_destroy(pool));
    OK(cw_thread_chan_destroy(gate));
}

static int wait_in_a_scope(void *status) {
    cw_scope *scope = enter_scope(HOUR, 0);
    *(int *)status = wait_for_workers(NULL);
    return cw_scope_exit(scope);
}

TASK_TEST(a_task_cannot_wait_for_its_own_group) {
    int status = 0;
    workers = open_group(0, 0);
    OK(cw_spawn(workers, wait_in_a_scope, &status, NULL) || cw_group_join(workers));
    EQUAL(status, CW_ESTATE);
    cw_loop_pool *pool;
    OK(cw_loop_pool_create(&pool, 1) || cw_parallel_open(&remote_workers, pool, 0, 0));
    OK(cw_parallel_spawn(remote_workers, 0, wait_in_a_scope, &status, NULL));
    OK(cw_parallel_join(remote_workers) | cw_loop_pool_destroy(pool));
    EQUAL(status, CW_ETHREAD);
}

static int fail(void *unused) {
    (void)unused;
    return -EIO;
}

TASK_TEST(a_failure_ends_the_openers_wait_and_is_left_for_the_join) {
    workers = open_group(0, 0);
    OK(cw_spawn(workers, fail, NULL, NULL));
    EQUAL(cw_group_wait(workers), CW_ECANCELED);
    EQUAL(cw_group_join(workers), -EIO);
}
