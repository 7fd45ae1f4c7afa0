/* Cancelled calls, fairness, and what the dump shows. */
#include "support.h"
#include <netdb.h>
#include <sys/epoll.h>
#include <sys/select.h>
#include <sys/sendfile.h>
#include <sys/uio.h>
#include <threads.h>

/* Runs the statement that follows under a deadline, which must cut it short. */
#define CUT_SHORT_AFTER(ms)                                                                        \
    for (cw_scope * scope_, *once_ = (OK(cw_scope_enter(&scope_, ms * MS, 0)), scope_); once_;     \
         EQUAL(cw_scope_exit(scope_), CW_ETIMEDOUT), once_ = NULL)

/* Both in the middle of the call, and before it. */
#define CANCELS(call)                                                                              \
    for (int ms = 2; ms >= 0; ms -= 2)                                                             \
    CUT_SHORT_AFTER(ms) FAILS(call, ECANCELED)

static struct pair full(struct pair pair) {
    OK(fcntl(pair.near, F_SETFL, O_NONBLOCK));
    while (write(pair.near, pattern(), LARGE) > 0) {
    }
    OK(fcntl(pair.near, F_SETFL, 0));
    return pair;
}

INSIDE_TEST(every_transfer_fails_with_ecanceled) {
    int quiet = tcp_pair().near, stuck = full(unix_pair(SOCK_STREAM)).near;
    int pipe = pipe_to_read().near, terminal = terminal_pair().near;
    int stuck_pipe = full(reversed(pipe_to_read())).near, file = open("/bin/sh", O_RDONLY);
    char byte = 0;
    struct iovec part = {&byte, 1};
    struct mmsghdr message = {{.msg_iov = &part, .msg_iovlen = 1}, 0};
    CANCELS(read(quiet, &byte, 1));
    CANCELS(read(pipe, &byte, 1));
    CANCELS(read(terminal, &byte, 1));
    CANCELS(readv(quiet, &part, 1));
    CANCELS(recv(quiet, &byte, 1, MSG_WAITALL));
    CANCELS(recvfrom(quiet, &byte, 1, 0, NULL, NULL));
    CANCELS(recvmsg(quiet, &message.msg_hdr, 0));
    CANCELS(recvmmsg(quiet, &message, 1, 0, NULL));
    CANCELS(write(stuck, &byte, 1));
    CANCELS(write(stuck_pipe, &byte, 1));
    CANCELS(writev(stuck, &part, 1));
    CANCELS(send(stuck, &byte, 1, 0));
    CANCELS(sendto(stuck, &byte, 1, 0, NULL, 0));
    CANCELS(sendmsg(stuck, &message.msg_hdr, 0));
    CANCELS(sendmmsg(stuck, &message, 1, 0));
    CANCELS(sendfile(stuck, file, NULL, 1));
}

INSIDE_TEST(every_other_call_fails_with_ecanceled) {
    struct sockaddr_in address;
    int listener = tcp_listener(&address, 0), epoll = epoll_create1(0);
    struct pollfd entry = {listener, POLLIN, 0};
    struct timespec hour = {3600, 0};
    struct epoll_event event;
    CANCELS(accept(listener, NULL, NULL));
    CANCELS(accept4(listener, NULL, NULL, 0));
    CANCELS(poll(&entry, 1, -1));
    CANCELS(ppoll(&entry, 1, &hour, NULL));
    CANCELS(select(0, NULL, NULL, NULL, NULL));
    CANCELS(pselect(0, NULL, NULL, NULL, &hour, NULL));
    CANCELS(epoll_wait(epoll, &event, 1, -1));
    CANCELS(usleep(3600000000));
    CANCELS(nanosleep(&hour, NULL));
    OK(connect_to(socket(AF_INET, SOCK_STREAM, 0), &address));
    EQUAL(poll(&entry, 1, -1), 1);
    CANCELS(connect_to(socket(AF_INET, SOCK_STREAM, 0), &address));
    pid_t child = fork();
    if (child == 0)
        execlp("sleep", "sleep", "100", (char *)NULL);
    CANCELS(waitpid(child, NULL, 0));
    CANCELS(wait(NULL));
    OK(kill(child, SIGKILL));
    EQUAL(waitpid(child, NULL, 0), child);
}

INSIDE_TEST(a_cancelled_call_reports_the_time_left) {
    struct timespec hour = {3600, 0}, left = {0, 0};
    struct timeval timeout = {3600, 0};
    int fd = tcp_pair().near;
    fd_set set;
    FD_ZERO(&set);
    FD_SET(fd, &set);
    CUT_SHORT_AFTER(2) FAILS(nanosleep(&hour, &left), ECANCELED);
    CHECK(left.tv_sec > 3400 && left.tv_sec < 3600);
    left.tv_sec = 0;
    CUT_SHORT_AFTER(2) EQUAL(clock_nanosleep(CLOCK_MONOTONIC, 0, &hour, &left), ECANCELED);
    CHECK(left.tv_sec > 3400 && left.tv_sec < 3600);
    CUT_SHORT_AFTER(2) CHECK(sleep(3600) > 3400 && errno == ECANCELED);
    CUT_SHORT_AFTER(2) CHECK(thrd_sleep(&hour, NULL) < -1);
    CUT_SHORT_AFTER(2) FAILS(select(fd + 1, &set, NULL, NULL, &timeout), ECANCELED);
    CHECK(timeout.tv_sec > 3400 && timeout.tv_sec < 3600 && FD_ISSET(fd, &set));
}

INSIDE_TEST(a_sleep_that_is_resumed_after_every_error_ends) {
    struct timespec left = {0, 5 * MS};
    CUT_SHORT_AFTER(0) while (nanosleep(&left, &left) != 0) EQUAL(errno, ECANCELED);
}

static int cancels(void *scope) {
    return cw_sleep(MS) || cw_scope_cancel(scope);
}

INSIDE_TEST(a_call_that_had_moved_bytes_returns_the_count_and_the_next_fails) {
    static char buffer[LARGE];
    struct pair pairs[] = {unix_pair(SOCK_STREAM), reversed(pipe_to_read())};
    cw_scope *scope;
    for (int i = 0; i < 2; i++) {
        OK(cw_scope_enter(&scope, CW_FOREVER, 0) || cw_spawn(NULL, cancels, scope, NULL));
        ssize_t sent = write(pairs[i].near, pattern(), LARGE);
        CHECK(sent > 0 && sent < LARGE);
        FAILS(write(pairs[i].near, "x", 1), ECANCELED);
        /* There is something to read, and it stays there. */
        FAILS(read(pairs[i].far, buffer, 1), ECANCELED);
        EQUAL(cw_scope_exit(scope), CW_ECANCELED);

        OK(cw_scope_enter(&scope, CW_FOREVER, 0) || cw_spawn(NULL, cancels, scope, NULL));
        EQUAL(i ? read(pairs[i].far, buffer, LARGE)
                : recv(pairs[i].far, buffer, LARGE, MSG_WAITALL),
              sent);
        OK(memcmp(buffer, pattern(), sent));
        FAILS(read(pairs[i].far, buffer, 1), ECANCELED);
        EQUAL(cw_scope_exit(scope), CW_ECANCELED);
    }
}

INSIDE_TEST(calls_that_cannot_block_and_shielded_ones_still_work_when_cancelled) {
    struct pair pair = unix_pair(SOCK_STREAM);
    cw_scope *scope, *shield;
    char byte;
    OK(cw_scope_enter(&scope, 0, 0));
    EQUAL(read(open("/bin/sh", O_RDONLY), &byte, 1), 1);
    EQUAL(send(pair.near, "x", 1, MSG_DONTWAIT), 1);
    OK(poll(NULL, 0, 0));
    OK(cw_scope_enter(&shield, CW_FOREVER, CW_SHIELD));
    EQUAL(read(pair.far, &byte, 1), 1);
    OK(cw_scope_exit(shield) || cw_scope_exit(scope));
}

static int occupies_the_worker(void *fd) {
    char byte;
    return (int)read(*(int *)fd, &byte, 1) - 1;
}

static int offloads(void *fd) {
    return cw_offload_lookup(occupies_the_worker, fd, NULL, NULL);
}

/* Look-ups then wait, as they would for a slow server, until the result is closed. */
static int stall_look_ups(void) {
    static struct pair pair;
    pair = pipe_to_read();
    OK(cw_offload_limit_set(1) || cw_spawn(NULL, offloads, &pair.near, NULL) || cw_pause());
    return pair.far;
}

INSIDE_TEST(a_look_up_is_cancelled) {
    struct sockaddr_in address = {.sin_family = AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
    struct addrinfo *list;
    struct hostent entry, *found;
    char buffer[1024];
    int stall = stall_look_ups(), error;
    CUT_SHORT_AFTER(2) EQUAL(getaddrinfo("localhost", NULL, NULL, &list), EAI_SYSTEM);
    CUT_SHORT_AFTER(2) CHECK(getaddrinfo("localhost", NULL, NULL, &list) && errno == ECANCELED);
    CUT_SHORT_AFTER(2)
    EQUAL(getnameinfo((struct sockaddr *)&address, sizeof address, buffer, 1024, NULL, 0, 0),
          EAI_SYSTEM);
    CUT_SHORT_AFTER(2)
    CHECK(!gethostbyname("localhost") && h_errno == NETDB_INTERNAL && errno == ECANCELED);
    CUT_SHORT_AFTER(2)
    EQUAL(gethostbyname_r("localhost", &entry, buffer, 1024, &found, &error), ECANCELED);
    OK(close(stall));
}

/* The leak checkers see whether what the worker found is freed. */
INSIDE_TEST(a_look_up_that_has_begun_finishes_alone) {
    struct addrinfo *list;
    OK(cw_offload_limit_set(1));
    for (int i = 0; i < 20; i++) {
        cw_scope *scope;
        OK(cw_scope_enter(&scope, i * 20000, 0));
        if (getaddrinfo("localhost", NULL, NULL, &list) == 0)
            freeaddrinfo(list);
        else
            EQUAL(errno, ECANCELED);
        cw_scope_exit(scope);
    }
    OK(getaddrinfo("localhost", NULL, NULL, &list));
    freeaddrinfo(list);
}

static int stopped;

/* It needs the loop's timers, and not only its ready queue. */
static int stops_the_spin(void *unused) {
    (void)unused;
    OK(cw_sleep(MS));
    stopped = 1;
    return 0;
}

#define GIVES_WAY(call)                                                                            \
    for (stopped = 0, OK(cw_spawn(NULL, stops_the_spin, NULL, NULL)); !stopped;)                   \
    (void)!(call)

INSIDE_TEST(code_that_retries_for_ever_does_not_hold_the_loop) {
    struct pair pair = tcp_pair(), ended = tcp_pair();
    struct sockaddr_in closed;
    struct addrinfo *list;
    char byte;
    int refused = socket(AF_INET, SOCK_STREAM, 0);
    bound_socket(SOCK_STREAM, &closed);
    OK(close(ended.far));
    GIVES_WAY(read(ended.near, &byte, 1));
    GIVES_WAY(read(900, &byte, 1));
    GIVES_WAY(connect_to(refused, &closed));
    GIVES_WAY(waitpid(-1, NULL, WNOHANG));
    GIVES_WAY(usleep(0));
    GIVES_WAY(write(pair.far, "x", 1) + read(pair.near, &byte, 1));
    CUT_SHORT_AFTER(0) {
        GIVES_WAY(read(pair.near, &byte, 1));
        GIVES_WAY(poll(NULL, 0, -1));
        GIVES_WAY(sleep(100));
        GIVES_WAY(getaddrinfo("localhost", NULL, NULL, &list));
    }
}

INSIDE_TEST(a_deadline_ends_a_spin_on_a_call_that_does_not_block) {
    int fd = tcp_pair().near;
    char byte;
    CUT_SHORT_AFTER(2) {
        while (recv(fd, &byte, 1, MSG_DONTWAIT) < 0 && errno == EAGAIN) {
        }
        EQUAL(errno, ECANCELED);
        while (poll(NULL, 0, 0) == 0) {
        }
        EQUAL(errno, ECANCELED);
    }
}

static char *dump;

static int dumps_and_cancels(void *scope) {
    return cw_sleep(MS) || cw_pause() || cw_dump(&dump, 0) || cw_scope_cancel(scope);
}

static void check_dump(const char *name, int fd) {
    char wait[64], descriptor[64];
    snprintf(wait, sizeof wait, "waits for %s(),", name);
    snprintf(descriptor, sizeof descriptor, "watches descriptor %d\n", fd);
    int is_shown = strstr(dump, wait) && (fd < 0 || strstr(dump, descriptor));
    if (!is_shown)
        fputs(dump, stderr);
    CHECK(is_shown);
    free(dump);
}

#define SHOWS(call, name, fd)                                                                      \
    do {                                                                                           \
        cw_scope *scope;                                                                           \
        OK(cw_scope_enter(&scope, CW_FOREVER, 0));                                                 \
        OK(cw_spawn(NULL, dumps_and_cancels, scope, NULL));                                        \
        CHECK((call) != 0);                                                                        \
        EQUAL(cw_scope_exit(scope), CW_ECANCELED);                                                 \
        check_dump(name, fd);                                                                      \
    } while (0)

INSIDE_TEST(the_dump_shows_the_call_and_its_descriptor) {
    struct sockaddr_in address;
    struct addrinfo *list;
    int fd = tcp_pair().near, listener = tcp_listener(&address, 1), stall = stall_look_ups();
    struct pollfd entry = {fd, POLLIN, 0};
    char byte;
    SHOWS(read(fd, &byte, 1), "read", fd);
    SHOWS(recv(fd, &byte, 1, 0), "recv", fd);
    SHOWS(poll(&entry, 1, -1), "poll", fd);
    SHOWS(accept(listener, NULL, NULL), "accept", listener);
    SHOWS(usleep(3600000000), "usleep", -1);
    SHOWS(getaddrinfo("localhost", NULL, NULL, &list), "getaddrinfo", -1);
    OK(close(stall));
}
