/* system.h, for Windows. */
#include "system.h"

#ifdef _WIN32
#include <errno.h>
#include <ws2tcpip.h>

/* Windows has no SIGPIPE, no limit on sockets to raise, and no signal masks. */
void prepare_process(void) {}

int restore_signal_mask(void *unused) {
    (void)unused;
    return 0;
}

/* Here POLLHUP means only that the client has finished. */
enum ending client_ending(cw_stream *stream) {
    WSAPOLLFD client = {.fd = (SOCKET)cw_stream_fd(stream), .events = POLLRDNORM};
    if (WSAPoll(&client, 1, 0) <= 0)
        return STILL_SENDING;
    return client.revents & POLLERR ? RESET : client.revents & POLLHUP ? FINISHED : STILL_SENDING;
}

int limit_unsent_bytes(cw_stream *stream, int limit) {
    SOCKET client = (SOCKET)cw_stream_fd(stream);
    return setsockopt(client, SOL_SOCKET, SO_SNDBUF, (char *)&limit, sizeof limit) ? -EIO : 0;
}

bool is_ipv6_address(const char *text) {
    return inet_pton(AF_INET6, text, &(struct in6_addr){0}) == 1;
}
#endif
