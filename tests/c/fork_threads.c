/* What a forked child can do with objects that its parent's other threads were using. */
#include "cores.h"

#include <signal.h>

enum { FORKS = 100, CHILD_SECONDS = 30 };

static cw_loop_pool *pool;
static cw_parallel *group;
static cw_thread_chan *chan;
static cw_future *future;
static atomic_int started, stop;

/* The child ends by a signal, since a leak check at its exit would miss the threads. */
static void in_child(void (*check)(void)) {
    int status;
    pid_t child = fork();
    if (child == 0) {
        alarm(CHILD_SECONDS);
        check();
        raise(SIGKILL);
    }
    EQUAL(waitpid(child, &status, 0), child);
    CHECK(WIFSIGNALED(status) && WTERMSIG(status) == SIGKILL);
}

static int respawn(void *unused) {
    count_up(&started);
    cw_parallel_spawn(group, cw_loop_index(), respawn, unused, NULL);
    return 0;
}

static void use_group(void) {
    EQUAL(cw_parallel_spawn(group, 0, count_up, &started, NULL), CW_ESTATE);
    OK(cw_parallel_cancel(group));
    EQUAL(cw_parallel_join(group), CW_ESTATE);
    OK(cw_loop_pool_destroy(pool));
}

TASK_TEST(a_child_is_refused_a_group_that_the_pool_was_busy_with) {
    pool = start_pool(2);
    group = open_parallel(pool, 0, 0);
    for (int i = 0; i < 2; i++)
        spawn_at(group, i, respawn, NULL);
    hog_until(&started, 2);
    for (int i = 0; i < FORKS; i++)
        in_child(use_group);
    OK(cw_parallel_cancel(group));
    OK(cw_parallel_join(group));
    OK(cw_loop_pool_destroy(pool));
}

static pthread_mutex_t own_lock = PTHREAD_MUTEX_INITIALIZER;

static void take_own_lock(void) {
    OK(pthread_mutex_lock(&own_lock));
}

static void drop_own_lock(void) {
    OK(pthread_mutex_unlock(&own_lock));
}

static void use_channel_and_future(void) {
    int item = 7;
    OK(cw_thread_chan_try_send(chan, &item));
    OK(cw_thread_chan_try_recv(chan, &item));
    EQUAL(item, 7);
    EQUAL(cw_future_try_wait(future, NULL), CW_EWOULDBLOCK);
}

static void *keep_busy(void *with_own_lock) {
    count_up(&started);
    for (int turn = 0; !stop; turn++) {
        if (with_own_lock)
            take_own_lock();
        use_channel_and_future();
        if (with_own_lock)
            drop_own_lock();
        if (turn % 256 == 0)
            sched_yield();
    }
    return NULL;
}

static void fork_beside_a_busy_thread(void *with_own_lock) {
    pthread_t thread;
    cw_promise *promise;
    OK(cw_thread_chan_create(&chan, sizeof(int), 2));
    OK(cw_future_create(&future, &promise, NULL));
    OK(pthread_create(&thread, NULL, keep_busy, with_own_lock));
    hog_until(&started, 1);
    for (int i = 0; i < FORKS; i++)
        in_child(use_channel_and_future);
    stop = 1;
    OK(pthread_join(thread, NULL));
    OK(cw_promise_complete(promise, NULL));
    OK(cw_future_destroy(future));
    OK(cw_thread_chan_destroy(chan));
}

TEST(a_child_can_use_a_channel_and_a_future_that_a_thread_was_busy_with) {
    fork_beside_a_busy_thread(NULL);
}

TEST(a_programs_fork_handler_may_take_a_lock_that_is_held_around_our_calls) {
    OK(pthread_atfork(take_own_lock, drop_own_lock, drop_own_lock));
    fork_beside_a_busy_thread(&own_lock);
}
