/* A host that steps the loop once a frame: its clock, and the wait for its next step. */
#include "waits.h"
#include <poll.h>

#define FRAME (20 * MILLISECOND)

static cw_loop *loop;
static int frames;

static int is_readable(int milliseconds) {
    return poll(&(struct pollfd){.fd = cw_loop_fd(loop), .events = POLLIN}, 1, milliseconds);
}

static void start(cw_task_fn script, void *arg) {
    OK(cw_loop_create(&loop) | cw_loop_advance(loop, 0));
    OK(cw_spawn(NULL, script, arg, NULL));
}

static void run_frames(int count) {
    while (count--) {
        OK(cw_loop_advance(loop, FRAME));
        EQUAL(cw_loop_step(loop), 1);
    }
}

static int sleep_then_time_out(void *arg) {
    const int64_t began = cw_now();
    OK(cw_sleep(HOUR));
    EQUAL(cw_now() - began, HOUR);
    note('s');
    cw_scope *scope = enter_scope(1, 0);
    EQUAL(cw_chan_recv(arg, &frames), CW_ECANCELED);
    EQUAL(cw_scope_exit(scope), CW_ETIMEDOUT);
    note('t');
    return 0;
}

TEST(sleeps_and_deadlines_go_by_the_hosts_clock_alone) {
    cw_chan *silent = int_channel(0);
    int64_t timeout;
    start(sleep_then_time_out, silent);
    EQUAL(cw_loop_step(loop), 1);
    OK(cw_loop_advance(loop, HOUR - 1));
    EQUAL(cw_loop_step(loop), 1);
    OK(cw_loop_timeout(loop, &timeout));
    EQUAL(timeout, 1);
    while (is_readable(2)) /* It falls quiet. On Windows the spawn's wake-up can come late. */
        EQUAL(cw_loop_step(loop), 1);
    EQUAL(cw_loop_step(loop), 1);
    HAPPENED("");

    OK(cw_loop_advance(loop, 1));
    EQUAL(is_readable(-1), 1);
    EQUAL(cw_loop_step(loop), 1);
    EQUAL(cw_loop_step(loop), 1);
    HAPPENED("s");
    OK(cw_loop_advance(loop, 1));
    EQUAL(cw_loop_step(loop), 0);
    HAPPENED("st");
    OK(cw_loop_destroy(loop) | cw_chan_destroy(silent));
}

static int receive_ten(void *chan) {
    for (int i = 0, item; i < 10; i++)
        OK(cw_chan_recv(chan, &item));
    return 0;
}

/* Each frame has far more waits than one turn allows, and some that need another task. */
static int busy_script(void *arg) {
    cw_chan *buffered = int_channel(1), *unbuffered = int_channel(0);
    do {
        for (int i = 0, item; i < 1000; i++)
            OK(cw_chan_send(buffered, &i) | cw_chan_recv(buffered, &item));
        cw_group *group = open_group(0, 0);
        OK(cw_spawn(group, receive_ten, unbuffered, NULL));
        for (int i = 0; i < 10; i++)
            OK(cw_chan_send(unbuffered, &i));
        OK(cw_group_join(group));
        frames++;
    } while (cw_step_wait() == 0);
    return cw_chan_destroy(buffered) | cw_chan_destroy(unbuffered) | !!arg;
}

static int count_pauses(void *count) {
    do
        ++*(int *)count;
    while (cw_pause() == 0);
    return 0;
}

static int yields;

static int count_yields(void *pt) {
    CW_PT_BEGIN((cw_pt *)pt);
    while (!cw_task_cancelled()) {
        yields++;
        CW_PT_YIELD((cw_pt *)pt);
    }
    CW_PT_END((cw_pt *)pt);
}

TEST(a_busy_script_misses_no_frame_and_a_pause_still_lasts_one) {
    int pauses = 0;
    cw_pt pt = {0};
    start(busy_script, NULL);
    OK(cw_spawn(NULL, count_pauses, &pauses, NULL) | cw_spawn_pt(NULL, count_yields, &pt));
    run_frames(10);
    EQUAL(frames, 10);
    EQUAL(pauses, 10);
    EQUAL(yields, 10);
    OK(cw_loop_destroy(loop));
}

static int cancel_a_job_each_frame(void *pauses) {
    do {
        cw_group *group = open_group(0, 0);
        cw_chan *started = int_channel(0);
        OK(cw_spawn(group, count_pauses, pauses, NULL));
        OK(cw_spawn(group, receive_ten, started, NULL));
        for (int i = 0; i < 10; i++)
            OK(cw_chan_send(started, &i));
        OK(cw_group_cancel(group));
        OK(cw_group_join(group));
        OK(cw_chan_destroy(started));
        frames++;
    } while (cw_step_wait() == 0);
    return 0;
}

TEST(a_script_misses_no_frame_by_cancelling_a_task_that_has_paused) {
    int pauses = 0;
    start(cancel_a_job_each_frame, &pauses);
    run_frames(3);
    EQUAL(frames, 3);
    EQUAL(pauses, 3);
    OK(cw_loop_destroy(loop));
}

static int wait_for_step(waiter *w) {
    (void)w;
    return cw_step_wait();
}

TEST(each_kind_of_task_wakes_in_order_at_the_next_step_on_the_real_clock_too) {
    waiter a = {.wait = wait_for_step, .name = 'a'}, b = {.wait = wait_for_step, .name = 'b'};
    int64_t timeout;
    OK(cw_loop_create(&loop));
    OK(cw_spawn_pt(NULL, waiter_step, &a) | cw_spawn(NULL, waiter_task, &b, NULL));
    EQUAL(cw_loop_step(loop), 1);
    HAPPENED("");
    OK(cw_loop_timeout(loop, &timeout));
    EQUAL(timeout, CW_FOREVER);
    EQUAL(cw_loop_step(loop), 0);
    HAPPENED("ab");
    OK(cw_loop_destroy(loop));
}

static int never_rest(void *chan) {
    while (cw_chan_send(chan, &frames) == 0 && cw_chan_recv(chan, &frames) == 0)
        frames++;
    return 0;
}

TEST(a_step_ends_though_a_task_never_rests) {
    cw_chan *chan = int_channel(1);
    start(never_rest, chan);
    run_frames(1);
    CHECK(frames >= 60000 && frames <= 70000);
    OK(cw_loop_destroy(loop) | cw_chan_destroy(chan));
}

static int clean_up_slowly(void *arg) {
    cw_scope *scope = enter_scope(CW_FOREVER, CW_SHIELD);
    EQUAL(cw_step_wait(), CW_ESTATE);
    EQUAL(cw_step_wait(), CW_ESTATE);
    OK(cw_sleep(HOUR));
    note('c');
    return cw_scope_exit(scope) | !!arg;
}

TEST(clean_up_waits_neither_for_steps_nor_for_the_clock_of_a_host_that_has_gone) {
    waiter cancelled = {.wait = wait_for_step};
    start(clean_up_slowly, NULL);
    OK(cw_spawn(NULL, waiter_task, &cancelled, NULL));
    OK(cw_loop_advance(loop, 1000 * HOUR));
    run_frames(1);
    const int64_t advanced = cw_now();
    OK(cw_loop_destroy(loop));
    HAPPENED("c");
    EQUAL(cancelled.status, CW_ECANCELED);
    CHECK(cw_now() < advanced); /* The thread has its real clock back. */
}

TASK_TEST(there_is_no_next_step_without_a_host) {
    EQUAL(cw_step_wait(), CW_ESTATE);
}
