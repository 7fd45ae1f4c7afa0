/* The connection pool, against a server that answers each line with the same line. */
#include "waits.h"
#include <errno.h>

static cw_connection_pool *pool;
static cw_event *answering;
static int opened, live, most_live, open_status;

static int echo(void *stream) {
    char line[16];
    size_t length;
    while (cw_read_line(stream, line, sizeof line, &length) == 0 && cw_event_wait(answering) == 0) {
        line[length] = '\n';
        cw_write(stream, line, length + 1, NULL);
    }
    return cw_stream_close(stream);
}

/* It makes several waits, as a login would. */
static int open_connection(void *context, void **connection) {
    CHECK(context == &pool);
    int status = cw_pause();
    if (status < 0 || (status = cw_event_wait(answering)) < 0 || (status = open_status) < 0)
        return status;
    cw_stream *near, *far;
    OK(cw_stream_pair_in_memory(&near, &far, 0) || cw_spawn(NULL, echo, far, NULL));
    opened++;
    most_live = ++live > most_live ? live : most_live;
    *connection = near;
    return 0;
}

static void close_connection(void *context, void *connection) {
    CHECK(context == &pool && cw_task_id() == 0);
    live--;
    OK(cw_stream_close(connection));
}

static void make_pool(size_t limit) {
    OK(cw_event_create(&answering) || cw_event_set(answering));
    OK(cw_connection_pool_create(&pool, limit, open_connection, close_connection, &pool));
}

static void finish(void) {
    OK(pool ? cw_connection_pool_destroy(pool) : 0);
    EQUAL(live, 0);
    OK(cw_event_set(answering) || cw_sleep(MILLISECOND));
}

static int query(void *number) {
    void *connection;
    int status = cw_connection_pool_acquire(pool, &connection);
    if (status < 0)
        return status;
    char line[16];
    size_t length = (size_t)sprintf(line, "%d\n", (int)(intptr_t)number);
    if ((status = cw_write(connection, line, length, NULL)) == 0 &&
        (status = cw_read_line(connection, line, sizeof line, &length)) == 0)
        EQUAL(atoi(line), (intptr_t)number);
    OK(cw_connection_pool_release(pool, connection, status));
    return status;
}

TASK_TEST(no_user_gets_the_reply_to_anothers_query) {
    make_pool(1);
    OK(query((void *)1) || cw_event_clear(answering));
    TIMES_OUT(query((void *)2));
    EQUAL(live, 0);
    OK(cw_event_set(answering) || query((void *)3));
    EQUAL(opened, 2);
    finish();
}

TASK_TEST(connections_are_opened_on_demand_up_to_the_limit) {
    for (int limit = 3; limit <= 30; limit *= 10) {
        opened = most_live = 0;
        make_pool((size_t)limit);
        OK(query(NULL) || query(NULL));
        EQUAL(opened, 1);
        cw_group *group = open_group(0, 0);
        for (intptr_t i = 0; i < 200; i++)
            OK(cw_spawn(group, query, (void *)i, NULL));
        OK(cw_group_join(group));
        CHECK(opened == limit && most_live == limit);
        finish();
        OK(cw_event_destroy(answering));
    }
}

static void *lent;

static int acquire(waiter *w) {
    (void)w;
    return cw_connection_pool_acquire(pool, &lent);
}

static void release(waiter *w) {
    OK(cw_connection_pool_release(pool, lent, w->number));
}

static int run_waiter(waiter w) {
    cw_group *group = open_group(0, 0);
    start_waiter(group, &w);
    OK(cw_group_join(group));
    return w.status;
}

WAIT_TEST(a_failure_to_open_reaches_the_caller_and_frees_the_place) {
    make_pool(1);
    open_status = -ECONNREFUSED;
    EQUAL(run_waiter((waiter){.wait = acquire}), -ECONNREFUSED);
    open_status = 0;
    OK(run_waiter((waiter){.wait = acquire, .then = release}));
    EQUAL(live, 1);
    OK(run_waiter((waiter){.wait = acquire, .then = release, .number = CW_END}));
    CHECK(opened == 1 && live == 0);
    finish();
}

WAIT_TEST(an_acquire_can_be_cancelled_while_it_opens_or_queues) {
    make_pool(1);
    OK(cw_event_clear(answering));
    cancel_parked(&(waiter){.wait = acquire});
    void *held = NULL;
    OK(cw_event_set(answering) || cw_connection_pool_acquire(pool, &held));
    cancel_parked(&(waiter){.wait = acquire});
    waiter a = {.wait = acquire, .then = release, .name = 'a'}, b = a;
    b.name = 'b';
    cw_group *group = open_group(0, 0);
    start_waiter(group, &a), start_waiter(group, &b);
    OK(cw_connection_pool_release(pool, held, -EIO) || cw_group_join(group));
    HAPPENED("ab");
    CHECK(opened == 2 && most_live == 1);
    finish();
}

WAIT_TEST(a_connection_that_its_holder_leaves_behind_is_closed) {
    make_pool(1);
    catch_reports();
    OK(run_waiter((waiter){.wait = acquire}));
    CHECK(live == 0 && reports.count == 1 && strstr(reports.message, "a pool's connection"));
    OK(query(NULL));
    finish();
}

TASK_TEST(a_cancelled_task_cannot_keep_its_connection) {
    make_pool(1);
    cw_scope *scope = enter_scope(HOUR, 0);
    OK(cw_connection_pool_acquire(pool, &lent) || cw_scope_cancel(scope));
    OK(cw_connection_pool_release(pool, lent, 0) || cw_scope_exit(scope));
    EQUAL(live, 0);
    finish();
}

TASK_TEST(an_idle_connection_goes_out_before_another_is_opened) {
    make_pool(2);
    void *kept = NULL, *broken = NULL;
    OK(cw_connection_pool_acquire(pool, &kept) || cw_connection_pool_acquire(pool, &broken));
    OK(cw_connection_pool_release(pool, kept, 0) || cw_connection_pool_release(pool, broken, -EIO));
    OK(query(NULL));
    EQUAL(opened, 2);
    finish();
}

WAIT_TEST(destroying_the_pool_ends_the_acquires_that_open_and_queue) {
    make_pool(2);
    void *held = NULL;
    OK(cw_connection_pool_acquire(pool, &held) || cw_event_clear(answering));
    waiter opening = {.wait = acquire}, queued = opening;
    cw_group *group = open_group(0, 0);
    start_waiter(group, &opening), start_waiter(group, &queued);
    OK(cw_connection_pool_destroy(pool) || cw_event_set(answering) || cw_group_join(group));
    CHECK(opening.status == CW_ECLOSED && queued.status == CW_ECLOSED && live == 1);
    OK(cw_stream_close(held));
    pool = NULL, live = 0;
    finish();
}
