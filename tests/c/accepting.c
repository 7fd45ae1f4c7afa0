/* Accepting when connections fail, descriptors run out, or the loop is busy. */
#include "streams.h"
#include <netinet/in.h>
#include <sys/socket.h>

/* The next `failures` accepts fail with `failure`. */
static int failure, failures;

#ifdef _WIN32
static const int lost_connections[] = {ECONNABORTED, ECONNRESET};

static SOCKET scripted_accept(SOCKET fd, struct sockaddr *address, int *size) {
    return failures > 0 ? failures--, (SOCKET)fail_in_winsock(failure) : accept(fd, address, size);
}

__attribute__((constructor)) static void replace_accept(void) {
    replace_winsock("accept", (void (*)(void))scripted_accept);
}
#elif defined(ON_BSD)
static const int lost_connections[] = {ECONNABORTED, ECONNRESET, EPROTO};

#ifdef __APPLE__
int accept(int fd, struct sockaddr *address, socklen_t *size) {
    return failures > 0 ? failures--, errno = failure, -1 : SYSTEMS(accept)(fd, address, size);
}
#else
int accept4(int fd, struct sockaddr *address, socklen_t *size, int flags) {
    if (failures > 0)
        return failures--, errno = failure, -1;
    return SYSTEMS(accept4)(fd, address, size, flags);
}
#endif
#else
#include <sys/syscall.h>

static const int lost_connections[] = {ECONNABORTED, ENETDOWN,   EPROTO,
                                       ENOPROTOOPT,  EHOSTDOWN,  ENONET,
                                       EHOSTUNREACH, EOPNOTSUPP, ENETUNREACH};

/* Named by a label, since C libraries differ in the type of the address. */
int scripted_accept(int, struct sockaddr *, socklen_t *, int) __asm__("accept4");
int scripted_accept(int fd, struct sockaddr *address, socklen_t *size, int flags) {
    if (failures > 0)
        return failures--, errno = failure, -1;
    return (int)syscall(SYS_accept4, fd, address, size, flags);
}
#endif

static cw_listener *plain;
static cw_shared_listener *shared;
static int port;

static void start_listening(int is_shared) {
    shared = NULL;
    OK(cw_tcp_listen(&plain, "127.0.0.1", 0));
    port = cw_listener_port(plain);
    if (is_shared)
        OK(cw_listener_share(plain, &shared));
}

static void stop_listening(void) {
    OK(shared ? cw_shared_listener_close(shared) : cw_listener_close(plain));
}

static void queue_connections(int count) {
    struct sockaddr_in to = {.sin_family = AF_INET,
                             .sin_port = htons((uint16_t)port),
                             .sin_addr.s_addr = htonl(INADDR_LOOPBACK)};
    for (int i = 0; i < count; i++) {
        int client = socket(AF_INET, SOCK_STREAM, 0);
        OK(connect(client, (struct sockaddr *)&to, sizeof to) || close(client));
    }
}

static int accept_one(waiter *unused) {
    (void)unused;
    cw_stream *stream;
    int status =
        shared ? cw_shared_listener_accept(shared, &stream) : cw_listener_accept(plain, &stream);
    return status == 0 ? cw_stream_close(stream) : status;
}

static int rounds;

static int count_rounds(void *unused) {
    while (cw_pause() == 0)
        rounds++;
    return unused != NULL;
}

WAIT_TEST(the_error_of_one_connection_does_not_reach_the_caller) {
    for (int is_shared = 0; is_shared < 2; is_shared++) {
        start_listening(is_shared);
        for (size_t i = 0; i < sizeof lost_connections / sizeof *lost_connections; i++) {
            queue_connections(1);
            failure = lost_connections[i], failures = 1;
            OK(run_waiter((waiter){.wait = accept_one}));
        }
        failure = EINVAL, failures = 1;
        EQUAL(run_waiter((waiter){.wait = accept_one}), -EINVAL);
        stop_listening();
    }
}

TASK_TEST(a_run_of_dead_connections_neither_holds_the_loop_nor_takes_a_round_each) {
    start_listening(0);
    queue_connections(1);
    OK(cw_spawn(NULL, count_rounds, NULL, NULL));
    failure = ECONNABORTED, failures = 1000;
    OK(accept_one(NULL));
    CHECK(rounds >= 2 && rounds < 250);
    stop_listening();
}

WAIT_TEST(the_hook_learns_once_why_an_accept_is_retrying) {
    catch_reports();
    for (int is_shared = 0; is_shared < 2; is_shared++) {
        char place[16];
        start_listening(is_shared);
        queue_connections(1);
        failure = EMFILE, failures = 3;
        OK(run_waiter((waiter){.wait = accept_one}));
        EQUAL(reports.count, is_shared + 1);
        EQUAL(reports.code, -EMFILE);
        snprintf(place, sizeof place, "port %d", port);
        CHECK(strstr(reports.message, place) && strstr(reports.message, cw_strerror(-EMFILE)));
        stop_listening();
    }
}

TASK_TEST(accept_no_retry_returns_a_shortage_and_the_connection_stays_queued) {
    cw_stream *stream;
    catch_reports();
    start_listening(0);
    TIMES_OUT(cw_listener_accept_no_retry(plain, &stream));
    queue_connections(1);
    failure = EMFILE, failures = 1;
    EQUAL(cw_listener_accept_no_retry(plain, &stream), -EMFILE);
    OK(cw_listener_accept_no_retry(plain, &stream));
    OK(cw_stream_close(stream));
    EQUAL(reports.count, 0);
    stop_listening();
}

TASK_TEST(a_long_queue_takes_few_of_a_busy_loops_rounds) {
    OK(cw_spawn(NULL, count_rounds, NULL, NULL));
    for (int is_shared = 0; is_shared < 2; is_shared++) {
        start_listening(is_shared);
        queue_connections(120);
        rounds = 0;
        for (int i = 0; i < 120; i++)
            OK(accept_one(NULL));
        CHECK(rounds <= 12);
        stop_listening();
    }
}

WAIT_TEST(the_tasks_of_one_loop_take_turns_at_a_shared_listener_and_a_shutdown_reaches_all) {
    waiter waiters[5];
    start_listening(1);
    cw_group *group = open_group(0, 0);
    for (int i = 0; i < 5; i++) {
        waiters[i] = (waiter){.wait = accept_one, .name = "abcde"[i]};
        start_waiter(group, &waiters[i]);
    }
    OK(cw_pause());
    queue_connections(2);
    while (strlen(events) < 2)
        OK(cw_pause());
    OK(cw_shared_listener_shutdown(shared));
    OK(cw_group_join(group));
    HAPPENED("ab");
    for (int i = 2; i < 5; i++)
        EQUAL(waiters[i].status, CW_ECLOSED);
    stop_listening();
}

static int taken;

static int accept_until_cancelled(void *unused) {
    while (accept_one(unused) == 0)
        taken++;
    return 0;
}

static int accept_and_count(void *unused) {
    OK(accept_one(unused));
    taken++;
    return 0;
}

/* Parks `tasks` tasks, has `fill` queue 120 things for them, and counts the rounds that those take.
 */
static int rounds_to_drain(int tasks, cw_task_fn take, void (*fill)(int)) {
    cw_group *group = open_group(0, 0);
    for (int i = 0; i < tasks; i++)
        OK(cw_spawn(group, take, NULL, NULL));
    OK(cw_sleep(MILLISECOND));
    fill(120);
    for (taken = 0; taken == 0;)
        OK(cw_pause());
    for (rounds = 0; taken < 120; rounds++)
        OK(cw_pause());
    OK(cw_group_cancel(group) | cw_group_join(group));
    return rounds;
}

TASK_TEST(several_acceptors_do_not_slow_a_long_queue_to_one_connection_a_round) {
    for (int is_shared = 0; is_shared < 2; is_shared++) {
        start_listening(is_shared);
        CHECK(rounds_to_drain(2, accept_until_cancelled, queue_connections) <= 24);
        CHECK(rounds_to_drain(120, accept_and_count, queue_connections) <= 24);
        stop_listening();
    }
}

static cw_udp *server, *client;

static int receive_until_cancelled(void *unused) {
    while (cw_udp_recv(server, &(char){0}, 1, NULL, NULL) == 0)
        taken++;
    return unused != NULL;
}

static void queue_datagrams(int count) {
    for (int i = 0; i < count; i++)
        EQUAL(send(cw_udp_fd(client), "x", 1, 0), 1);
}

TASK_TEST(several_receivers_do_not_slow_a_long_queue_to_one_datagram_a_round) {
    cw_address address;
    OK(cw_udp_bind(&server, "127.0.0.1", 0));
    OK(cw_udp_local_address(server, &address));
    OK(cw_udp_connect(&client, "127.0.0.1", address.port));
    CHECK(rounds_to_drain(3, receive_until_cancelled, queue_datagrams) <= 24);
    OK(cw_udp_close(server) | cw_udp_close(client));
}
