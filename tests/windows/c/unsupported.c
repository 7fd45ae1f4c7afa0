/* The list in docs/windows.md of what Windows cannot do: each is refused, and changes nothing. */
#include "../../c/support.h"
#include <errno.h>
#include <fcntl.h>
#include <sys/socket.h>

#define UNSUPPORTED(call) EQUAL(call, -EOPNOTSUPP)

static const char *const shell[] = {"cmd", NULL};

TASK_TEST(there_are_no_unix_sockets) {
    cw_listener *listener = NULL;
    cw_stream *stream = NULL;
    UNSUPPORTED(cw_unix_listen(&listener, "socket"));
    UNSUPPORTED(cw_unix_listen_with(&listener, "socket", 5, 0));
    UNSUPPORTED(cw_unix_connect(&stream, "socket"));
    CHECK(!listener && !stream);
    EQUAL(cw_path_stat("socket", NULL), -ENOENT);
}

TASK_TEST(descriptors_cannot_be_passed) {
    cw_stream *first, *second;
    char byte;
    int fd = 2;
    size_t count;
    OK(cw_stream_pair(&first, &second));
    UNSUPPORTED(cw_write_fds(first, "x", 1, &fd, 1, NULL));
    OK(cw_write(first, "y", 1, NULL));
    UNSUPPORTED(cw_read_fds(second, &byte, 1, NULL, &fd, 1, &count));
    OK(cw_read(second, &byte, 1, NULL));
    EQUAL(byte, 'y');
}

TEST(listeners_cannot_share_a_port) {
    cw_listener *listener = NULL;
    UNSUPPORTED(cw_tcp_listen_with(&listener, "127.0.0.1", 0, 5, CW_LISTEN_REUSE_PORT));
    CHECK(!listener);
}

TASK_TEST(a_pipe_can_be_waited_for_only_as_a_stream) {
    HANDLE reader, writer;
    cw_stream *stream;
    char byte;
    CHECK(CreatePipe(&reader, &writer, NULL, 0));
    int fd = (int)(intptr_t)reader;
    EQUAL(write((int)(intptr_t)writer, "x", 1), 1);
    UNSUPPORTED(cw_fd_wait(fd, CW_READ, NULL));
    UNSUPPORTED(cw_fd_wait_many(&(cw_fd_entry){fd, CW_READ, 0}, 1));
    UNSUPPORTED(cw_select(&(cw_case){.kind = CW_CASE_FD, .fd = fd, .events = CW_READ}, 1, 0, NULL));
    UNSUPPORTED(cw_fd_hook_set(fd, free, NULL));
    OK(cw_stream_adopt(&stream, fd));
    OK(cw_read(stream, &byte, 1, NULL));
    EQUAL(byte, 'x');
}

TASK_TEST(a_pipe_whose_handle_is_out_can_be_closed_but_not_shut_down) {
    cw_stream *reader, *writer;
    OK(cw_pipe_open(&reader, &writer));
    CHECK(cw_stream_fd(writer) > 2);
    UNSUPPORTED(cw_stream_shutdown(writer, CW_WRITE));
    OK(cw_write(writer, "x\n", 2, NULL));
    OK(cw_stream_close(writer));
    OK(cw_read_line(reader, (char[8]){0}, 8, NULL));
    EQUAL(cw_read_line(reader, (char[8]){0}, 8, NULL), CW_END);
}

TASK_TEST(an_event_can_be_waited_for_only_as_readable) {
    int event = (int)(intptr_t)CreateEventW(NULL, TRUE, TRUE, NULL);
    UNSUPPORTED(cw_fd_wait(event, CW_WRITE, NULL));
    OK(cw_fd_wait(event, CW_READ, NULL));
}

TASK_TEST(a_file_cannot_be_opened_as_text) {
    cw_stream *file = NULL;
    UNSUPPORTED(cw_file_open(&file, "Cargo.toml", O_RDONLY | O_TEXT, 0));
    CHECK(!file);
}

TASK_TEST(a_child_has_only_the_standard_streams_and_none_is_a_socket) {
    cw_process *child = NULL;
    cw_stream *first, *second;
    UNSUPPORTED(cw_process_spawn_with_fds(&child, shell, NULL, &(cw_child_fd){3, 2}, 1));
    connect_pair(&first, &second);
    cw_process_options options = {.size = sizeof options,
                                  .input = {.mode = CW_STDIO_FD, .fd = cw_stream_fd(first)}};
    UNSUPPORTED(cw_process_spawn(&child, shell, &options));
    CHECK(!child);
}

TASK_TEST(a_child_can_be_sent_few_signals) {
    cw_process *child;
    cw_stream *input;
    int number;
    cw_process_options options = {.size = sizeof options,
                                  .input = {.mode = CW_STDIO_PIPE, .stream = &input},
                                  .output = {.mode = CW_STDIO_NULL}};
    OK(cw_process_spawn(&child, shell, &options));
    UNSUPPORTED(cw_process_kill(child, SIGINT));
    UNSUPPORTED(cw_process_kill(child, SIGBREAK)); /* It has no group of its own. */
    OK(cw_process_kill(child, SIGTERM));
    OK(cw_process_wait(child, NULL, &number));
    EQUAL(number, SIGTERM);
}
