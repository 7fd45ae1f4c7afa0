/* A coroutine that is handed from thread to thread. */
#include "support.h"
#include <pthread.h>
#include <stdatomic.h>
#include <sys/mman.h>

static void in_thread(void *(*function)(void *), void *arg) {
    pthread_t thread;
    OK(pthread_create(&thread, NULL, function, arg));
    OK(pthread_join(thread, NULL));
}

/* Yields 1, 2, 3 and so on, and owns heap memory that only its stack points to. */
static void *count_up(cw_coro *self, void *cleaned_up) {
    intptr_t *count = calloc(1, sizeof *count);
    while (cw_coro_yield(self, (void *)++*count, NULL) == 0)
        CHECK(cw_coro_current() == self);
    free(count);
    if (cleaned_up)
        ++*(int *)cleaned_up;
    return NULL;
}

static intptr_t next(cw_coro *co) {
    void *value;
    EQUAL(cw_coro_resume(co, NULL, &value), CW_YIELDED);
    return (intptr_t)value;
}

static cw_coro *detached_counter(const cw_options *options, int *cleaned_up) {
    cw_coro *co;
    OK(cw_coro_create(&co, count_up, cleaned_up, options));
    EQUAL(next(co), 1);
    OK(cw_coro_detach(co));
    return co;
}

static void *take_second_value(void *co) {
    OK(cw_coro_attach(co));
    EQUAL(next(co), 2);
    OK(cw_coro_detach(co));
    return NULL;
}

static void *attach_and_destroy(void *co) {
    OK(cw_coro_attach(co));
    OK(cw_coro_destroy(co));
    return NULL;
}

TEST(a_coroutine_goes_on_in_another_thread_on_any_kind_of_stack) {
    static char memory[256 * 1024];
    const cw_options kinds[] = {
        {0},
        {.stack_size = 100000, .flags = CW_OWN_FPENV},
        {.memory = memory, .stack_size = sizeof memory},
    };
    int cleaned_up = 0;
    for (int i = 0; i < 3; i++) {
        cw_coro *co = detached_counter(&kinds[i], &cleaned_up);
        in_thread(take_second_value, co);
        OK(cw_coro_attach(co));
        EQUAL(next(co), 3);
        OK(cw_coro_detach(co));
        in_thread(attach_and_destroy, co);
        EQUAL(cleaned_up, i + 1);
    }
}

static void *fail_to_attach(void *co) {
    EQUAL(cw_coro_attach(co), CW_ETHREAD);
    EQUAL(cw_coro_detach(co), CW_ETHREAD);
    return NULL;
}

TEST(a_detached_coroutine_is_no_threads_until_it_is_attached) {
    cw_coro *co = detached_counter(NULL, NULL);
    EQUAL(cw_coro_resume(co, NULL, NULL), CW_ETHREAD);
    EQUAL(cw_coro_status(co), CW_ETHREAD);
    EQUAL(cw_coro_detach(co), CW_ETHREAD);
    EQUAL(cw_coro_destroy(co), CW_ETHREAD);
    OK(cw_coro_attach(co));
    EQUAL(cw_coro_attach(co), CW_ESTATE);
    in_thread(fail_to_attach, co);
    EQUAL(next(co), 2);
    OK(cw_coro_destroy(co));
}

enum { JOBS = 40, WORKERS = 4, TURNS = 50 };
static cw_coro *jobs[JOBS];

static void *make_jobs(void *unused) {
    for (int i = 0; i < JOBS; i++)
        jobs[i] = detached_counter(NULL, NULL);
    return unused;
}

static int is_mapped(const void *address) {
    const uintptr_t page = (uintptr_t)sysconf(_SC_PAGESIZE);
    unsigned char is_resident;
    return mincore((void *)((uintptr_t)address & ~(page - 1)), page, (void *)&is_resident) == 0;
}

TEST(a_stack_outlives_the_thread_that_made_it_and_is_unmapped_in_the_end) {
    in_thread(make_jobs, NULL);
    for (int i = 0; i < JOBS; i++) {
        OK(cw_coro_attach(jobs[i]));
        EQUAL(next(jobs[i]), 2);
        CHECK(is_mapped(jobs[i]));
        OK(cw_coro_destroy(jobs[i]));
        CHECK(!is_mapped(jobs[i]));
    }
}

TASK_TEST(a_stack_that_has_left_is_no_longer_in_its_pool) {
    cw_metrics before = {.size = sizeof before}, after = before;
    OK(cw_metrics_get(&before));
    for (int round = 0; round < 3; round++) {
        make_jobs(NULL);
        for (int i = 0; i < JOBS; i++)
            attach_and_destroy(jobs[i]);
    }
    OK(cw_metrics_get(&after));
    EQUAL(after.stacks, before.stacks);
}

static pthread_mutex_t queue_lock = PTHREAD_MUTEX_INITIALIZER;
static unsigned taken, given = JOBS;
static atomic_int finished;

static void *work(void *unused) {
    while (finished < JOBS) {
        pthread_mutex_lock(&queue_lock);
        cw_coro *co = taken < given ? jobs[taken++ % JOBS] : NULL;
        pthread_mutex_unlock(&queue_lock);
        if (!co) {
            sched_yield();
            continue;
        }
        OK(cw_coro_attach(co));
        if (next(co) == TURNS) {
            OK(cw_coro_destroy(co));
            finished++;
            continue;
        }
        OK(cw_coro_detach(co));
        pthread_mutex_lock(&queue_lock);
        jobs[given++ % JOBS] = co;
        pthread_mutex_unlock(&queue_lock);
    }
    return unused;
}

TEST(the_workers_of_a_job_system_share_its_coroutines) {
    pthread_t workers[WORKERS];
    make_jobs(NULL);
    for (int i = 0; i < WORKERS; i++)
        OK(pthread_create(&workers[i], NULL, work, NULL));
    for (int i = 0; i < WORKERS; i++)
        OK(pthread_join(workers[i], NULL));
    EQUAL(taken, JOBS * (TURNS - 1));
}

static void *finish(void *co) {
    OK(cw_coro_attach(co));
    EQUAL(cw_coro_resume(co, NULL, NULL), CW_DONE);
    OK(cw_coro_destroy(co));
    return NULL;
}

/* Runs `body` to its first yield here, and to its end in another thread. It gets a coroutine that
 * stays behind. */
static void run_across_threads(cw_coro_fn body) {
    cw_coro *co, *left_behind;
    OK(cw_coro_create(&left_behind, count_up, NULL, NULL));
    OK(cw_coro_create(&co, body, left_behind, NULL));
    next(co);
    OK(cw_coro_detach(co));
    in_thread(finish, co);
    EQUAL(next(left_behind), 2);
    OK(cw_coro_destroy(left_behind));
}

static void *resume_before_and_after(cw_coro *self, void *other) {
    EQUAL(cw_coro_resume(other, NULL, NULL), CW_YIELDED);
    OK(cw_coro_yield(self, NULL, NULL));
    EQUAL(cw_coro_resume(other, NULL, NULL), CW_ETHREAD);
    return NULL;
}

TEST(the_inlined_switch_refuses_a_coroutine_that_was_left_behind) {
    run_across_threads(resume_before_and_after);
}

static void *delegate(cw_coro *self, void *source) {
    EQUAL(cw_coro_delegate(self, source, NULL), CW_ETHREAD);
    return NULL;
}

TEST(a_delegation_ends_if_its_source_was_left_behind) {
    run_across_threads(delegate);
}

static void *nap_in_each_loop(cw_coro *self, void *unused) {
    do
        OK(cw_sleep(1000));
    while (cw_coro_yield(self, NULL, NULL) == 0);
    return unused;
}

static int resume_in_task(void *co) {
    OK(cw_coro_attach(co));
    next(co);
    return cw_coro_detach(co);
}

static void *resume_in_loop(void *co) {
    OK(cw_run(resume_in_task, co));
    return NULL;
}

TEST(a_coroutine_waits_in_the_task_that_resumes_it_on_any_thread) {
    cw_coro *co;
    OK(cw_coro_create(&co, nap_in_each_loop, NULL, NULL));
    OK(cw_coro_detach(co));
    resume_in_loop(co);
    in_thread(resume_in_loop, co);
    attach_and_destroy(co);
}
