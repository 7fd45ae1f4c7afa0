/* Racing a name's addresses, and queueing for a Unix listener that is full. */
#include "resolver.h"
#include "streams.h"
#include <poll.h>
#include <sys/un.h>

/* While it is set, each connect notes its family, and fails with the next of these unless that is
 * zero. */
static const int *scripted_errors;

static int next_error(const struct sockaddr *address) {
    if (!scripted_errors)
        return 0;
    note(address->sa_family == AF_INET6 ? '6' : '4');
    return *scripted_errors++;
}

#ifdef _WIN32
static int scripted_connect(SOCKET fd, const struct sockaddr *address, int size) {
    int error = next_error(address);
    return error ? fail_in_winsock(error) : connect(fd, address, size);
}

__attribute__((constructor)) static void replace_connect(void) {
    replace_winsock("connect", (void (*)(void))scripted_connect);
}
#elif defined(ON_BSD)
int connect(int fd, const struct sockaddr *address, socklen_t size) {
    int error = next_error(address);
    return error ? errno = error, -1 : SYSTEMS(connect)(fd, address, size);
}
#else
#include <sys/syscall.h>

/* Named by a label, since C libraries differ in the type of the address. */
int scripted_connect(int, const struct sockaddr *, socklen_t) __asm__("connect");
int scripted_connect(int fd, const struct sockaddr *address, socklen_t size) {
    int error = next_error(address);
    return error ? errno = error, -1 : (int)syscall(SYS_connect, fd, address, size);
}
#endif

static cw_stream *connected;
static cw_listener *live;
static int port;

static int connect_to(waiter *w) {
    return cw_tcp_connect(&connected, w->pointer, (uint16_t)port);
}

static int race(const char *name) {
    return run_waiter((waiter){.wait = connect_to, .pointer = (void *)name});
}

static struct sockaddr_in address_at(const char *host) {
    return (struct sockaddr_in){.sin_family = AF_INET,
                                .sin_port = htons((uint16_t)port),
                                .sin_addr.s_addr = inet_addr(host)};
}

/* The port may be taken at another address, as by an earlier run's connection in TIME_WAIT. */
static int is_port_free_at(const char *host) {
    struct sockaddr_in at = address_at(host);
    int probe = socket(AF_INET, SOCK_STREAM, 0);
    int is_free = bind(probe, (struct sockaddr *)&at, sizeof at) == 0;
    OK(close(probe));
    return is_free;
}

/* Listens on 127.0.0.1, and starts what a lookup needs, so that descriptors can be counted. */
static void listen_live(void) {
    OK(cw_host_resolve("hosts:127.0.0.1", 0, &(cw_address){0}, 1, NULL));
    for (int tries = 0;; tries++) {
        CHECK(tries < 100);
        OK(cw_tcp_listen(&live, "127.0.0.1", 0));
        port = cw_listener_port(live);
        if (is_port_free_at("127.0.0.2") && is_port_free_at("127.0.0.3"))
            return;
        OK(cw_listener_close(live));
    }
}

/* A listener whose queue is full, so that it answers no one. */
static int listen_silently(const char *host) {
    struct sockaddr_in at = address_at(host);
    int listener = socket(AF_INET, SOCK_STREAM, 0), filler = socket(AF_INET, SOCK_STREAM, 0);
    OK(bind(listener, (struct sockaddr *)&at, sizeof at) || listen(listener, 0));
    OK(connect(filler, (struct sockaddr *)&at, sizeof at));
    EQUAL(poll(&(struct pollfd){listener, POLLIN, 0}, 1, -1), 1);
    return listener;
}

static void check_winner(const char *host) {
    cw_address peer;
    OK(cw_stream_peer_address(connected, &peer));
    OK(strcmp(peer.host, host));
    OK(cw_stream_close(connected));
}

static void await_descriptors(int count) {
    while (open_descriptors() != count)
        OK(cw_sleep(MILLISECOND));
}

WAIT_TEST(a_silent_address_delays_the_next_by_a_moment_and_is_then_closed) {
    listen_live();
    listen_silently("127.0.0.2");
    int descriptors = open_descriptors();
    int64_t start = cw_now();
    cw_scope *limit = enter_scope(60000 * MILLISECOND, 0);
    OK(race("hosts:127.0.0.2,127.0.0.1"));
    OK(cw_scope_exit(limit));
    CHECK(cw_now() - start >= 250 * MILLISECOND);
    check_winner("127.0.0.1");
    EQUAL(open_descriptors(), descriptors);
    OK(cw_listener_close(live));
}

WAIT_TEST(an_earlier_attempt_goes_on_beside_a_later_one_and_may_win) {
    listen_live();
    int slow = listen_silently("127.0.0.2");
    listen_silently("127.0.0.3");
    int descriptors = open_descriptors();
    waiter w = {.wait = connect_to, .pointer = "hosts:127.0.0.2,127.0.0.3"};
    cw_group *group = open_group(0, 0);
    start_waiter(group, &w);
    await_descriptors(descriptors + 2);
    OK(close(accept(slow, NULL, NULL)));
    OK(cw_group_join(group) | w.status);
    check_winner("127.0.0.2");
    EQUAL(open_descriptors(), descriptors);
    OK(cw_listener_close(live));
}

WAIT_TEST(cancellation_closes_every_attempt) {
    listen_live();
    listen_silently("127.0.0.2");
    int descriptors = open_descriptors();
    waiter w = {.wait = connect_to, .pointer = "hosts:127.0.0.2,127.0.0.2"};
    cw_group *group = open_group(0, 0);
    start_waiter(group, &w);
    await_descriptors(descriptors + 2);
    OK(cw_group_cancel(group) | cw_group_join(group));
    EQUAL(w.status, CW_ECANCELED);
    EQUAL(open_descriptors(), descriptors);
    OK(cw_listener_close(live));
}

WAIT_TEST(the_families_alternate) {
    scripted_errors = (int[]){EACCES, EACCES, EACCES, EACCES, EACCES};
    EQUAL(race("hosts:::1,::1,::1,127.0.0.1,127.0.0.2"), -EACCES);
    HAPPENED("64646");
}

WAIT_TEST(the_most_telling_error_is_returned_wherever_it_comes) {
    int rising[] = {ENETUNREACH, EHOSTUNREACH, ETIMEDOUT, ECONNREFUSED, ENOBUFS};
    for (int i = 1; i < 5; i++) {
        scripted_errors = (int[]){rising[i - 1], rising[i], rising[i - 1]};
        EQUAL(race("hosts:127.0.0.1,127.0.0.2,127.0.0.3"), -rising[i]);
    }
}

WAIT_TEST(an_address_that_finds_no_descriptor_while_another_is_tried_keeps_its_place) {
    listen_live();
    listen_silently("127.0.0.2");
    scripted_errors = (int[]){0, ENOBUFS, 0};
    OK(race("hosts:127.0.0.2,127.0.0.1"));
    HAPPENED("444");
    check_winner("127.0.0.1");
    OK(cw_listener_close(live));
}

static int connect_to_path(waiter *w) {
    cw_stream *stream;
    int status = cw_unix_connect(&stream, w->pointer);
    return status == 0 ? cw_stream_close(stream) : status;
}

WAIT_TEST(tasks_that_wait_for_a_full_unix_listener_connect_in_order) {
    struct sockaddr_un at = {.sun_family = AF_UNIX};
    strcpy(at.sun_path, scratch());
    int listener = socket(AF_UNIX, SOCK_STREAM, 0);
    OK(bind(listener, (struct sockaddr *)&at, sizeof at) || listen(listener, 0));
    OK(run_waiter((waiter){.wait = connect_to_path, .pointer = at.sun_path}));
    waiter waiters[3];
    cw_group *group = open_group(0, 0);
    for (int i = 0; i < 3; i++) {
        waiters[i] = (waiter){.wait = connect_to_path, .pointer = at.sun_path, .name = "abc"[i]};
        if (i == 2) /* There is room as the last one comes, but it is the first one's. */
            OK(close(accept(listener, NULL, NULL)));
        start_waiter(group, &waiters[i]);
    }
    for (int i = 0; i < 2; i++) {
        OK(cw_fd_wait(listener, CW_READ, NULL));
        OK(close(accept(listener, NULL, NULL)));
    }
    OK(cw_group_join(group));
    HAPPENED("abc");
}
