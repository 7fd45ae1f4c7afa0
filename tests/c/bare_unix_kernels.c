/* Promises that each Unix kernel must be asked for in its own way. On macOS and FreeBSD the plain
 * call would break them. */
#include "streams.h"
#include <limits.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>

static cw_process *start(const char *program, const char *script, cw_process_options options) {
    cw_process *child;
    OK(cw_process_spawn(&child, (const char *[]){program, "-c", script, NULL}, &options));
    return child;
}

static void check_ends_with(cw_process *child, int expected_code, int expected_signal) {
    int code, signal;
    OK(cw_process_wait(child, &code, &signal));
    EQUAL(signal, expected_signal);
    CHECK(signal || code == expected_code);
}

TASK_TEST(a_stopped_child_has_not_ended) {
    cw_process *child = start("sh", "kill -STOP $$", (cw_process_options){0});
    OK(waitid(P_PID, (id_t)cw_process_id(child), &(siginfo_t){0}, WSTOPPED | WNOWAIT));
    TIMES_OUT(cw_process_wait(child, NULL, NULL));
    OK(cw_process_kill(child, SIGKILL));
    check_ends_with(child, 0, SIGKILL);
    OK(cw_process_close(child));
}

TASK_TEST(signalling_a_group_that_has_ended_is_no_error) {
    cw_process *child = start("sh", "exit 3", (cw_process_options){.flags = CW_PROCESS_OWN_GROUP});
    check_ends_with(child, 3, 0);
    OK(cw_process_kill(child, SIGTERM));
    OK(cw_process_close(child));
}

TASK_TEST(a_relative_program_is_found_from_the_childs_directory) {
    OK(chdir("/"));
    cw_process *child = start("./sh", "exit 4", (cw_process_options){.directory = "bin"});
    check_ends_with(child, 4, 0);
    OK(cw_process_close(child));
}

static int write_too_much(waiter *w) {
    static char block[8 << 20];
    return cw_write(w->pointer, block, sizeof block, NULL);
}

/* Closes `far` while the waiter is parked, and returns what the waiter gets. */
static int status_after_closing(int far, waiter w) {
    cw_group *group = open_group(0, 0);
    start_waiter(group, &w);
    OK(cw_sleep(5 * MILLISECOND));
    CHECK(!w.done);
    OK(close(far));
    OK(cw_group_join(group));
    return w.status;
}

TASK_TEST(each_end_of_a_named_pipe_hears_that_the_other_is_closed) {
    cw_stream *near;
    OK(mkfifo(scratch(), 0600));
    OK(cw_file_open(&near, scratch(), O_RDONLY, 0));
    waiter reader = {.wait = wait_for_line, .pointer = near};
    EQUAL(status_after_closing(open(scratch(), O_WRONLY), reader), CW_END);
    OK(cw_stream_close(near));

    int far = open(scratch(), O_RDONLY | O_NONBLOCK);
    OK(cw_file_open(&near, scratch(), O_WRONLY, 0));
    EQUAL(status_after_closing(far, (waiter){.wait = write_too_much, .pointer = near}), -EPIPE);
    OK(cw_stream_close(near));
}

TASK_TEST(a_full_socket_in_blocking_mode_does_not_block_the_loop) {
    int ends[2];
    cw_stream *near;
    OK(socketpair(AF_UNIX, SOCK_STREAM, 0, ends));
    OK(cw_stream_adopt(&near, ends[0]));
    TIMES_OUT(write_too_much(&(waiter){.pointer = near}));
    OK(cw_stream_close(near) | close(ends[1]));
}

#if SIZE_MAX > UINT_MAX
TASK_TEST(a_length_may_be_over_int_max) {
    const size_t length = (size_t)INT_MAX + 4097;
    char *bytes = mmap(NULL, length, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    CHECK(bytes != MAP_FAILED);
    for (int is_pipe = 0; is_pipe < 2; is_pipe++) {
        cw_stream *reader, *writer;
        size_t sent, received;
        OK(is_pipe ? cw_pipe_open(&reader, &writer) : cw_stream_pair(&reader, &writer));
        TIMES_OUT(cw_write(writer, bytes, length, &sent));
        OK(cw_read(reader, bytes, length, &received));
        CHECK(received > 0 && received <= sent);
        close_both(reader, writer);
    }
}
#endif

TASK_TEST(a_socket_file_that_was_left_behind_refuses_at_once) {
    struct sockaddr_un address = {.sun_family = AF_UNIX};
    cw_stream *stream;
    int fd = socket(AF_UNIX, SOCK_STREAM, 0);
    strcpy(address.sun_path, scratch());
    OK(bind(fd, (struct sockaddr *)&address, sizeof address) | listen(fd, 1));
    OK(close(fd));
    EQUAL(cw_unix_connect(&stream, scratch()), -ECONNREFUSED);
}

TASK_TEST(a_long_datagram_may_name_the_address_that_its_socket_is_connected_to) {
    static char datagram[60000];
    cw_udp *server, *client;
    cw_address at;
    size_t length;
    OK(cw_udp_bind(&server, "127.0.0.1", 0));
    OK(cw_udp_local_address(server, &at));
    OK(cw_udp_connect(&client, at.host, at.port));
    OK(cw_udp_send(client, datagram, sizeof datagram, &at));
    OK(cw_udp_recv(server, datagram, sizeof datagram, &length, NULL));
    EQUAL(length, sizeof datagram);
    OK(cw_udp_close(server) | cw_udp_close(client));
}

TASK_TEST(a_forked_child_keeps_the_descriptors_that_it_opens) {
    int opened[16], status;
    cw_process *running = start("sh", "exec sleep 600", (cw_process_options){0});
    TIMES_OUT(cw_process_wait(running, NULL, NULL));
    pid_t forked = fork();
    if (forked == 0) {
        for (int i = 0; i < 16; i++)
            opened[i] = dup(2);
        OK(cw_sleep(MILLISECOND)); /* The loop replaces its parent's event queue. */
        OK(cw_process_close(running));
        for (int i = 0; i < 16; i++)
            OK(close(opened[i]));
        _exit(cw_sleep(MILLISECOND) != 0);
    }
    EQUAL(waitpid(forked, &status, 0), forked);
    OK(status);
    OK(cw_process_close(running));
}
