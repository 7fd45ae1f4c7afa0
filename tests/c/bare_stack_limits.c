/* Stacks give their address space back, and leave room for other things at a resource limit. */
#include "support.h"
#include <errno.h>
#include <fcntl.h>
#include <sys/mman.h>
#include <sys/resource.h>

enum { KIB = 1024, MIB = 1024 * KIB, BURST = 20000 };

/* A line of /proc/self/status, in bytes. */
static long status_of(const char *field) {
    char text[4096] = {0};
    int fd = open("/proc/self/status", O_RDONLY);
    CHECK(fd >= 0 && read(fd, text, sizeof text - 1) > 0 && close(fd) == 0 && strstr(text, field));
    return atol(strstr(text, field) + strlen(field)) * KIB;
}

static void allow(int resource, long more) {
    rlim_t limit = (rlim_t)(status_of(resource == RLIMIT_AS ? "VmSize:" : "VmData:") + more);
    OK(setrlimit(resource, &(struct rlimit){limit, limit}));
}

static void wait_until_below(const char *field, long bytes) {
    for (int tries = 0; status_of(field) >= bytes; tries++) {
        CHECK(tries < 1000);
        OK(cw_sleep(50 * MILLISECOND));
    }
}

static int nothing(void *arg) {
    return arg != NULL;
}

static int keep_a_local(void *event) {
    void *volatile local = event;
    OK(cw_event_wait(event));
    CHECK(local == event);
    return 0;
}

TASK_TEST(address_space_and_page_tables_go_back_after_a_burst) {
    long size = status_of("VmSize:"), tables = status_of("VmPTE:");
    for (int round = 0; round < 2; round++) {
        cw_group *group = open_group(0, 0);
        for (int i = 0; i < BURST; i++)
            OK(cw_spawn(group, nothing, NULL, NULL));
        CHECK(status_of("VmSize:") > size + 256L * KIB * BURST);
        OK(cw_group_join(group));
        wait_until_below("VmSize:", size + 48 * MIB);
        CHECK(status_of("VmPTE:") < tables + MIB);
    }
}

TASK_TEST(a_few_survivors_do_not_hold_on_to_the_burst) {
    long size = status_of("VmSize:");
    cw_event *events[2];
    cw_group *groups[2];
    cw_metrics metrics = {.size = sizeof metrics};
    for (int i = 0; i < 2; i++) {
        OK(cw_event_create(&events[i]));
        groups[i] = open_group(0, 0);
    }
    for (int i = 0; i < BURST; i++)
        OK(cw_spawn(groups[i % 50 == 0], keep_a_local, events[i % 50 == 0], NULL));
    OK(cw_pause());
    OK(cw_event_set(events[0]));
    wait_until_below("VmSize:", size + (BURST / 50 * 384L * KIB + 48 * MIB));
    OK(cw_metrics_get(&metrics));
    EQUAL(metrics.stacks, BURST / 50 + 1);
    OK(cw_event_set(events[1]));
    OK(cw_group_join(groups[1]));
    OK(cw_group_join(groups[0]));
}

static void *hold_a_number(cw_coro *self, void *number) {
    void *volatile local = number;
    cw_coro_yield(self, NULL, NULL);
    CHECK(local == number);
    return NULL;
}

static cw_coro *started(size_t stack_size) {
    cw_coro *co;
    OK(cw_coro_create(&co, hold_a_number, (void *)(intptr_t)rand(),
                      &(cw_options){.stack_size = stack_size}));
    EQUAL(cw_coro_resume(co, NULL, NULL), CW_YIELDED);
    return co;
}

TEST(plain_coroutines_in_any_order_keep_their_stacks_and_then_give_them_back) {
    static cw_coro *co[BURST];
    long size = status_of("VmSize:");
    srand(1);
    /* The share that is alive rises and falls, twice. */
    for (int phase = 0; phase < 4; phase++)
        for (int step = 0; step < 2 * BURST; step++) {
            int i = rand() % BURST;
            if (co[i])
                OK(cw_coro_destroy(co[i]));
            co[i] = rand() % 100 < (phase % 2 ? 3 : 90) ? started(0) : NULL;
        }
    for (int i = 0; i < BURST; i++)
        if (co[i * 7919 % BURST])
            OK(cw_coro_destroy(co[i * 7919 % BURST]));
    CHECK(status_of("VmSize:") < size + 64 * MIB);
}

static int allocate_a_buffer(void *arg) {
    void *volatile buffer = malloc(16 * KIB);
    CHECK(buffer);
    OK(cw_pause());
    free(buffer);
    return arg != NULL;
}

static void check_spawning_stops_short_of(int resource) {
    int count = 0, status;
    cw_group *group = open_group(0, 0);
    allow(resource, 256 * MIB);
    while ((status = cw_spawn(group, allocate_a_buffer, NULL, NULL)) == 0)
        count++;
    EQUAL(status, -ENOMEM);
    CHECK(count > 200 * MIB / (384 * KIB));
    void *volatile block = malloc(MIB);
    CHECK(block);
    OK(cw_group_join(group));
    free(block);
}

TASK_TEST(stacks_leave_headroom_under_a_limit_on_address_space) {
    check_spawning_stops_short_of(RLIMIT_AS);
}

TASK_TEST(stacks_leave_headroom_under_a_limit_on_data) {
    check_spawning_stops_short_of(RLIMIT_DATA);
}

TASK_TEST(stacks_leave_headroom_with_no_descriptor_left) {
    int count = 0, status;
    cw_group *group = open_group(0, 0);
    allow(RLIMIT_AS, 256 * MIB);
    OK(setrlimit(RLIMIT_NOFILE, &(struct rlimit){0, 0}));
    while ((status = cw_spawn(group, allocate_a_buffer, NULL, NULL)) == 0)
        count++;
    EQUAL(status, -ENOMEM);
    CHECK(count > 200 * MIB / (384 * KIB));
    OK(cw_group_join(group));
}

TEST(free_stacks_of_one_size_make_way_for_another) {
    cw_coro *co[60];
    allow(RLIMIT_AS, 32 * MIB);
    for (int i = 0; i < 60; i++)
        co[i] = started(0);
    for (int i = 0; i < 60; i++)
        OK(cw_coro_destroy(co[i]));
    OK(cw_coro_destroy(started(20 * MIB)));
}
