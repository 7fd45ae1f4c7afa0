/* --threads: the loops that serve connections. With one thread that is the main loop itself, and
 * with more they are a pool's. The rest of the gateway need not know which. */
#include "gateway.h"

static cw_loop_pool *pool;

int loops_start(void) {
    if (options.threads == 1)
        return 0;
    int status = cw_loop_pool_create(&pool, (size_t)options.threads);
    return status < 0 ? status : on_every_loop(restore_signal_mask, NULL);
}

void loops_stop(void) {
    if (pool)
        cw_loop_pool_destroy(pool);
    pool = NULL;
}

bool loops_are_pooled(void) {
    return pool != NULL;
}

int loops_count(void) {
    return pool ? cw_loop_pool_size(pool) : 1;
}

static int on_loops(int first, int end, cw_task_fn task, void *arg) {
    if (!pool)
        return task(arg);
    cw_parallel *group;
    int status = cw_parallel_open(&group, pool, 0, 0);
    if (status < 0)
        return status;
    for (int index = first; index < end && status == 0; index++)
        status = cw_parallel_spawn(group, index, task, arg, NULL);
    if (status < 0)
        cw_parallel_cancel(group);
    int joined = cw_parallel_join(group);
    return joined < 0 ? joined : status;
}

int on_loop(int index, cw_task_fn task, void *arg) {
    return on_loops(index, index + 1, task, arg);
}

int on_every_loop(cw_task_fn task, void *arg) {
    return on_loops(0, loops_count(), task, arg);
}
