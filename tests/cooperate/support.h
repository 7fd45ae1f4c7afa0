/* What the tests of cw_cooperate share. */
#ifndef COOPERATE_SUPPORT_H
#define COOPERATE_SUPPORT_H

#include "fixtures.h"
#include <coweave/cooperate.h>

#define MS 1000000LL

/* A test whose body runs inside cw_cooperate, in the main task. */
#define INSIDE_TEST(test)                                                                          \
    static void test##_inside(void);                                                               \
    static int test##_enter(void *unused) {                                                        \
        (void)unused;                                                                              \
        test##_inside();                                                                           \
        return 42;                                                                                 \
    }                                                                                              \
    TASK_TEST(test) {                                                                              \
        EQUAL(cw_cooperate(test##_enter, NULL), 42);                                               \
    }                                                                                              \
    static void test##_inside(void)

static int turns;

static inline int count_turn(void *unused) {
    (void)unused;
    turns++;
    return 0;
}

/* Whether a sleep lets another task run. */
static inline int is_inside(void) {
    int before = turns;
    OK(cw_spawn(NULL, count_turn, NULL, NULL));
    OK(usleep(100));
    int answer = turns > before;
    while (turns == before)
        OK(cw_pause());
    return answer;
}

static inline uint64_t blocking_calls(void) {
    cw_metrics metrics;
    metrics.size = sizeof metrics;
    OK(cw_metrics_get(&metrics));
    return metrics.blocking_calls;
}

#endif
