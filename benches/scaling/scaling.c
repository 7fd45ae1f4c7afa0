/* n operations on n objects, at n and at 10n. A cost of n log n grows about 13 times, and a
 * quadratic one 100 times.
 *
 * usage: scaling N
 * It prints a table of processor time. Under Callgrind it also dumps the instructions of each run.
 */
#include <coweave.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>
#include <valgrind/callgrind.h>

#define HOUR INT64_C(3600000000000)
#define OK(call) check(call, #call)

static void check(int status, const char *call) {
    if (status < 0) {
        fprintf(stderr, "%s: %s\n", call, cw_strerror(status));
        exit(1);
    }
}

/* Waiters are protothreads, so that stacks play no part. */
static struct object {
    cw_pt pt;
    int status;
    int (*wait)(struct object *);
    cw_task *task;
    void *handle;
} * objects;
static size_t n;
static void *shared;
static int ends[2];

static int step(void *state) {
    struct object *it = state;
    CW_PT_BEGIN(&it->pt);
    CW_PT_AWAIT(&it->pt, it->status, it->wait(it));
    CW_PT_END(&it->pt);
}

/* Every index once, in an order that is neither first to last nor last to first. */
static struct object *scattered(size_t i) {
    return &objects[i * 7919 % n];
}

static cw_group *park_all(int (*wait)(struct object *)) {
    cw_group *group;
    OK(cw_group_open(&group, 0, 0));
    for (size_t i = 0; i < n; i++) {
        objects[i].wait = wait;
        OK(cw_task_start_pt(&objects[i].task, group, step, &objects[i]));
    }
    OK(cw_pause());
    return group;
}

static void join_all(cw_group *group) {
    for (size_t i = 0; i < n; i++)
        OK(cw_task_detach(objects[i].task));
    OK(cw_group_join(group));
}

static void cancel_each(int (*wait)(struct object *)) {
    cw_group *group = park_all(wait);
    for (size_t i = 0; i < n; i++)
        OK(cw_task_cancel(scattered(i)->task));
    join_all(group);
}

/* Defines a case that parks n tasks in `wait`, and cancels them one by one. */
#define CANCEL_CASE(name, create, wait, destroy)                                                   \
    static int name##_wait(struct object *it) {                                                    \
        (void)it;                                                                                  \
        return wait;                                                                               \
    }                                                                                              \
    static void name(void) {                                                                       \
        OK(create);                                                                                \
        cancel_each(name##_wait);                                                                  \
        OK(destroy);                                                                               \
    }

static cw_promise *promise;

static int poll_queue(void *queue, cw_waiter *me) {
    return cw_waiter_enqueue(me, queue);
}

CANCEL_CASE(sleeps, 0, cw_sleep(HOUR + (it - objects) * 7919 % 1000), 0)
CANCEL_CASE(channel, cw_chan_create((cw_chan **)&shared, 0, 0), cw_chan_recv(shared, NULL),
            cw_chan_destroy(shared))
CANCEL_CASE(thread_channel, cw_thread_chan_create((cw_thread_chan **)&shared, sizeof(int), 1),
            cw_thread_chan_recv(shared, &it->status), cw_thread_chan_destroy(shared))
CANCEL_CASE(semaphore, cw_semaphore_create((cw_semaphore **)&shared, 0),
            cw_semaphore_acquire(shared), cw_semaphore_destroy(shared))
CANCEL_CASE(event, cw_event_create((cw_event **)&shared), cw_event_wait(shared),
            cw_event_destroy(shared))
CANCEL_CASE(ticker, cw_ticker_create((cw_ticker **)&shared, HOUR), cw_ticker_wait(shared, NULL),
            cw_ticker_destroy(shared))
CANCEL_CASE(future, cw_future_create((cw_future **)&shared, &promise, NULL),
            cw_future_wait(shared, NULL),
            cw_promise_complete(promise, NULL) | cw_future_destroy(shared))
CANCEL_CASE(own_wait, cw_wait_queue_create((cw_wait_queue **)&shared),
            cw_wait("own", poll_queue, shared), cw_wait_queue_destroy(shared))
CANCEL_CASE(descriptor, pipe(ends), cw_fd_wait(ends[0], CW_READ, NULL),
            close(ends[0]) | close(ends[1]))

static void descriptor_wake(void) {
    OK(pipe(ends));
    cw_group *group = park_all(descriptor_wait);
    OK((int)write(ends[1], "x", 1));
    join_all(group);
    OK(close(ends[0]) | close(ends[1]));
}

static void move_deadline(void) {
    cw_scope *scope;
    OK(cw_scope_enter(&scope, HOUR, 0));
    cw_group *group = park_all(sleeps_wait);
    for (size_t i = 0; i < n; i++)
        OK(cw_scope_set_timeout(scope, i % 3 ? HOUR - (int64_t)i * 1000000 : CW_FOREVER));
    OK(cw_group_cancel(group));
    join_all(group);
    OK(cw_scope_exit(scope));
}

static void nested_scopes(void) {
    for (size_t i = 0; i < n; i++)
        OK(cw_scope_enter((cw_scope **)&objects[i].handle, HOUR, 0));
    for (size_t i = n; i-- > 0;)
        OK(cw_scope_cancel(objects[i].handle));
    for (size_t i = n; i-- > 0;)
        OK(cw_scope_exit(objects[i].handle));
}

static int dump_once(void) {
    char *text;
    int status = cw_dump(&text, CW_JSON);
    free(status == 0 ? text : NULL);
    return status;
}

static int open_groups(void *arg) {
    (void)arg;
    for (size_t i = 0; i < n; i++) {
        cw_group *group;
        objects[i].wait = sleeps_wait;
        OK(cw_group_open(&group, 0, 0));
        OK(cw_spawn_pt(group, step, &objects[i]));
    }
    OK(cw_pause());
    return dump_once();
}

static void groups_left_open(void) {
    cw_group *group;
    OK(cw_group_open(&group, 0, 0));
    OK(cw_spawn(group, open_groups, NULL, NULL));
    OK(cw_group_join(group) == CW_ESCOPE ? 0 : CW_ESTATE);
}

static cw_resource_pool *make_pool(size_t size) {
    cw_resource_pool *pool;
    void **resources = calloc(size, sizeof *resources);
    for (size_t i = 0; i < size; i++)
        resources[i] = &objects[i];
    OK(cw_resource_pool_create(&pool, resources, size));
    free(resources);
    return pool;
}

static cw_mutex *mutex;

static int acquire_then_lock(void *state) {
    struct object *it = state;
    CW_PT_BEGIN(&it->pt);
    CW_PT_AWAIT(&it->pt, it->status, cw_resource_pool_acquire(shared, &it->handle));
    CW_PT_AWAIT(&it->pt, it->status, cw_mutex_lock(mutex));
    OK(cw_mutex_unlock(mutex));
    OK(cw_resource_pool_release(shared, it->handle));
    CW_PT_END(&it->pt);
}

static void pool_behind_mutex(void) {
    cw_group *group;
    shared = make_pool(n / 10);
    OK(cw_mutex_create(&mutex));
    OK(cw_mutex_lock(mutex));
    OK(cw_group_open(&group, 0, 0));
    for (size_t i = 0; i < n; i++)
        OK(cw_spawn_pt(group, acquire_then_lock, &objects[i]));
    OK(cw_pause());
    OK(cw_mutex_unlock(mutex));
    OK(cw_group_join(group));
    OK(cw_mutex_destroy(mutex) | cw_resource_pool_destroy(shared));
}

static void resources(void) {
    cw_resource_pool *pool = make_pool(n);
    for (size_t i = 0; i < n; i++)
        OK(cw_resource_pool_acquire(pool, &objects[i].handle));
    for (size_t i = 0; i < n; i++)
        OK(cw_resource_pool_release(pool, scattered(i)->handle));
    OK(cw_resource_pool_destroy(pool));
}

static int read_or_write(void *state) {
    struct object *it = state;
    CW_PT_BEGIN(&it->pt);
    CW_PT_AWAIT(&it->pt, it->status,
                ((it - objects) % 8 ? cw_rwlock_read : cw_rwlock_write)(shared));
    OK(it->status | cw_rwlock_unlock(shared));
    CW_PT_END(&it->pt);
}

static void rwlock_queue(void) {
    cw_group *group = NULL;
    cw_rwlock *lock;
    OK(cw_rwlock_create(&lock) || cw_rwlock_write(shared = lock) || cw_group_open(&group, 0, 0));
    for (size_t i = 0; i < n; i++)
        OK(cw_spawn_pt(group, read_or_write, &objects[i]));
    OK(cw_pause() || cw_rwlock_unlock(lock) || cw_group_join(group) || cw_rwlock_destroy(lock));
}

static void mutexes(void) {
    for (size_t i = 0; i < n; i++) {
        OK(cw_mutex_create((cw_mutex **)&objects[i].handle));
        OK(cw_mutex_lock(objects[i].handle));
    }
    OK(dump_once());
    for (size_t i = 0; i < n; i++) {
        OK(cw_mutex_unlock(scattered(i)->handle));
        OK(cw_mutex_destroy(scattered(i)->handle));
    }
}

static void task_locals(void) {
    for (size_t i = 0; i < n; i++)
        OK(cw_task_local_set(&objects[i], objects, NULL));
    for (size_t i = 0; i < n; i++)
        OK(cw_task_local_set(scattered(i), NULL, NULL));
}

static int poll_every_queue(void *polls, cw_waiter *me) {
    for (size_t i = 0; i < n; i++)
        cw_waiter_enqueue(me, scattered(i)->handle);
    return ++*(int *)polls == 2 ? 0 : cw_waiter_wake_at(me, 0);
}

static void many_queues(void) {
    for (size_t i = 0; i < n; i++)
        OK(cw_wait_queue_create((cw_wait_queue **)&objects[i].handle));
    OK(cw_wait("many", poll_every_queue, &(int){0}));
    for (size_t i = 0; i < n; i++)
        OK(cw_wait_queue_destroy(objects[i].handle));
}

static int send_to_last(void *arg) {
    return cw_chan_try_send(objects[n - 1].handle, arg);
}

static void many_cases(void) {
    cw_case *cases = calloc(n, sizeof *cases);
    for (size_t i = 0; i < n; i++) {
        OK(cw_chan_create((cw_chan **)&objects[i].handle, 0, 1));
        cases[i] = (cw_case){.kind = CW_CASE_RECV, .chan = objects[i].handle};
    }
    OK(cw_spawn_pt(NULL, send_to_last, NULL));
    OK(cw_select(cases, n, 0, NULL));
    for (size_t i = 0; i < n; i++)
        OK(cw_chan_destroy(objects[i].handle));
    free(cases);
}

/* Keeps a thread busy until the pipe is written to. */
static int block_thread(void *arg) {
    (void)arg;
    return (int)read(ends[0], &(char){0}, 1) - 1;
}

static int offload_wait(struct object *it) {
    return cw_offload_detached(block_thread, it, NULL, NULL);
}

static void queued_offloads(void) {
    OK(pipe(ends));
    OK(cw_offload_limit_set(1));
    cancel_each(offload_wait);
    OK((int)write(ends[1], "x", 1));
}

static void parallel_tasks(void) {
    cw_loop_pool *pool;
    cw_parallel *group;
    OK(cw_loop_pool_create(&pool, 1));
    OK(cw_parallel_open(&group, pool, 0, 0));
    for (size_t i = 0; i < n; i++) {
        objects[i].wait = sleeps_wait;
        OK(cw_parallel_spawn_pt(group, CW_ANY_LOOP, step, &objects[i]));
    }
    OK(cw_parallel_cancel(group));
    OK(cw_parallel_join(group));
    OK(cw_loop_pool_destroy(pool));
}

static void *yield_once(cw_coro *self, void *arg) {
    cw_coro_yield(self, NULL, NULL);
    return arg;
}

static void stacks(void) {
    for (size_t i = 0; i < n; i++)
        OK(cw_coro_create((cw_coro **)&objects[i].handle, yield_once, NULL, NULL));
    for (size_t i = 0; i < n; i++)
        OK(cw_coro_destroy(scattered(i)->handle));
}

static int write_text(void *text) {
    OK(cw_write(shared, text, strlen(text), NULL));
    return cw_stream_close(shared);
}

/* Returns a stream that gives `text` a byte at a time. */
static cw_stream *trickle(char *text) {
    cw_stream *reader;
    OK(cw_stream_pair_in_memory(&reader, (cw_stream **)&shared, 1));
    OK(cw_spawn(NULL, write_text, text, NULL));
    return reader;
}

/* "aa...ab", whose second half is the delimiter: it nearly matches at every byte. */
static void slow_delimiter(void) {
    char *text = memset(calloc(2 * n + 1, 1), 'a', 2 * n), *before = malloc(n);
    text[2 * n - 1] = 'b';
    cw_stream *reader = trickle(text);
    OK(cw_read_until(reader, text + n, n, before, n, NULL) == 0 ? 0 : CW_ESTATE);
    OK(cw_stream_close(reader));
    free(text), free(before);
}

static const struct scaling_case {
    const char *name;
    void (*run)(void);
} cases[] = {
    {"cancel sleeps", sleeps},
    {"cancel waits on a channel", channel},
    {"cancel waits on a thread channel", thread_channel},
    {"cancel waits on a semaphore", semaphore},
    {"cancel waits on an event", event},
    {"cancel waits on a ticker", ticker},
    {"cancel waits on a future", future},
    {"cancel waits on a wait queue", own_wait},
    {"cancel waits on a descriptor", descriptor},
    {"wake waits on a descriptor", descriptor_wake},
    {"cancel queued blocking calls", queued_offloads},
    {"cancel a parallel group's tasks", parallel_tasks},
    {"move a deadline around many tasks", move_deadline},
    {"cancel nested scopes, innermost first", nested_scopes},
    {"dump and close nested groups that were left open", groups_left_open},
    {"wait for a pool whose holders wait for a mutex", pool_behind_mutex},
    {"give resources back", resources},
    {"queue to read and write an rwlock", rwlock_queue},
    {"dump and unlock one task's mutexes", mutexes},
    {"set and clear task-local values", task_locals},
    {"wait on many queues at once", many_queues},
    {"select among many channels", many_cases},
    {"find a long delimiter that comes a byte at a time", slow_delimiter},
    {"create and destroy coroutines", stacks},
};

static int main_task(void *scaling_case) {
    ((const struct scaling_case *)scaling_case)->run();
    return 0;
}

/* Returns the milliseconds of processor time. */
static double measure(const struct scaling_case *it, size_t size) {
    n = size;
    objects = calloc(n, sizeof *objects);
    clock_t start = clock();
    CALLGRIND_ZERO_STATS;
    OK(cw_run(main_task, (void *)it));
    CALLGRIND_DUMP_STATS_AT(it->name);
    double took = (double)(clock() - start) * 1000 / CLOCKS_PER_SEC;
    free(objects);
    return took;
}

int main(int argc, char **argv) {
    size_t size = argc == 2 ? strtoul(argv[1], NULL, 10) : 0;
    if (size < 10 || size % 7919 == 0)
        return fputs("usage: scaling N, at least 10 and no multiple of 7919\n", stderr), 2;
    printf("| operation | ms for %zu | ms for %zu | ratio |\n|---|---|---|---|\n", size, 10 * size);
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
        double small = measure(&cases[i], size), large = measure(&cases[i], 10 * size);
        printf("| %s | %.1f | %.1f | %.1f |\n", cases[i].name, small, large, large / small);
    }
    return 0;
}
