/* The servers of ours.c on bare edge-triggered epoll, with as few system calls as that allows.
 *
 * usage: network_epoll PORT reply|echo */
#define _GNU_SOURCE
#include "network.h"
#include <errno.h>
#include <sys/epoll.h>
#include <unistd.h>

enum { MAX_EVENTS = 1024 };

static bool is_echo;
static char buffer[ECHO_BUFFER];

static void watch(int poller, int fd) {
    struct epoll_event event = {.events = EPOLLIN | EPOLLRDHUP | EPOLLET, .data.fd = fd};
    if (epoll_ctl(poller, EPOLL_CTL_ADD, fd, &event))
        err(1, "epoll_ctl");
}

/* Returns whether the connection stays open. The client has one message under way at a time, which
 * fits the socket's buffer. So all connections share one buffer, and a send need never be resumed.
 */
static bool serve(int fd) {
    ssize_t length = recv(fd, buffer, is_echo ? ECHO_BUFFER : BUF_LEN, 0);
    if (length <= 0)
        return length < 0 && errno == EAGAIN;
    if (is_echo)
        return send(fd, buffer, (size_t)length, MSG_NOSIGNAL) == length;
    return !ends_request(buffer, length) || send(fd, REPLY, REPLY_LEN, MSG_NOSIGNAL) == REPLY_LEN;
}

int main(int argc, char **argv) {
    if (argc != 3)
        errx(2, "usage: %s PORT reply|echo", argv[0]);
    is_echo = strcmp(argv[2], "echo") == 0;
    int listener = listen_loopback(2, argv, SOCK_NONBLOCK), poller = epoll_create1(0);
    set_nodelay(listener); /* Connections inherit it. */
    watch(poller, listener);
    for (;;) {
        struct epoll_event events[MAX_EVENTS];
        int count = epoll_wait(poller, events, MAX_EVENTS, -1);
        for (int i = 0; i < count; i++) {
            int fd = events[i].data.fd;
            if (fd == listener) {
                while ((fd = accept4(listener, NULL, NULL, SOCK_NONBLOCK)) >= 0)
                    watch(poller, fd);
            } else if (!serve(fd) || events[i].events & EPOLLRDHUP) {
                close(fd);
            }
        }
    }
}
