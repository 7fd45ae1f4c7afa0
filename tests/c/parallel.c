/* The loop pool, and groups whose tasks run on it. */
#include "cores.h"

#include <sys/resource.h>
#include <time.h>

static cw_loop_pool *pool;
static cw_parallel *group;
static atomic_int started, ended;

#define POOL_TEST(test, size)                                                                      \
    static void test##_in_pool(void);                                                              \
    TASK_TEST(test) {                                                                              \
        int descriptors = open_descriptors();                                                      \
        pool = start_pool(size);                                                                   \
        test##_in_pool();                                                                          \
        OK(cw_loop_pool_destroy(pool));                                                            \
        CHECK(open_descriptors() <= descriptors + 1); /* This loop's own unparker. */              \
    }                                                                                              \
    static void test##_in_pool(void)

static int square(void *number) {
    *(int *)number *= *(int *)number;
    return 0;
}

static int sleep_for_ever(void *unused) {
    (void)unused;
    count_up(&started);
    EQUAL(cw_sleep(HOUR), CW_ECANCELED);
    count_up(&ended);
    return CW_ECANCELED;
}

static int compute_until_cancelled(void *unused) {
    (void)unused;
    count_up(&started);
    while (!cw_task_cancelled())
        sched_yield();
    return count_up(&ended);
}

static int fail_with_eio(void *unused) {
    (void)unused;
    return -EIO;
}

POOL_TEST(join_sees_what_every_task_wrote, 3) {
    int numbers[500];
    group = open_parallel(pool, 0, 0);
    for (int i = 0; i < 500; i++) {
        numbers[i] = i;
        spawn_at(group, CW_ANY_LOOP, square, &numbers[i]);
    }
    OK(cw_parallel_join(group));
    for (int i = 0; i < 500; i++)
        EQUAL(numbers[i], i * i);
}

static int note_loop(void *index) {
    *(int *)index = cw_loop_index();
    OK(cw_sleep(MILLISECOND));
    EQUAL(cw_loop_index(), *(int *)index);
    return 0;
}

POOL_TEST(a_task_runs_and_stays_on_the_loop_that_was_asked_for, 3) {
    int where[30];
    EQUAL(cw_loop_pool_size(pool), 3);
    EQUAL(cw_loop_index(), CW_ESTATE);
    group = open_parallel(pool, 0, 0);
    for (int i = 0; i < 30; i++)
        spawn_at(group, i % 3, note_loop, &where[i]);
    OK(cw_parallel_join(group));
    for (int i = 0; i < 30; i++)
        EQUAL(where[i], i % 3);
}

static int spawn_and_hog(void *unused) {
    (void)unused;
    for (int i = 0; i < 20; i++)
        spawn_at(group, CW_ANY_LOOP, count_up, &ended);
    hog_until(&ended, 20);
    return 0;
}

POOL_TEST(an_idle_loop_steals_from_a_busy_one, 2) {
    group = open_parallel(pool, 0, 0);
    spawn_at(group, 0, spawn_and_hog, NULL);
    OK(cw_parallel_join(group));
    EQUAL(ended, 20);
}

static int pause_until_ended(void *unused) {
    (void)unused;
    count_up(&started);
    while (!atomic_load(&ended))
        OK(cw_pause());
    return 0;
}

POOL_TEST(a_loop_that_is_never_idle_still_starts_its_own_tasks, 1) {
    group = open_parallel(pool, 0, 0);
    spawn_at(group, 0, pause_until_ended, NULL);
    hog_until(&started, 1);
    spawn_at(group, CW_ANY_LOOP, count_up, &ended);
    OK(cw_parallel_join(group));
}

POOL_TEST(a_failure_cancels_the_other_loops_and_the_opener, 3) {
    group = open_parallel(pool, 0, 0);
    spawn_at(group, 0, sleep_for_ever, NULL);
    spawn_at(group, 1, compute_until_cancelled, NULL);
    hog_until(&started, 2);
    spawn_at(group, 2, fail_with_eio, NULL);
    EQUAL(cw_sleep(HOUR), CW_ECANCELED);
    EQUAL(cw_parallel_spawn(group, 0, count_up, &ended, NULL), CW_ECANCELED);
    EQUAL(cw_parallel_join(group), -EIO);
    EQUAL(ended, 2);
    OK(cw_pause());
}

POOL_TEST(a_deadline_around_the_group_reaches_its_tasks, 2) {
    cw_scope *scope = enter_scope(CW_FOREVER, 0);
    group = open_parallel(pool, 0, 0);
    spawn_at(group, 0, sleep_for_ever, NULL);
    spawn_at(group, 1, compute_until_cancelled, NULL);
    OK(cw_scope_set_timeout(scope, MILLISECOND));
    EQUAL(cw_parallel_join(group), CW_ECANCELED);
    EQUAL(cw_scope_exit(scope), CW_ETIMEDOUT);
    EQUAL(ended, 2);
}

POOL_TEST(a_task_that_was_queued_runs_although_cancelled, 1) {
    group = open_parallel(pool, 0, 0);
    spawn_at(group, 0, compute_until_cancelled, NULL);
    for (int i = 0; i < 5; i++)
        spawn_at(group, 0, sleep_for_ever, NULL);
    OK(cw_parallel_cancel(group));
    EQUAL(cw_pause(), CW_ECANCELED);
    OK(cw_parallel_join(group));
    EQUAL(ended, 6);
}

static void *cancel_from_a_plain_thread(void *unused) {
    OK(cw_parallel_spawn(group, CW_ANY_LOOP, sleep_for_ever, NULL, NULL));
    EQUAL(cw_parallel_join(group), CW_ETHREAD);
    OK(cw_parallel_cancel(group));
    return unused;
}

POOL_TEST(any_thread_may_spawn_and_cancel, 2) {
    group = open_parallel(pool, 0, 0);
    on_another_thread(cancel_from_a_plain_thread, NULL);
    EQUAL(cw_sleep(HOUR), CW_ECANCELED);
    OK(cw_parallel_join(group));
    EQUAL(ended, 1);
}

static int nest(void *depth) {
    cw_parallel *inner = open_parallel(pool, 0, 0);
    spawn_at(inner, 0, depth ? nest : compute_until_cancelled, (void *)((uintptr_t)depth - 1));
    return cw_parallel_join(inner);
}

POOL_TEST(cancellation_passes_through_groups_whose_loop_is_computing, 1) {
    group = open_parallel(pool, 0, 0);
    spawn_at(group, 0, nest, (void *)5);
    hog_until(&started, 1);
    OK(cw_parallel_cancel(group));
    OK(cw_parallel_join(group));
    EQUAL(ended, 1);
}

static int time_out_a_computation(void *unused) {
    cw_scope *scope = enter_scope(CW_FOREVER, 0);
    cw_parallel *inner = open_parallel(pool, 0, 0);
    spawn_at(inner, 0, compute_until_cancelled, unused);
    OK(cw_scope_set_timeout(scope, 5 * MILLISECOND));
    EQUAL(cw_parallel_join(inner), CW_ECANCELED);
    return cw_scope_exit(scope);
}

POOL_TEST(a_deadline_reaches_a_task_that_computes_on_the_openers_loop, 1) {
    group = open_parallel(pool, 0, 0);
    spawn_at(group, 0, time_out_a_computation, NULL);
    EQUAL(cw_parallel_join(group), CW_ETIMEDOUT);
}

POOL_TEST(isolated_failures_go_to_the_openers_hook, 2) {
    catch_reports();
    group = open_parallel(pool, 0, CW_ISOLATE);
    OK(cw_parallel_spawn(group, 1, fail_with_eio, NULL, &(cw_options){.name = "doomed"}));
    while (reports.count == 0)
        OK(cw_sleep(MILLISECOND));
    spawn_at(group, 1, count_up, &ended);
    OK(cw_parallel_join(group));
    EQUAL(reports.count, 1);
    EQUAL(reports.code, -EIO);
    CHECK(strstr(reports.message, "\"doomed\" on loop 1"));
    EQUAL(ended, 1);
}

static int stay_within_the_limit(void *unused) {
    (void)unused;
    CHECK(atomic_fetch_add(&started, 1) - atomic_load(&ended) < 2);
    OK(cw_sleep(MILLISECOND / 10));
    atomic_fetch_add(&ended, 1);
    return 0;
}

POOL_TEST(a_limit_makes_spawning_wait, 3) {
    group = open_parallel(pool, 2, 0);
    for (int i = 0; i < 40; i++)
        spawn_at(group, CW_ANY_LOOP, stay_within_the_limit, NULL);
    spawn_at(group, 0, sleep_for_ever, NULL);
    spawn_at(group, 1, sleep_for_ever, NULL);
    TIMES_OUT(cw_parallel_spawn(group, 2, fail_with_eio, NULL, NULL));
    OK(cw_parallel_cancel(group));
    OK(cw_parallel_join(group));
    EQUAL(ended, 42);
}

static int leave_a_group_open(void *unused) {
    spawn_at(open_parallel(pool, 0, 0), CW_ANY_LOOP, sleep_for_ever, unused);
    return 0;
}

POOL_TEST(a_group_that_is_left_open_is_cancelled_and_joined, 2) {
    cw_group *local = open_group(0, 0);
    OK(cw_spawn(local, leave_a_group_open, NULL, NULL));
    EQUAL(cw_group_join(local), CW_ESCOPE);
    EQUAL(ended, 1);
}

struct napper {
    cw_pt pt;
    int status;
};

static int nap(void *state) {
    struct napper *self = state;
    CW_PT_BEGIN(&self->pt);
    CW_PT_AWAIT(&self->pt, self->status, cw_sleep(MILLISECOND));
    OK(self->status);
    count_up(&ended);
    CW_PT_END(&self->pt);
}

static int fan_out(void *state) {
    static struct napper nappers[4];
    static int i;
    struct napper *self = state;
    CW_PT_BEGIN(&self->pt);
    group = open_parallel(pool, 1, 0);
    for (i = 0; i < 4; i++) {
        CW_PT_AWAIT(&self->pt, self->status,
                    cw_parallel_spawn_pt(group, CW_ANY_LOOP, nap, &nappers[i]));
        OK(self->status);
    }
    EQUAL(cw_parallel_join(group), CW_ENOTASK);
    CW_PT_AWAIT(&self->pt, self->status, cw_parallel_join(group));
    OK(self->status);
    CW_PT_END(&self->pt);
}

POOL_TEST(protothreads_open_join_and_run_in_groups, 2) {
    struct napper opener = {0};
    cw_group *local = open_group(0, 0);
    OK(cw_spawn_pt(local, fan_out, &opener));
    OK(cw_group_join(local));
    EQUAL(ended, 4);
}

static int join_in_place_of_another_wait(void *state) {
    static cw_event *event;
    static int calls;
    struct napper *self = state;
    CW_PT_BEGIN(&self->pt);
    OK(cw_event_create(&event));
    group = open_parallel(pool, 0, 0);
    spawn_at(group, 0, sleep_for_ever, NULL);
    CW_PT_AWAIT(&self->pt, self->status,
                calls++ ? cw_parallel_join(group)
                        : (self->status = cw_event_wait(event), cw_event_set(event), self->status));
    EQUAL(self->status, CW_ESTATE);
    OK(cw_parallel_cancel(group));
    CHECK(cw_task_cancelled());
    CW_PT_AWAIT(&self->pt, self->status, cw_parallel_join(group));
    OK(self->status | cw_event_destroy(event));
    CW_PT_END(&self->pt);
}

POOL_TEST(a_join_that_is_refused_for_another_pending_wait_frees_nothing, 1) {
    struct napper opener = {0};
    cw_group *local = open_group(0, 0);
    OK(cw_spawn_pt(local, join_in_place_of_another_wait, &opener));
    OK(cw_group_join(local));
    EQUAL(ended, 1);
}

static int spawn_after_a_refused_join(void *state) {
    static cw_event *event;
    static int calls;
    struct napper *self = state;
    CW_PT_BEGIN(&self->pt);
    OK(cw_event_create(&event));
    group = open_parallel(pool, 0, 0);
    CW_PT_AWAIT(&self->pt, self->status,
                calls++ ? cw_parallel_join(group)
                        : (self->status = cw_event_wait(event), cw_event_set(event), self->status));
    EQUAL(self->status, CW_ESTATE);
    spawn_at(group, 0, count_up, &ended);
    CW_PT_AWAIT(&self->pt, self->status, cw_parallel_join(group));
    OK(self->status | cw_event_destroy(event));
    CW_PT_END(&self->pt);
}

POOL_TEST(an_empty_group_takes_spawns_after_a_join_was_refused, 1) {
    struct napper opener = {0};
    cw_group *local = open_group(0, 0);
    OK(cw_spawn_pt(local, spawn_after_a_refused_join, &opener));
    OK(cw_group_join(local));
    EQUAL(ended, 1);
}

static int leave_a_failed_group_open(void *unused) {
    spawn_at(open_parallel(pool, 0, 0), CW_ANY_LOOP, fail_with_eio, unused);
    return 0;
}

POOL_TEST(the_failure_of_a_group_that_is_left_open_is_reported, 1) {
    catch_reports();
    cw_group *local = open_group(0, 0);
    OK(cw_spawn(local, leave_a_failed_group_open, NULL, NULL));
    EQUAL(cw_group_join(local), CW_ESCOPE);
    EQUAL(reports.count, 1);
    EQUAL(reports.code, -EIO);
}

static int complete(void *promise) {
    static int answer;
    answer = 42;
    return cw_promise_complete(promise, &answer);
}

POOL_TEST(a_future_brings_a_result_from_another_loop, 2) {
    cw_future *future;
    cw_promise *promise;
    void *answer;
    OK(cw_future_create(&future, &promise, NULL));
    group = open_parallel(pool, 0, 0);
    spawn_at(group, CW_ANY_LOOP, complete, promise);
    OK(cw_future_wait(future, &answer));
    EQUAL(*(int *)answer, 42);
    OK(cw_parallel_join(group));
    OK(cw_future_destroy(future));
}

static int leave_a_root_task(void *unused) {
    EQUAL(cw_loop_pool_destroy(pool), CW_ESTATE);
    return cw_spawn(NULL, sleep_for_ever, unused, NULL);
}

TASK_TEST(destroying_a_pool_cancels_and_joins_its_root_tasks) {
    pool = start_pool(2);
    group = open_parallel(pool, 0, 0);
    spawn_at(group, 1, leave_a_root_task, NULL);
    OK(cw_parallel_join(group));
    EQUAL(ended, 0);
    OK(cw_loop_pool_destroy(pool));
    EQUAL(ended, 1);
}

POOL_TEST(misuse_gets_a_code_and_changes_nothing, 2) {
    cw_loop_pool *other;
    EQUAL(cw_loop_pool_create(NULL, 1), CW_EINVAL);
    EQUAL(cw_loop_pool_create(&other, SIZE_MAX), CW_EINVAL);
    EQUAL(cw_loop_pool_destroy(NULL), CW_EINVAL);
    EQUAL(cw_parallel_open(&group, NULL, 0, 0), CW_EINVAL);
    EQUAL(cw_parallel_open(&group, pool, 0, 64), CW_EINVAL);
    group = open_parallel(pool, 1, 0);
    EQUAL(cw_parallel_spawn(group, 2, count_up, &ended, NULL), CW_EINVAL);
    EQUAL(cw_parallel_spawn(group, -2, count_up, &ended, NULL), CW_EINVAL);
    EQUAL(cw_parallel_spawn(group, 0, NULL, NULL, NULL), CW_EINVAL);
    EQUAL(cw_parallel_spawn(group, 0, count_up, &ended, &(cw_options){.stack_size = SIZE_MAX}),
          CW_EINVAL);
    EQUAL(cw_loop_pool_destroy(pool), CW_ESTATE);
    cw_scope *inner = enter_scope(CW_FOREVER, 0);
    EQUAL(cw_parallel_join(group), CW_ESCOPE);
    OK(cw_scope_exit(inner));
    spawn_at(group, 0, count_up, &ended);
    OK(cw_parallel_join(group));
    EQUAL(ended, 1);
}

TEST(a_pool_needs_no_task_but_a_group_does) {
    pool = start_pool(0);
    CHECK(cw_loop_pool_size(pool) >= 1);
    EQUAL(cw_parallel_open(&group, pool, 0, 0), CW_ENOTASK);
    OK(cw_loop_pool_destroy(pool));
}

static int open_in_vain(void *pool) {
    return cw_parallel_open(&group, pool, 0, 0);
}

TEST(a_forked_child_is_refused_its_parents_pool_and_can_free_it) {
    cw_loop_pool *pool = start_pool(2);
    int status;
    pid_t child = fork();
    if (child == 0) {
        EQUAL(cw_run(open_in_vain, pool), CW_ESTATE);
        OK(cw_loop_pool_destroy(pool));
        OK(execlp("true", "true", NULL)); /* A leak check would miss the threads. */
    }
    EQUAL(waitpid(child, &status, 0), child);
    OK(status);
    OK(cw_loop_pool_destroy(pool));
}

TEST(a_pool_that_runs_out_of_descriptors_leaves_nothing_behind) {
    int before = open_descriptors();
    struct rlimit limit;
    OK(getrlimit(RLIMIT_NOFILE, &limit));
    limit.rlim_cur = (rlim_t)before + 8;
    OK(setrlimit(RLIMIT_NOFILE, &limit));
    EQUAL(cw_loop_pool_create(&pool, 8), -EMFILE);
    EQUAL(open_descriptors(), before);
}

static int refusals;

static void *allocate_grudgingly(void *context, size_t size) {
    (void)context;
    return refusals-- > 0 ? NULL : malloc(size);
}

static void release(void *context, void *memory, size_t size) {
    (void)context, (void)size;
    free(memory);
}

static int set_allocator(void *unused) {
    return cw_stack_allocator_set(allocate_grudgingly, release, unused);
}

static void spawn_with_refusals(int count) {
    refusals = count;
    group = open_parallel(pool, 0, 0);
    spawn_at(group, 0, set_allocator, NULL);
    spawn_at(group, 0, sleep_for_ever, NULL);
    EQUAL(cw_parallel_join(group), -ENOMEM);
}

/* A loop that is stopped for a second between the refusals rightly gives the task up. */
POOL_TEST(a_task_that_finds_no_stack_fails_its_group_and_runs_once_there_is_one, 1) {
    for (int attempt = 1;; attempt++) {
        int64_t began = cw_now();
        spawn_with_refusals(2);
        if (ended || attempt == 3 || cw_now() - began < 1000 * MILLISECOND)
            break;
        OK(cw_loop_pool_destroy(pool));
        pool = start_pool(1);
    }
    EQUAL(ended, 1);
}

POOL_TEST(a_task_that_never_finds_a_stack_does_not_hang_its_group, 1) {
    spawn_with_refusals(INT32_MAX);
    EQUAL(started, 0);
}

static int dump_here(void *text) {
    cw_group *own = open_group(0, 0);
    OK(cw_spawn(own, count_up, &ended, &(cw_options){.size = sizeof(cw_options), .name = "inner"}));
    OK(cw_dump(text, 0));
    OK(cw_group_join(own));
    return cw_parallel_cancel(group);
}

POOL_TEST(a_loops_dump_shows_the_tasks_that_came_from_parallel_groups, 1) {
    char *text;
    group = open_parallel(pool, 0, 0);
    for (int i = 0; i < 3; i++)
        spawn_at(group, 0, sleep_for_ever, NULL);
    spawn_at(group, 0, dump_here, &text);
    OK(cw_parallel_join(group));
    CHECK(strstr(text, "coweave: 5 tasks\nroot group\nfrom parallel groups\n  3 tasks ("));
    CHECK(strstr(text, "\"inner\": stackful, ready"));
    free(text);
}

#ifndef __APPLE__
static int note_clock(void *clock) {
    CHECK(clock);
    return -pthread_getcpuclockid(pthread_self(), clock);
}

static int64_t time_on(const clockid_t clocks[2]) {
    struct timespec first, second;
    OK(clock_gettime(clocks[0], &first));
    OK(clock_gettime(clocks[1], &second));
    return (first.tv_sec + second.tv_sec) * 1000 * MILLISECOND + first.tv_nsec + second.tv_nsec;
}

POOL_TEST(an_idle_pool_comes_to_use_no_processor_time_at_all, 2) {
    clockid_t clocks[2];
    group = open_parallel(pool, 0, 0);
    for (int i = 0; i < 2; i++)
        spawn_at(group, i, note_clock, &clocks[i]);
    OK(cw_parallel_join(group));
    int64_t before;
    do {
        before = time_on(clocks);
        OK(cw_sleep(200 * MILLISECOND));
    } while (time_on(clocks) != before);
}
#endif
