/* Blocking calls on worker threads. */
#include "support.h"
#include <errno.h>
#include <poll.h>
#include <signal.h>

/* A call that says when it has started, and blocks until it is let go. */
struct gate {
    int started[2], release[2];
};

static void open_gate(struct gate *gate) {
    OK(pipe(gate->started) | pipe(gate->release));
}

static int block_at_gate(void *arg) {
    struct gate *gate = arg;
    char byte;
#ifndef _WIN32
    sigset_t blocked;
    pthread_sigmask(SIG_BLOCK, NULL, &blocked);
    CHECK(sigismember(&blocked, SIGTERM));
#endif
    return write(gate->started[1], "s", 1) == 1 && read(gate->release[0], &byte, 1) == 1 ? byte
                                                                                         : -1;
}

static int offload_at_gate(void *gate) {
    int result;
    OK(cw_offload(block_at_gate, gate, &result));
    note((char)result);
    return 0;
}

/* By name, since ThreadSanitizer starts threads too. */
static int workers(void) {
#ifdef _WIN32
    return threads_named("coweave-offload");
#elif defined(ON_BSD)
    return own_threads() - 1;
#else
    int count = 0;
    DIR *threads = opendir("/proc/self/task");
    CHECK(threads);
    for (struct dirent *thread; (thread = readdir(threads));) {
        char path[300], name[32];
        snprintf(path, sizeof path, "/proc/self/task/%s/comm", thread->d_name);
        FILE *file = fopen(path, "r");
        if (file) {
            count += fgets(name, sizeof name, file) && strcmp(name, "coweave-offload\n") == 0;
            fclose(file);
        }
    }
    closedir(threads);
    return count;
#endif
}

static int must_not_run(void *arg) {
    CHECK(!"withdrawn");
    return !arg;
}

TASK_TEST(cancellation_withdraws_a_queued_call_and_outlasts_a_started_one) {
    struct gate gate;
    open_gate(&gate);
    EQUAL(cw_offload_limit_set(0), CW_EINVAL);
    OK(cw_offload_limit_set(1));
    EQUAL(workers(), 0);
    cw_group *group = open_group(0, 0);
    OK(cw_spawn(group, offload_at_gate, &gate, NULL));
    OK(cw_fd_wait(gate.started[0], CW_READ, NULL));
    TIMES_OUT(cw_offload(must_not_run, NULL, NULL));
    EQUAL(workers(), 1);

    OK(cw_group_cancel(group));
    cw_scope *shield = enter_scope(HOUR, CW_SHIELD);
    OK(cw_sleep(2 * MILLISECOND));
    OK(cw_scope_exit(shield));
    HAPPENED("");
    EQUAL(write(gate.release[1], "r", 1), 1);
    OK(cw_group_join(group));
    HAPPENED("r");
}

TASK_TEST(a_higher_limit_starts_the_calls_that_are_queued) {
    struct gate gates[2];
    OK(cw_offload_limit_set(1));
    cw_group *group = open_group(0, 0);
    for (int i = 0; i < 2; i++) {
        open_gate(&gates[i]);
        OK(cw_spawn(group, offload_at_gate, &gates[i], NULL));
    }
    OK(cw_fd_wait(gates[0].started[0], CW_READ, NULL));
    TIMES_OUT(cw_fd_wait(gates[1].started[0], CW_READ, NULL));
    OK(cw_offload_limit_set(2));
    OK(cw_fd_wait(gates[1].started[0], CW_READ, NULL));
    for (int i = 0; i < 2; i++)
        EQUAL(write(gates[i].release[1], "r", 1), 1);
    OK(cw_group_join(group));
}

static int released[2];

static void release_gate(void *gate) {
    free(gate);
    CHECK(write(released[1], "x", 1) == 1);
}

static int detach_at_gate(void *gate) {
    return cw_offload_detached(block_at_gate, gate, release_gate, NULL);
}

TASK_TEST(a_detached_call_is_left_to_finish_and_its_argument_is_released_after) {
    struct gate *gate = malloc(sizeof *gate);
    open_gate(gate);
    OK(pipe(released));
    cw_group *group = open_group(0, 0);
    OK(cw_spawn(group, detach_at_gate, gate, NULL));
    OK(cw_fd_wait(gate->started[0], CW_READ, NULL));
    OK(cw_group_cancel(group) | cw_group_join(group));
    TIMES_OUT(cw_fd_wait(released[0], CW_READ, NULL));
    EQUAL(write(gate->release[1], "r", 1), 1);
    OK(cw_fd_wait(released[0], CW_READ, NULL));
}

static int fail_at_gate(void *gate) {
    return block_at_gate(gate) == 'r' ? -EIO : 0;
}

static void report_release(void *gate) {
    OK(cw_error_report(-EPIPE, gate ? "released" : ""));
}

static int detach_failure(void *gate) {
    return cw_offload_detached(fail_at_gate, gate, report_release, NULL);
}

static void note_report(void *event, int code, const char *message) {
    note(code == -EIO && strstr(message, strerror(EIO)) ? 'f' : code == -EPIPE ? 'r' : '?');
    if (strlen(events) == 2)
        OK(cw_event_set(event));
}

TASK_TEST(the_failure_of_an_abandoned_call_and_what_its_release_reports_wake_the_loops_hook) {
    struct gate gate;
    cw_event *reported;
    open_gate(&gate);
    OK(cw_event_create(&reported));
    OK(cw_error_hook_set(note_report, reported));
    cw_group *group = open_group(0, 0);
    OK(cw_spawn(group, detach_failure, &gate, NULL));
    OK(cw_fd_wait(gate.started[0], CW_READ, NULL));
    OK(cw_group_cancel(group) | cw_group_join(group));
    EQUAL(write(gate.release[1], "r", 1), 1);
    cw_scope *no_deadlock = enter_scope(HOUR, 0);
    OK(cw_event_wait(reported));
    OK(cw_scope_exit(no_deadlock) | cw_event_destroy(reported));
    HAPPENED("fr");
}

TASK_TEST(the_failure_of_a_detached_call_that_is_waited_for_is_only_returned) {
    struct gate gate;
    int result;
    open_gate(&gate);
    catch_reports();
    EQUAL(write(gate.release[1], "r", 1), 1);
    OK(cw_offload_detached(fail_at_gate, &gate, report_release, &result));
    OK(cw_sleep(MILLISECOND));
    EQUAL(result, -EIO);
    EQUAL(reports.count, 0);
}

TASK_TEST(a_call_that_was_under_way_at_a_fork_fails_in_the_child_and_ends_in_the_parent) {
    struct gate gate;
    int status;
    open_gate(&gate);
    cw_group *group = open_group(0, 0);
    OK(cw_spawn(group, detach_failure, &gate, NULL));
    OK(cw_fd_wait(gate.started[0], CW_READ, NULL));
    pid_t child = fork();
    if (child == 0) {
        alarm(30);
        /* Leak checkers would count what the missing thread holds. */
        execlp(cw_group_join(group) == CW_ESTATE ? "true" : "false", "result", (char *)NULL);
        _exit(1);
    }
    EQUAL(waitpid(child, &status, 0), child);
    OK(status);
    EQUAL(write(gate.release[1], "r", 1), 1);
    OK(cw_group_join(group));
}

static int increment(void *number) {
    return ++*(int *)number;
}

static void note_release(void *arg) {
    note(arg ? 'f' : '0');
}

struct caller {
    cw_pt pt;
    int number, result, status;
};

static int offload_step(void *state) {
    struct caller *c = state;
    CW_PT_BEGIN(&c->pt);
    CW_PT_AWAIT(&c->pt, c->status, cw_offload(increment, &c->number, &c->result));
    CW_PT_AWAIT(&c->pt, c->status,
                cw_offload_detached(increment, &c->number, note_release, &c->result));
    CW_PT_EXIT(c->status);
    CW_PT_END(&c->pt);
}

TASK_TEST(many_protothreads_offload_once_each_on_a_bounded_pool) {
    static struct caller callers[200];
    cw_group *group = open_group(0, 0);
    for (int i = 0; i < 200; i++)
        OK(cw_spawn_pt(group, offload_step, &callers[i]));
    OK(cw_group_join(group));
    for (int i = 0; i < 200; i++)
        CHECK(callers[i].number == 2 && callers[i].result == 2);
    HAPPENED("");
    CHECK(workers() >= 1 && workers() <= 16);
}

#ifdef __linux__
static int own_stack_size(void *size) {
    pthread_attr_t attributes;
    OK(pthread_getattr_np(pthread_self(), &attributes));
    OK(pthread_attr_getstacksize(&attributes, size));
    return pthread_attr_destroy(&attributes);
}

TASK_TEST(a_worker_has_the_stack_that_a_pthread_would) {
    size_t wanted = 12 << 20, size = 0;
    pthread_attr_t defaults;
    OK(pthread_attr_init(&defaults) | pthread_attr_setstacksize(&defaults, wanted));
    OK(pthread_setattr_default_np(&defaults) | pthread_attr_destroy(&defaults));
    /* musl grants at most 8 MiB. */
    OK(pthread_getattr_default_np(&defaults) | pthread_attr_getstacksize(&defaults, &wanted));
    OK(pthread_attr_destroy(&defaults));
    CHECK(wanted >= 8 << 20);
    OK(cw_offload(own_stack_size, &size, NULL));
    CHECK(size >= wanted);
}
#endif

TEST(a_detached_call_that_cannot_start_releases_its_argument_once) {
    EQUAL(cw_offload_detached(must_not_run, "x", note_release, NULL), CW_ENOTASK);
    EQUAL(cw_offload_detached(NULL, "x", note_release, NULL), CW_EINVAL);
    HAPPENED("ff");
}

static int read_a_byte(void *fd) {
    return (int)read(*(int *)fd, &(char){0}, 1) - 1;
}

static int write_a_byte(void *fd) {
    return (int)write(*(int *)fd, "x", 1) - 1;
}

static int look_up_by_hand(void *fd) {
    return cw_offload_lookup(read_a_byte, fd, NULL, NULL);
}

TASK_TEST(a_look_up_of_ones_own_that_hangs_holds_up_no_other_call) {
    int ends[2];
    cw_group *group = open_group(0, 0);
    OK(pipe(ends));
    OK(cw_offload_limit_set(1));
    OK(cw_spawn(group, look_up_by_hand, &ends[0], NULL));
    OK(cw_pause());
    OK(cw_offload(write_a_byte, &ends[1], NULL));
    OK(cw_group_join(group));
}
