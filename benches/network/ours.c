/* A server with a task for each connection, which gives a fixed reply or an echo.
 *
 * usage: network_ours PORT reply|echo|copy [CERTIFICATE KEY] */
#include "../c/bench.h"
#include "network.h"
#include <coweave/tls.h>

static cw_tls_config *tls;

static int reply(void *plain) {
    char buffer[BUF_LEN];
    size_t count;
    cw_stream *stream = plain;
    if (!tls || cw_tls_accept(&stream, plain, tls) == 0)
        while (cw_read(stream, buffer, sizeof buffer, &count) == 0 && count > 0)
            if (ends_request(buffer, (ssize_t)count) &&
                cw_write(stream, REPLY, REPLY_LEN, NULL) != 0)
                break;
    return cw_stream_close(stream);
}

static int echo(void *stream) {
    char buffer[ECHO_BUFFER];
    size_t count;
    while (cw_read(stream, buffer, sizeof buffer, &count) == 0 && count > 0)
        if (cw_write(stream, buffer, count, NULL) != 0)
            break;
    return cw_stream_close(stream);
}

static int echo_by_copy(void *stream) {
    cw_stream_copy(stream, stream, UINT64_MAX, NULL);
    return cw_stream_close(stream);
}

static int accept_all(void *arg) {
    char **argv = arg;
    cw_task_fn serve = strcmp(argv[2], "echo") == 0   ? echo
                       : strcmp(argv[2], "copy") == 0 ? echo_by_copy
                                                      : reply;
    cw_listener *listener;
    cw_stream *stream;
    check(cw_tcp_listen(&listener, "127.0.0.1", (uint16_t)atoi(argv[1])) == 0);
    while (cw_listener_accept(listener, &stream) == 0)
        check(cw_spawn(NULL, serve, stream, NULL) == 0);
    return cw_listener_close(listener);
}

int main(int argc, char **argv) {
    char message[512];
    if (argc != 3 && argc != 5)
        errx(2, "usage: %s PORT reply|echo|copy [CERTIFICATE KEY]", argv[0]);
    if (argc == 5 &&
        cw_tls_config_create(&tls, &(cw_tls_options){.certificate = argv[3], .key = argv[4]},
                             message, sizeof message) < 0)
        errx(1, "%s", message);
    return cw_run(accept_all, argv) != 0;
}
