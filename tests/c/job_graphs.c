/* Tasks of a parallel group that start after their dependencies. */
#include "cores.h"

static cw_loop_pool *pool;
static cw_parallel *group;
static cw_future *future;
static cw_promise *promise;
static atomic_int ran, released;

static void start(size_t loops, size_t limit, uint32_t flags) {
    catch_reports();
    pool = start_pool(loops);
    group = open_parallel(pool, limit, flags);
    OK(cw_future_create(&future, &promise, NULL));
}

/* Joins the group, which must return `expected`, with so many reports. */
static void finish(int expected, int report_count) {
    EQUAL(cw_parallel_join(group), expected);
    OK(cw_loop_pool_destroy(pool));
    if (future)
        OK(cw_future_destroy(future));
    EQUAL(reports.count, report_count);
}

static void release(void *unused) {
    (void)unused;
    count_up(&released);
}

static int run(void *code) {
    count_up(&ran);
    return (int)(intptr_t)code;
}

static void spawn_after(cw_future *dependency, cw_task_fn task, void *arg, cw_future **done) {
    OK(cw_parallel_spawn_after(group, CW_ANY_LOOP, &dependency, dependency != NULL, task, arg,
                               release, NULL, done));
}

enum { NODES = 300, MOST_INPUTS = 4 };

static struct node {
    size_t count;
    struct node *inputs[MOST_INPUTS];
    unsigned value;
    cw_future *done;
} nodes[NODES];

static unsigned value_of(const struct node *node) {
    unsigned value = (unsigned)(node - nodes) + 1;
    for (size_t i = 0; i < node->count; i++)
        value = value * 31 + node->inputs[i]->value;
    return value;
}

static int evaluate(void *node) {
    ((struct node *)node)->value = value_of(node);
    return 0;
}

static int pause_and_evaluate(void *node) {
    OK(cw_pause());
    return evaluate(node);
}

static void evaluate_a_random_graph(size_t limit) {
    start(3, limit, 0);
    for (int i = 0; i < NODES; i++) {
        struct node *node = &nodes[i];
        cw_future *after[MOST_INPUTS];
        *node = (struct node){.count = i ? (size_t)rand() % (MOST_INPUTS + 1) : 0};
        for (size_t input = 0; input < node->count; input++) {
            node->inputs[input] = &nodes[i - 1 - rand() % (i < 10 ? i : 10)];
            after[input] = node->inputs[input]->done;
        }
        int index = rand() % 4 - 1;
        OK(i % 3 ? cw_parallel_spawn_after(group, index, after, node->count,
                                           i % 2 ? evaluate : pause_and_evaluate, node, release,
                                           NULL, &node->done)
                 : cw_parallel_spawn_after_pt(group, index, after, node->count, evaluate, node,
                                              release, &node->done));
    }
    for (int i = 0; i < NODES; i++)
        OK(cw_future_destroy(nodes[i].done));
    OK(cw_promise_complete(promise, NULL));
    finish(0, 0);
    for (int i = 0; i < NODES; i++)
        EQUAL(nodes[i].value, value_of(&nodes[i]));
    EQUAL(released, 0);
}

TASK_TEST(each_task_sees_what_its_dependencies_wrote) {
    srand(17);
    evaluate_a_random_graph(0);
    evaluate_a_random_graph(1);
    evaluate_a_random_graph(5);
}

static atomic_int loops_in_use, is_in_use[3];

/* The first on each loop keeps it until every loop has one. */
static int occupy_a_loop(void *unused) {
    if (!atomic_exchange(&is_in_use[cw_loop_index()], 1))
        count_up(&loops_in_use);
    hog_until(&loops_in_use, 3);
    return run(unused);
}

static int complete(void *unused) {
    return cw_promise_complete(promise, unused);
}

TASK_TEST(tasks_that_wait_for_one_future_use_every_loop) {
    start(3, 0, 0);
    for (int i = 0; i < 64; i++)
        spawn_after(future, occupy_a_loop, NULL, NULL);
    spawn_at(group, 0, complete, NULL);
    finish(0, 0);
    EQUAL(ran, 64);
}

static int take_value(void *value) {
    return cw_future_try_wait(future, value);
}

TASK_TEST(a_task_finds_its_dependencys_value_and_its_own_end_can_be_awaited) {
    void *value = NULL, *own = &value;
    cw_future *done;
    start(2, 0, 0);
    spawn_after(future, take_value, &value, &done);
    EQUAL(cw_future_try_wait(done, NULL), CW_EWOULDBLOCK);
    OK(cw_promise_complete(promise, "value"));
    OK(cw_future_wait(done, &own));
    CHECK(!own && strcmp(value, "value") == 0);
    OK(cw_future_destroy(done));
    finish(0, 0);
}

TASK_TEST(a_failed_promise_is_one_failure_and_its_dependents_are_released) {
    cw_future *done;
    start(2, 0, 0);
    for (int i = 0; i < 20; i++)
        spawn_after(future, run, NULL, i ? NULL : &done);
    OK(cw_promise_fail(promise, -EIO));
    finish(-EIO, 0);
    CHECK(ran == 0 && released == 20);
    EQUAL(cw_future_try_wait(done, NULL), -EIO);
    OK(cw_future_destroy(done));
}

TASK_TEST(a_failure_need_not_wait_for_the_other_dependencies) {
    cw_future *after[2];
    cw_promise *failing;
    start(1, 0, 0);
    after[0] = future;
    OK(cw_future_create(&after[1], &failing, NULL));
    OK(cw_promise_fail(failing, CW_ECLOSED));
    OK(cw_parallel_spawn_after(group, 0, after, 2, run, NULL, release, NULL, NULL));
    finish(CW_ECLOSED, 0);
    CHECK(ran == 0 && released == 1);
    OK(cw_promise_complete(promise, NULL) || cw_future_destroy(after[1]));
}

TASK_TEST(a_dependency_outlasts_the_handle_of_its_future) {
    start(1, 0, 0);
    spawn_after(future, run, NULL, NULL);
    OK(cw_future_destroy(future));
    future = NULL;
    OK(cw_promise_fail(promise, -EIO));
    finish(-EIO, 0);
}

/* Spawns a task that returns `code` once the promise is complete, and a chain of others behind it.
 */
static void spawn_chain(int code, int length) {
    cw_future *last, *next;
    spawn_after(future, run, (void *)(intptr_t)code, &last);
    for (int i = 0; i < length; i++, last = next) {
        spawn_after(last, run, NULL, &next);
        OK(cw_future_destroy(last));
    }
    OK(cw_future_destroy(last));
}

TASK_TEST(a_tasks_failure_is_its_groups_and_nothing_behind_it_runs) {
    start(2, 0, 0);
    spawn_chain(-EIO, 5000);
    OK(cw_promise_complete(promise, NULL));
    finish(-EIO, 0);
    CHECK(ran == 1 && released == 5000);
}

TASK_TEST(in_an_isolated_group_a_failure_stops_only_what_depends_on_it) {
    start(2, 0, CW_ISOLATE);
    spawn_chain(-EIO, 3);
    spawn_chain(0, 10);
    OK(cw_promise_complete(promise, NULL));
    finish(0, 4);
    CHECK(ran == 12 && released == 3 && reports.code == -EIO);
}

TASK_TEST(a_cancelled_promise_does_not_look_like_success) {
    start(1, 0, 0);
    spawn_chain(0, 1);
    OK(cw_promise_fail(promise, CW_ECANCELED));
    finish(CW_ECANCELED, 0);
    CHECK(ran == 0 && released == 2);
}

static void drop_promise(void *unused) {
    release(unused);
    OK(cw_promise_fail(promise, CW_ECLOSED));
}

TASK_TEST(a_cancellation_releases_the_waiting_tasks_and_is_no_failure) {
    start(2, 0, 0);
    OK(cw_parallel_spawn_after(group, 1, &future, 1, run, NULL, drop_promise, NULL, NULL));
    spawn_chain(0, 50);
    OK(cw_parallel_cancel(group));
    EQUAL(cw_parallel_spawn_after(group, 0, &future, 1, run, NULL, release, NULL, NULL),
          CW_ECANCELED);
    finish(0, 0);
    CHECK(ran == 0 && released == 52);
}

TASK_TEST(a_deadline_ends_a_task_that_depends_on_itself) {
    cw_scope *scope = enter_scope(HOUR, 0);
    start(1, 0, 0);
    OK(cw_parallel_spawn_after(group, 0, &future, 1, complete, NULL, drop_promise, NULL, NULL));
    OK(set_short_timeout(scope));
    finish(CW_ECANCELED, 0);
    EQUAL(cw_scope_exit(scope), CW_ETIMEDOUT);
    EQUAL(released, 1);
}

TASK_TEST(a_waiting_task_holds_a_place_and_a_spawn_that_is_cut_short_has_no_effect) {
    cw_future *done = NULL;
    start(1, 1, 0);
    spawn_after(future, run, NULL, NULL);
    TIMES_OUT(cw_parallel_spawn_after(group, 0, &future, 1, run, NULL, release, NULL, &done));
    OK(cw_promise_complete(promise, NULL));
    finish(0, 0);
    CHECK(ran == 1 && released == 0 && !done);
}

static int spawn_from_protothread(void *pt) {
    static int status;
    static cw_future *after;
    CW_PT_BEGIN((cw_pt *)pt);
    after = future;
    CW_PT_AWAIT((cw_pt *)pt, status,
                cw_parallel_spawn_after(group, 0, &after, 1, run, NULL, release, NULL, NULL));
    OK(status);
    CW_PT_END((cw_pt *)pt);
}

TASK_TEST(a_protothreads_spawn_waits_for_room_though_its_future_is_destroyed_meanwhile) {
    cw_pt pt = {0};
    start(1, 1, 0);
    spawn_after(future, run, NULL, NULL);
    cw_group *local = open_group(0, 0);
    OK(cw_spawn_pt(local, spawn_from_protothread, &pt));
    OK(cw_pause());
    OK(cw_future_destroy(future));
    future = NULL;
    OK(cw_promise_complete(promise, NULL));
    OK(cw_group_join(local));
    finish(0, 0);
    EQUAL(ran, 2);
}

static void *spawn_and_complete(void *unused) {
    spawn_chain(0, 10);
    OK(complete(unused));
    return NULL;
}

TASK_TEST(a_thread_with_no_loop_may_build_a_graph) {
    start(2, 0, 0);
    on_another_thread(spawn_and_complete, NULL);
    finish(0, 0);
    EQUAL(ran, 11);
}

static void check_dump(uint32_t format, const char *expected) {
    char *text;
    OK(cw_dump(&text, format));
    CHECK(strstr(text, expected));
    free(text);
}

TASK_TEST(the_openers_dump_counts_the_tasks_that_wait_for_dependencies) {
    start(1, 0, 0);
    spawn_chain(0, 2);
    check_dump(0, "group, 3 waiting for dependencies\n");
    check_dump(CW_JSON, "\"blocked\":3");
    OK(cw_promise_complete(promise, NULL));
    finish(0, 0);
}
