/* State that the whole process shares: its standard descriptors, its signal handlers, and what a
 * forked child inherits while other threads are in the middle of a call. */
#include "streams.h"
#include <stdatomic.h>

static void check_standard_numbers_are_free(void) {
    for (int fd = 0; fd <= STDERR_FILENO; fd++)
        EQUAL(fcntl(fd, F_GETFD), -1);
}

TASK_TEST(no_socket_child_or_signal_takes_a_standard_number) {
    cw_stream *near, *far, *left, *right, *client, *output;
    cw_listener *tcp, *local;
    cw_udp *server, *peer;
    cw_signals *signals;
    cw_process *child;
    cw_process_options options = {.input.mode = CW_STDIO_NULL,
                                  .output = {CW_STDIO_PIPE, .stream = &output}};
    int console = dup(STDERR_FILENO);
    OK(close(0) | close(1) | close(2));
    connect_pair(&near, &far);
    OK(cw_stream_pair(&left, &right));
    OK(cw_tcp_listen(&tcp, "127.0.0.1", 0));
    OK(cw_unix_listen(&local, scratch()));
    OK(cw_unix_connect(&client, scratch()));
    OK(cw_udp_bind(&server, "127.0.0.1", 0));
    OK(cw_udp_connect(&peer, "127.0.0.1", (uint16_t)cw_listener_port(tcp)));
    OK(cw_signals_open(&signals, (int[]){SIGUSR1}, 1));
    OK(cw_process_spawn(&child, (const char *[]){"echo", "hello", NULL}, &options));
    check_standard_numbers_are_free();
    EQUAL(dup2(console, STDERR_FILENO), STDERR_FILENO);
    NEXT_LINE(output, "hello");
    close_both(near, far), close_both(left, right), close_both(client, output);
    OK(cw_listener_close(tcp) | cw_listener_close(local));
    OK(cw_udp_close(server) | cw_udp_close(peer));
    OK(cw_signals_close(signals) | cw_process_close(child));
}

static atomic_int stopping;

/* Calls it again and again, until `stopping`. */
static void *repeat(void *function) {
    while (!stopping)
        OK((*(cw_task_fn *)function)(NULL));
    return NULL;
}

/* Runs `in_child` in many forked children, while two threads keep making their calls. */
static void fork_among(cw_task_fn first, cw_task_fn second, cw_task_fn in_child) {
    pthread_t threads[2];
    OK(pthread_create(&threads[0], NULL, repeat, &first));
    OK(pthread_create(&threads[1], NULL, repeat, &second));
    for (int i = 0, status; i < 100; i++) {
        pid_t child = fork();
        if (child == 0) {
            alarm(30);
            _exit(in_child(NULL) != 0);
        }
        EQUAL(waitpid(child, &status, 0), child);
        OK(status);
    }
    stopping = 1;
    OK(pthread_join(threads[0], NULL) | pthread_join(threads[1], NULL));
}

static int open_and_close_signals(void *unused) {
    cw_signals *signals;
    OK(cw_signals_open(&signals, (int[]){SIGUSR1}, 1));
    return cw_signals_close(signals) || unused;
}

static int raise_signal(void *unused) {
    return raise(SIGUSR1) || unused;
}

TEST(a_forked_child_opens_signals_whatever_other_threads_were_doing_with_them) {
    signal(SIGUSR1, SIG_IGN);
    fork_among(open_and_close_signals, raise_signal, open_and_close_signals);
}

static cw_signals *held;

static int close_held(void *unused) {
    return cw_signals_close(held) || unused;
}

TEST(a_forked_child_closes_signals_although_other_threads_were_in_the_handler) {
    OK(cw_signals_open(&held, (int[]){SIGUSR1}, 1));
    fork_among(raise_signal, raise_signal, close_held);
    OK(close_held(NULL));
}

static int nothing(void *unused) {
    return unused != NULL;
}

static int offload_nothing(void *unused) {
    return cw_offload(nothing, unused, NULL);
}

static int run_offload(void *unused) {
    return cw_run(offload_nothing, unused);
}

TEST(a_forked_child_has_workers_of_its_own) {
    fork_among(run_offload, run_offload, run_offload);
}

static cw_shared_listener *shared;

static int accept_briefly(void *unused) {
    cw_stream *stream;
    TIMES_OUT(cw_shared_listener_accept(shared, &stream));
    return unused != NULL;
}

static int shut_down_shared(void *unused) {
    return cw_shared_listener_shutdown(shared) || unused;
}

static int run_accept_and_close(void *unused) {
    return cw_run(accept_briefly, unused) || cw_shared_listener_close(shared);
}

static int run_accept(void *unused) {
    return cw_run(accept_briefly, unused);
}

static int close_shared(void *unused) {
    return cw_shared_listener_close(shared) || unused;
}

static void share_unix_listener(void) {
    cw_listener *listener;
    OK(cw_unix_listen(&listener, scratch()));
    OK(cw_listener_share(listener, &shared));
}

TEST(a_forked_child_accepts_from_a_shared_listener_and_its_close_leaves_the_parents_open) {
    share_unix_listener();
    fork_among(run_accept, run_accept, run_accept_and_close);
    OK(access(scratch(), F_OK));
    OK(close_shared(NULL));
}

TEST(a_forked_child_closes_a_shared_listener_that_other_threads_were_shutting_down) {
    share_unix_listener();
    fork_among(shut_down_shared, shut_down_shared, close_shared);
    OK(close_shared(NULL));
}

TASK_TEST(a_forked_child_neither_waits_for_nor_kills_its_parents_child) {
    cw_process *sibling;
    cw_stream *input;
    int status, code;
    cw_process_options options = {.input = {CW_STDIO_PIPE, .stream = &input}};
    OK(cw_process_spawn(&sibling, (const char *[]){"cat", NULL}, &options));
    TIMES_OUT(cw_process_wait(sibling, NULL, NULL));
    pid_t child = fork();
    if (child == 0) {
        alarm(30);
        EQUAL(cw_process_wait(sibling, NULL, NULL), -ECHILD);
        _exit(cw_process_kill(sibling, SIGTERM) || cw_process_close(sibling));
    }
    EQUAL(waitpid(child, &status, 0), child);
    OK(status);
    OK(cw_stream_close(input));
    OK(cw_process_wait(sibling, &code, NULL));
    OK(code | cw_process_close(sibling));
}
