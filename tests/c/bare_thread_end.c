/* Threads that end with coroutines alive: by pthread_exit inside one, or by a fork. */
#include "support.h"
#include <semaphore.h>

static int exit_thread(void *value) {
    pthread_exit(value);
}

static int never_continue(void *arg) {
    note('w');
    cw_pause();
    note('!');
    return arg != NULL;
}

static int spawn_both(void *value) {
    OK(cw_spawn(NULL, never_continue, NULL, NULL));
    return cw_spawn(NULL, exit_thread, value, NULL);
}

static void *run_loop(void *value) {
    cw_run(spawn_both, value);
    note('!');
    return NULL;
}

static int succeed(void *arg) {
    return arg != NULL;
}

static void *run_another_loop(void *arg) {
    OK(cw_run(succeed, NULL));
    return arg;
}

TEST(pthread_exit_in_a_task_ends_the_thread_and_abandons_its_loop) {
    pthread_t thread;
    void *value = NULL;
    OK(pthread_create(&thread, NULL, run_loop, &value));
    OK(pthread_join(thread, &value));
    CHECK(value == &value);
    HAPPENED("w");
    on_another_thread(run_another_loop, NULL);
}

static cw_coro *foreign;
static sem_t made;

static void *yield_or_exit(cw_coro *self, void *exits) {
    if (exits)
        pthread_exit(NULL);
    cw_coro_yield(self, NULL, NULL);
    return NULL;
}

static void *make_coroutine(void *exits) {
    OK(cw_coro_create(&foreign, yield_or_exit, exits, NULL));
    EQUAL(cw_coro_resume(foreign, NULL, NULL), CW_YIELDED);
    OK(sem_post(&made));
    pause();
    return NULL;
}

/* The C library gives a new thread the control block of the last that ended. */
static void *be_refused(void *arg) {
    EQUAL(cw_coro_resume(foreign, NULL, NULL), CW_ETHREAD);
    return run_another_loop(arg);
}

TEST(a_coroutine_that_ended_its_thread_belongs_to_no_other) {
    on_another_thread(make_coroutine, &foreign);
    on_another_thread(be_refused, NULL);
}

TEST(a_forked_childs_thread_does_not_pass_for_one_of_the_parents) {
    pthread_t thread;
    int status;
    OK(sem_init(&made, 0, 0));
    OK(pthread_create(&thread, NULL, make_coroutine, NULL));
    OK(sem_wait(&made));
    if (fork() == 0) {
        on_another_thread(be_refused, NULL);
        _exit(0);
    }
    CHECK(wait(&status) > 0);
    EQUAL(status, 0);
}

enum { THREADS = 150 };
static pthread_barrier_t all_have_one;

static void *hold_a_coroutine(void *arg) {
    cw_coro *co;
    OK(cw_coro_create(&co, yield_or_exit, NULL, NULL));
    EQUAL(cw_coro_resume(co, NULL, NULL), CW_YIELDED);
    pthread_barrier_wait(&all_have_one);
    EQUAL(cw_coro_resume(co, NULL, NULL), CW_DONE);
    OK(cw_coro_destroy(co));
    return arg;
}

TEST(many_threads_have_coroutines_at_once_and_their_successors_too) {
    pthread_t threads[THREADS];
    OK(pthread_barrier_init(&all_have_one, NULL, THREADS));
    for (int round = 0; round < 2; round++) {
        for (int i = 0; i < THREADS; i++)
            OK(pthread_create(&threads[i], NULL, hold_a_coroutine, NULL));
        for (int i = 0; i < THREADS; i++)
            OK(pthread_join(threads[i], NULL));
    }
}
