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

static int receive_seven(void *unused) {
    int item;
    (void)unused;
    OK(cw_thread_chan_recv(chan, &item));
    EQUAL(item, 7);
    return 0;
}

static cw_group *local;

static void send_to_the_inherited_task(void) {
    OK(cw_thread_chan_try_send(chan, &(int){7}));
    EQUAL(cw_thread_chan_try_send(chan, &(int){8}), CW_EWOULDBLOCK);
    OK(cw_group_join(local));
}

TASK_TEST(a_childs_channel_keeps_the_waiters_of_the_forking_thread_alone) {
    OK(cw_thread_chan_create(&chan, sizeof(int), 0));
    pool = start_pool(1);
    group = open_parallel(pool, 0, 0);
    spawn_at(group, 0, receive_seven, NULL);
    spawn_at(group, 0, count_up, &started);
    hog_until(&started, 1);
    cw_scope *shield = enter_scope(CW_FOREVER, CW_SHIELD); /* In the child, `group` fails. */
    local = open_group(0, 0);
    OK(cw_spawn(local, receive_seven, NULL, NULL));
    OK(cw_pause());
    in_child(send_to_the_inherited_task);
    for (int i = 0; i < 2; i++)
        OK(cw_thread_chan_try_send(chan, &(int){7}));
    OK(cw_group_join(local));
    OK(cw_scope_exit(shield));
    OK(cw_parallel_join(group));
    OK(cw_loop_pool_destroy(pool));
    OK(cw_thread_chan_destroy(chan));
}

static int spawn_into_the_full_group(void *unused) {
    return cw_parallel_spawn(group, 0, count_up, &started, unused);
}

static void join_the_spawner(void) {
    EQUAL(cw_group_join(local), CW_ESTATE);
}

TASK_TEST(a_spawn_that_waits_for_room_fails_in_the_child) {
    OK(cw_thread_chan_create(&chan, sizeof(int), 1));
    pool = start_pool(1);
    group = open_parallel(pool, 1, 0);
    spawn_at(group, 0, receive_seven, NULL);
    local = open_group(0, 0);
    OK(cw_spawn(local, spawn_into_the_full_group, NULL, NULL));
    OK(cw_pause());
    in_child(join_the_spawner);
    OK(cw_thread_chan_send(chan, &(int){7}));
    OK(cw_group_join(local));
    OK(cw_parallel_join(group));
    EQUAL(started, 1);
    OK(cw_loop_pool_destroy(pool));
    OK(cw_thread_chan_destroy(chan));
}

static void sleep_and_find_nothing_started(void) {
    OK(cw_sleep(5 * MILLISECOND));
    EQUAL(started, 0);
}

static int fork_with_a_job_queued(void *unused) {
    OK(cw_parallel_spawn(group, 0, count_up, &started, unused));
    in_child(sleep_and_find_nothing_started);
    return 0;
}

TASK_TEST(a_child_forked_on_a_pools_loop_starts_none_of_its_parents_jobs) {
    pool = start_pool(1);
    group = open_parallel(pool, 0, 0);
    spawn_at(group, 0, fork_with_a_job_queued, NULL);
    OK(cw_parallel_join(group));
    EQUAL(started, 1);
    OK(cw_loop_pool_destroy(pool));
}
