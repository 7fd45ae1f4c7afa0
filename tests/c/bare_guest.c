/* Being a good guest in a process: signals, forks, full descriptor tables and idle time. */
#include "support.h"
#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <sys/resource.h>
#include <sys/time.h>

static cw_stream *near, *far;

static long times_slept(void) {
    struct rusage usage;
    OK(getrusage(RUSAGE_SELF, &usage));
    return usage.ru_nvcsw;
}

TASK_TEST(a_short_sleep_is_neither_a_spin_nor_a_whole_millisecond) {
    int64_t shortest = HOUR;
    long before = times_slept();
    for (int i = 0; i < 500; i++) {
        int64_t start = cw_now();
        OK(cw_sleep(200000));
        int64_t slept = cw_now() - start;
        shortest = slept < shortest ? slept : shortest;
    }
    /* Load can lengthen any sleep, but rounding up would lengthen them all. */
    CHECK(shortest >= 200000 && shortest < MILLISECOND);
    CHECK(times_slept() - before > 50);
}

TASK_TEST(a_loop_takes_no_signal_starts_no_thread_and_leaks_no_descriptor_to_exec) {
    connect_pair(&near, &far);
    TIMES_OUT(cw_read(near, events, 1, NULL));
    EQUAL(own_threads(), 1);
    for (int signal = 1; signal < 32; signal++) {
        struct sigaction action;
        OK(sigaction(signal, NULL, &action));
        CHECK(action.sa_handler == SIG_DFL || action.sa_handler == SIG_IGN);
    }
    for (int fd = 3; fd <= cw_stream_fd(far); fd++) {
        char path[64], target[64] = "";
        snprintf(path, sizeof path, "/proc/self/fd/%d", fd);
        if (readlink(path, target, sizeof target - 1) > 0 && strstr(target, "anon_inode"))
            EQUAL(fcntl(fd, F_GETFD), FD_CLOEXEC);
    }
}

#ifndef ON_BSD
static volatile sig_atomic_t interruptions;

static void count_interruption(int signal) {
    interruptions += !!signal;
}

TASK_TEST(a_signal_never_cuts_a_wait_short) {
    timer_t timer;
    OK(sigaction(SIGUSR1, &(struct sigaction){.sa_handler = count_interruption}, NULL));
    OK(timer_create(CLOCK_MONOTONIC,
                    &(struct sigevent){.sigev_notify = SIGEV_SIGNAL, .sigev_signo = SIGUSR1},
                    &timer));
    OK(timer_settime(timer, 0, &(struct itimerspec){{0, 500000}, {0, 500000}}, NULL));
    connect_pair(&near, &far);
    while (interruptions < 10) {
        int64_t start = cw_now();
        OK(cw_sleep(10 * MILLISECOND));
        CHECK(cw_now() - start >= 10 * MILLISECOND);
        TIMES_OUT(cw_read(near, events, 1, NULL));
    }
}
#endif

static int fail(void *arg) {
    return -1 - !!arg;
}

TASK_TEST(the_default_report_goes_to_stderr_and_survives_a_closed_one) {
    int fds[2], real = dup(2);
    OK(pipe(fds));
    dup2(fds[1], 2);
    int status = cw_spawn(NULL, fail, NULL, NULL) | cw_pause();
    long length = read(fds[0], events, sizeof events - 1);
    close(fds[0]);
    status |= cw_spawn(NULL, fail, NULL, NULL) | cw_pause();
    dup2(real, 2);
    CHECK(status == 0 && length > 0 && strstr(events, "coweave: task 2 failed"));
}

static int nothing(void *arg) {
    return !!arg;
}

static int child_main(void *arg) {
    cw_stream *a, *b;
    connect_pair(&a, &b);
    OK(cw_write(near, "p", 1, NULL));
    OK(cw_stream_close(near) | cw_stream_close(far));
    TIMES_OUT(cw_read(a, events, 1, NULL));
    return cw_offload(nothing, arg, NULL);
}

static void check_exit(pid_t child) {
    int status;
    CHECK(waitpid(child, &status, 0) == child && status == 0);
}

TASK_TEST(a_forked_childs_own_loop_takes_no_event_from_the_parents) {
    connect_pair(&near, &far);
    TIMES_OUT(cw_read(far, events, 1, NULL));
    OK(cw_offload(nothing, NULL, NULL));
    pid_t child = fork();
    if (child == 0)
        _exit(cw_run(child_main, NULL) != 0);
    check_exit(child);
    OK(cw_read(far, events, 100, NULL));
    OK(cw_write(near, "q", 1, NULL));
    OK(cw_read(far, events + 1, 100, NULL));
    HAPPENED("pq");
}

TASK_TEST(a_forked_child_may_go_on_with_the_loop_that_it_inherited) {
    connect_pair(&near, &far);
    TIMES_OUT(cw_read(far, events, 1, NULL));
    pid_t child = fork();
    if (child != 0)
        check_exit(child);
    OK(cw_write(near, "x", 1, NULL) | cw_sleep(MILLISECOND));
    OK(cw_read(far, events, 100, NULL));
    HAPPENED("x");
    if (child == 0)
        _exit(0);
}

static int announce_and_sleep(void *promise) {
    OK(cw_promise_complete(promise, NULL));
    return cw_sleep(HOUR);
}

TASK_TEST(a_forked_child_does_not_wait_for_the_tasks_of_its_parents_pool) {
    cw_loop_pool *pool;
    cw_parallel *group;
    cw_future *future;
    cw_promise *promise;
    OK(cw_loop_pool_create(&pool, 1));
    OK(cw_future_create(&future, &promise, NULL));
    OK(cw_parallel_open(&group, pool, 0, 0));
    OK(cw_parallel_spawn(group, 0, announce_and_sleep, promise, NULL));
    OK(cw_future_wait(future, NULL));
    OK(cw_pause());
    pid_t child = fork();
    if (child == 0) {
        alarm(CHECK_SECONDS);
        EQUAL(cw_parallel_join(group), CW_ESTATE);
        _exit(cw_loop_pool_destroy(pool) != 0);
    }
    check_exit(child);
    OK(cw_parallel_cancel(group));
    OK(cw_parallel_join(group));
    OK(cw_future_destroy(future) | cw_loop_pool_destroy(pool));
}

static int accept_one(void *listener) {
    OK(cw_listener_accept(listener, &far));
    note('a');
    return 0;
}

TASK_TEST(accept_with_no_descriptor_left_sleeps_until_one_is_free) {
    cw_listener *listener;
    int last = -1;
    OK(cw_tcp_listen(&listener, NULL, 0));
    OK(cw_tcp_connect(&near, "127.0.0.1", (uint16_t)cw_listener_port(listener)));
    OK(setrlimit(RLIMIT_NOFILE, &(struct rlimit){64, 64}));
    for (int fd; (fd = dup(2)) >= 0;)
        last = fd;
    cw_group *group = open_group(0, 0);
    OK(cw_spawn(group, accept_one, listener, NULL));
    clock_t used = clock();
    OK(cw_sleep(300 * MILLISECOND));
    CHECK(clock() - used < CLOCKS_PER_SEC / 20);
    HAPPENED("");
    OK(close(last));
    OK(cw_group_join(group));
    HAPPENED("a");
}

TEST(a_loop_with_no_descriptor_to_start_on_says_so) {
    OK(setrlimit(RLIMIT_NOFILE, &(struct rlimit){3, 3}));
    EQUAL(cw_run(nothing, NULL), -EMFILE);
}
