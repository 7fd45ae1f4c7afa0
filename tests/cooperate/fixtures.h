/* Descriptors and clocks for the tests here, in plain POSIX. Every socket is on loopback. */
#ifndef FIXTURES_H
#define FIXTURES_H

#include "../c/check.h"
#include <arpa/inet.h>
#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <sys/socket.h>
#include <sys/time.h>
#include <time.h>

#define FAILS(call, error)                                                                         \
    do {                                                                                           \
        errno = 0;                                                                                 \
        EQUAL(call, -1);                                                                           \
        EQUAL(errno, error);                                                                       \
    } while (0)

/* More than any buffer of the kernel's takes. */
enum { LARGE = 1 << 20 };

struct pair {
    int near, far;
};

static inline long milliseconds(void) {
    struct timespec now;
    OK(clock_gettime(CLOCK_MONOTONIC, &now));
    return now.tv_sec * 1000 + now.tv_nsec / 1000000;
}

static inline void set_option(int fd, int option, int value) {
    OK(setsockopt(fd, SOL_SOCKET, option, &value, sizeof value));
}

static inline void set_timeout(int fd, int option, int ms) {
    struct timeval time = {ms / 1000, ms % 1000 * 1000};
    OK(setsockopt(fd, SOL_SOCKET, option, &time, sizeof time));
}

static inline int is_blocking(int fd) {
    return !(fcntl(fd, F_GETFL) & O_NONBLOCK);
}

static inline int bound_socket(int type, struct sockaddr_in *address) {
    int fd = socket(AF_INET, type, 0);
    socklen_t length = sizeof *address;
    memset(address, 0, sizeof *address);
    address->sin_family = AF_INET;
    address->sin_addr.s_addr = htonl(INADDR_LOOPBACK);
    OK(bind(fd, (struct sockaddr *)address, length));
    OK(getsockname(fd, (struct sockaddr *)address, &length));
    return fd;
}

static inline int tcp_listener(struct sockaddr_in *address, int backlog) {
    int fd = bound_socket(SOCK_STREAM, address);
    set_option(fd, SO_RCVBUF, 65536);
    OK(listen(fd, backlog));
    return fd;
}

static inline int connect_to(int fd, const struct sockaddr_in *address) {
    return connect(fd, (const struct sockaddr *)address, sizeof *address);
}

static inline struct pair tcp_pair(void) {
    struct sockaddr_in address;
    int listener = tcp_listener(&address, 1);
    struct pair pair = {socket(AF_INET, SOCK_STREAM, 0), -1};
    set_option(pair.near, SO_SNDBUF, 65536);
    OK(connect_to(pair.near, &address));
    CHECK((pair.far = accept(listener, NULL, NULL)) >= 0);
    OK(close(listener));
    return pair;
}

static inline struct pair unix_pair(int type) {
    int fds[2];
    OK(socketpair(AF_UNIX, type, 0, fds));
    struct pair pair = {fds[0], fds[1]};
    return pair;
}

static inline struct pair pipe_to_read(void) {
    int fds[2];
    OK(pipe(fds));
    struct pair pair = {fds[0], fds[1]};
    return pair;
}

static inline struct pair reversed(struct pair pair) {
    struct pair other = {pair.far, pair.near};
    return other;
}

/* `near` is the terminal, and `far` its master. */
static inline struct pair terminal_pair(void) {
    struct pair pair = {-1, posix_openpt(O_RDWR | O_NOCTTY)};
    OK(unlockpt(pair.far));
    CHECK((pair.near = open(ptsname(pair.far), O_RDWR | O_NOCTTY)) >= 0);
    return pair;
}

/* LARGE bytes in which a lost or repeated part shows. */
static inline char *pattern(void) {
    static char bytes[LARGE];
    for (int i = bytes[1] ? LARGE : 0; i < LARGE; i++)
        bytes[i] = (char)(i % 251);
    return bytes;
}

#endif
