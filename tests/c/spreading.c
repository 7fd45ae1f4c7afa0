/* A shared listener's connections are spread evenly over the threads that accept from it.
 *
 * The threads run simulations, whose time is counted in rounds, and keep in step with each other.
 * So no loop waits too long for another by accident, however slow the machine is. */
#include "cores.h"

enum { CONNECTIONS = 500 };

static cw_shared_listener *shared;
static atomic_int accepting, accepted;

typedef struct server {
    pthread_t thread;
    struct server *other;
    int round_length, closes_at_once, count, is_done;
    atomic_int elapsed; /* the sum of the lengths of its rounds */
    cw_stream *streams[CONNECTIONS];
} server;

static int keep_in_step(void *arg) {
    server *own = arg;
    for (int round = 0; !own->is_done; round++) {
        if (round == 3) /* By now the other task has found the queue empty. */
            count_up(&accepting);
        OK(cw_pause());
        own->elapsed += own->round_length;
        hog_until(&own->other->elapsed, own->elapsed);
    }
    own->elapsed = INT32_MAX;
    return 0;
}

static int accept_all(void *arg) {
    server *own = arg;
    cw_stream *stream;
    cw_group *group = open_group(0, 0);
    OK(cw_spawn(group, keep_in_step, own, NULL));
    for (; cw_shared_listener_accept(shared, &stream) == 0; count_up(&accepted)) {
        own->streams[own->count++] = stream;
        if (own->closes_at_once)
            OK(cw_stream_close(stream));
    }
    own->is_done = 1;
    for (int i = 0; i < own->count && !own->closes_at_once; i++)
        OK(cw_stream_close(own->streams[i]));
    return cw_group_join(group);
}

static void *simulate_server(void *own) {
    OK(cw_simulate(accept_all, own, NULL));
    return NULL;
}

static void share_listener(void) {
    cw_listener *listener;
    OK(cw_tcp_listen(&listener, NULL, 0));
    OK(cw_listener_share(listener, &shared));
}

static void connect_once(void) {
    cw_stream *client;
    OK(cw_tcp_connect(&client, "127.0.0.1", (uint16_t)cw_shared_listener_port(shared)));
    OK(cw_stream_close(client));
}

static void serve_with_two(server servers[2]) {
    share_listener();
    servers[0].other = &servers[1], servers[1].other = &servers[0];
    for (int i = 0; i < 2; i++)
        OK(pthread_create(&servers[i].thread, NULL, simulate_server, &servers[i]));
    hog_until(&accepting, 2);
    for (int i = 0; i < CONNECTIONS; i++)
        connect_once();
    hog_until(&accepted, CONNECTIONS);
    OK(cw_shared_listener_shutdown(shared));
    for (int i = 0; i < 2; i++)
        OK(pthread_join(servers[i].thread, NULL));
    OK(cw_shared_listener_close(shared));
}

TASK_TEST(a_loop_that_wakes_late_still_gets_its_half) {
    static server servers[2] = {{.round_length = 1}, {.round_length = 5}};
    serve_with_two(servers);
    /* The balance allows 11, and an accept that is under way counts as a connection. */
    CHECK(abs(servers[0].count - servers[1].count) <= 20);
}

TASK_TEST(only_open_connections_count) {
    static server servers[2] = {{.round_length = 1}, {.round_length = 5, .closes_at_once = 1}};
    serve_with_two(servers);
    CHECK(servers[0].count <= 8);
}

static int accept_one(void *unused) {
    (void)unused;
    cw_stream *stream;
    OK(cw_shared_listener_accept(shared, &stream));
    return cw_stream_close(stream);
}

static void *accept_one_and_leave(void *unused) {
    OK(cw_run(accept_one, unused));
    return NULL;
}

static int connect_main(void *unused) {
    (void)unused;
    connect_once();
    return 0;
}

static void *connect_from_a_thread(void *unused) {
    OK(cw_run(connect_main, unused));
    return NULL;
}

/* Accepts 20 connections, after some that it closes at once. Returns the milliseconds that it took.
 */
static int accept_and_time(void *short_ones) {
    cw_stream *streams[20];
    for (int i = -*(int *)short_ones; i < 20; i++) {
        on_another_thread(connect_from_a_thread, NULL);
        OK(i < 0 ? accept_one(NULL) : cw_shared_listener_accept(shared, &streams[i]));
    }
    for (int i = 0; i < 20; i++)
        OK(cw_stream_close(streams[i]));
    return (int)(cw_now() / MILLISECOND);
}

static int time_beside_a_loop_that_has_left(int short_ones) {
    share_listener();
    connect_from_a_thread(NULL);
    on_another_thread(accept_one_and_leave, NULL);
    int milliseconds = cw_simulate(accept_and_time, &short_ones, NULL);
    OK(cw_shared_listener_close(shared));
    return milliseconds;
}

TEST(a_loop_that_accepts_no_more_holds_the_others_up_only_once) {
    EQUAL(time_beside_a_loop_that_has_left(0), 10);
}

TEST(a_loop_whose_connections_are_short_waits_for_no_other) {
    EQUAL(time_beside_a_loop_that_has_left(20), 0);
}
