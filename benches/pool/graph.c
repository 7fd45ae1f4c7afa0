/* usage: graph layers|fan_out LOOPS
 * Runs a graph of jobs that compute, on a pool of that many loops, and prints a checksum.
 */
#include "../c/bench.h"
#include <string.h>

enum { LAYERS = 64, WIDTH = 16, INPUTS = 3, FAN_OUT = 64 };

struct job {
    const struct job *inputs[INPUTS];
    uint64_t steps, value;
    cw_future *done;
};

static cw_loop_pool *pool;
static struct job jobs[LAYERS * WIDTH];

static int compute(void *arg) {
    struct job *job = arg;
    uint64_t state = (uint64_t)(job - jobs);
    for (int i = 0; i < INPUTS && job->inputs[i]; i++)
        state += job->inputs[i]->value;
    for (uint64_t i = 0; i < job->steps; i++) {
        state = state * 6364136223846793005u + 1;
        __asm__ volatile("" : "+r"(state));
    }
    job->value = state;
    return 0;
}

static void spawn(cw_parallel *group, struct job *job) {
    cw_future *after[INPUTS];
    size_t count = 0;
    for (; count < INPUTS && job->inputs[count]; count++)
        after[count] = job->inputs[count]->done;
    check(cw_parallel_spawn_after(group, CW_ANY_LOOP, after, count, compute, job, NULL, NULL,
                                  &job->done) == 0);
}

/* Jobs of uneven lengths, around 0.1 ms. Each needs three of the layer before. */
static void layers(cw_parallel *group) {
    for (int i = 0; i < LAYERS * WIDTH; i++) {
        jobs[i].steps = 20000 * (1 + i * 37 % 11);
        for (int input = 0; input < INPUTS && i >= WIDTH; input++)
            jobs[i].inputs[input] = &jobs[(i / WIDTH - 1) * WIDTH + (i + input * 5) % WIDTH];
        spawn(group, &jobs[i]);
    }
}

/* Jobs that all wait for one future. */
static void fan_out(cw_parallel *group) {
    cw_promise *promise;
    check(cw_future_create(&jobs[0].done, &promise, NULL) == 0);
    for (int i = 1; i <= FAN_OUT; i++) {
        jobs[i] = (struct job){.inputs = {&jobs[0]}, .steps = 2000000};
        spawn(group, &jobs[i]);
    }
    check(cw_promise_complete(promise, NULL) == 0);
}

static int main_task(void *name) {
    cw_parallel *group;
    check(cw_parallel_open(&group, pool, 0, 0) == 0);
    (strcmp(name, "layers") == 0 ? layers : fan_out)(group);
    return cw_parallel_join(group);
}

int main(int argc, char **argv) {
    if (argc != 3 || (strcmp(argv[1], "layers") != 0 && strcmp(argv[1], "fan_out") != 0)) {
        fputs("usage: graph layers|fan_out LOOPS\n", stderr);
        return 2;
    }
    check(cw_loop_pool_create(&pool, strtoul(argv[2], NULL, 10)) == 0);
    check(cw_run(main_task, argv[1]) == 0 && cw_loop_pool_destroy(pool) == 0);
    uint64_t checksum = 0;
    for (int i = 0; i < LAYERS * WIDTH; i++) {
        checksum += jobs[i].value;
        check(!jobs[i].done || cw_future_destroy(jobs[i].done) == 0);
    }
    printf("%llu\n", (unsigned long long)checksum);
    return 0;
}
