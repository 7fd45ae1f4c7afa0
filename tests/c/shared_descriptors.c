/* What a child, or anyone else who shares a stream's descriptor, finds there. */
#include "streams.h"
#include <sys/socket.h>

static cw_stream *adopt(int fd) {
    cw_stream *stream;
    OK(cw_stream_adopt(&stream, fd));
    return stream;
}

static int is_blocking(int fd) {
    return !(fcntl(fd, F_GETFL) & O_NONBLOCK);
}

static const char *three_lines(void) {
    FILE *file = fopen(scratch(), "w");
    CHECK(file && fputs("one\ntwo\nthree\n", file) >= 0 && fclose(file) == 0);
    return scratch();
}

/* Runs a shell command with `input`, and checks the first line that it prints. */
static void check_child(cw_stdio input, const char *command, const char *expected) {
    cw_process *child;
    cw_stream *output;
    cw_process_options options = {.input = input,
                                  .output = {.mode = CW_STDIO_PIPE, .stream = &output}};
    OK(cw_process_spawn(&child, (const char *[]){"sh", "-c", command, NULL}, &options));
    NEXT_LINE(output, expected);
    OK(cw_process_wait(child, NULL, NULL));
    OK(cw_process_close(child) | cw_stream_close(output));
}

static cw_stdio given(int fd) {
    return (cw_stdio){.mode = CW_STDIO_FD, .fd = fd};
}

static const char echo_one_line[] = "read line; echo $line";
#ifdef ON_BSD
static const char print_mode[] =
    "perl -MFcntl -le 'print fcntl(STDIN, F_GETFL, 0) & O_NONBLOCK ? q(nonblocking) : q(blocking)'";
#else
/* O_NONBLOCK is 04000, and the flags are printed in octal. */
static const char print_mode[] = "grep -q '^flags:.*[4-7]...$' /proc/self/fdinfo/0 && "
                                 "echo nonblocking || echo blocking";
#endif

TASK_TEST(a_child_goes_on_in_a_file_where_its_parent_stopped_and_the_reverse) {
    cw_stream *file;
    OK(cw_file_open(&file, three_lines(), O_RDONLY, 0));
    int fd = cw_stream_fd(file);
    NEXT_LINE(file, "one");
    check_child(given(fd), echo_one_line, "two");
    NEXT_LINE(file, "three");
    check_child(given(fd), print_mode, "blocking");
    OK(cw_stream_close(file));
}

TASK_TEST(a_child_that_inherits_a_file_goes_on_where_its_parent_stopped) {
    EQUAL(dup2(open(three_lines(), O_RDONLY), 0), 0);
    cw_stream *input = adopt(dup(0));
    NEXT_LINE(input, "one");
    check_child((cw_stdio){0}, echo_one_line, "two");
    NEXT_LINE(input, "three");
    OK(cw_stream_close(input));
}

TASK_TEST(lending_or_closing_a_file_leaves_the_position_that_was_read_to) {
    int original = open(three_lines(), O_RDONLY);
    cw_stream *file = adopt(dup(original));
    NEXT_LINE(file, "one");
    EQUAL(lseek(cw_stream_fd(file), 0, SEEK_CUR), 4);
    NEXT_LINE(file, "two");
    cw_detached_stream *detached;
    OK(cw_stream_detach(file, &detached));
    OK(cw_detached_stream_close(detached));
    EQUAL(lseek(original, 0, SEEK_CUR), 8);
}

TASK_TEST(a_cancelled_read_does_not_move_a_childs_position) {
    cw_stream *file;
    OK(cw_file_open(&file, three_lines(), O_RDONLY, 0));
    int fd = cw_stream_fd(file);
    for (int i = 0; i < 5; i++) {
        OK(cw_file_seek(file, 0, SEEK_SET, NULL));
        waiter reader = {.wait = wait_for_line, .pointer = file};
        cw_group *group = open_group(0, 0);
        start_waiter(group, &reader);
        OK(cw_group_cancel(group) | cw_group_join(group));
        check_child(given(fd), echo_one_line, reader.status == 0 ? "two" : "one");
    }
    OK(cw_stream_close(file));
}

TASK_TEST(a_forked_child_that_closes_a_file_leaves_its_parents_position_alone) {
    int status;
    cw_stream *file = adopt(open(three_lines(), O_RDONLY));
    NEXT_LINE(file, "one");
    pid_t child = fork();
    if (child == 0) /* On a plain exit, a leak checker would blame it for the lost threads. */
        _exit(execlp(cw_stream_close(file) == 0 ? "true" : "false", "child", NULL));
    CHECK(waitpid(child, &status, 0) == child && status == 0);
    NEXT_LINE(file, "two");
    NEXT_LINE(file, "three");
    AT_END(file);
    OK(cw_stream_close(file));
}

/* Checks that a child finds `stream` blocking, and that the stream still does not block. */
static void check_blocks_only_in_child(cw_stream *stream) {
    check_child(given(cw_stream_fd(stream)), print_mode, "blocking");
    TIMES_OUT(cw_read(stream, (char[8]){0}, 8, NULL));
}

TASK_TEST(every_kind_of_stream_blocks_in_a_child) {
    cw_stream *ends[8];
    connect_pair(&ends[0], &ends[1]);
    OK(cw_stream_pair(&ends[2], &ends[3]) | cw_pipe_open(&ends[4], &ends[5]));
    OK(cw_file_open(&ends[6], "/dev/ptmx", O_RDWR, 0));
    OK(unlockpt(cw_stream_fd(ends[6])));
    OK(cw_file_open(&ends[7], ptsname(cw_stream_fd(ends[6])), O_RDWR, 0));
    check_blocks_only_in_child(ends[7]);
    for (int i = 0; i < 8; i += 2) {
        check_blocks_only_in_child(ends[i]);
        close_both(ends[i], ends[i + 1]);
    }
}

TASK_TEST(a_socket_that_is_not_a_streams_keeps_its_mode) {
    int ends[2];
#ifdef __APPLE__
    OK(socketpair(AF_UNIX, SOCK_STREAM, 0, ends));
    OK(fcntl(ends[0], F_SETFL, O_NONBLOCK) | fcntl(ends[1], F_SETFL, O_NONBLOCK));
#else
    OK(socketpair(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK, 0, ends));
#endif
    check_child(given(ends[0]), print_mode, "nonblocking");
    CHECK(!is_blocking(ends[0]));
}

TASK_TEST(a_child_is_refused_an_input_whose_start_has_been_read_ahead) {
    cw_stream *near, *far;
    cw_process *child;
    OK(cw_stream_pair(&near, &far));
    send_text(far, "one\ntwo\n");
    NEXT_LINE(near, "one");
    cw_process_options options = {.input = given(cw_stream_fd(near))};
    EQUAL(cw_process_spawn(&child, (const char *[]){"cat", NULL}, &options), CW_ESTATE);
    NEXT_LINE(near, "two");
    send_text(far, "three\n");
    check_child(options.input, echo_one_line, "three");
    close_both(near, far);
}

TASK_TEST(an_adopted_standard_descriptor_keeps_its_mode) {
    int ends[2];
    OK(pipe(ends));
    EQUAL(dup2(ends[0], 0), 0);
    cw_stream *input = adopt(0);
    TIMES_OUT(cw_read(input, (char[8]){0}, 8, NULL));
    CHECK(is_blocking(0) && cw_stream_fd(input) == 0);
    EQUAL(write(ends[1], "typed\n", 6), 6);
    NEXT_LINE(input, "typed");
    OK(close(ends[0]) | cw_stream_close(input));
    signal(SIGPIPE, SIG_IGN);
    CHECK(write(ends[1], "x", 1) < 0 && errno == EPIPE);
}

TASK_TEST(a_device_that_cannot_be_opened_again_keeps_its_mode) {
    int master = posix_openpt(O_RDWR | O_NOCTTY);
    cw_stream *first = adopt(dup(master)), *second = adopt(dup(master));
    TIMES_OUT(cw_read(first, (char[8]){0}, 8, NULL));
    CHECK(is_blocking(master));
    OK(cw_stream_close(first));
    TIMES_OUT(cw_read(second, (char[8]){0}, 8, NULL));
    OK(cw_stream_close(second));
    CHECK(is_blocking(master));
}
