/* Terminals, urgent data, direct I/O, leases, and a process without descriptors 0 to 2. */
#include "streams.h"
#include <poll.h>
#include <sys/socket.h>

static void open_terminal(cw_stream **master, cw_stream **slave) {
    int fd = posix_openpt(O_RDWR | O_NOCTTY);
    OK(unlockpt(fd));
    OK(cw_stream_adopt(slave, open(ptsname(fd), O_RDWR | O_NOCTTY)));
    OK(cw_stream_adopt(master, fd));
}

WAIT_TEST(each_side_of_a_terminal_sees_the_others_close_as_the_end) {
    cw_stream *master, *slave;
    open_terminal(&master, &slave);
    send_text(slave, "one\nunended");
    OK(cw_stream_close(slave));
    NEXT_LINE(master, "one");
    NEXT_LINE(master, "unended");
    AT_END(master);
    AT_END(master);
    OK(cw_stream_close(master));

    open_terminal(&master, &slave);
    waiter reader = {.wait = wait_for_line, .pointer = slave};
    cw_group *group = open_group(0, 0);
    start_waiter(group, &reader);
    OK(cw_stream_close(master) | cw_group_join(group));
    EQUAL(reader.status, CW_END);
    OK(cw_stream_close(slave));
}

TASK_TEST(an_end_that_is_typed_after_an_unended_line_is_reported_once) {
    cw_stream *master, *slave;
    open_terminal(&master, &slave);
    send_text(master, "unended\4\4more\n");
    NEXT_LINE(slave, "unended");
    AT_END(slave);
    NEXT_LINE(slave, "more");
    close_both(master, slave);
}

static void await_event(int fd, short event) {
    EQUAL(poll(&(struct pollfd){.fd = fd, .events = event}, 1, 60000), 1);
}

TASK_TEST(bytes_after_an_urgent_one_that_the_user_took_are_not_stranded) {
    cw_stream *near, *far;
    char bytes[16];
    size_t count;
    connect_pair(&near, &far);
    TIMES_OUT(cw_read(far, bytes, sizeof bytes, NULL));
    EQUAL(send(cw_stream_fd(near), "abc!", 4, MSG_OOB), 4);
    send_text(near, "def\n");
    await_event(cw_stream_fd(far), POLLPRI);
    EQUAL(recv(cw_stream_fd(far), bytes, 1, MSG_OOB), 1);
    OK(cw_read(far, bytes, sizeof bytes, &count));
    EQUAL(count, 3);
    NEXT_LINE(far, "def");
    close_both(near, far);
}

static int send_urgent_byte(void *stream) {
    return send(cw_stream_fd(stream), "!", 1, MSG_OOB) != 1;
}

TASK_TEST(urgent_data_alone_is_not_readable) {
    for (int has_waited = 0; has_waited < 2; has_waited++) {
        cw_stream *near, *far;
        connect_pair(&near, &far);
        if (has_waited)
            TIMES_OUT(cw_read(far, (char[8]){0}, 8, NULL));
        OK(cw_spawn(NULL, send_urgent_byte, near, NULL));
        TIMES_OUT(cw_fd_wait(cw_stream_fd(far), CW_READ, NULL));
        close_both(near, far);
    }
}

static int open_one_of_each(void *taken) {
    cw_stream *streams[5];
    OK(cw_pipe_open(&streams[0], &streams[1]) | cw_stream_pair(&streams[2], &streams[3]));
    OK(cw_file_open(&streams[4], scratch(), O_RDWR | O_CREAT, 0600));
    OK(cw_stream_shutdown(streams[1], CW_WRITE));
    for (int fd = 0; fd < 3; fd++)
        *(int *)taken += fcntl(fd, F_GETFD) >= 0;
    for (int i = 0; i < 5; i++)
        OK(cw_stream_close(streams[i]));
    return 0;
}

TEST(neither_a_loop_nor_a_stream_takes_a_standard_number) {
    int saved[] = {dup(0), dup(1), dup(2)}, taken = 0;
    OK(close(0) | close(1) | close(2));
    int status = cw_run(open_one_of_each, &taken);
    for (int fd = 0; fd < 3; fd++)
        dup2(saved[fd], fd);
    OK(status);
    EQUAL(taken, 0);
}

#ifndef ON_BSD
/* The working directory is on a real disk more often than /tmp is. */
TASK_TEST(direct_io_works_from_any_buffer_and_reads_at_any_position) {
    enum { SIZE = 80 * 4096 };
    char *bytes = patterned(SIZE + 1), path[] = "direct-XXXXXX";
    cw_stream *file;
    OK(close(mkstemp(path)));
    int status = cw_file_open(&file, path, O_RDWR | O_DIRECT, 0);
    OK(unlink(path));
    OK(status);
    CHECK(fcntl(cw_stream_fd(file), F_GETFL) & O_DIRECT);
    OK(cw_write(file, bytes + 1, SIZE, NULL));
    for (int start = 0; start < 3 * 4097; start += 4097) {
        OK(cw_file_seek(file, start, SEEK_SET, NULL));
        EQUAL(read_matching(file, bytes + 1 + start, SIZE - start), SIZE - start);
    }
    OK(cw_stream_close(file));
    free(bytes);
}

static int open_to_write(waiter *w) {
    return cw_file_open(w->pointer, scratch(), O_WRONLY | w->number, 0);
}

WAIT_TEST(opening_a_file_waits_until_its_lease_is_given_up) {
    cw_stream *file;
    OK(close(creat(scratch(), 0600)));
    int holder = open(scratch(), O_RDONLY);
    signal(SIGIO, SIG_IGN);
    OK(fcntl(holder, F_SETLEASE, F_RDLCK));
    EQUAL(cw_file_open(&file, scratch(), O_WRONLY | O_NONBLOCK, 0), -EAGAIN);
    TIMES_OUT(cw_file_open(&file, scratch(), O_WRONLY | O_TRUNC, 0));

    waiter opener = {.wait = open_to_write, .pointer = &file};
    cw_group *group = open_group(0, 0);
    start_waiter(group, &opener);
    OK(cw_sleep(30 * MILLISECOND));
    CHECK(!opener.done);
    OK(fcntl(holder, F_SETLEASE, F_UNLCK));
    OK(cw_group_join(group) | opener.status);
    OK(cw_stream_close(file));
}
#endif

TASK_TEST(a_close_that_fails_says_so) {
    cw_stream *file;
    OK(cw_file_open(&file, scratch(), O_WRONLY | O_CREAT, 0600));
    OK(close(cw_stream_fd(file)));
    EQUAL(cw_stream_close(file), -EBADF);
}
