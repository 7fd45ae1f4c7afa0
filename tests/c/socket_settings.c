/* What is chosen before a socket connects or listens: source address, backlog and port sharing. */
#include "streams.h"
#include <netinet/in.h>
#include <netinet/tcp.h>

static cw_address source;

static int connect_from_source(waiter *w) {
    return cw_tcp_connect_from((cw_stream **)&w->pointer, "localhost", (uint16_t)w->number,
                               &source);
}

WAIT_TEST(a_connection_comes_from_its_source_address) {
    cw_listener *listener;
    cw_stream *served;
    cw_address peer;
    OK(cw_tcp_listen(&listener, "127.0.0.1", 0));
    waiter client = {.wait = connect_from_source, .number = cw_listener_port(listener)};
    source = (cw_address){"127.0.0.2", 0};
    cw_group *group = open_group(0, 0);
    start_waiter(group, &client);
    OK(cw_group_join(group));
    OK(client.status);
    OK(cw_listener_accept(listener, &served));
    OK(cw_stream_peer_address(served, &peer));
    OK(strcmp(peer.host, "127.0.0.2"));
    close_both(client.pointer, served);
    OK(cw_listener_close(listener));
}

TASK_TEST(a_source_port_can_be_used_again_at_once) {
    cw_listener *listeners[3];
    cw_stream *client, *served;
    cw_address peer;
    for (int i = 0; i < 3; i++)
        OK(cw_tcp_listen(&listeners[i], i < 2 ? "127.0.0.1" : "127.0.0.3", 0));
    OK(cw_listener_local_address(listeners[2], &source));
    OK(cw_listener_close(listeners[2]));
    for (int i = 0; i < 2; i++) {
        OK(cw_tcp_connect_from(&client, "127.0.0.1", (uint16_t)cw_listener_port(listeners[i]),
                               &source));
        OK(cw_listener_accept(listeners[i], &served));
        OK(cw_stream_peer_address(served, &peer));
        EQUAL(peer.port, source.port);
        close_both(client, served); /* The side that closes first keeps its port for a minute. */
        OK(cw_listener_close(listeners[i]));
    }
}

TASK_TEST(a_source_that_cannot_be_used_is_an_error_and_leaves_nothing_open) {
    cw_listener *listener;
    cw_stream *client;
    OK(cw_tcp_listen(&listener, "127.0.0.1", 0));
    OK(cw_listener_local_address(listener, &source));
    int descriptors = open_descriptors();
    EQUAL(cw_tcp_connect_from(&client, source.host, source.port, &source), -EADDRINUSE);
    EQUAL(cw_tcp_connect_from(&client, source.host, source.port, &(cw_address){"::1", 0}),
          -EAFNOSUPPORT);
    EQUAL(open_descriptors(), descriptors);
    OK(cw_listener_close(listener));
}

#ifdef __linux__ /* which alone tells a listener's backlog */
static long queue_limit(size_t backlog) {
    cw_listener *listener;
    struct tcp_info info = {0};
    OK(cw_tcp_listen_with(&listener, NULL, 0, backlog, 0));
    OK(getsockopt(cw_listener_fd(listener), IPPROTO_TCP, TCP_INFO, &info,
                  &(socklen_t){sizeof info}));
    OK(cw_listener_close(listener));
    return info.tcpi_sacked; /* which is the backlog, for a listener */
}

TEST(a_backlog_reaches_the_system_and_is_its_longest_by_default) {
    EQUAL(queue_limit(7), 7);
    CHECK(queue_limit(0) >= 128);
    EQUAL(queue_limit(SIZE_MAX), queue_limit(0));
}
#endif

TASK_TEST(a_connection_waits_while_a_unix_listeners_backlog_is_full) {
    cw_listener *listener;
    cw_stream *first, *second, *third;
    OK(cw_unix_listen_with(&listener, scratch(), 1, 0));
    OK(cw_unix_connect(&first, scratch()));
    OK(cw_unix_connect(&second, scratch())); /* Linux allows one more. */
    TIMES_OUT(cw_unix_connect(&third, scratch()));
    close_both(first, second);
    OK(cw_listener_close(listener));
}

TASK_TEST(listeners_share_a_port_only_if_all_ask_for_it) {
    cw_listener *first, *second, *refused;
    cw_stream *client, *served;
    OK(cw_tcp_listen_with(&first, NULL, 0, 0, CW_LISTEN_REUSE_PORT));
    uint16_t port = (uint16_t)cw_listener_port(first);
    OK(cw_tcp_listen_with(&second, NULL, port, 0, CW_LISTEN_REUSE_PORT));
    EQUAL(cw_tcp_listen(&refused, NULL, port), -EADDRINUSE);
    OK(cw_listener_close(first));
    OK(cw_tcp_connect(&client, "127.0.0.1", port));
    OK(cw_listener_accept(second, &served));
    close_both(client, served);
    OK(cw_listener_close(second));
}
