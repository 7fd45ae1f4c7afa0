/* Pipes, and descriptors that were opened elsewhere. */
#include "streams.h"
#include <sys/socket.h>
#include <sys/stat.h>

static cw_stream *adopt(int fd) {
    cw_stream *stream;
    OK(cw_stream_adopt(&stream, fd));
    return stream;
}

WAIT_TEST(a_pipe_carries_lines_and_then_the_end) {
    int descriptors = open_descriptors();
    cw_stream *reader, *writer;
    OK(cw_pipe_open(&reader, &writer));
    CHECK(fcntl(cw_stream_fd(reader), F_GETFD) & fcntl(cw_stream_fd(writer), F_GETFD) & FD_CLOEXEC);
    send_text(writer, "one ");
    cancel_parked(&(waiter){.wait = wait_for_line, .pointer = reader});
    send_text(writer, "line\n");
    OK(cw_stream_close(writer));
    OK(run_waiter((waiter){.wait = wait_for_line, .pointer = reader}));
    OK(strcmp(last_line, "one line"));
    AT_END(reader);
    OK(cw_stream_close(reader));
    EQUAL(open_descriptors(), descriptors);
}

TASK_TEST(writing_to_a_pipe_whose_reader_is_gone_is_an_error_not_a_signal) {
    cw_stream *reader, *writer;
    sigset_t blocked;
    signal(SIGPIPE, SIG_DFL);
    OK(cw_pipe_open(&reader, &writer));
    OK(cw_stream_close(reader));
    EQUAL(cw_write(writer, "a", 1, NULL), -EPIPE);
    EQUAL(cw_writev(writer, (cw_slice[]){{"a", 1}, {"b", 1}}, 2, NULL), -EPIPE);
    OK(sigprocmask(SIG_BLOCK, NULL, &blocked));
    CHECK(!sigismember(&blocked, SIGPIPE));
    OK(cw_stream_close(writer));
}

static int flood(waiter *w) {
    static char megabyte[1 << 20];
    return cw_write(w->pointer, megabyte, sizeof megabyte, NULL);
}

WAIT_TEST(a_writer_that_waits_for_room_hears_that_the_reader_is_gone) {
    cw_stream *reader, *writer;
    OK(cw_pipe_open(&reader, &writer));
    waiter w = {.wait = flood, .pointer = writer};
    cw_group *group = open_group(0, 0);
    start_waiter(group, &w);
    OK(cw_pause());
    CHECK(!w.done);
    OK(cw_stream_close(reader));
    OK(cw_group_join(group));
    EQUAL(w.status, -EPIPE);
    OK(cw_stream_close(writer));
}

TASK_TEST(shutting_a_pipes_writing_end_shows_the_end_and_keeps_its_number) {
    cw_stream *reader, *writer;
    OK(cw_pipe_open(&reader, &writer));
    int fd = cw_stream_fd(writer);
    send_text(writer, "last");
    OK(cw_stream_shutdown(writer, CW_WRITE));
    OK(cw_stream_shutdown(reader, CW_WRITE));
    EQUAL(cw_write(writer, "a", 1, NULL), CW_ECLOSED);
    NEXT_LINE(reader, "last");
    AT_END(reader);
    EQUAL(cw_stream_fd(writer), fd);
    EQUAL(fcntl(fd, F_GETFD), FD_CLOEXEC);
    close_both(reader, writer);
}

#ifndef ON_BSD
TASK_TEST(a_short_read_from_a_pipe_does_not_strand_the_rest) {
    int ends[2];
    OK(pipe2(ends, O_DIRECT | O_NONBLOCK)); /* Each read gives one write's bytes. */
    cw_stream *reader = adopt(ends[0]), *writer = adopt(ends[1]);
    TIMES_OUT(cw_read(reader, (char[8]){0}, 8, NULL));
    send_text(writer, "one\n");
    send_text(writer, "two\n");
    NEXT_LINE(reader, "one");
    NEXT_LINE(reader, "two");
    close_both(reader, writer);
}
#endif

/* Adopts a copy of the blocking `fd`, to which `far` leads. */
static void check_adopted_copy(int fd, int far) {
    cw_stream *stream = adopt(dup(fd));
    EQUAL(fcntl(cw_stream_fd(stream), F_GETFD), FD_CLOEXEC);
    TIMES_OUT(cw_read(stream, (char[8]){0}, 8, NULL));
    EQUAL(write(far, "typed\n", 6), 6);
    NEXT_LINE(stream, "typed");
    CHECK(!(fcntl(fd, F_GETFL) & O_NONBLOCK));
    OK(cw_stream_close(stream));
}

TASK_TEST(an_adopted_copy_never_blocks_and_leaves_the_original_blocking) {
    int ends[2], master = posix_openpt(O_RDWR | O_NOCTTY);
    OK(pipe(ends));
    check_adopted_copy(ends[0], ends[1]);
    OK(socketpair(AF_UNIX, SOCK_STREAM, 0, ends));
    check_adopted_copy(ends[0], ends[1]);
    OK(unlockpt(master));
    int terminal = open(ptsname(master), O_RDWR | O_NOCTTY);
    check_adopted_copy(terminal, master);

    cw_stream *echo = adopt(master);
    NEXT_LINE(echo, "typed");
    OK(cw_stream_close(echo));
}

TASK_TEST(a_device_that_cannot_be_polled_works) {
    cw_stream *null = adopt(open("/dev/null", O_RDWR));
    send_text(null, "gone");
    AT_END(null);
    OK(cw_stream_close(null));
}

TEST(a_descriptor_that_is_refused_stays_the_callers) {
    cw_stream *stream;
    int folder = open(".", O_RDONLY), datagrams = socket(AF_UNIX, SOCK_DGRAM, 0);
    EQUAL(cw_stream_adopt(&stream, folder), -EISDIR);
    EQUAL(cw_stream_adopt(&stream, datagrams), CW_EINVAL);
    EQUAL(cw_stream_adopt(NULL, datagrams), CW_EINVAL);
    EQUAL(cw_pipe_open(&stream, NULL), CW_EINVAL);
    OK(close(folder));
    OK(close(datagrams));
    EQUAL(cw_stream_adopt(&stream, folder), -EBADF);
    EQUAL(cw_stream_adopt(&stream, -1), -EBADF);
}

TASK_TEST(a_named_pipe_waits_for_its_first_writer) {
    cw_stream *reader, *writer;
    OK(mkfifo(scratch(), 0600));
    EQUAL(cw_file_open(&writer, scratch(), O_WRONLY, 0), -ENXIO);
    OK(cw_file_open(&reader, scratch(), O_RDONLY, 0));
    TIMES_OUT(cw_read(reader, (char[8]){0}, 8, NULL));
    OK(cw_file_open(&writer, scratch(), O_WRONLY, 0));
    send_text(writer, "late\n");
    OK(cw_stream_close(writer));
    NEXT_LINE(reader, "late");
    AT_END(reader);
    EQUAL(cw_file_seek(reader, 0, SEEK_SET, NULL), -ESPIPE);
    OK(cw_stream_close(reader));
}
