/* A program to point tools at. Its argument says what it does inside a coroutine inside a task. */
#include <coweave.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <time.h>

#define FRAME __attribute__((noinline))

static const char *what;
static volatile int sink;

static void *race(void *arg) {
    sink++;
    return arg;
}

FRAME static int misbehave(void) {
    char *volatile block = malloc(8);
    char local[8];
    char *volatile near = local;
    pthread_t thread;
    if (strcmp(what, "leak") != 0)
        free(block);
    if (strcmp(what, "abort") == 0)
        abort();
    static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
    while (strcmp(what, "block") == 0)
        pthread_mutex_lock(&mutex);
    if (strcmp(what, "use-after-free") == 0)
        sink = block[0];
    if (strcmp(what, "overrun") == 0)
        near[8] = 1;
    if (strcmp(what, "uninitialised") == 0 && near[3] == 1)
        sink++;
    if (strcmp(what, "race") == 0 && pthread_create(&thread, NULL, race, NULL) == 0)
        pthread_join(race(NULL) ? 0 : thread, NULL);
    for (clock_t end = clock() + CLOCKS_PER_SEC / 5; strcmp(what, "spin") == 0 && clock() < end;)
        for (int i = 0; i < 100000; i++)
            sink++;
    block = NULL;
    return sink;
}

FRAME static void *generator(cw_coro *self, void *arg) {
    char *held = malloc(8); /* Only a suspended stack points to it for a while. */
    if (cw_coro_yield(self, NULL, NULL) == 0)
        sink = arg ? misbehave() : cw_sleep(CW_FOREVER);
    free(held);
    return NULL;
}

FRAME static int consume(void *arg) {
    cw_coro *co;
    if (cw_coro_create(&co, generator, arg, NULL))
        abort();
    while (cw_coro_resume(co, NULL, NULL) == CW_YIELDED)
        cw_pause();
    return cw_coro_destroy(co);
}

static int idle_step(void *pt) {
    CW_PT_BEGIN((cw_pt *)pt);
    CW_PT_WAIT_UNTIL((cw_pt *)pt, cw_task_cancelled());
    CW_PT_END((cw_pt *)pt);
}

static int main_task(void *arg) {
    cw_pt pt = {0};
    cw_group *group;
    cw_group_open(&group, 0, 0);
    cw_spawn(group, consume, NULL, &(cw_options){.name = "sleeper"});
    cw_spawn_pt(group, idle_step, &pt);
    cw_pause();
    consume(arg);
    cw_group_cancel(group);
    return cw_group_join(group);
}

static int nothing(void *arg) {
    return !arg;
}

static int use_a_worker(void *arg) {
    return cw_offload(nothing, arg, NULL);
}

int main(int argc, char **argv) {
    static cw_coro *suspended_at_exit;
    what = argv[argc - 1];
    /* In locked memory each guard is a mapping of its own, which gdb's gcore can step over. */
    if (argc > 2 && mlockall(MCL_FUTURE | MCL_ONFAULT))
        abort();
    if (cw_coro_create(&suspended_at_exit, generator, NULL, NULL))
        abort();
    cw_coro_resume(suspended_at_exit, NULL, NULL);
    return cw_run(main_task, argv) || cw_run(use_a_worker, argv);
}
