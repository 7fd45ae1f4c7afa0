/* The dump's text, the metrics, the stall hook and the trace. tests/inspect parses their JSON. */
#include "capture.h"
#include "waits.h"
#include <errno.h>
#include <signal.h>

static cw_chan *chan;
static cw_mutex *mutex;

static int receive(waiter *w) {
    return cw_chan_recv(chan, &w->number);
}

static int send_one(waiter *w) {
    return cw_chan_send(chan, &w->number);
}

static int lock(waiter *w) {
    (void)w;
    return cw_mutex_lock(mutex);
}

static int sleep_on(void *unused) {
    (void)unused;
    return cw_sleep(2 * HOUR);
}

static void end(cw_group *group) {
    OK(cw_group_cancel(group));
    OK(cw_group_join(group));
}

static int dump_after_three_seconds(void *unused) {
    (void)unused;
    waiter w = {.wait = receive};
    chan = int_channel(0);
    cw_scope *scope = enter_scope(10000 * MILLISECOND, 0);
    cw_group *group = open_group(0, CW_ISOLATE);
    OK(cw_spawn(group, sleep_on, NULL, &(cw_options){.name = "sleeper"}));
    OK(cw_sleep(500 * MILLISECOND));
    stackless = 1;
    start_waiter(group, &w);
    OK(cw_sleep(2500 * MILLISECOND));

    const char *text = dump(0);
    HAS(text, "coweave: 3 tasks\nroot group\n  task 1");
    HAS(text, ": stackful, running, deadline in 7.000 s\n");
    HAS(text, "\n    group, isolated\n      task 2 \"sleeper\": stackful, waits for sleep, "
              "since 3.000 s ago, deadline in 7.000 s\n");
    HAS(text, "\n      task 3: protothread, waits for channel recv, since 2.500 s ago, "
              "deadline in 7.000 s\n        | tests/c/waits.h:");
    OK(cw_group_cancel(group));
    HAS(dump(0), "\"sleeper\": stackful, ready, cancelled\n");
    OK(cw_group_join(group));
    return cw_scope_exit(scope);
}

TEST(a_dump_gives_the_tree_and_each_wait_with_its_age_and_deadline) {
    OK(cw_simulate(dump_after_three_seconds, NULL, NULL));
}

WAIT_TEST(a_dump_says_who_holds_the_lock_that_a_task_wants) {
    char line[128];
    waiter w = {.wait = lock};
    cw_group *group = open_group(0, 0);
    OK(cw_mutex_create(&mutex));
    OK(cw_mutex_lock(mutex));
    start_waiter(group, &w);
    snprintf(line, sizeof line, "task 2 wants mutex %#zx, held by task 1\n", (size_t)mutex);
    HAS(dump(0), line);
    snprintf(line, sizeof line, "task 1 holds mutex %#zx\n", (size_t)mutex);
    HAS(dump(0), line);
    end(group);
    OK(cw_mutex_unlock(mutex));
    LACKS(dump(0), "mutex 0x");
}

static int open_and_join(void *unused) {
    cw_group *group = open_group(0, 0);
    OK(cw_spawn(group, sleep_on, unused, NULL));
    OK(cw_spawn(group, sleep_on, unused, NULL));
    return cw_group_join(group);
}

TASK_TEST(equal_tasks_fold_together_with_what_they_spawned) {
    cw_group *group = open_group(0, 0);
    for (int i = 0; i < 10; i++)
        OK(cw_spawn(group, open_and_join, NULL, NULL));
    OK(cw_pause());
    HAS(dump(0), "stackful, ready\n"); /* The grandchildren have no stack yet. */
    OK(cw_pause());
    const char *text = dump(0);
    HAS(text, "10 tasks (2, 3, 4, 5, 6, 7, 8, 9, ...): stackful, waits for group join");
    HAS(text, "\n        10 groups\n          20 tasks (");
    end(group);
}

TASK_TEST(a_name_cannot_add_a_line_or_drive_a_terminal) {
    OK(cw_task_name_set("a\"\\\n\x1b[2J\xe2\x80\xa8\xc3\xa9\xff"));
    HAS(dump(0), "task 1 \"a\\\"\\\\\\u000a\\u001b[2J\\u2028\xc3\xa9\": ");
}

static int dump_here(void *unused) {
    (void)unused;
    HAS(dump(0), "\"small\": stackful, running");
    HAS(dump(CW_JSON), "\"symbol\":\"dump_here");
    return 0;
}

TASK_TEST(a_dump_fits_on_a_small_stack) {
    cw_group *group = open_group(0, 0);
    OK(cw_spawn(group, dump_here, NULL, &(cw_options){.name = "small", .stack_size = 32768}));
    OK(cw_group_join(group));
}

static int raise_twice(void *unused) {
    (void)unused;
    for (int i = 0; i < 2; i++) {
        raise(SIGUSR2);
        OK(cw_sleep(2 * MILLISECOND));
    }
    return 0;
}

TEST(each_signal_gives_a_dump_until_its_old_action_is_brought_back) {
    signal(SIGUSR2, SIG_IGN);
    OK(cw_dump_signal_set(SIGUSR2, 0));
    capture_stderr();
    int status = cw_run(raise_twice, NULL);
    EQUAL(occurrences(captured_stderr(), "coweave: 1 task\n"), 2);
    OK(status);
    OK(cw_dump_signal_set(0, 0));
    CHECK(signal(SIGUSR2, SIG_DFL) == SIG_IGN);
}

static const char *where(void *text, uint64_t task) {
    return task == 1 ? text : NULL;
}

TASK_TEST(an_interpreters_hook_adds_its_lines_once) {
    static char text[] = "inner.script:1\nouter.script:2";
    OK(cw_traceback_hook_add(where, text));
    OK(cw_traceback_hook_add(where, text));
    EQUAL(occurrences(dump(0), "| inner.script:1\n    | outer.script:2\n"), 1);
}

static cw_metrics metrics(void) {
    cw_metrics now = {.size = sizeof now};
    OK(cw_metrics_get(&now));
    return now;
}

WAIT_TEST(metrics_count_tasks_queues_and_stacks) {
    waiter senders[2] = {{.wait = send_one}, {.wait = send_one}}, locker = {.wait = lock};
    cw_metrics before = metrics();
    cw_group *group = open_group(0, 0);
    chan = int_channel(0);
    OK(cw_mutex_create(&mutex));
    OK(cw_mutex_lock(mutex));
    OK(cw_spawn(group, sleep_on, NULL, NULL));
    EQUAL(metrics().ready, 1);
    start_waiter(group, &senders[0]);
    start_waiter(group, &senders[1]);
    start_waiter(group, &locker);

    cw_metrics now = metrics();
    CHECK(now.tasks == 5 && now.ready == 0 && now.timers == 1 && now.waiting_outside == 0);
    CHECK(now.waiting_to_send == 2 && now.waiting_to_recv == 0 && now.waiting_to_acquire == 1);
    EQUAL(now.stacks - before.stacks, stackless ? 1 : 4);
    CHECK(now.stack_reserved - before.stack_reserved >= (stackless ? 1u : 4u) << 18);
    end(group);
    OK(cw_mutex_unlock(mutex));
    CHECK(metrics().tasks == 1 && metrics().stacks == before.stacks);
}

static int touch_stack(void *unused) {
    volatile char bytes[100000];
    for (size_t i = 0; i < sizeof bytes; i += 1000)
        bytes[i] = 1;
    return sleep_on(unused) + bytes[0] - 1;
}

TASK_TEST(resident_stack_memory_is_what_was_touched) {
    cw_metrics before = metrics();
    cw_group *group = open_group(0, 0);
    OK(cw_spawn(group, touch_stack, NULL, NULL));
    OK(cw_pause());
    cw_metrics now = metrics();
    CHECK(now.stack_resident > before.stack_resident && now.stack_resident >= 100000);
    CHECK(now.stack_resident < now.stack_reserved);
    end(group);
}

static int hog(void *unused) {
    (void)unused;
    OK(cw_task_name_set("hog"));
    return usleep(20000);
}

TASK_TEST(lag_shows_a_task_that_held_the_loop) {
    OK(cw_sleep(MILLISECOND));
    OK(hog(NULL));
    OK(cw_sleep(MILLISECOND));
    cw_metrics now = metrics();
    CHECK(now.lag_max >= 20 * MILLISECOND && now.busy >= now.lag_max && now.lag <= now.lag_max);
    /* Rest is not work. Being held up while awake is, so one of several tries must show it. */
    int tries = 0;
    do {
        CHECK(tries++ < 100);
        now = metrics();
        OK(cw_sleep(20 * MILLISECOND));
    } while (metrics().busy - now.busy >= 20 * MILLISECOND);
}

static void note_stall(void *unused, uint64_t task, const char *name, int64_t duration) {
    (void)unused;
    EQUAL(cw_pause(), CW_ENOTASK);
    if (strcmp(name, "hog") == 0) { /* On a busy machine any task may stall. */
        CHECK(duration >= 20 * MILLISECOND);
        note((char)('0' + task));
    }
}

TASK_TEST(the_stall_hook_names_tasks_of_either_kind_that_pass_its_limit) {
    const int64_t limits[] = {10 * MILLISECOND, HOUR, 0};
    for (int i = 0; i < 3; i++) {
        OK(cw_stall_hook_set(limits[i], limits[i] ? note_stall : NULL, NULL));
        cw_group *group = open_group(0, 0);
        OK(cw_spawn(group, hog, NULL, NULL));
        OK(cw_spawn_pt(group, hog, NULL));
        OK(cw_group_join(group));
    }
    HAPPENED("23");
}

static int pause_often(void *unused) {
    (void)unused;
    for (int i = 0; i < 99; i++)
        OK(cw_pause());
    return 0;
}

TEST(a_trace_keeps_only_the_latest_turns_and_outlasts_the_loop) {
    char *json;
    OK(cw_trace_start(10));
    OK(cw_run(pause_often, NULL));
    OK(cw_trace_export(&json));
    EQUAL(occurrences(json, "\"ph\":\"X\""), 10);
    HAS(json, "\"dropped\":90}");
    HAS(json, "\"then\":\"ending\"}}\n]}");
    free(json);
    OK(cw_trace_stop());
    EQUAL(cw_trace_export(&json), CW_ESTATE);
}

TEST(misuse_gets_a_code) {
    char *text = NULL;
    EQUAL(cw_dump(&text, 0), CW_ENOTASK);
    EQUAL(cw_dump(&text, 2), CW_EINVAL);
    EQUAL(cw_dump(NULL, 0), CW_EINVAL);
    EQUAL(cw_dump_signal_set(SIGKILL, 0), CW_EINVAL);
    EQUAL(cw_metrics_get(&(cw_metrics){.size = sizeof(cw_metrics)}), CW_ENOTASK);
    EQUAL(cw_metrics_get(&(cw_metrics){.size = 1}), CW_EINVAL);
    EQUAL(cw_stall_hook_set(-1, note_stall, NULL), CW_EINVAL);
    EQUAL(cw_traceback_hook_add(NULL, NULL), CW_EINVAL);
    EQUAL(cw_trace_start(0), CW_EINVAL);
    EQUAL(cw_trace_start(SIZE_MAX), -ENOMEM);
    CHECK(!text);
}
