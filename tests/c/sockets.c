/* IPv6, addresses, options, Unix sockets and adopted listeners. */
#include "streams.h"
#include <sys/socket.h>
#include <sys/un.h>

#define SECOND (1000 * MILLISECOND)

static void check_addresses(const char *bound, const char *dialled, const char *seen) {
    cw_listener *listener;
    cw_stream *client, *server;
    cw_address at, local, peer;
    OK(cw_tcp_listen(&listener, bound, 0));
    OK(cw_listener_local_address(listener, &at));
    OK(strcmp(at.host, bound));
    EQUAL(at.port, cw_listener_port(listener));
    OK(cw_tcp_connect(&client, dialled, at.port));
    OK(cw_listener_accept(listener, &server));
    OK(cw_stream_local_address(client, &local));
    OK(cw_stream_peer_address(server, &peer));
    OK(strcmp(local.host, dialled));
    OK(strcmp(peer.host, seen));
    CHECK(peer.port == local.port && peer.port != at.port);
    EQUAL(cw_stream_peer_address(server, NULL), CW_EINVAL);
    close_both(client, server);
    OK(cw_listener_close(listener));
}

TASK_TEST(both_ends_of_a_connection_agree_on_its_addresses) {
    check_addresses("127.0.0.1", "127.0.0.1", "127.0.0.1");
}

TASK_TEST(ipv6_works_and_takes_ipv4_clients_too) {
    check_addresses("::1", "::1", "::1");
    check_addresses("::ffff:127.0.0.1", "127.0.0.1", "::ffff:127.0.0.1");
}

static int64_t option(int fd, uint32_t name) {
    int64_t value;
    OK(cw_socket_option_get(fd, name, &value));
    return value;
}

TASK_TEST(a_keep_alive_time_is_rounded_up_and_one_that_is_refused_changes_nothing) {
    cw_stream *near, *far;
    connect_pair(&near, &far);
    int fd = cw_stream_fd(far);
    EQUAL(cw_socket_option_set(fd, CW_SOCKET_KEEP_ALIVE, INT64_MAX), -EINVAL);
    EQUAL(option(fd, CW_SOCKET_KEEP_ALIVE), 0);
    OK(cw_socket_option_set(fd, CW_SOCKET_KEEP_ALIVE, 30 * SECOND - 1));
    EQUAL(option(fd, CW_SOCKET_KEEP_ALIVE), 30 * SECOND);
    close_both(near, far);
}

TASK_TEST(options_are_set_read_back_and_checked) {
    cw_stream *near, *far;
    connect_pair(&near, &far);
    int fd = cw_stream_fd(far);
    EQUAL(option(fd, CW_SOCKET_NO_DELAY), 1);
    OK(cw_socket_option_set(fd, CW_SOCKET_NO_DELAY, 0));
    EQUAL(option(fd, CW_SOCKET_NO_DELAY), 0);

    OK(cw_socket_option_set(fd, CW_SOCKET_SEND_BUFFER, 10000));
    OK(cw_socket_option_set(fd, CW_SOCKET_RECV_BUFFER, 30000));
    int64_t factor = option(fd, CW_SOCKET_SEND_BUFFER) / 10000;
    CHECK(factor == 1 || factor == 2); /* Linux doubles them. */
    EQUAL(option(fd, CW_SOCKET_RECV_BUFFER), 30000 * factor);
    OK(cw_socket_option_set(fd, CW_SOCKET_BROADCAST, 1));
    EQUAL(option(fd, CW_SOCKET_BROADCAST), 1);

    EQUAL(cw_socket_option_set(fd, 99, 1), CW_EINVAL);
    EQUAL(cw_socket_option_set(fd, CW_SOCKET_NO_DELAY, 2), CW_EINVAL);
    EQUAL(cw_socket_option_set(fd, CW_SOCKET_SEND_BUFFER, -1), CW_EINVAL);
    EQUAL(cw_socket_option_set(-1, CW_SOCKET_NO_DELAY, 1), -EBADF);
    close_both(near, far);
}

TASK_TEST(a_close_can_reset_the_connection) {
    cw_stream *near, *far;
    connect_pair(&near, &far);
    OK(cw_socket_option_set(cw_stream_fd(far), CW_SOCKET_RESET_ON_CLOSE, 1));
    OK(cw_stream_close(far));
    EQUAL(cw_read(near, (char[8]){0}, 8, NULL), -ECONNRESET);
    OK(cw_stream_close(near));
}

TASK_TEST(a_unix_socket_carries_both_ways_and_half_closes) {
    cw_listener *listener;
    cw_stream *client, *server;
    OK(cw_unix_listen(&listener, scratch()));
    EQUAL(cw_listener_port(listener), 0);
    OK(cw_unix_connect(&client, scratch()));
    OK(cw_listener_accept(listener, &server));
    EQUAL(cw_stream_peer_address(server, &(cw_address){0}), -EAFNOSUPPORT);
    send_text(client, "question");
    OK(cw_stream_shutdown(client, CW_WRITE));
    NEXT_LINE(server, "question");
    send_text(server, "answer\n");
    NEXT_LINE(client, "answer");
    OK(cw_stream_close(client));
    EQUAL(cw_write(server, "a", 1, NULL), -EPIPE);
    OK(cw_stream_close(server));
    OK(cw_listener_close(listener));
    EQUAL(cw_unix_connect(&client, scratch()), -ENOENT);
}

TEST(a_listener_removes_its_own_path_and_no_other) {
    cw_listener *old, *successor;
    OK(cw_unix_listen(&old, scratch()));
    EQUAL(cw_unix_listen(&successor, scratch()), -EADDRINUSE);
    OK(unlink(scratch()));
    OK(cw_unix_listen(&successor, scratch()));
    OK(cw_listener_close(old));
    if (fork() == 0)
        _exit(cw_listener_close(successor));
    wait(NULL);
    OK(access(scratch(), F_OK));
    OK(cw_listener_close(successor));
    EQUAL(access(scratch(), F_OK), -1);
}

TEST(a_bad_path_is_refused) {
    cw_listener *listener;
    char path[200] = {0};
    EQUAL(cw_unix_listen(&listener, NULL), CW_EINVAL);
    EQUAL(cw_unix_listen(&listener, path), CW_EINVAL);
    memset(path, 'a', sizeof path - 1);
    EQUAL(cw_unix_listen(&listener, path), -ENAMETOOLONG);
}

static int dial(waiter *w) {
    return cw_unix_connect((cw_stream **)&w->pointer, scratch());
}

WAIT_TEST(a_connect_waits_for_room_at_an_adopted_listener) {
    cw_listener *listener;
    cw_stream *first, *accepted;
    struct sockaddr_un at = {.sun_family = AF_UNIX};
    int fd = socket(AF_UNIX, SOCK_STREAM, 0);
    strcpy(at.sun_path, scratch());
    OK(bind(fd, (struct sockaddr *)&at, sizeof at));
    EQUAL(cw_listener_adopt(&listener, fd), CW_EINVAL);
    OK(listen(fd, 0));
    EQUAL(cw_stream_adopt(&first, fd), CW_EINVAL);
    OK(cw_listener_adopt(&listener, fd));
    EQUAL(cw_listener_fd(listener), fd);
    TIMES_OUT(cw_listener_accept(listener, &accepted));

    OK(cw_unix_connect(&first, scratch()));
    cancel_parked(&(waiter){.wait = dial});
    waiter second = {.wait = dial};
    cw_group *group = open_group(0, 0);
    start_waiter(group, &second);
    OK(cw_listener_accept(listener, &accepted));
    OK(cw_group_join(group));
    OK(second.status);
    close_both(first, accepted);
    OK(cw_stream_close(second.pointer));
    OK(cw_listener_close(listener));
}
