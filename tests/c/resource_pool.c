#include "waits.h"

static cw_resource_pool *pool;
static int things[10];

static void make_pool(size_t count) {
    void *resources[10];
    for (size_t i = 0; i < count; i++)
        resources[i] = &things[i];
    OK(cw_resource_pool_create(&pool, resources, count));
}

static int acquire(waiter *w) {
    return cw_resource_pool_acquire(pool, &w->pointer);
}

static void release(waiter *w) {
    OK(cw_resource_pool_release(pool, w->pointer));
}

static void *take(void) {
    void *resource;
    OK(cw_resource_pool_try_acquire(pool, &resource));
    return resource;
}

/* Checks that exactly `count` resources are free, and frees the pool. */
static void finish_with(int count) {
    void *resource;
    for (int i = 0; i < count; i++)
        take();
    EQUAL(cw_resource_pool_try_acquire(pool, &resource), CW_EWOULDBLOCK);
    OK(cw_resource_pool_destroy(pool));
}

WAIT_TEST(waiters_are_served_in_order_and_no_one_overtakes) {
    make_pool(1);
    void *held = take();
    waiter a = {.wait = acquire, .then = release, .name = 'a'}, b = a;
    b.name = 'b';
    cw_group *group = open_group(0, 0);
    start_waiter(group, &a);
    start_waiter(group, &b);
    OK(cw_resource_pool_release(pool, held));
    EQUAL(cw_resource_pool_try_acquire(pool, &held), CW_EWOULDBLOCK);
    OK(cw_resource_pool_acquire(pool, &held));
    HAPPENED("ab");
    OK(cw_resource_pool_release(pool, held));
    OK(cw_group_join(group));
    finish_with(1);
}

WAIT_TEST(cancelled_acquire_takes_nothing) {
    make_pool(1);
    void *held = take();
    cancel_parked(&(waiter){.wait = acquire});
    OK(cw_resource_pool_release(pool, held));
    finish_with(1);
}

WAIT_TEST(destroying_the_pool_fails_even_a_waiter_that_was_just_served) {
    make_pool(1);
    void *held = take();
    waiter served = {.wait = acquire}, parked = served;
    cw_group *group = open_group(0, 0);
    start_waiter(group, &served);
    start_waiter(group, &parked);
    OK(cw_resource_pool_release(pool, held));
    OK(cw_resource_pool_destroy(pool));
    OK(cw_group_join(group));
    EQUAL(served.status, CW_ECLOSED);
    EQUAL(parked.status, CW_ECLOSED);
}

WAIT_TEST(task_that_ends_holding_gives_back_and_is_reported) {
    catch_reports();
    make_pool(2);
    start_waiter(NULL, &(waiter){.wait = acquire});
    EQUAL(reports.count, 1);
    EQUAL(reports.code, CW_ESTATE);
    CHECK(strstr(reports.message, "ended holding a pool's resource"));
    finish_with(2);
}

static int hold_and_sleep(void *arg) {
    (void)arg;
    take();
    return cw_sleep(HOUR);
}

static int hold_and_poll(void *arg) {
    CW_PT_BEGIN((cw_pt *)arg);
    take();
    CW_PT_WAIT_UNTIL((cw_pt *)arg, 0);
    CW_PT_END((cw_pt *)arg);
}

TASK_TEST(cancelled_holders_give_theirs_back_quietly) {
    catch_reports();
    make_pool(2);
    cw_pt pt = {0};
    cw_group *group = open_group(0, 0);
    OK(cw_spawn(group, hold_and_sleep, NULL, NULL));
    OK(cw_spawn_pt(group, hold_and_poll, &pt));
    OK(cw_pause());
    EQUAL(cw_resource_pool_release(pool, &things[0]), CW_ESTATE);
    OK(cw_group_cancel(group));
    OK(cw_group_join(group));
    EQUAL(reports.count, 0);
    finish_with(2);
}

static void *from_another_thread(void *arg) {
    EQUAL(cw_resource_pool_try_acquire(pool, &arg), CW_ETHREAD);
    EQUAL(cw_resource_pool_destroy(pool), CW_ETHREAD);
    return NULL;
}

TEST(misuse_gets_a_code_and_changes_nothing) {
    void *resource = NULL;
    EQUAL(cw_resource_pool_create(&pool, &resource, 0), CW_EINVAL);
    EQUAL(cw_resource_pool_create(&pool, NULL, 1), CW_EINVAL);
    make_pool(2);
    EQUAL(cw_resource_pool_acquire(NULL, &resource), CW_EINVAL);
    EQUAL(cw_resource_pool_try_acquire(pool, NULL), CW_EINVAL);
    EQUAL(cw_resource_pool_acquire(pool, &resource), CW_ENOTASK);
    resource = take();
    EQUAL(cw_resource_pool_release(pool, &resource), CW_ESTATE);
    OK(cw_resource_pool_release(pool, resource));
    EQUAL(cw_resource_pool_release(pool, resource), CW_ESTATE);
    on_another_thread(from_another_thread, NULL);
    finish_with(2);
}

static cw_resource_pool *lent;

static int release_anothers(void *resource) {
    return cw_resource_pool_release(lent, resource) == CW_ESTATE ? 0 : -1;
}

static int end_holding_all(void *pool) {
    void *resource;
    while (cw_resource_pool_try_acquire(pool, &resource) == 0)
        continue;
    return 0;
}

TASK_TEST(small_and_large_pools_take_back_repeated_pointers_in_any_order) {
    enum { MOST = 100 };
    static char things[MOST / 2];
    void *pointers[MOST], *resource;
    catch_reports();
    for (int size = 4; size <= MOST; size *= 5) {
        cw_resource_pool *own;
        for (int i = 0; i < size; i++)
            pointers[i] = &things[i / 2];
        OK(cw_resource_pool_create(&own, pointers, (size_t)size));
        for (int i = 0; i < size; i++)
            OK(cw_resource_pool_acquire(own, &resource));
        lent = own;
        cw_group *group = open_group(0, 0);
        OK(cw_spawn(group, release_anothers, things, NULL));
        OK(cw_pause());
        for (int i = 0; i < size; i++)
            OK(cw_resource_pool_release(own, pointers[i * 7 % size]));
        EQUAL(cw_resource_pool_release(own, things), CW_ESTATE);
        OK(cw_spawn(group, end_holding_all, own, NULL));
        OK(cw_group_join(group));
        for (int i = 0; i < size; i++)
            OK(cw_resource_pool_try_acquire(own, &resource));
        OK(cw_resource_pool_destroy(own));
    }
    EQUAL(reports.count, 3);
    CHECK(strstr(reports.message, "and 99 more"));
}

WAIT_TEST(a_discarded_resource_is_never_lent_again) {
    make_pool(2);
    void *first = take(), *second = take();
    waiter served = {.wait = acquire, .then = release}, refused = served;
    cw_group *group = open_group(0, 0);
    start_waiter(group, &served);
    OK(cw_resource_pool_discard(pool, first, NULL) || cw_pause());
    CHECK(!served.done);
    EQUAL(cw_resource_pool_release(pool, first), CW_ESTATE);
    OK(cw_resource_pool_discard(pool, second, &things[9]) || cw_pause());
    CHECK(served.pointer == &things[9] && take() == &things[9]);
    start_waiter(group, &refused);
    OK(cw_resource_pool_discard(pool, &things[9], NULL) || cw_group_join(group));
    EQUAL(refused.status, CW_ECLOSED);
    EQUAL(cw_resource_pool_try_acquire(pool, &first), CW_ECLOSED);
    OK(cw_resource_pool_destroy(pool));
}
