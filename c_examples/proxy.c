/* A proxy that terminates TLS on all cores, and passes each connection on to
 * one backend.
 *
 * usage: proxy PORT BACKEND_HOST BACKEND_PORT CERTIFICATE KEY IDLE_SECONDS
 *
 * It listens on loopback, or at the address in $PROXY_HOST. SIGHUP starts the
 * program anew, and hands it the listener. After that, or after SIGTERM, this
 * process accepts no more, and ends when its connections have. A second signal
 * ends it at once. */
#include <coweave.h>
#include <coweave/tls.h>
#include <err.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

/* A successor has "-" for its port. It gets the listener, and a socket on which
 * to say it is ready. */
enum { LISTENER_FD = 3, READY_FD = 4 };

static const char **arguments, *backend_host;
static uint16_t backend_port;
static int64_t idle_timeout;
static cw_tls_config *tls;
static cw_shared_listener *listener;
static cw_parallel *connections;

struct direction {
    cw_stream *from, *to;
    cw_scope *idle;
};

/* Nothing more is read until the last bytes have gone out, so a slow reader
 * slows the writer. The end is passed on as a half-close, and the other
 * direction goes on. */
static int forward(void *arg) {
    struct direction *way = arg;
    uint64_t count;
    int status;
    while ((status = cw_stream_copy_some(way->from, way->to, UINT64_MAX, &count)) == 0 && count > 0)
        cw_scope_set_timeout(way->idle, idle_timeout);
    return status < 0 ? status : cw_stream_shutdown(way->to, CW_WRITE);
}

/* A failure in one direction cancels the other. */
static int forward_both(cw_stream *client, cw_stream *backend, cw_scope *idle) {
    struct direction up = {client, backend, idle}, down = {backend, client, idle};
    cw_group *group;
    int status = cw_group_open(&group, 0, 0);
    if (status < 0)
        return status;
    if ((status = cw_spawn(group, forward, &up, NULL)) == 0 && (status = forward(&down)) < 0)
        cw_group_cancel(group);
    int joined = cw_group_join(group);
    return joined < 0 ? joined : status;
}

/* One deadline covers the handshake, connecting, and each silence in both
 * directions. */
static int serve(void *plain) {
    cw_stream *client = plain, *backend = NULL;
    cw_scope *idle;
    int status = cw_scope_enter(&idle, idle_timeout, 0);
    if (status == 0) {
        status = cw_tls_accept(&client, plain, tls);
        if (status == 0 && (status = cw_tcp_connect(&backend, backend_host, backend_port)) < 0)
            warnx("no connection to the backend: %s", cw_strerror(status));
        if (status == 0)
            status = forward_both(client, backend, idle);
        cw_scope_exit(idle);
    }
    /* After a failure, neither side may take what it has got for the whole. */
    if (status < 0) {
        cw_socket_option_set(cw_stream_fd(backend), CW_SOCKET_RESET_ON_CLOSE, 1);
        shutdown(cw_stream_fd(client), SHUT_WR); /* beneath TLS, which then sends no proper end */
    }
    cw_stream_close(backend);
    cw_stream_close(client);
    return 0;
}

/* One of these runs on each loop. A connection stays on the loop that accepted
 * it. */
static int accept_all(void *unused) {
    (void)unused;
    cw_stream *plain;
    int status;
    while ((status = cw_shared_listener_accept(listener, &plain)) == 0)
        if (cw_parallel_spawn(connections, cw_loop_index(), serve, plain, NULL) < 0)
            cw_stream_close(plain);
    return status == CW_ECLOSED ? 0 : status;
}

/* Succeeds once the successor is ready. Both then accept from one queue, so no
 * connection is refused. One that fails or hangs is killed, and this process
 * goes on. */
static int start_successor(void) {
    cw_stream *ours, *theirs;
    cw_process *successor = NULL;
    cw_scope *patience;
    int status = cw_stream_pair(&ours, &theirs);
    if (status < 0)
        return status;
    cw_child_fd fds[] = {{LISTENER_FD, cw_shared_listener_fd(listener)},
                         {READY_FD, cw_stream_fd(theirs)}};
    arguments[1] = "-";
    status = cw_process_spawn_with_fds(&successor, arguments, NULL, fds, 2);
    cw_stream_close(theirs);
    if (status == 0 && (status = cw_scope_enter(&patience, INT64_C(60000000000), 0)) == 0) {
        status = cw_read_line(ours, (char[8]){0}, 8, NULL);
        cw_scope_exit(patience);
    }
    if (status != 0 || (status = cw_process_detach(successor)) < 0)
        cw_process_close(successor);
    cw_stream_close(ours);
    return status;
}

static int wait_until_relieved(void) {
    cw_signals *signals;
    int number, status = cw_signals_open(&signals, (int[]){SIGHUP, SIGTERM, SIGINT}, 3);
    if (status < 0)
        return status;
    printf("process %d listens on port %d\n", (int)getpid(), cw_shared_listener_port(listener));
    fflush(stdout);
    if (strcmp(arguments[1], "-") == 0) {
        dprintf(READY_FD, "ready\n");
        close(READY_FD);
    }
    while ((status = cw_signals_wait(signals, &number)) == 0 && number == SIGHUP &&
           start_successor() != 0)
        warnx("the successor did not start, so this process goes on");
    cw_signals_close(signals);
    return status;
}

static int accept_on_all_loops(cw_loop_pool *pool) {
    cw_parallel *acceptors;
    int status = cw_parallel_open(&acceptors, pool, 0, 0);
    if (status < 0)
        return status;
    for (int loop = 0; loop < cw_loop_pool_size(pool) && status == 0; loop++)
        status = cw_parallel_spawn(acceptors, loop, accept_all, NULL, NULL);
    if (status == 0)
        status = wait_until_relieved();
    cw_shared_listener_shutdown(listener);
    int joined = cw_parallel_join(acceptors);
    return joined < 0 ? joined : status;
}

static int main_task(void *pool) {
    int status = cw_parallel_open(&connections, pool, 0, CW_ISOLATE);
    if (status < 0)
        return status;
    status = accept_on_all_loops(pool);
    cw_shared_listener_close(listener);
    int joined = cw_parallel_join(connections);
    return status < 0 ? status : joined;
}

static double number_in(const char *text, double least, double most) {
    char *end;
    double number = strtod(text, &end);
    if (end == text || *end || !(number >= least && number <= most))
        errx(2, "%s is not a number from %g to %g", text, least, most);
    return number;
}

static void check(int status, const char *what) {
    if (status < 0)
        errx(1, "%s: %s", what, cw_strerror(status));
}

int main(int argc, const char **argv) {
    if (argc != 7)
        errx(2, "usage: %s PORT BACKEND_HOST BACKEND_PORT CERTIFICATE KEY IDLE_SECONDS", argv[0]);
    arguments = argv;
    backend_host = argv[2];
    backend_port = (uint16_t)number_in(argv[3], 1, UINT16_MAX);
    idle_timeout = (int64_t)(number_in(argv[6], 0.001, 86400) * 1e9);

    char message[512];
    cw_tls_options options = {.certificate = argv[4], .key = argv[5]};
    if (cw_tls_config_create(&tls, &options, message, sizeof message) < 0)
        errx(1, "%s", message);

    cw_listener *own;
    cw_loop_pool *pool;
    check(strcmp(argv[1], "-") == 0 ? cw_listener_adopt(&own, LISTENER_FD)
                                    : cw_tcp_listen(&own, getenv("PROXY_HOST"),
                                                    (uint16_t)number_in(argv[1], 0, UINT16_MAX)),
          "cannot listen");
    check(cw_listener_share(own, &listener), "cannot share the listener");
    check(cw_loop_pool_create(&pool, 0), "cannot start the loops");
    check(cw_run(main_task, pool), "cannot go on");
    cw_loop_pool_destroy(pool);
    cw_tls_config_destroy(tls);
    return 0;
}
