/* connect and accept. */
#include "harness.h"
#include <sys/un.h>

static void connects(struct peer *peer) {
    dawdle();
    CHECK(is_blocking(peer->fd));
    OK(connect_to(socket(AF_INET, SOCK_STREAM, 0), peer->data));
}

static void accepts(struct peer *peer) {
    dawdle();
    CHECK(accept(peer->fd, NULL, NULL) >= 0);
}

PROGRAM(accept_waits_and_gives_the_flags_that_were_asked_for) {
    struct sockaddr_in address, from;
    socklen_t length = sizeof from;
    int listener = tcp_listener(&address, 8), fd = -1;
    WITH_PEER(connects, .fd = listener, .data = &address)
    fd = accept(listener, (struct sockaddr *)&from, &length);
    CHECK(fd >= 0 && is_blocking(fd) && fcntl(fd, F_GETFD) == 0);
    CHECK(length == sizeof from && from.sin_addr.s_addr == address.sin_addr.s_addr);
    WITH_PEER(connects, .fd = listener, .data = &address)
    fd = accept4(listener, NULL, NULL, SOCK_NONBLOCK | SOCK_CLOEXEC);
    CHECK(fd >= 0 && !is_blocking(fd) && fcntl(fd, F_GETFD) == FD_CLOEXEC);
}

PROGRAM(several_may_accept_from_one_listener) {
    struct sockaddr_in address;
    int listener = tcp_listener(&address, 8);
    WITH_PEER(accepts, .fd = listener)
    WITH_PEER(accepts, .fd = listener) for (int i = 0; i < 2; i++) {
        dawdle();
        OK(connect_to(socket(AF_INET, SOCK_STREAM, 0), &address));
    }
}

PROGRAM(accept_keeps_its_timeout_and_its_errors) {
    struct sockaddr_in address;
    int listener = tcp_listener(&address, 8);
    set_timeout(listener, SO_RCVTIMEO, 10);
    FAILS(accept(listener, NULL, NULL), EAGAIN);
    set_timeout(listener, SO_RCVTIMEO, 0);
    OK(fcntl(listener, F_SETFL, O_NONBLOCK));
    FAILS(accept(listener, NULL, NULL), EAGAIN);
    FAILS(accept(tcp_pair().near, NULL, NULL), EINVAL);
    FAILS(accept(pipe_to_read().near, NULL, NULL), ENOTSOCK);
}

PROGRAM(connect_leaves_the_socket_as_a_blocking_call_does) {
    struct sockaddr_in closed, address;
    int fd = socket(AF_INET, SOCK_STREAM, 0);
    bound_socket(SOCK_STREAM, &closed);
    tcp_listener(&address, 8);
    FAILS(connect_to(fd, &closed), ECONNREFUSED);
    OK(connect_to(fd, &address));
    FAILS(connect_to(fd, &address), EISCONN);
    CHECK(is_blocking(fd));
    FAILS(connect_to(socket(AF_INET, SOCK_STREAM | SOCK_NONBLOCK, 0), &address), EINPROGRESS);
}

PROGRAM(connect_keeps_the_send_timeout) {
    struct sockaddr_in address;
    int listener = tcp_listener(&address, 0), fd = socket(AF_INET, SOCK_STREAM, 0);
    struct pollfd is_full = {listener, POLLIN, 0};
    OK(connect_to(socket(AF_INET, SOCK_STREAM, 0), &address));
    EQUAL(poll(&is_full, 1, -1), 1);
    set_timeout(fd, SO_SNDTIMEO, 20);
    FAILS(connect_to(fd, &address), EINPROGRESS);
    FAILS(connect_to(fd, &address), EALREADY);
}

PROGRAM(connect_waits_while_a_unix_listener_is_full) {
    struct sockaddr_un address = {.sun_family = AF_UNIX};
    struct sockaddr *name = (struct sockaddr *)&address;
    socklen_t length = sizeof address;
    int listener = socket(AF_UNIX, SOCK_STREAM, 0), fd = socket(AF_UNIX, SOCK_STREAM, 0);
    OK(bind(listener, name, sizeof address.sun_family) || listen(listener, 0));
    OK(getsockname(listener, name, &length));
    OK(connect(socket(AF_UNIX, SOCK_STREAM, 0), name, length));
    set_timeout(fd, SO_SNDTIMEO, 10);
    FAILS(connect(fd, name, length), EAGAIN);
    set_timeout(fd, SO_SNDTIMEO, 0);
    WITH_PEER(accepts, .fd = listener) OK(connect(fd, name, length));
}
