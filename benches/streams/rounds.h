/* Measuring two ways of doing one thing, in turns, so that both meet the same noise. */
#ifndef ROUNDS_H
#define ROUNDS_H

#include "../c/bench.h"

enum { ROUNDS = 7 };

static inline double nanoseconds(clockid_t clock) {
    struct timespec time;
    check(clock_gettime(clock, &time) == 0);
    return (double)time.tv_sec * SECOND + (double)time.tv_nsec;
}

static inline int ascending(const void *a, const void *b) {
    return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

/* Stores the median of what each of the two returns. */
static inline void compare(double (*ours)(void), double (*peer)(void), double medians[2]) {
    double taken[2][ROUNDS];
    for (int round = 0; round < ROUNDS; round++)
        taken[0][round] = ours(), taken[1][round] = peer();
    for (int i = 0; i < 2; i++) {
        qsort(taken[i], ROUNDS, sizeof(double), ascending);
        medians[i] = taken[i][ROUNDS / 2];
    }
}

#endif
