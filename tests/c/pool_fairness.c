/* Whatever else is busy, every queue of the loop pool is served. Starvation shows as a hang. */
#include "cores.h"

static cw_loop_pool *pool;
static cw_parallel *group;
static cw_thread_chan *chan;
static atomic_int started, hogging, ended;

static void start(size_t loops, size_t limit) {
    pool = start_pool(loops);
    group = open_parallel(pool, limit, 0);
}

static void finish(void) {
    OK(cw_parallel_join(group));
    OK(cw_loop_pool_destroy(pool));
}

static int respawn_until_ended(void *unused) {
    if (!ended)
        spawn_at(group, cw_loop_index(), respawn_until_ended, unused);
    return 0;
}

static int pause_until_ended(void *unused) {
    (void)unused;
    count_up(&started);
    while (!ended) {
        OK(cw_pause());
        sched_yield();
    }
    return 0;
}

static int hog_until_ended(void *unused) {
    (void)unused;
    count_up(&hogging);
    hog_until(&ended, 1);
    return 0;
}

TASK_TEST(a_stream_of_pinned_tasks_does_not_starve_the_others) {
    start(1, 0);
    spawn_at(group, 0, respawn_until_ended, NULL);
    spawn_at(group, CW_ANY_LOOP, count_up, &ended);
    finish();
}

enum { OLD_TASKS = 100, MOST_OVERTAKING = 1024 };

/* Always leaves a newer task in the queue than the old ones. */
static int overtake(void *count) {
    if (started < OLD_TASKS) {
        count_up(count);
        spawn_at(group, CW_ANY_LOOP, overtake, count);
    }
    return 0;
}

static int spawn_old_tasks_and_overtake(void *count) {
    for (int i = 0; i < OLD_TASKS; i++)
        spawn_at(group, CW_ANY_LOOP, count_up, &started);
    return overtake(count);
}

TASK_TEST(newer_tasks_overtake_a_loops_oldest_only_so_often) {
    atomic_int overtakers = 0;
    start(1, 0);
    spawn_at(group, 0, spawn_old_tasks_and_overtake, &overtakers);
    finish();
    CHECK(overtakers <= 1 + MOST_OVERTAKING);
}

static int overtake_slowly(void *count) {
    if (!ended) {
        count_up(count);
        nanosleep(&(struct timespec){.tv_nsec = MILLISECOND}, NULL);
        spawn_at(group, CW_ANY_LOOP, overtake_slowly, count);
    }
    return 0;
}

static int spawn_one_and_overtake_slowly(void *count) {
    spawn_at(group, CW_ANY_LOOP, count_up, &ended);
    return overtake_slowly(count);
}

/* Each takes a millisecond or more, so a slow machine only makes them fewer. */
TASK_TEST(long_tasks_overtake_a_loops_oldest_only_for_a_short_time) {
    atomic_int overtakers = 0;
    start(1, 0);
    spawn_at(group, 0, spawn_one_and_overtake_slowly, &overtakers);
    finish();
    CHECK(overtakers <= 15);
}

static int respawn_anywhere_until_ended(void *unused) {
    if (!ended)
        spawn_at(group, CW_ANY_LOOP, respawn_anywhere_until_ended, unused);
    return 0;
}

static int check_order(void *number) {
    EQUAL(atomic_fetch_add(&started, 1), (intptr_t)number);
    return 0;
}

TASK_TEST(tasks_from_outside_start_in_order_on_a_loop_that_keeps_spawning) {
    start(1, 0);
    spawn_at(group, 0, respawn_anywhere_until_ended, NULL);
    for (intptr_t i = 0; i < 100; i++)
        spawn_at(group, CW_ANY_LOOP, check_order, (void *)i);
    spawn_at(group, CW_ANY_LOOP, count_up, &ended);
    finish();
}

static int spawn_pinned_in_order(void *unused) {
    (void)unused;
    for (intptr_t i = 0; i < 100; i++)
        spawn_at(group, 0, check_order, (void *)i);
    return 0;
}

TASK_TEST(spawns_that_name_their_own_loop_start_in_order) {
    start(2, 0);
    spawn_at(group, 0, spawn_pinned_in_order, NULL);
    finish();
    EQUAL(started, 100);
}

static int live_parents, most_live_parents;

static int grow_tree(void *depth) {
    if (!depth)
        return count_up(&started);
    if (++live_parents > most_live_parents)
        most_live_parents = live_parents;
    cw_parallel *children = open_parallel(pool, 0, 0);
    for (int i = 0; i < 4; i++)
        spawn_at(children, CW_ANY_LOOP, grow_tree, (void *)((intptr_t)depth - 1));
    OK(cw_parallel_join(children));
    live_parents--;
    return 0;
}

/* In the order of their spawns, all 1,365 parents would be alive at once. */
TASK_TEST(a_tree_of_tasks_runs_depth_first) {
    start(1, 0);
    spawn_at(group, 0, grow_tree, (void *)6);
    finish();
    EQUAL(started, 4096);
    CHECK(most_live_parents < 1000);
}

static int spawn_and_hog(void *unused) {
    spawn_at(group, CW_ANY_LOOP, count_up, &ended);
    return hog_until_ended(unused);
}

TASK_TEST(a_loop_that_is_never_idle_steals_from_one_that_computes) {
    start(3, 0);
    spawn_at(group, 0, pause_until_ended, NULL);
    spawn_at(group, 1, respawn_until_ended, NULL);
    hog_until(&started, 1);
    spawn_at(group, 2, spawn_and_hog, NULL);
    finish();
}

/* Has a task wait on loop 0, and then keeps that loop from running it. */
static void strand(cw_task_fn waiter, void *arg) {
    spawn_at(group, 0, waiter, arg);
    spawn_at(group, 0, hog_until_ended, NULL);
    hog_until(&hogging, 1);
}

static int receive(void *item) {
    return cw_thread_chan_recv(chan, item);
}

static int send_item(void *item) {
    return cw_thread_chan_send(chan, item);
}

TASK_TEST(a_receiver_on_a_busy_loop_holds_up_no_other) {
    char stranded = 0, own = 0;
    OK(cw_thread_chan_create(&chan, 1, 1));
    start(2, 0);
    strand(receive, &stranded);
    OK(send_item("1"));
    spawn_at(group, 1, send_item, "2");
    OK(receive(&own));
    count_up(&ended);
    finish();
    EQUAL(own + stranded, '1' + '2');
    OK(cw_thread_chan_destroy(chan));
}

static int send_stackless(void *pt) {
    static int status;
    char item = '1';
    CW_PT_BEGIN((cw_pt *)pt);
    CW_PT_AWAIT((cw_pt *)pt, status, send_item(&item));
    OK(status);
    CW_PT_END((cw_pt *)pt);
}

static int poll_for(void *item) {
    int status;
    while ((status = cw_thread_chan_try_recv(chan, item)) == CW_EWOULDBLOCK)
        sched_yield();
    return status;
}

static void pass_a_stranded_sender(size_t capacity, int is_stackless, cw_task_fn take) {
    char items[4] = {0};
    cw_pt pt = {0};
    hogging = ended = 0;
    OK(cw_thread_chan_create(&chan, 1, capacity));
    start(2, 0);
    if (capacity)
        OK(send_item("0"));
    OK(is_stackless ? cw_parallel_spawn_pt(group, 0, send_stackless, &pt)
                    : cw_parallel_spawn(group, 0, send_item, "1", NULL));
    spawn_at(group, 0, hog_until_ended, NULL);
    hog_until(&hogging, 1);
    spawn_at(group, 1, send_item, "2");
    for (size_t i = !capacity; i < 3; i++)
        OK(take(&items[i]));
    count_up(&ended);
    finish();
    OK(strcmp(items + 1, "12"));
    EQUAL(cw_thread_chan_try_recv(chan, items), CW_EWOULDBLOCK);
    OK(cw_thread_chan_destroy(chan));
}

TASK_TEST(a_sender_on_a_busy_loop_holds_up_no_other) {
    for (int is_stackless = 0; is_stackless < 2; is_stackless++) {
        pass_a_stranded_sender(0, is_stackless, receive);
        pass_a_stranded_sender(1, is_stackless, receive);
        pass_a_stranded_sender(1, is_stackless, poll_for);
    }
}

static cw_parallel *limited;

static int spawn_limited(void *count) {
    return cw_parallel_spawn(limited, 1, count_up, count, NULL);
}

TASK_TEST(a_spawner_on_a_busy_loop_keeps_no_place_from_the_others) {
    char item;
    OK(cw_thread_chan_create(&chan, 1, 1));
    start(2, 0);
    limited = open_parallel(pool, 1, 0);
    spawn_at(limited, 1, receive, &item);
    strand(spawn_limited, &started);
    OK(send_item("1"));
    OK(spawn_limited(&ended));
    OK(cw_parallel_join(limited));
    EQUAL(started, 1);
    finish();
    OK(cw_thread_chan_destroy(chan));
}

TASK_TEST(spawns_that_waited_for_room_start_in_order) {
    start(2, 3);
    for (intptr_t i = 0; i < 2000; i++) {
        spawn_at(group, 0, check_order, (void *)i);
        spawn_at(group, 1, count_up, &ended);
    }
    finish();
}

static atomic_int has_memory;

static void *allocate(void *context, size_t size) {
    (void)context;
    return has_memory ? malloc(size) : NULL;
}

static void release(void *context, void *memory, size_t size) {
    (void)context, (void)size;
    free(memory);
}

static int set_allocator(void *unused) {
    return cw_stack_allocator_set(allocate, release, unused);
}

/* Queues the tasks before the first can fail, which would refuse the rest. */
static void spawn_without_stacks(int count) {
    start(1, 0);
    spawn_at(group, 0, set_allocator, NULL);
    OK(cw_parallel_spawn_pt(group, 0, hog_until_ended, NULL));
    for (int i = 0; i < count; i++)
        spawn_at(group, 0, count_up, &started);
}

/* A loop that is stopped for a second before there is memory rightly gives some of them up. */
TASK_TEST(tasks_that_find_no_stack_hold_up_none_that_needs_none) {
    for (int attempt = 1;; attempt++) {
        int64_t began = cw_now();
        started = ended = has_memory = 0;
        spawn_without_stacks(10);
        OK(cw_parallel_spawn_pt(group, 0, count_up, &has_memory));
        count_up(&ended);
        EQUAL(cw_parallel_join(group), -ENOMEM);
        OK(cw_loop_pool_destroy(pool));
        if (started == 10 || attempt == 3 || cw_now() - began < 1000 * MILLISECOND)
            break;
    }
    EQUAL(started, 10);
}

/* One after another, they would outlast the test's time limit. */
TASK_TEST(tasks_that_never_find_a_stack_are_given_up_together_and_each_is_reported) {
    catch_reports();
    spawn_without_stacks(500);
    count_up(&ended);
    EQUAL(cw_parallel_join(group), -ENOMEM);
    EQUAL(started, 0);
    EQUAL(reports.count, 499);
    EQUAL(reports.code, -ENOMEM);
    OK(cw_loop_pool_destroy(pool));
}
