/* Waits that a user writes with cw_wait. */
#include "waits.h"
#include <errno.h>
#include <fcntl.h>
#include <stdatomic.h>

/* A semaphore that hands its permits over. */
static cw_wait_queue *queue;
static size_t permits;
static int polls;

static int poll_permit(void *arg, cw_waiter *me) {
    size_t unclaimed;
    (void)arg;
    polls++;
    if (cw_waiter_woken_by(me, queue))
        return 0;
    OK(cw_wait_queue_take_unclaimed(queue, &unclaimed));
    permits += unclaimed;
    if (permits == 0)
        return cw_waiter_enqueue(me, queue);
    permits--;
    return 0;
}

static int take_permit(waiter *w) {
    return cw_wait("permit", poll_permit, w);
}

static void give_permit(void) {
    permits += !cw_wait_queue_wake_one(queue);
}

WAIT_TEST(waiters_are_served_in_order) {
    waiter w[3] = {{.wait = take_permit, .name = 'a'},
                   {.wait = take_permit, .name = 'b'},
                   {.wait = take_permit, .name = 'c'}};
    cw_group *group = open_group(0, 0);
    OK(cw_wait_queue_create(&queue));
    for (int i = 0; i < 3; i++)
        start_waiter(group, &w[i]);
    for (int i = 0; i < 4; i++)
        give_permit();
    OK(cw_group_join(group));
    HAPPENED("abc");
    EQUAL(permits, 1);
    EQUAL(polls, 6);
    OK(cw_wait_queue_destroy(queue));
}

WAIT_TEST(a_cancelled_wait_is_not_polled_again_and_leaves_the_queue) {
    OK(cw_wait_queue_create(&queue));
    cancel_parked(&(waiter){.wait = take_permit});
    EQUAL(polls, 1);
    EQUAL(cw_wait_queue_wake_one(queue), 0);
    OK(cw_wait_queue_destroy(queue));
}

WAIT_TEST(a_wake_up_wins_over_a_later_cancellation) {
    waiter w = {.wait = take_permit};
    cw_group *group = open_group(0, 0);
    OK(cw_wait_queue_create(&queue));
    start_waiter(group, &w);
    give_permit();
    OK(cw_group_cancel(group));
    OK(cw_group_join(group));
    OK(w.status);
    OK(cw_wait_queue_destroy(queue));
}

WAIT_TEST(destroying_the_queue_ends_its_waits_with_no_poll) {
    waiter woken = {.wait = take_permit}, queued = {.wait = take_permit};
    cw_group *group = open_group(0, 0);
    OK(cw_wait_queue_create(&queue));
    start_waiter(group, &woken);
    start_waiter(group, &queued);
    give_permit();
    OK(cw_wait_queue_destroy(queue));
    OK(cw_group_join(group));
    EQUAL(woken.status, CW_ECLOSED);
    EQUAL(queued.status, CW_ECLOSED);
    EQUAL(polls, 2);
}

static int abandon_at_second_step(void *state) {
    cw_pt_await_begin();
    if ((*(int *)state)++ == 0 && cw_pt_await_end(take_permit(NULL)) == CW_PENDING)
        return CW_PT_WAITING;
    return cw_pt_await_end(0);
}

TASK_TEST(a_wake_up_that_reaches_no_poll_is_passed_on_or_given_back) {
    int steps[2] = {0};
    waiter next = {.wait = take_permit, .name = 'n'};
    cw_group *group = open_group(0, 0);
    OK(cw_wait_queue_create(&queue));
    OK(cw_spawn_pt(group, abandon_at_second_step, &steps[0]));
    start_waiter(group, &next);
    OK(cw_spawn_pt(group, abandon_at_second_step, &steps[1]));
    OK(cw_pause());
    give_permit();
    while (!next.done)
        OK(cw_pause());
    give_permit();
    OK(cw_group_join(group));
    HAPPENED("n");
    EQUAL(permits, 0);
    OK(take_permit(NULL));
    OK(cw_wait_queue_destroy(queue));
}

static int live_states;

static void *new_count(void *arg) {
    (void)arg;
    live_states++;
    return calloc(1, sizeof(int));
}

static void free_count(void *count) {
    live_states--;
    free(count);
}

static int poll_three_times(void *count, void *arg, cw_waiter *me) {
    (void)arg;
    return ++*(int *)count == 3 ? 0 : cw_waiter_enqueue(me, queue);
}

static int wait_for_two_wakes(waiter *w) {
    return cw_wait_with("twice", new_count, poll_three_times, free_count, w);
}

WAIT_TEST(a_state_lasts_from_the_call_until_the_wait_ends_however_it_does) {
    waiter w = {.wait = wait_for_two_wakes};
    cw_group *group = open_group(0, 0);
    OK(cw_wait_queue_create(&queue));
    start_waiter(group, &w);
    for (int i = 0; i < 2; i++) {
        CHECK(!w.done && live_states == 1);
        EQUAL(cw_wait_queue_wake_one(queue), 1);
        OK(cw_pause());
    }
    OK(cw_group_join(group));
    OK(w.status);
    cancel_parked(&(waiter){.wait = wait_for_two_wakes});
    EQUAL(live_states, 0);
    OK(cw_wait_queue_destroy(queue));
}

static int poll_two_times(void *until, cw_waiter *me) {
    if (cw_now() >= *(int64_t *)until)
        return 7;
    cw_waiter_wake_at(me, *(int64_t *)until + HOUR);
    return cw_waiter_wake_at(me, *(int64_t *)until);
}

static int sleep_by_hand(void *arg) {
    int64_t until = HOUR;
    (void)arg;
    EQUAL(cw_wait("alarm", poll_two_times, &until), 7);
    EQUAL(cw_now(), HOUR);
    return 0;
}

TEST(the_earliest_time_wakes_and_a_positive_result_is_returned) {
    OK(cw_simulate(sleep_by_hand, NULL, NULL));
}

static int ends[2];

static int poll_byte(void *arg, cw_waiter *me) {
    char byte;
    (void)arg;
    return read(ends[0], &byte, 1) == 1 ? 0 : cw_waiter_watch(me, ends[0], CW_READ);
}

static int read_byte(waiter *w) {
    return cw_wait("my \"read\"\n", poll_byte, w);
}

WAIT_TEST(a_descriptor_wakes_and_the_dump_names_it) {
    char *text, *json, line[64];
    waiter w = {.wait = read_byte};
    cw_group *group = open_group(0, 0);
    OK(pipe2(ends, O_NONBLOCK));
    start_waiter(group, &w);
    OK(cw_dump(&text, 0));
    OK(cw_dump(&json, CW_JSON));
    snprintf(line, sizeof line, "watches descriptor %d\n", ends[0]);
    CHECK(strstr(text, "waits for my \"read\"") && !strstr(text, "\"read\"\n") &&
          strstr(text, line));
    snprintf(line, sizeof line, "\"descriptors\":[%d]", ends[0]);
    CHECK(strstr(json, "\"waits_for\":[\"my \\\"read\\\"\\") && strstr(json, line));
    free(text);
    free(json);
    EQUAL(write(ends[1], "x", 1), 1);
    OK(cw_group_join(group));
    OK(w.status);
}

static int read_under_a_built_in_name(waiter *w) {
    return cw_wait("select", poll_byte, w);
}

TASK_TEST(a_wait_may_have_the_name_of_one_of_the_librarys) {
    char *text;
    cw_metrics metrics = {.size = sizeof metrics};
    waiter w = {.wait = read_under_a_built_in_name};
    cw_group *group = open_group(0, 0);
    OK(pipe2(ends, O_NONBLOCK));
    start_waiter(group, &w);
    OK(cw_dump(&text, 0));
    OK(cw_metrics_get(&metrics));
    CHECK(strstr(text, "watches descriptor") && metrics.waiting_to_recv == 0);
    free(text);
    OK(cw_group_cancel(group));
    OK(cw_group_join(group));
}

static int poll_ignoring_errors(void *fd, cw_waiter *me) {
    cw_waiter_watch(me, *(int *)fd, *(int *)fd < 0 ? CW_READ : 0);
    return CW_PENDING;
}

TASK_TEST(what_cannot_be_waited_for_fails_the_wait) {
    EQUAL(cw_wait("bad", poll_ignoring_errors, &(int){-1}), -EBADF);
    EQUAL(cw_wait("bad", poll_ignoring_errors, &(int){0}), CW_EINVAL);
}

static atomic_int is_done;
static pthread_t thread;

static void *finish_and_wake(void *waker) {
    OK(cw_waker_wake(waker)); /* In vain, and the waker must still work afterwards. */
    usleep(2000);
    is_done = 1;
    OK(cw_waker_wake(waker));
    OK(cw_waker_release(waker));
    return NULL;
}

static void *(*thread_body)(void *) = finish_and_wake;

static int poll_thread(void *arg, cw_waiter *me) {
    cw_waker *waker;
    (void)arg;
    if (polls++ > 0)
        return is_done ? 0 : CW_PENDING;
    EQUAL(cw_waiter_waker(me, &waker), CW_PENDING);
    OK(pthread_create(&thread, NULL, thread_body, waker));
    return CW_PENDING;
}

static int wait_for_thread(waiter *w) {
    return cw_wait("thread", poll_thread, w);
}

WAIT_TEST(another_thread_wakes_and_that_is_no_deadlock) {
    waiter w = {.wait = wait_for_thread, .name = 'w'};
    cw_group *group = open_group(0, 0);
    start_waiter(group, &w);
    OK(cw_group_join(group));
    OK(pthread_join(thread, NULL));
    HAPPENED("w");
}

static void *wake_once_parked(void *waker) {
    usleep(20000);
    is_done = 1;
    OK(cw_waker_wake(waker));
    OK(cw_waker_release(waker));
    return NULL;
}

/* For ThreadSanitizer: the loop makes its descriptor for wake-ups after the thread has started. */
TASK_TEST(a_waker_handed_out_before_the_first_park_is_no_race) {
    thread_body = wake_once_parked;
    OK(cw_wait("thread", poll_thread, NULL));
    OK(pthread_join(thread, NULL));
}

static int poll_waking_itself(void *arg, cw_waiter *me) {
    cw_waker *waker;
    (void)arg;
    if (++polls == 3)
        return 0;
    if (polls == 1) {
        cw_waiter_enqueue(me, queue);
        OK(cw_wait_queue_wake_all(queue));
    } else {
        cw_waiter_waker(me, &waker);
        OK(cw_waker_wake(waker));
        OK(cw_waker_release(waker));
    }
    return CW_PENDING;
}

TASK_TEST(a_wake_up_during_the_poll_is_not_lost_and_cannot_outlast_a_cancellation) {
    OK(cw_wait_queue_create(&queue));
    OK(cw_wait("busy", poll_waking_itself, NULL));
    TIMES_OUT(cw_wait("busy", poll_waking_itself, NULL));
    OK(cw_wait_queue_destroy(queue));
}

static int poll_that_waits(void *arg, cw_waiter *me) {
    cw_scope *scope;
    (void)arg, (void)me;
    EQUAL(cw_scope_enter(&scope, HOUR, 0), CW_ENOTASK);
    return cw_pause();
}

TASK_TEST(a_poll_cannot_wait) {
    EQUAL(cw_wait("nested", poll_that_waits, NULL), CW_ENOTASK);
}

static int wait_for_nothing(void *arg) {
    return take_permit(arg);
}

TEST(a_deadlock_report_names_the_wait) {
    catch_reports();
    OK(cw_wait_queue_create(&queue));
    EQUAL(cw_run(wait_for_nothing, NULL), CW_EDEADLOCK);
    CHECK(strstr(reports.message, "waits for permit"));
    OK(cw_wait_queue_destroy(queue));
}

static cw_chan *chan;

static int select_permit_or_item(waiter *w) {
    size_t index;
    int item;
    cw_case cases[] = {{.kind = CW_CASE_RECV, .chan = chan, .item = &item},
                       {.kind = CW_CASE_WAIT, .item = &(cw_wait_case){poll_permit, NULL}}};
    int status = cw_select(cases, 2, CW_IN_ORDER, &index);
    w->number = (int)index;
    return status;
}

WAIT_TEST(it_is_a_case_of_a_select_and_takes_nothing_if_it_loses) {
    chan = int_channel(1);
    OK(cw_wait_queue_create(&queue));
    for (int first = 0; first < 2; first++) {
        int item = 1;
        waiter w = {.wait = select_permit_or_item};
        cw_group *group = open_group(0, 0);
        start_waiter(group, &w);
        if (first == 1)
            give_permit();
        OK(cw_chan_try_send(chan, &item));
        if (first == 0)
            give_permit();
        OK(cw_group_join(group));
        OK(w.status);
        EQUAL(w.number, first);
        EQUAL(permits, first == 0);
        EQUAL(cw_chan_try_recv(chan, &item), first == 0 ? CW_EWOULDBLOCK : 0);
        permits = 0;
    }
    cancel_parked(&(waiter){.wait = select_permit_or_item});
    OK(cw_wait_queue_destroy(queue));
    OK(cw_chan_destroy(chan));
}

static int poll_that_sends(void *arg, cw_waiter *me) {
    (void)me;
    OK(cw_chan_try_send(chan, arg));
    return CW_PENDING;
}

TASK_TEST(a_select_sees_a_case_that_a_later_poll_made_ready) {
    int sent = 5, received = 0;
    size_t index;
    chan = int_channel(1);
    cw_case cases[] = {{.kind = CW_CASE_RECV, .chan = chan, .item = &received},
                       {.kind = CW_CASE_WAIT, .item = &(cw_wait_case){poll_that_sends, &sent}}};
    OK(cw_select(cases, 2, CW_IN_ORDER, &index));
    CHECK(index == 0 && received == 5);
    OK(cw_chan_destroy(chan));
}

TEST(a_select_that_does_not_wait_polls_once_outside_any_task) {
    cw_case one = {.kind = CW_CASE_WAIT, .item = &(cw_wait_case){poll_permit, NULL}};
    OK(cw_wait_queue_create(&queue));
    EQUAL(cw_try_select(&one, 1, 0, NULL), CW_EWOULDBLOCK);
    give_permit();
    OK(cw_try_select(&one, 1, 0, NULL));
    one.item = NULL;
    EQUAL(cw_try_select(&one, 1, 0, NULL), CW_EINVAL);
    one.item = &(cw_wait_case){NULL, NULL};
    EQUAL(cw_try_select(&one, 1, 0, NULL), CW_EINVAL);
    OK(cw_wait_queue_destroy(queue));
}
