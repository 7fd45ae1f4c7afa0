/* What is particular to sockets on Windows. */
#include "../../c/streams.h"
#include <sys/socket.h>

static int is_inherited(int fd) {
    DWORD flags;
    CHECK(GetHandleInformation((HANDLE)(intptr_t)fd, &flags));
    return flags & HANDLE_FLAG_INHERIT;
}

static struct sockaddr_in loopback(uint16_t port) {
    return (struct sockaddr_in){
        .sin_family = AF_INET, .sin_port = htons(port), .sin_addr.s_addr = htonl(INADDR_LOOPBACK)};
}

TASK_TEST(no_child_inherits_a_socket_that_was_made_or_adopted) {
    cw_stream *streams[5];
    cw_listener *listener;
    cw_udp *udp;
    int ends[2];
    connect_pair(&streams[0], &streams[1]);
    OK(cw_stream_pair(&streams[2], &streams[3]) | pipe(ends));
    CHECK(is_inherited(ends[0]));
    OK(cw_stream_adopt(&streams[4], ends[0]));
    for (int i = 0; i < 5; i++)
        OK(is_inherited(cw_stream_fd(streams[i])) || cw_stream_close(streams[i]));
    OK(cw_tcp_listen(&listener, "127.0.0.1", 0) | cw_udp_bind(&udp, "127.0.0.1", 0));
    OK(is_inherited(cw_listener_fd(listener)) | is_inherited(cw_udp_fd(udp)));
    OK(cw_listener_close(listener) | cw_udp_close(udp) | close(ends[1]));
}

TASK_TEST(a_port_in_use_is_never_taken_over_and_one_just_left_is_free) {
    cw_listener *listener, *second;
    cw_stream *client, *served;
    OK(cw_tcp_listen(&listener, "127.0.0.1", 0));
    uint16_t port = (uint16_t)cw_listener_port(listener);
    EQUAL(cw_tcp_listen(&second, "127.0.0.1", port), -EADDRINUSE);
    OK(cw_tcp_connect(&client, "127.0.0.1", port) | cw_listener_accept(listener, &served));
    OK(cw_stream_close(served));
    AT_END(client);
    OK(cw_stream_close(client) | cw_listener_close(listener));
    OK(cw_tcp_listen(&second, "127.0.0.1", port));
    OK(cw_listener_close(second));
}

TASK_TEST(what_belongs_to_unix_is_not_supported) {
    cw_listener *listener;
    cw_stream *first, *second;
    size_t count;
    EQUAL(cw_unix_listen(&listener, "name"), -EOPNOTSUPP);
    EQUAL(cw_unix_connect(&first, "name"), -EOPNOTSUPP);
    EQUAL(cw_tcp_listen_with(&listener, "127.0.0.1", 0, 0, CW_LISTEN_REUSE_PORT), -EOPNOTSUPP);
    OK(cw_stream_pair(&first, &second));
    int fd = cw_stream_fd(first);
    EQUAL(cw_write_fds(first, "x", 1, &fd, 1, &count), -EOPNOTSUPP);
    EQUAL(count, 0);
    EQUAL(cw_read_fds(second, (char[1]){0}, 1, NULL, &fd, 1, &count), -EOPNOTSUPP);
    close_both(first, second);
}

TASK_TEST(an_adopted_listener_never_blocks_and_what_is_refused_stays_open) {
    cw_listener *listener;
    cw_stream *client, *served;
    struct sockaddr_in at = loopback(0);
    int fd = (int)socket(AF_INET, SOCK_STREAM, 0);
    HANDLE event = CreateEventW(NULL, TRUE, FALSE, NULL);
    EQUAL(cw_listener_adopt(&listener, (int)(intptr_t)event), -ENOTSOCK);
    CHECK(CloseHandle(event));
    EQUAL(cw_listener_adopt(&listener, (int)(intptr_t)event), -EBADF);
    OK(bind(fd, (struct sockaddr *)&at, sizeof at));
    EQUAL(cw_listener_adopt(&listener, fd), CW_EINVAL);
    OK(listen(fd, 8));
    EQUAL(cw_stream_adopt(&served, fd), CW_EINVAL);
    OK(cw_listener_adopt(&listener, fd));
    TIMES_OUT(cw_listener_accept(listener, &served));
    OK(cw_tcp_connect(&client, "127.0.0.1", (uint16_t)cw_listener_port(listener)));
    OK(cw_listener_accept(listener, &served));
    TIMES_OUT(cw_read(served, (char[1]){0}, 1, NULL));
    close_both(client, served);
    OK(cw_listener_close(listener));
}

/* The poller is armed again after a short read, which must miss nothing that has come meanwhile. */
TASK_TEST(what_comes_right_after_a_short_read_is_not_stranded) {
    cw_stream *writer, *reader;
    char buffer[64];
    size_t count;
    connect_pair(&writer, &reader);
    TIMES_OUT(cw_read(reader, buffer, sizeof buffer, NULL));
    for (int i = 0; i < 200; i++) {
        send_text(writer, "x");
        OK(cw_read(reader, buffer, sizeof buffer, &count));
        EQUAL(count, 1);
    }
    send_text(writer, "last");
    OK(cw_stream_close(writer));
    EQUAL(read_matching(reader, "last", 4), 4);
    OK(cw_stream_close(reader));
}

/* Stands in for the ICMP message about an earlier datagram, which Wine passes on only to a
 * connected socket. */
static int undelivered;

static int report_undelivered(SOCKET from, WSABUF *parts, DWORD count, DWORD *length, DWORD *flags,
                              struct sockaddr *sender, int *size, WSAOVERLAPPED *overlapped,
                              LPWSAOVERLAPPED_COMPLETION_ROUTINE then) {
    if (undelivered > 0)
        return undelivered--, fail_in_winsock(ECONNRESET);
    return WSARecvFrom(from, parts, count, length, flags, sender, size, overlapped, then);
}

TASK_TEST(a_datagram_that_was_not_delivered_troubles_only_a_connected_socket) {
    cw_udp *server, *client;
    cw_address at;
    char byte = 0;
    replace_winsock("WSARecvFrom", (void (*)(void))report_undelivered);
    OK(cw_udp_bind(&server, "127.0.0.1", 0) || cw_udp_local_address(server, &at));
    OK(cw_udp_connect(&client, at.host, at.port) || cw_udp_send(client, "x", 1, NULL));
    undelivered = 3;
    OK(cw_udp_recv(server, &byte, 1, NULL, NULL));
    CHECK(byte == 'x' && undelivered == 0);
    undelivered = 1;
    EQUAL(cw_udp_recv(client, &byte, 1, NULL, NULL), -ECONNREFUSED);
    OK(cw_udp_close(server) | cw_udp_close(client));
}

TASK_TEST(a_udp_socket_of_both_families_sends_to_an_ipv4_address) {
    cw_udp *both, *plain;
    cw_address at;
    char byte = 0;
    OK(cw_udp_bind(&both, "::ffff:127.0.0.1", 0) | cw_udp_bind(&plain, "127.0.0.1", 0));
    OK(cw_udp_local_address(plain, &at) || cw_udp_send(both, "x", 1, &at));
    OK(cw_udp_recv(plain, &byte, 1, NULL, NULL));
    EQUAL(byte, 'x');
    OK(cw_udp_close(both) | cw_udp_close(plain));
}

TASK_TEST(the_systems_resolver_knows_localhost_and_no_empty_name) {
    cw_address found;
    OK(cw_host_resolve("localhost", 80, &found, 1, NULL));
    CHECK(strcmp(found.host, "127.0.0.1") == 0 || strcmp(found.host, "::1") == 0);
    EQUAL(cw_host_resolve("", 80, &found, 1, NULL), CW_ERESOLVE);
}

TEST(the_networks_errors_have_names_and_texts) {
    OK(strcmp(cw_strerror(-ECONNREFUSED), "Connection refused"));
    OK(strcmp(cw_strerror(-EOPNOTSUPP), "Operation not supported"));
}
