/* TCP streams and listeners. */
#include "support.h"
#include <errno.h>
#include <fcntl.h>
#include <sys/socket.h>

static cw_stream *near, *far;
static cw_listener *listener;

static void close_pair(void) {
    OK(cw_stream_close(near));
    OK(cw_stream_close(far));
}

static size_t read_to_end(cw_stream *stream) {
    static char block[65536];
    size_t total = 0, count;
    do {
        OK(cw_read(stream, block, sizeof block, &count));
        total += count;
    } while (count > 0);
    return total;
}

TASK_TEST(half_close_shows_the_end_and_leaves_the_other_direction) {
    connect_pair(&near, &far);
    CHECK(fcntl(cw_stream_fd(near), F_GETFD) & fcntl(cw_stream_fd(far), F_GETFD) & FD_CLOEXEC);
    TIMES_OUT(cw_read(far, events, 1, NULL));
    OK(cw_write(near, "request", 7, NULL));
    OK(cw_stream_shutdown(near, CW_WRITE));
    EQUAL(cw_write(near, "x", 1, NULL), CW_ECLOSED);
    EQUAL(read_to_end(far), 7);
    EQUAL(read_to_end(far), 0);
    OK(cw_write(far, "reply", 5, NULL));
    OK(cw_read(near, events, 100, NULL));
    HAPPENED("reply");
    close_pair();
}

TASK_TEST(a_deadline_during_a_write_leaves_an_exact_count) {
    enum { LARGE = 40 * 1000 * 1000 };
    char *data = calloc(1, LARGE);
    size_t count;
    connect_pair(&near, &far);
    OK(cw_write(near, data, 1, NULL));
    TIMES_OUT(cw_write(near, data, LARGE, &count));
    CHECK(count < LARGE);
    OK(cw_stream_close(near));
    EQUAL(read_to_end(far), count + 1);
    OK(cw_stream_close(far));
    free(data);
}

TASK_TEST(writing_to_a_peer_that_is_gone_is_an_error_not_a_signal) {
    int status;
    connect_pair(&near, &far);
    OK(cw_stream_close(far));
    while ((status = cw_write(near, "x", 1, NULL)) == 0)
        ;
    CHECK(status == -EPIPE || status == -ECONNRESET);
#ifndef _WIN32 /* which goes on reporting a reset */
    EQUAL(cw_write(near, "x", 1, NULL), -EPIPE);
#endif
    OK(cw_stream_close(near));
}

enum { BLOCK = 6 * 1000 * 1000 };

static int write_block(void *letter) {
    char *block = memset(malloc(BLOCK), *(char *)letter, BLOCK);
    int status = cw_write(near, block, BLOCK, NULL);
    free(block);
    return status;
}

TASK_TEST(concurrent_writes_do_not_interleave) {
    static char block[65536];
    connect_pair(&near, &far);
    cw_group *group = open_group(0, 0);
    OK(cw_spawn(group, write_block, "a", NULL));
    OK(cw_spawn(group, write_block, "b", NULL));
    for (size_t total = 0, count; total < 2 * BLOCK; total += count) {
        OK(cw_read(far, block, sizeof block, &count));
        EQUAL(block[0], total < BLOCK ? 'a' : 'b');
        EQUAL(block[count - 1], total + count <= BLOCK ? 'a' : 'b');
    }
    OK(cw_group_join(group));
    close_pair();
}

static int read_is_closed(void *arg) {
    EQUAL(cw_read(near, events, 1, NULL), CW_ECLOSED);
    note('r');
    return !!arg;
}

static int accept_is_closed(void *arg) {
    cw_stream *stream;
    EQUAL(cw_listener_accept(listener, &stream), CW_ECLOSED);
    note('a');
    return !!arg;
}

static cw_group *park_two_readers_and_an_acceptor(void) {
    connect_pair(&near, &far);
    OK(cw_tcp_listen(&listener, NULL, 0));
    cw_group *group = open_group(0, 0);
    OK(cw_spawn(group, read_is_closed, NULL, NULL));
    OK(cw_spawn(group, read_is_closed, NULL, NULL));
    OK(cw_spawn(group, accept_is_closed, NULL, NULL));
    OK(cw_pause());
    return group;
}

TASK_TEST(closing_wakes_the_tasks_that_wait) {
    cw_group *group = park_two_readers_and_an_acceptor();
    close_pair();
    OK(cw_listener_close(listener));
    OK(cw_group_join(group));
    HAPPENED("rra");
}

TASK_TEST(shutdown_fails_present_and_future_waits_and_frees_nothing) {
    cw_group *group = park_two_readers_and_an_acceptor();
    OK(cw_stream_shutdown(near, CW_READ));
    OK(cw_listener_shutdown(listener));
    OK(cw_group_join(group));
    OK(read_is_closed(NULL) | accept_is_closed(NULL));
    HAPPENED("rrara");
    OK(cw_write(near, "x", 1, NULL));
    close_pair();
    OK(cw_listener_close(listener));
}

TASK_TEST(failures_to_listen_and_connect_name_their_cause_and_leak_nothing) {
    cw_listener *second;
    int before = open_descriptors();
    OK(cw_tcp_listen(&listener, "127.0.0.1", 0));
    uint16_t port = (uint16_t)cw_listener_port(listener);
    EQUAL(cw_tcp_listen(&second, "127.0.0.1", port), -EADDRINUSE);
    TIMES_OUT(cw_listener_accept(listener, &far));
    OK(cw_listener_close(listener));
    EQUAL(cw_tcp_connect(&near, "127.0.0.1", port), -ECONNREFUSED);
    EQUAL(cw_tcp_connect(&near, NULL, port), CW_EINVAL);
    EQUAL(open_descriptors(), before);
}

TASK_TEST(bad_arguments_are_refused) {
    connect_pair(&near, &far);
    EQUAL(cw_read(near, NULL, 1, NULL), CW_EINVAL);
    EQUAL(cw_read(near, events, 0, NULL), CW_EINVAL);
    EQUAL(cw_write(near, "x", SIZE_MAX, NULL), CW_EINVAL);
    EQUAL(cw_stream_shutdown(near, 0), CW_EINVAL);
    EQUAL(cw_stream_close(NULL), CW_EINVAL);
    OK(cw_write(near, NULL, 0, NULL));
    close_pair();
}

TASK_TEST(urgent_data_does_not_strand_what_follows_it) {
    size_t count;
    connect_pair(&near, &far);
    TIMES_OUT(cw_read(far, events, 1, NULL));
    EQUAL(send(cw_stream_fd(near), "a!", 2, MSG_OOB), 2);
    EQUAL(send(cw_stream_fd(near), "b", 1, 0), 1);
    for (size_t total = 0; total < 2; total += count)
        OK(cw_read(far, events + total, 100, &count));
    HAPPENED("ab");
    close_pair();
}

static int exchange(void *arg) {
    if (arg)
        connect_pair(&near, &far);
    TIMES_OUT(cw_read(far, events, 1, NULL));
    OK(cw_write(near, "x", 1, NULL));
    return cw_read(far, events + strlen(events), 100, NULL);
}

TEST(a_stream_outlives_one_loop_and_serves_in_the_next) {
    OK(cw_run(exchange, "connect"));
    OK(cw_run(exchange, NULL));
    HAPPENED("xx");
    close_pair();
}
