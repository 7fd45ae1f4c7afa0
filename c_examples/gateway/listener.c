/* Taking connections: every loop accepts from one socket, under one --max-connections. */
#include "gateway.h"

/* One or the other. A listener that is not shared costs less for each connection. */
static cw_listener *own;
static cw_shared_listener *shared;
/* The loops that accept, and listener_stop. The last to release it closes the socket. */
static atomic_int users;
/* A semaphore for all threads: an item of no size for each connection. */
static cw_thread_chan *slots;

int listener_open(void) {
    size_t limit = options.max_connections ? (size_t)options.max_connections : SIZE_MAX;
    int status;
    if ((status = cw_thread_chan_create(&slots, 0, limit)) < 0 ||
        (status = cw_tcp_listen(&own, options.host, (uint16_t)options.port)) < 0)
        return status;
    int port = cw_listener_port(own);
    if (loops_are_pooled()) {
        if ((status = cw_listener_share(own, &shared)) < 0)
            return status;
        own = NULL;
    }
    users = loops_count() + 1;
    return port;
}

static void release_listener(void) {
    if (--users == 0)
        shared ? cw_shared_listener_close(shared) : cw_listener_close(own);
}

void listener_stop(void) {
    shared ? cw_shared_listener_shutdown(shared) : cw_listener_shutdown(own);
    release_listener();
}

static int serve_and_free_slot(void *stream) {
    int status = connection_serve(stream);
    cw_thread_chan_try_recv(slots, NULL);
    return status;
}

static int take_connection(cw_group *connections) {
    cw_stream *stream;
    int status =
        shared ? cw_shared_listener_accept(shared, &stream) : cw_listener_accept(own, &stream);
    if (status < 0)
        return status;
    if ((status = cw_thread_chan_send(slots, NULL)) == 0 &&
        (status = cw_spawn(connections, serve_and_free_slot, stream, NULL)) < 0)
        cw_thread_chan_try_recv(slots, NULL);
    if (status < 0)
        cw_stream_close(stream);
    return status;
}

int listener_serve(void *unused) {
    (void)unused;
    cw_group *connections;
    int status = cw_group_open(&connections, 0, CW_ISOLATE);
    if (status < 0)
        return status;
    while ((status = take_connection(connections)) != CW_ECLOSED && status != CW_ECANCELED) {
        if (status < 0) {
            log_line("C", "cannot take a connection: %s", cw_strerror(status));
            cw_sleep(100 * MILLISECOND); /* Out of something, which may come back. */
        }
    }
    release_listener();
    cw_group_join(connections);
    return 0;
}
