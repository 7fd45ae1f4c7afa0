/* Waiting on other people's descriptors. */
#include "streams.h"
#include <limits.h>
#include <sys/socket.h>

static int fds[2];

static uint32_t wait_for(int fd, uint32_t sides) {
    uint32_t ready;
    OK(cw_fd_wait(fd, sides, &ready));
    return ready;
}

static int write_a_byte(void *arg) {
    return (write(fds[1], "x", 1) != 1) | !!arg;
}

TASK_TEST(readiness_is_reported_for_as_long_as_it_lasts) {
    OK(socketpair(AF_UNIX, SOCK_STREAM, 0, fds));
    EQUAL(wait_for(fds[0], CW_READ | CW_WRITE), CW_WRITE);
    TIMES_OUT(cw_fd_wait(fds[0], CW_READ, NULL));
    OK(cw_spawn(NULL, write_a_byte, NULL, NULL));
    EQUAL(wait_for(fds[0], CW_READ), CW_READ);
    EQUAL(wait_for(fds[0], CW_READ | CW_WRITE), CW_READ | CW_WRITE);
}

TASK_TEST(a_closed_descriptor_is_an_error_and_a_regular_file_is_ready) {
    FILE *file = tmpfile();
    int fd = fileno(file);
    EQUAL(wait_for(fd, CW_READ | CW_WRITE), CW_READ | CW_WRITE);
    EQUAL(cw_fd_wait(fd, 0, NULL), CW_EINVAL);
    EQUAL(cw_fd_wait(fd, 4, NULL), CW_EINVAL);
    fclose(file);
    EQUAL(cw_fd_wait(fd, CW_READ, NULL), -EBADF);
    EQUAL(cw_fd_wait(-1, CW_READ, NULL), -EBADF);
    EQUAL(cw_fd_wait(INT_MAX, CW_READ, NULL), -EBADF);
}

static int close_the_writer(void *arg) {
    return close(fds[1]) | !!arg;
}

TASK_TEST(a_number_that_is_closed_and_reused_between_waits_is_watched_anew) {
    for (int i = 0; i < 4; i++) {
        OK(pipe(fds));
        OK(cw_spawn(NULL, i % 2 ? write_a_byte : close_the_writer, NULL, NULL));
        EQUAL(wait_for(fds[0], CW_READ), CW_READ);
        OK(close(fds[0]));
        if (i % 2)
            OK(close(fds[1]));
    }
}

static int wait_to_read(void *arg) {
    EQUAL(wait_for(fds[0], CW_READ), CW_READ);
    note('r');
    return !!arg;
}

TASK_TEST(one_waiter_leaving_does_not_strand_the_others) {
    OK(pipe(fds));
    cw_group *group = open_group(0, 0);
    OK(cw_spawn(group, wait_to_read, NULL, NULL));
    OK(cw_spawn(group, wait_to_read, NULL, NULL));
    TIMES_OUT(cw_fd_wait(fds[0], CW_READ, NULL));
    OK(write_a_byte(NULL));
    OK(cw_group_join(group));
    HAPPENED("rr");
}

static int wait_on_number(waiter *w) {
    return cw_fd_wait(w->number, CW_READ, NULL);
}

WAIT_TEST(closing_a_stream_ends_the_waits_on_its_descriptor) {
    for (int has_waited = 0; has_waited < 2; has_waited++) {
        cw_stream *stream, *peer, *next, *next_peer;
        OK(cw_stream_pair(&stream, &peer));
        if (has_waited)
            TIMES_OUT(cw_read(stream, (char[8]){0}, 8, NULL));
        waiter old = {.wait = wait_on_number, .number = cw_stream_fd(stream)}, newer = old;
        cw_group *group = open_group(0, 0);
        start_waiter(group, &old);
        OK(cw_stream_close(stream));
        OK(cw_stream_pair(&next, &next_peer));
#ifdef _WIN32 /* which need not reuse the number */
        newer.number = cw_stream_fd(next);
#endif
        EQUAL(cw_stream_fd(next), newer.number);
        start_waiter(group, &newer);
        send_text(next_peer, "x");
        OK(cw_group_join(group));
        EQUAL(old.status, CW_ECLOSED);
        OK(newer.status);
        close_both(next, next_peer);
        OK(cw_stream_close(peer));
    }
}

WAIT_TEST(a_wait_is_not_told_of_what_has_taken_its_number) {
    OK(pipe(fds));
    waiter old = {.wait = wait_on_number, .number = fds[0]}, newer = old;
    cw_group *group = open_group(0, 0);
    start_waiter(group, &old);
    OK(close(fds[0]) | close(fds[1]) | pipe(fds));
    EQUAL(fds[0], old.number);
    start_waiter(group, &newer);
    OK(write_a_byte(NULL));
    OK(cw_group_join(group));
    EQUAL(old.status, -EBADF);
    OK(newer.status);
}

TASK_TEST(an_earlier_holder_of_the_number_that_is_still_open_wakes_no_one) {
    int earlier[2];
    OK(pipe(earlier) | pipe(fds));
    TIMES_OUT(cw_fd_wait(earlier[0], CW_READ, NULL));
    CHECK(dup(earlier[0]) >= 0);
    EQUAL(dup2(fds[0], earlier[0]), earlier[0]);
    fds[1] = earlier[1];
    OK(cw_spawn(NULL, write_a_byte, NULL, NULL));
    TIMES_OUT(cw_fd_wait(earlier[0], CW_READ, NULL));
}

static int wait_for_room(waiter *w) {
    return cw_fd_wait(w->number, CW_WRITE, NULL);
}

WAIT_TEST(an_event_in_one_direction_does_not_strand_the_other) {
    static char block[65536];
#ifdef __APPLE__
    OK(socketpair(AF_UNIX, SOCK_STREAM, 0, fds));
    OK(fcntl(fds[0], F_SETFL, O_NONBLOCK) | fcntl(fds[1], F_SETFL, O_NONBLOCK));
#else
    OK(socketpair(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK, 0, fds));
#endif
    while (write(fds[0], block, sizeof block) > 0) {
    }
    waiter reader = {.wait = wait_on_number, .number = fds[0], .name = 'r'};
    waiter writer = {.wait = wait_for_room, .number = fds[0], .name = 'w'};
    cw_group *group = open_group(0, 0);
    start_waiter(group, &writer);
    start_waiter(group, &reader);
    OK(write_a_byte(NULL));
    while (!reader.done)
        OK(cw_pause());
    while (read(fds[1], block, sizeof block) > 0) {
    }
    OK(cw_group_join(group));
    HAPPENED("rw");
}

WAIT_TEST(a_wait_on_a_streams_descriptor_outlasts_its_detaching) {
    cw_stream *stream, *peer;
    cw_detached_stream *detached;
    OK(cw_stream_pair(&stream, &peer));
    TIMES_OUT(cw_read(stream, (char[8]){0}, 8, NULL));
    waiter w = {.wait = wait_on_number, .number = cw_stream_fd(stream)};
    cw_group *group = open_group(0, 0);
    start_waiter(group, &w);
    OK(cw_stream_detach(stream, &detached));
    send_text(peer, "x");
    OK(cw_group_join(group));
    OK(w.status);
    OK(cw_detached_stream_close(detached) | cw_stream_close(peer));
}

static int next_in_order;

static void check_order(waiter *w) {
    CHECK((waiter *)w->pointer + next_in_order++ == w);
}

TASK_TEST(many_waits_on_one_descriptor_end_in_the_order_that_they_began) {
    enum { COUNT = 5000 };
    static waiter all[COUNT];
    OK(pipe(fds));
    cw_group *group = open_group(0, 0);
    for (int i = 0; i < COUNT; i++) {
        all[i] = (waiter){wait_on_number, check_order, .number = fds[0], .pointer = all};
        OK(cw_spawn_pt(group, waiter_step, &all[i]));
    }
    OK(cw_pause());
    OK(write_a_byte(NULL));
    OK(cw_group_join(group));
    EQUAL(next_in_order, COUNT);
}

TEST(a_host_that_closes_a_stream_between_steps_ends_the_waits_on_its_descriptor) {
    cw_loop *loop;
    cw_stream *stream, *peer;
    OK(cw_stream_pair(&stream, &peer) | cw_loop_create(&loop));
    waiter w = {.wait = wait_on_number, .number = cw_stream_fd(stream)};
    OK(cw_spawn(NULL, waiter_task, &w, NULL));
    CHECK(cw_loop_step(loop) >= 0 && !w.done);
    close_both(stream, peer);
    CHECK(cw_loop_step(loop) >= 0);
    EQUAL(w.status, CW_ECLOSED);
    OK(cw_loop_destroy(loop));
}

static int poll_for_byte(void *fd, cw_waiter *waiter) {
    return read(*(int *)fd, &(char){0}, 1) == 1 ? 0 : cw_waiter_watch(waiter, *(int *)fd, CW_READ);
}

TASK_TEST(a_low_level_watch_is_right_whatever_has_become_of_its_number) {
    int earlier[2];
    OK(pipe2(earlier, O_NONBLOCK));
    int number = earlier[0], kept = dup(number);
    TIMES_OUT(cw_wait("byte", poll_for_byte, &number));
    OK(pipe2(fds, O_NONBLOCK));
    EQUAL(dup2(fds[0], number), number);
    for (int i = 0; i < 4; i++) {
        if (i == 2)
            EQUAL(dup2(kept, number), number), fds[1] = earlier[1];
        OK(cw_spawn(NULL, write_a_byte, NULL, NULL));
        OK(cw_wait("byte", poll_for_byte, &number));
    }
    cw_stream *stream;
    OK(cw_stream_adopt(&stream, number) | cw_spawn(NULL, write_a_byte, NULL, NULL));
    OK(cw_read(stream, &(char){0}, 1, NULL) | cw_stream_close(stream));
}
