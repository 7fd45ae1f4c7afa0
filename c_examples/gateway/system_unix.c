/* system.h, for Unix. */
#include "system.h"

#ifndef _WIN32
#include <arpa/inet.h>
#include <errno.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <poll.h>
#include <signal.h>
#include <sys/resource.h>
#include <sys/socket.h>

static sigset_t first_mask;

void prepare_process(void) {
    pthread_sigmask(SIG_SETMASK, NULL, &first_mask);
    signal(SIGPIPE, SIG_IGN); /* The library raises none, but a log that is a pipe could. */
    struct rlimit descriptors;
    if (getrlimit(RLIMIT_NOFILE, &descriptors) == 0) {
        descriptors.rlim_cur = descriptors.rlim_max;
        setrlimit(RLIMIT_NOFILE, &descriptors);
    }
}

int restore_signal_mask(void *unused) {
    (void)unused;
    return -pthread_sigmask(SIG_SETMASK, &first_mask, NULL);
}

enum ending client_ending(cw_stream *stream) {
    struct pollfd client = {.fd = cw_stream_fd(stream), .events = POLLRDHUP};
    if (poll(&client, 1, 0) <= 0)
        return STILL_SENDING;
    return client.revents & (POLLERR | POLLHUP) ? RESET : FINISHED;
}

int limit_unsent_bytes(cw_stream *stream, int limit) {
    int fd = cw_stream_fd(stream);
    return setsockopt(fd, IPPROTO_TCP, TCP_NOTSENT_LOWAT, &limit, sizeof limit) < 0 ? -errno : 0;
}

bool is_ipv6_address(const char *text) {
    return inet_pton(AF_INET6, text, &(struct in6_addr){0}) == 1;
}
#endif
