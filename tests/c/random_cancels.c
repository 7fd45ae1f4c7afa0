/* Stackful tasks and protothreads make random waits, and are cancelled at random points. Each keeps
 * books by what its calls returned, and the books must balance.
 * The seed fixes every choice, though not when the loop looks at its descriptors. */
#include "support.h"
#include <fcntl.h>

/* A failed check names its seed. */
static int seed;
#define check_equal(actual, expected, ...)                                                         \
    check_equal(in_seed(actual, expected), expected, __VA_ARGS__)

static long long in_seed(long long actual, long long expected) {
    if (actual != expected)
        fprintf(stderr, "seed %d: ", seed);
    return actual;
}

#ifdef _WIN32
enum { SEEDS = 3 }; /* Under Wine, each call on a socket is a message to another process. */
#else
enum { SEEDS = 40 };
#endif
enum { ROUNDS = 1500, WORKERS = 12, CHANNELS = 3, PERMITS = 3, RESOURCES = 2 };
enum { SEND, RECV, SELECT, MANY_FDS, LOCK, CONDITION, SEMAPHORE, POOL, KINDS };

typedef struct {
    cw_task *task;
    cw_scope *scope; /* Around the present operation. */
    cw_pt pt;
    int kind, from, to, item, status, holding;
    void *resource;
} worker;

static struct {
    cw_chan *channels[CHANNELS];
    cw_mutex *mutex;
    cw_condition *condition;
    cw_semaphore *semaphore;
    cw_resource_pool *pool;
    cw_future *future;
    cw_promise *promise;
    int pipe[2], locked, permits_out, lent[RESOURCES];
    int items;
    /* For each item: how often it was sent, less how often it was received. */
    signed char balance[ROUNDS * WORKERS * 4];
    worker workers[WORKERS];
} world;

static uint64_t random_state;
static int succeeded[2][KINDS], cancelled[2][KINDS];

static int pick(int count) {
    random_state = random_state * 6364136223846793005u + 1442695040888963407u;
    return (int)(random_state >> 33) % count;
}

static int new_item(void) {
    CHECK(world.items < (int)sizeof world.balance);
    return world.items++;
}

static void begin(worker *w) {
    *w = (worker){.task = w->task, .pt = w->pt, .item = new_item()};
    w->scope = enter_scope(CW_FOREVER, 0);
    w->kind = pick(KINDS);
    w->from = pick(CHANNELS);
    w->to = pick(CHANNELS);
    if (w->kind == CONDITION && cw_mutex_try_lock(world.mutex) != 0)
        w->kind = LOCK;
    if (w->kind == CONDITION)
        EQUAL(world.locked, 0);
}

/* Makes the operation's one wait. Its items are locals, which a protothread loses meanwhile. */
static int attempt(worker *w) {
    int out = w->item, in = -1, status;
    size_t index = w->kind;
    cw_case cases[] = {
        [SEND] = {.kind = CW_CASE_SEND, .chan = world.channels[w->to], .item = &out},
        [RECV] = {.kind = CW_CASE_RECV, .chan = world.channels[w->from], .item = &in},
        {.kind = CW_CASE_FD, .fd = world.pipe[0], .events = CW_READ},
        {.kind = CW_CASE_FUTURE, .future = world.future},
    };
    cw_fd_entry entries[] = {{world.pipe[0], CW_READ, 0}, {world.pipe[1], CW_READ, 0}};
    switch (w->kind) {
    case MANY_FDS:
        return cw_fd_wait_many(entries, 2);
    case LOCK:
        return cw_mutex_lock(world.mutex);
    case CONDITION:
        return cw_condition_wait(world.condition, world.mutex);
    case SEMAPHORE:
        return cw_semaphore_acquire(world.semaphore);
    case POOL:
        return cw_resource_pool_acquire(world.pool, &w->resource);
    case SELECT:
        status = cw_select(cases, 4, 0, &index);
        if (status == CW_ECLOSED && index == 3)
            return 0; /* The future was replaced. */
        break;
    default:
        status = w->kind == SEND ? cw_chan_send(cases[SEND].chan, &out)
                                 : cw_chan_recv(cases[RECV].chan, &in);
    }
    if (status == 0 && index == SEND)
        world.balance[out]++;
    if (status == 0 && index == RECV) {
        CHECK(in >= 0 && in < world.items);
        world.balance[in]--;
    }
    return status;
}

static void enter_holdings(worker *w) {
    CHECK(w->status == 0 || w->status == CW_ECANCELED);
    (w->status ? cancelled : succeeded)[cw_task_can_wait() == 0][w->kind]++;
    w->holding = w->kind == CONDITION || (w->kind >= LOCK && w->status == 0);
    if (w->holding && w->kind == SEMAPHORE)
        CHECK(++world.permits_out <= PERMITS);
    else if (w->holding && w->kind == POOL)
        EQUAL((*(int *)w->resource)++, 0);
    else if (w->holding)
        EQUAL(world.locked++, 0);
}

/* There are several permits and resources, so each must be kept longer for a queue to form. */
static int lingers(const worker *w) {
    return w->holding && w->kind >= SEMAPHORE && pick(12);
}

/* Returns whether the task is cancelled. Then it may leave the giving back to the library. */
static int end(worker *w) {
    cw_scope_exit(w->scope);
    w->scope = NULL;
    int ending = cw_task_cancelled(), tidy = !ending || pick(2);
    if (w->holding && w->kind == SEMAPHORE) {
        world.permits_out--;
        OK(cw_semaphore_release(world.semaphore));
    } else if (w->holding && w->kind == POOL) {
        (*(int *)w->resource)--;
        OK(tidy ? cw_resource_pool_release(world.pool, w->resource) : 0);
    } else if (w->holding) {
        world.locked--;
        OK(tidy ? cw_mutex_unlock(world.mutex) : 0);
    }
    return ending;
}

static int work(void *arg) {
    worker *w = arg;
    do {
        begin(w);
        w->status = attempt(w);
        enter_holdings(w);
        while (cw_pause() == 0 && lingers(w))
            continue;
    } while (!end(w));
    return CW_ECANCELED;
}

static int work_stackless(void *arg) {
    worker *w = arg;
    CW_PT_BEGIN(&w->pt);
    do {
        begin(w);
        CW_PT_AWAIT(&w->pt, w->status, attempt(w));
        enter_holdings(w);
        do {
            CW_PT_AWAIT(&w->pt, w->status, cw_pause());
        } while (w->status == 0 && lingers(w));
    } while (!end(w));
    CW_PT_EXIT(CW_ECANCELED);
    CW_PT_END(&w->pt);
}

static void hire(cw_group *group, worker *w) {
    *w = (worker){0};
    OK(pick(2) ? cw_task_start(&w->task, group, work, w, NULL)
               : cw_task_start_pt(&w->task, group, work_stackless, w));
}

static void retire(worker *w) {
    int result;
    OK(cw_task_join(w->task, &result));
    EQUAL(result, CW_ECANCELED);
}

static int receive_now(cw_chan *channel) {
    int item, got = cw_chan_try_recv(channel, &item) == 0;
    if (got)
        world.balance[item]--;
    return got;
}

static void drop_future(void) {
    OK(pick(2) ? cw_promise_complete(world.promise, NULL)
               : cw_promise_fail(world.promise, CW_ECLOSED));
    OK(cw_future_destroy(world.future));
}

/* Several of these fall between two turns of the workers, so cancellations race with wake-ups. */
static void disturb(cw_group *group) {
    worker *w = &world.workers[pick(WORKERS)];
    char bytes[64];
    switch (pick(12)) {
    case 0:
        OK(cw_task_cancel(w->task));
        break;
    case 1:
        OK(pick(4) ? cw_condition_signal(world.condition)
                   : cw_condition_broadcast(world.condition));
        break;
    case 2:
        receive_now(world.channels[pick(CHANNELS)]);
        break;
    case 3: {
        int item = new_item();
        world.balance[item] += cw_chan_try_send(world.channels[pick(CHANNELS)], &item) == 0;
        break;
    }
    case 4:
        CHECK(pick(4) ? read(world.pipe[0], bytes, sizeof bytes) : write(world.pipe[1], "x", 1));
        break;
    case 5:
        drop_future();
        OK(cw_future_create(&world.future, &world.promise, NULL));
        break;
    default:
        if (cw_task_has_ended(w->task)) {
            retire(w);
            hire(group, w);
        } else if (w->scope && pick(2)) {
            OK(cw_scope_cancel(w->scope));
        }
    }
}

/* How many times an epoll instance of this process has `fd` registered. */
static inline int registrations(int fd) {
    int count = 0, watched;
    for (int candidate = 0; candidate < 32; candidate++) {
        char text[256];
        snprintf(text, sizeof text, "/proc/self/fdinfo/%d", candidate);
        FILE *info = fopen(text, "r");
        while (info && fgets(text, sizeof text, info))
            count += sscanf(text, "tfd: %d", &watched) == 1 && watched == fd;
        if (info)
            fclose(info);
    }
    return count;
}

static void make_world(void) {
    memset(&world, 0, sizeof world);
    for (int i = 0; i < CHANNELS; i++)
        world.channels[i] = int_channel((size_t)i);
    OK(cw_mutex_create(&world.mutex));
    OK(cw_condition_create(&world.condition));
    OK(cw_semaphore_create(&world.semaphore, PERMITS));
    OK(cw_resource_pool_create(&world.pool, (void *[]){world.lent, world.lent + 1}, RESOURCES));
    OK(cw_future_create(&world.future, &world.promise, NULL));
    OK(pipe2(world.pipe, O_NONBLOCK));
}

static void audit_and_free_world(void) {
    for (int i = 0; i < CHANNELS; i++) {
        while (receive_now(world.channels[i]))
            continue;
        OK(cw_chan_destroy(world.channels[i]));
    }
    for (int item = 0; item < world.items; item++)
        EQUAL(world.balance[item], 0);
    void *resource;
    for (int i = 0; i <= PERMITS; i++)
        EQUAL(cw_semaphore_try_acquire(world.semaphore), i < PERMITS ? 0 : CW_EWOULDBLOCK);
    for (int i = 0; i <= RESOURCES; i++)
        EQUAL(cw_resource_pool_try_acquire(world.pool, &resource),
              i < RESOURCES ? 0 : CW_EWOULDBLOCK);
    OK(cw_mutex_try_lock(world.mutex));
#ifndef _WIN32
    EQUAL(registrations(world.pipe[0]) + registrations(world.pipe[1]), 0);
#endif
    OK(cw_mutex_destroy(world.mutex) | cw_condition_destroy(world.condition));
    OK(cw_semaphore_destroy(world.semaphore) | cw_resource_pool_destroy(world.pool));
    OK(close(world.pipe[0]) | close(world.pipe[1]));
    drop_future();
}

static int run_world(void *arg) {
    (void)arg;
    make_world();
    cw_group *group = open_group(0, 0);
    for (int i = 0; i < WORKERS; i++)
        hire(group, &world.workers[i]);
    for (int round = 0; round < ROUNDS; round++) {
        for (int count = pick(6); count > 0; count--)
            disturb(group);
        OK(cw_pause());
    }
    OK(cw_group_cancel(group));
    OK(cw_group_join(group));
    for (int i = 0; i < WORKERS; i++)
        retire(&world.workers[i]);
    audit_and_free_world();
    return 0;
}

TEST(no_item_or_permit_is_lost_or_doubled_and_no_descriptor_leaks) {
    catch_reports();
    int descriptors = open_descriptors();
    for (seed = 1; seed <= SEEDS; seed++) {
        random_state = (uint64_t)seed;
        OK(cw_run(run_world, NULL));
        EQUAL(open_descriptors(), descriptors);
        EQUAL(reports.count, 0);
    }
    /* The books mean little unless each kind of wait both succeeded and was cut short. */
    for (int stackful = 0; stackful < 2; stackful++)
        for (int kind = 0; kind < KINDS; kind++)
            CHECK(succeeded[stackful][kind] > SEEDS && cancelled[stackful][kind] > SEEDS);
}
