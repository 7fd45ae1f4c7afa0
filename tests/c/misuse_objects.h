/* The objects that the rows of misuse.c work on. Each is made so that a wait on it ends at once. */
#ifndef MISUSE_OBJECTS_H
#define MISUSE_OBJECTS_H

#include "support.h"
#include <arpa/inet.h>
#include <signal.h>
#include <sys/socket.h>

/* Its type and name; how to make `have.name`; and how to free one, which is called `it`. */
#define OBJECTS(X)                                                                                 \
    X(cw_scope, scope, cw_scope_enter(&have.scope, CW_FOREVER, 0), cw_scope_exit(it))              \
    X(cw_group, group, cw_group_open(&have.group, 0, 0), cw_group_join(it))                        \
    X(cw_parallel, parallel, make_parallel(), cw_parallel_join(it))                                \
    X(cw_loop_pool, loops, cw_loop_pool_create(&have.loops, 1), cw_loop_pool_destroy(it))          \
    X(cw_thread_chan, thread_chan, make_thread_chan(), cw_thread_chan_destroy(it))                 \
    X(cw_shared_listener, shared, make_shared(), cw_shared_listener_close(it))                     \
    X(cw_detached_stream, detached, make_detached(), cw_detached_stream_close(it))                 \
    X(cw_task, task, cw_task_start(&have.task, NULL, succeed, NULL, NULL), cw_task_detach(it))     \
    X(cw_coro, coro, make_coro(&have.coro, 1), cw_coro_destroy(it))                                \
    X(cw_coro, unstarted, make_coro(&have.unstarted, 0), cw_coro_destroy(it))                      \
    X(cw_coro, finished, make_coro(&have.finished, 2), cw_coro_destroy(it))                        \
    X(cw_loop, loop, !(have.loop = loop), it == loop ? 0 : cw_loop_destroy(it))                    \
    X(cw_chan, chan, make_chan(&have.chan), cw_chan_destroy(it))                                   \
    X(cw_chan, closed, cw_chan_close(have.closed = int_channel(0)), cw_chan_destroy(it))           \
    X(cw_chan, retained, make_retained(), cw_chan_release(it))                                     \
    X(cw_condition, condition, cw_condition_create(&have.condition), cw_condition_destroy(it))     \
    X(cw_event, event, cw_event_create(&have.event) || cw_event_set(have.event),                   \
      cw_event_destroy(it))                                                                        \
    X(cw_mutex, mutex, cw_mutex_create(&have.mutex), cw_mutex_destroy(it))                         \
    X(cw_mutex, locked, cw_mutex_create(&have.locked) || cw_mutex_lock(have.locked),               \
      cw_mutex_destroy(it))                                                                        \
    X(cw_semaphore, semaphore, cw_semaphore_create(&have.semaphore, 1), cw_semaphore_destroy(it))  \
    X(cw_resource_pool, resources, make_resources(), cw_resource_pool_destroy(it))                 \
    X(cw_connection_pool, connections, make_connections(), cw_connection_pool_destroy(it))         \
    X(cw_rwlock, rwlock, cw_rwlock_create(&have.rwlock), cw_rwlock_destroy(it))                    \
    X(cw_rwlock, read_locked,                                                                      \
      cw_rwlock_create(&have.read_locked) || cw_rwlock_read(have.read_locked),                     \
      cw_rwlock_destroy(it))                                                                       \
    X(cw_ticker, ticker, cw_ticker_create(&have.ticker, 1), cw_ticker_destroy(it))                 \
    X(cw_wait_queue, queue, cw_wait_queue_create(&have.queue), cw_wait_queue_destroy(it))          \
    X(cw_waker, waker, cw_wait("waker", poll_for_waker, &have.waker), cw_waker_release(it))        \
    X(cw_future, future, make_future(), cw_future_destroy(it))                                     \
    X(cw_promise, promise, make_promise(), cw_promise_complete(it, NULL))                          \
    X(cw_writer, writer, make_stream() || cw_writer_create(&have.writer, have.stream, 0),          \
      cw_writer_destroy(it))                                                                       \
    X(cw_directory_entry, entries, 0, (free(it), 0))                                               \
    X(cw_stream, stream, make_stream(), cw_stream_close(it))                                       \
    X(cw_stream, peer, 0 /* It comes with the stream or the listener. */, cw_stream_close(it))     \
    X(cw_stream, unix_stream, make_unix_stream(), cw_stream_close(it))                             \
    X(cw_stream, file, make_file(), cw_stream_close(it))                                           \
    X(cw_listener, listener, make_listener(), cw_listener_close(it))                               \
    X(cw_listener, unix_listener, cw_unix_listen(&have.unix_listener, socket_path()),              \
      cw_listener_close(it))                                                                       \
    X(cw_udp, udp, make_udp(), cw_udp_close(it))                                                   \
    X(cw_udp, other_udp, 0, cw_udp_close(it))                                                      \
    X(cw_signals, signals, cw_signals_open(&have.signals, &(int){SIGUSR1}, 1) || raise(SIGUSR1),   \
      cw_signals_close(it))                                                                        \
    X(char, text, 0, (free(it), 0))                                                                \
    X(cw_process, process, cw_process_spawn(&have.process, program, NULL), cw_process_close(it))

#define OBJECT_FIELD(type, name, make, release) type *name;
static struct objects { OBJECTS(OBJECT_FIELD) } have, made;

static cw_loop *loop;
static int item;
static void *const two_resources[] = {&item, &loop};
#ifdef _WIN32
static const char *const program[] = {"hostname", NULL};
#define NULL_DEVICE "NUL"
#else
static const char *const program[] = {"true", NULL};
#define NULL_DEVICE "/dev/null"
#endif

static int succeed(void *arg) {
    (void)arg;
    return 0;
}

static int poll_for_waker(void *waker, cw_waiter *waiter) {
    return cw_waiter_waker(waiter, waker) != CW_PENDING;
}

static void *yield_once(cw_coro *co, void *arg) {
    cw_coro_yield(co, NULL, NULL);
    return arg;
}

static const char *socket_path(void) {
    static char path[64];
    snprintf(path, sizeof path, "/tmp/coweave-misuse-%d", (int)getpid());
    return path;
}

static int make_coro(cw_coro **co, int resumes) {
    OK(cw_coro_create(co, yield_once, NULL, NULL));
    while (resumes--)
        CHECK(cw_coro_resume(*co, NULL, NULL) >= 0);
    return 0;
}

/* It has one item, and room for one more. */
static int make_chan(cw_chan **chan) {
    return cw_chan_try_send(*chan = int_channel(2), &item);
}

static int make_retained(void) {
    return cw_chan_retain(have.retained = int_channel(0)) || cw_chan_destroy(have.retained);
}

/* The first is out. */
static int make_resources(void) {
    void *first;
    OK(cw_resource_pool_create(&have.resources, two_resources, 2));
    return cw_resource_pool_acquire(have.resources, &first);
}

static int open_item(void *context, void **connection) {
    (void)context;
    *connection = &item;
    return 0;
}

static void close_item(void *context, void *connection) {
    (void)context, (void)connection;
}

/* One is out. */
static int make_connections(void) {
    void *first;
    OK(cw_connection_pool_create(&have.connections, 2, open_item, close_item, NULL));
    return cw_connection_pool_acquire(have.connections, &first);
}

static int make_future(void) {
    cw_promise *promise;
    return cw_future_create(&have.future, &promise, NULL) || cw_promise_complete(promise, NULL);
}

static int make_promise(void) {
    cw_future *future;
    return cw_future_create(&future, &have.promise, NULL) || cw_future_destroy(future);
}

static int stream_fd;

/* It has a line to read. */
static int make_unix_stream(void) {
    OK(cw_stream_pair(&have.unix_stream, &have.peer));
    return cw_write(have.peer, "x", 1, NULL);
}

static int make_stream(void) {
    connect_pair(&have.stream, &have.peer);
    stream_fd = cw_stream_fd(have.stream);
    return cw_write(have.peer, "line\n", 5, NULL);
}

static int null_device(void) {
    FILE *file = fopen(NULL_DEVICE, "r");
    CHECK(file);
    int fd = dup(fileno(file));
    OK(fclose(file));
    return fd;
}

static int make_file(void) {
    FILE *file = tmpfile();
    CHECK(file);
    return cw_stream_adopt(&have.file, dup(fileno(file))) || fclose(file);
}

static uint16_t listener_port;

/* It has a connection to accept. */
static int make_listener(void) {
    OK(cw_tcp_listen(&have.listener, "127.0.0.1", 0));
    listener_port = (uint16_t)cw_listener_port(have.listener);
    return cw_tcp_connect(&have.peer, "127.0.0.1", listener_port);
}

static int make_parallel(void) {
    OK(cw_loop_pool_create(&have.loops, 1));
    return cw_parallel_open(&have.parallel, have.loops, 0, 0);
}

/* It has one item, and room for one more. */
static int make_thread_chan(void) {
    OK(cw_thread_chan_create(&have.thread_chan, sizeof item, 2));
    return cw_thread_chan_try_send(have.thread_chan, &item);
}

static int make_shared(void) {
    OK(make_listener());
    OK(cw_listener_share(have.listener, &have.shared));
    have.listener = NULL;
    return 0;
}

static int make_detached(void) {
    OK(make_stream());
    OK(cw_stream_detach(have.stream, &have.detached));
    have.stream = NULL;
    return 0;
}

/* A socket on loopback, for a call to take over. */
static int bound_socket(int type) {
    struct sockaddr_in address = {.sin_family = AF_INET, .sin_addr.s_addr = htonl(INADDR_LOOPBACK)};
    int fd = socket(AF_INET, type, 0);
    OK(bind(fd, (struct sockaddr *)&address, sizeof address));
    OK(type == SOCK_STREAM ? listen(fd, 1) : 0);
    return fd;
}

static cw_address udp_address;

/* It has sent itself a datagram. */
static int make_udp(void) {
    OK(cw_udp_bind(&have.udp, "127.0.0.1", 0));
    OK(cw_udp_local_address(have.udp, &udp_address));
    return cw_udp_send(have.udp, "x", 1, &udp_address);
}

/* Makes those that `call` names, other than as the place for a new one. */
static void make_objects(const char *call) {
#define MAKE_OBJECT(type, name, make, release)                                                     \
    if (strstr(call, "(" #name ")") && !strstr(call, "MADE(" #name ")"))                           \
        OK(make);
    OBJECTS(MAKE_OBJECT)
}

static void free_set(struct objects *set) {
#define FREE_OBJECT(type, name, make, release)                                                     \
    if (set->name) {                                                                               \
        type *it = set->name;                                                                      \
        set->name = NULL;                                                                          \
        OK(release);                                                                               \
    }
    OBJECTS(FREE_OBJECT)
}

static void free_objects(void) {
    free_set(&made);
    free_set(&have);
}

#endif
