/* A program for gdb: it aborts with a task parked on each loop of a large pool and of a small one.
 */
#include <coweave.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>

static atomic_int parked;

static int count_parked(void *unused) {
    (void)unused;
    parked++;
    return 0;
}

__attribute__((noinline)) static int park(int index) {
    char name[16];
    sprintf(name, "on %d", index);
    cw_task_name_set(name);
    cw_spawn_pt(NULL, count_parked, NULL); /* It runs once this task is parked. */
    return cw_sleep(CW_FOREVER);
}

static int park_here(void *unused) {
    (void)unused;
    return park(cw_loop_index());
}

static void fill_pool(int size) {
    cw_loop_pool *pool;
    cw_parallel *group;
    if (cw_loop_pool_create(&pool, (size_t)size) < 0 || cw_parallel_open(&group, pool, 0, 0) < 0)
        exit(1);
    for (int index = 0; index < size; index++)
        if (cw_parallel_spawn(group, index, park_here, NULL, NULL) < 0)
            exit(1);
}

static int main_task(void *unused) {
    (void)unused;
    fill_pool(260);
    fill_pool(1);
    while (parked < 261)
        cw_sleep(1000000);
    abort();
}

int main(void) {
    return cw_run(main_task, NULL);
}
