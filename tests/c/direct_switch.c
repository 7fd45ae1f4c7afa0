/* Tasks that switch straight to each other must not keep the loop from its other work. */
#include "support.h"

static int is_over;

static int pause_until_over(void *turns) {
    for (; !is_over; ++*(long *)turns)
        OK(cw_pause());
    return 0;
}

/* Runs `body` beside two tasks that never leave the loop idle, and that take equal turns. */
static void beside_busy_tasks(void (*body)(void)) {
    long turns[2] = {0, 0};
    cw_group *group = open_group(0, 0);
    is_over = 0;
    for (int i = 0; i < 2; i++)
        OK(cw_spawn(group, pause_until_over, &turns[i], NULL));
    body();
    is_over = 1;
    OK(cw_group_join(group));
    CHECK(turns[0] > 0 && turns[0] == turns[1]);
}

static void sleep_near_and_far(void) {
    for (int64_t nap = MILLISECOND; nap < 200 * MILLISECOND; nap *= 120) {
        int64_t start = cw_now();
        OK(cw_sleep(nap));
        CHECK(cw_now() - start >= nap);
    }
}

TASK_TEST(timers_fire) {
    beside_busy_tasks(sleep_near_and_far);
}

static int nothing(void *unused) {
    (void)unused;
    return 0;
}

static void offload(void) {
    OK(cw_pause());
    OK(cw_offload(nothing, NULL, NULL));
}

TASK_TEST(other_threads_are_heard) {
    beside_busy_tasks(offload);
}

/* It starts again if the thread is held up until the deadline, since a loop with no timer reports
 * only the mean of its rounds. */
static cw_scope *take_short_turns_before_a_far_deadline(void) {
    for (int tries = 0;; tries++) {
        CHECK(tries < 100);
        cw_scope *scope = enter_scope(150 * MILLISECOND, 0);
        int status = 0;
        for (int i = 0; i < 5; i++)
            status = cw_pause();
        if (status == 0)
            return scope;
        EQUAL(cw_scope_exit(scope), CW_ETIMEDOUT);
    }
}

static void compute_past_a_far_deadline(void) {
    cw_metrics metrics = {.size = sizeof metrics};
    cw_scope *scope = take_short_turns_before_a_far_deadline();
    usleep(160 * 1000);
    EQUAL(cw_pause(), CW_ECANCELED);
    EQUAL(cw_scope_exit(scope), CW_ETIMEDOUT);
    OK(cw_metrics_get(&metrics));
    CHECK(metrics.lag_max >= 160 * MILLISECOND);
}

TASK_TEST(a_long_turn_after_short_ones_shows_in_the_lag_and_passes_its_deadline) {
    beside_busy_tasks(compute_past_a_far_deadline);
}

static void count_stall(void *stalls, uint64_t task, const char *name, int64_t duration) {
    (void)task, (void)name, (void)duration;
    ++*(int *)stalls;
}

static void set_the_stall_hook_in_mid_round(void) {
    int stalls = 0;
    OK(cw_pause());
    OK(cw_pause());
    OK(cw_stall_hook_set(0, count_stall, &stalls));
    OK(cw_pause());
    OK(cw_stall_hook_set(0, NULL, NULL));
    EQUAL(stalls, 2);
}

TASK_TEST(an_observer_sees_the_very_next_turn) {
    beside_busy_tasks(set_the_stall_hook_in_mid_round);
}
