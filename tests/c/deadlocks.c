/* What deadlock reports say, and what is no deadlock. */
#include "capture.h"
#include "waits.h"
#include <signal.h>

static cw_mutex *first, *second;
static cw_resource_pool *pool;
static cw_event *go;

static void make_all(void) {
    catch_reports();
    OK(cw_mutex_create(&first));
    OK(cw_mutex_create(&second));
    OK(cw_event_create(&go));
    OK(cw_resource_pool_create(&pool, (void *[]){&first, &second}, 2));
}

/* Checks for a line of the report. */
#define REPORTED(...)                                                                              \
    do {                                                                                           \
        char line[256];                                                                            \
        snprintf(line, sizeof line, __VA_ARGS__);                                                  \
        HAS(reports.message, line);                                                                \
    } while (0)

static int hold_first_and_lock_second(waiter *w) {
    if (!w->number++) {
        OK(cw_task_name_set("forwards"));
        OK(cw_mutex_try_lock(first));
    }
    return cw_mutex_lock(second);
}

static void unlock_both(waiter *w) {
    (void)w;
    OK(cw_mutex_unlock(first));
    OK(cw_mutex_unlock(second));
}

static int sleep_on(void *unused) {
    (void)unused;
    return cw_sleep(HOUR);
}

WAIT_TEST(a_cycle_is_reported_and_broken_while_the_rest_carry_on) {
    make_all();
    waiter w = {.wait = hold_first_and_lock_second, .then = unlock_both};
    cw_group *group = open_group(0, 0);
    OK(cw_spawn(NULL, sleep_on, NULL, NULL));
    OK(cw_task_name_set("back\nwards"));
    OK(cw_mutex_lock(second));
    start_waiter(group, &w);

    EQUAL(cw_mutex_lock(first), CW_EDEADLOCK);
    CHECK(reports.count == 1 && reports.code == CW_EDEADLOCK);
    REPORTED("\"back\\nwards\" waits for mutex %#zx, and holds mutex %#zx", (size_t)first,
             (size_t)second);
    REPORTED("\"forwards\" waits for mutex %#zx", (size_t)second);
    REPORTED(", and holds mutex %#zx", (size_t)first);
    EQUAL(occurrences(reports.message, "\n"), 2);

    OK(cw_mutex_unlock(second));
    OK(cw_group_join(group));
    CHECK(w.done && w.status == 0);
}

static int borrow_and_lock(void *unused) {
    void *resource;
    (void)unused;
    OK(cw_resource_pool_acquire(pool, &resource));
    OK(cw_mutex_lock(first));
    OK(cw_mutex_unlock(first));
    return cw_resource_pool_release(pool, resource);
}

static int borrow_for_a_while(void *unused) {
    void *resource;
    (void)unused;
    OK(cw_resource_pool_acquire(pool, &resource));
    OK(cw_sleep(MILLISECOND));
    return cw_resource_pool_release(pool, resource);
}

/* Holds the mutex, and waits at a pool whose two resources these tasks have taken. */
static int lock_and_borrow(cw_task_fn one, cw_task_fn other) {
    void *resource;
    make_all();
    cw_group *group = open_group(0, 0);
    OK(cw_mutex_lock(first));
    OK(cw_spawn(group, one, NULL, &(cw_options){.name = "one"}));
    OK(cw_spawn(group, other, NULL, &(cw_options){.name = "other"}));
    OK(cw_pause());
    int status = cw_resource_pool_acquire(pool, &resource);
    if (status == 0)
        OK(cw_resource_pool_release(pool, resource));
    OK(cw_mutex_unlock(first));
    OK(cw_group_join(group));
    return status;
}

TASK_TEST(a_cycle_may_pass_through_every_holder_of_a_pool) {
    EQUAL(lock_and_borrow(borrow_and_lock, borrow_and_lock), CW_EDEADLOCK);
    REPORTED("waits for resource pool %#zx, and holds mutex %#zx", (size_t)pool, (size_t)first);
    REPORTED("\"one\" waits for mutex %#zx, and holds resource pool %#zx", (size_t)first,
             (size_t)pool);
    REPORTED("\"other\" waits for mutex");
}

TASK_TEST(a_pool_with_one_holder_that_can_go_on_is_no_deadlock) {
    OK(lock_and_borrow(borrow_and_lock, borrow_for_a_while));
    EQUAL(reports.count, 0);
}

WAIT_TEST(a_cycle_that_a_deadline_will_break_is_no_deadlock) {
    make_all();
    waiter w = {.wait = hold_first_and_lock_second, .then = unlock_both};
    cw_group *group = open_group(0, 0);
    OK(cw_mutex_lock(second));
    start_waiter(group, &w);
    TIMES_OUT(cw_mutex_lock(first));
    OK(cw_mutex_unlock(second));
    OK(cw_group_join(group));
    EQUAL(reports.count, 0);
}

static int wait_to_go(void *unused) {
    (void)unused;
    return cw_event_wait(go);
}

static int stand_still(void *count) {
    cw_group *group = open_group(0, 0);
    for (int i = 0; i < *(int *)count; i++)
        OK(cw_spawn(group, wait_to_go, NULL, &(cw_options){.name = "stuck"}));
    OK(cw_mutex_lock(first));
    return cw_group_join(group);
}

TEST(a_standstill_names_each_task_its_wait_and_what_it_holds) {
    make_all();
    EQUAL(cw_run(stand_still, &(int){1}), CW_EDEADLOCK);
    REPORTED("waits for group join, and holds mutex %#zx", (size_t)first);
    REPORTED("\"stuck\" waits for event");
}

TEST(without_a_hook_a_bounded_report_goes_to_standard_error) {
    make_all();
    OK(cw_error_hook_set(NULL, NULL));
    OK(cw_dump_signal_set(SIGUSR1, 0)); /* A signal could wake the loop, but no task. */
    capture_stderr();
    int status = cw_run(stand_still, &(int){99});
    const char *text = captured_stderr();
    EQUAL(status, CW_EDEADLOCK);
    HAS(text, "coweave: deadlock: nothing can wake these tasks\n");
    HAS(text, "\n  and 80 more\n");
}

static void dump_on_report(void *unused, int code, const char *message) {
    (void)unused, (void)message;
    EQUAL(code, CW_EDEADLOCK);
    HAS(dump(0), "99 tasks (");
    note('d');
}

TEST(the_hook_can_take_a_dump_before_anything_is_cancelled) {
    make_all();
    OK(cw_error_hook_set(dump_on_report, NULL));
    EQUAL(cw_run(stand_still, &(int){99}), CW_EDEADLOCK);
    HAPPENED("d");
}

static void *complete_later(void *promise) {
    usleep(20000);
    OK(cw_promise_complete(promise, NULL));
    return NULL;
}

TASK_TEST(a_task_that_another_thread_may_wake_is_not_deadlocked) {
    cw_future *future;
    cw_promise *promise;
    pthread_t thread;
    void *value;
    catch_reports();
    OK(cw_future_create(&future, &promise, NULL));
    OK(pthread_create(&thread, NULL, complete_later, promise));
    OK(cw_future_wait(future, &value));
    OK(pthread_join(thread, NULL));
    OK(cw_future_destroy(future));
    EQUAL(reports.count, 0);
}
