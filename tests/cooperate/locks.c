/* A task that holds a pthread lock is not parked. */
#include "support.h"
#include <pthread.h>
#include <threads.h>

static pthread_mutex_t mutex = PTHREAD_RECURSIVE_MUTEX_INITIALIZER_NP;

static void check_blocks(void) {
    uint64_t before = blocking_calls();
    int turns_before = turns;
    OK(cw_spawn(NULL, count_turn, NULL, NULL) || usleep(2000));
    EQUAL(turns, turns_before);
    EQUAL(blocking_calls(), before + 1);
    OK(cw_pause());
}

#define BLOCKS_BETWEEN(lock, unlock) (OK(lock), check_blocks(), OK(unlock), CHECK(is_inside()))

INSIDE_TEST(calls_block_under_every_kind_of_lock_and_are_counted) {
    pthread_rwlock_t rwlock = PTHREAD_RWLOCK_INITIALIZER;
    struct timespec never = {1L << 40, 0};
    pthread_spinlock_t spin;
    mtx_t plain;
    OK(pthread_spin_init(&spin, 0) || mtx_init(&plain, mtx_timed));
    BLOCKS_BETWEEN(pthread_mutex_lock(&mutex), pthread_mutex_unlock(&mutex));
    BLOCKS_BETWEEN(pthread_mutex_trylock(&mutex), pthread_mutex_unlock(&mutex));
    BLOCKS_BETWEEN(pthread_mutex_timedlock(&mutex, &never), pthread_mutex_unlock(&mutex));
    BLOCKS_BETWEEN(pthread_rwlock_rdlock(&rwlock), pthread_rwlock_unlock(&rwlock));
    BLOCKS_BETWEEN(pthread_rwlock_wrlock(&rwlock), pthread_rwlock_unlock(&rwlock));
    BLOCKS_BETWEEN(pthread_rwlock_trywrlock(&rwlock), pthread_rwlock_unlock(&rwlock));
    BLOCKS_BETWEEN(pthread_spin_lock(&spin), pthread_spin_unlock(&spin));
    BLOCKS_BETWEEN(mtx_lock(&plain), mtx_unlock(&plain));
    BLOCKS_BETWEEN((flockfile(stdin), 0), (funlockfile(stdin), 0));
}

INSIDE_TEST(calls_block_during_a_one_time_initialization) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    static once_flag flag = ONCE_FLAG_INIT;
    OK(pthread_once(&once, check_blocks));
    call_once(&flag, check_blocks);
    EQUAL(blocking_calls(), 2);
    CHECK(is_inside());
}

INSIDE_TEST(a_lock_is_held_until_its_last_unlock_and_a_failed_try_holds_nothing) {
    pthread_mutex_t other = PTHREAD_MUTEX_INITIALIZER;
    for (int i = 0; i < 40; i++)
        OK(pthread_mutex_lock(&mutex));
    OK(pthread_mutex_lock(&other));
    EQUAL(pthread_mutex_trylock(&other), EBUSY);
    for (int i = 0; i < 40; i++)
        OK(pthread_mutex_unlock(&mutex));
    check_blocks();
    OK(pthread_mutex_unlock(&other));
    CHECK(is_inside());
}

static int blocks(void *unused) {
    (void)unused;
    check_blocks();
    return 0;
}

TASK_TEST(a_lock_that_was_taken_before_cooperating_counts) {
    OK(pthread_mutex_lock(&mutex) || cw_cooperate(blocks, NULL) || pthread_mutex_unlock(&mutex));
}

static int waits(void *unused) {
    (void)unused;
    return is_inside() && blocking_calls() == 0 ? 0 : -1;
}

static int waits_inside(void *unused) {
    return cw_cooperate(waits, unused);
}

static int holds_a_lock_over_another_task(void *unused) {
    cw_job other = {waits_inside, unused, 0};
    return pthread_mutex_lock(&mutex) || cw_gather(&other, 1, 0) || pthread_mutex_unlock(&mutex);
}

TEST(the_locks_of_the_host_and_of_other_tasks_do_not_count) {
    OK(pthread_mutex_lock(&mutex));
    OK(cw_run(holds_a_lock_over_another_task, NULL));
    OK(pthread_mutex_unlock(&mutex));
}

static int holders;

static int sleeps_under_the_lock(void *unused) {
    (void)unused;
    OK(pthread_mutex_lock(&mutex));
    EQUAL(++holders, 1);
    OK(usleep(1000));
    holders--;
    return pthread_mutex_unlock(&mutex);
}

static int sleeps_under_the_lock_inside(void *unused) {
    return cw_cooperate(sleeps_under_the_lock, unused);
}

TASK_TEST(a_second_task_does_not_enter_a_recursive_lock) {
    cw_job jobs[] = {{sleeps_under_the_lock_inside, NULL, 0},
                     {sleeps_under_the_lock_inside, NULL, 0}};
    OK(cw_gather(jobs, 2, 0));
}
