/* The example proxy, which $PROXY names. It runs in the folder of the TLS tests' certificates. */
#include "../c/streams.h"
#include <coweave/tls.h>
#include <glob.h>
#include <sys/socket.h>

static cw_listener *backend;
static cw_tls_config *trust;
static cw_process *proxy, *watchdog;
static cw_stream *banners, *lifeline;
static int port, serving_id;

static void read_banner(void) {
    char line[128];
    OK(cw_read_line(banners, line, sizeof line, NULL));
    EQUAL(sscanf(line, "process %d listens on port %d", &serving_id, &port), 2);
}

static void start_with_key(const char *idle_seconds, const char *key) {
    char backend_port[8], group[16];
    CHECK(getenv("PROXY"));
    OK(cw_tls_config_create(&trust, &(cw_tls_options){.roots = "root.pem"}, NULL, 0));
    OK(cw_tcp_listen(&backend, "127.0.0.1", 0));
    sprintf(backend_port, "%d", cw_listener_port(backend));
    OK(unsetenv("PROXY_HOST"));
    OK(cw_process_spawn(&proxy,
                        (const char *[]){getenv("PROXY"), "0", "127.0.0.1", backend_port,
                                         "server.pem", key, idle_seconds, NULL},
                        &(cw_process_options){.output = {.mode = CW_STDIO_PIPE, .stream = &banners},
                                              .error.mode = CW_STDIO_OUTPUT,
                                              .flags = CW_PROCESS_OWN_GROUP}));
    /* If the test fails, this ends the proxy and its successors. */
    sprintf(group, "-%d", cw_process_id(proxy));
    OK(cw_process_spawn(
        &watchdog, (const char *[]){"bash", "-c", "read; kill -KILL -- $0", group, NULL},
        &(cw_process_options){.input = {.mode = CW_STDIO_PIPE, .stream = &lifeline}}));
    read_banner();
}

static void start(const char *idle_seconds) {
    start_with_key(idle_seconds, "server.key");
}

/* Every process ends, and neither it nor ASan has anything more to say. */
static void await_end(void) {
    int code, lines = 0;
    for (char line[1024]; cw_read_line(banners, line, sizeof line, NULL) == 0; lines++)
        fprintf(stderr, "%s\n", line);
    EQUAL(lines, 0);
    OK(cw_process_wait(proxy, &code, NULL));
    EQUAL(code, 0);
    OK(cw_process_close(watchdog));
}

static void stop(void) {
    OK(kill(serving_id, SIGTERM));
    await_end();
}

static void connect_through(cw_stream **client, cw_stream **served) {
    cw_stream *plain;
    OK(cw_tcp_connect(&plain, "127.0.0.1", (uint16_t)port));
    OK(cw_tls_connect(client, plain, "localhost", trust));
    OK(cw_listener_accept(backend, served));
}

static void converse(cw_stream *one, cw_stream *other) {
    send_text(one, "question\n");
    NEXT_LINE(other, "question");
    send_text(other, "answer\n");
    NEXT_LINE(one, "answer");
}

static int read_status(cw_stream *stream) {
    return cw_read_line(stream, (char[16]){0}, 16, NULL);
}

TASK_TEST(either_side_may_half_close_and_still_get_its_answer) {
    start("600");
    for (int first = 0; first < 2; first++) {
        cw_stream *ends[2];
        connect_through(&ends[0], &ends[1]);
        send_text(ends[first], "question\n");
        OK(cw_stream_shutdown(ends[first], CW_WRITE));
        NEXT_LINE(ends[!first], "question");
        AT_END(ends[!first]);
        send_text(ends[!first], "answer\n");
        OK(cw_stream_close(ends[!first]));
        NEXT_LINE(ends[first], "answer");
        AT_END(ends[first]);
        OK(cw_stream_close(ends[first]));
    }
    stop();
}

TASK_TEST(a_broken_connection_does_not_look_like_an_end_to_the_other_side) {
    start("600");
    for (int broken = 0; broken < 2; broken++) {
        cw_stream *ends[2];
        connect_through(&ends[0], &ends[1]);
        converse(ends[0], ends[1]);
        OK(broken ? cw_socket_option_set(cw_stream_fd(ends[1]), CW_SOCKET_RESET_ON_CLOSE, 1)
                  : shutdown(cw_stream_fd(ends[0]), SHUT_WR));
        if (broken)
            OK(cw_stream_close(ends[1]));
        EQUAL(read_status(ends[!broken]), broken ? CW_TLS_ETRUNCATED : -ECONNRESET);
        cw_stream_close(ends[0]);
        if (!broken)
            cw_stream_close(ends[1]);
    }
    stop();
}

TASK_TEST(a_silent_client_is_dropped_and_traffic_in_one_direction_keeps_a_connection) {
    cw_stream *silent, *client, *served;
    start("3");
    OK(cw_tcp_connect(&silent, "127.0.0.1", (uint16_t)port));
    connect_through(&client, &served);
    int64_t begun = cw_now(), last;
    do {
        last = cw_now();
        send_text(served, "tick\n");
        NEXT_LINE(client, "tick");
        OK(cw_sleep(50 * MILLISECOND));
    } while (last < begun + 3500 * MILLISECOND);
    AT_END(silent);
    EQUAL(read_status(client), CW_TLS_ETRUNCATED);
    CHECK(cw_now() >= last + 3000 * MILLISECOND);
    EQUAL(read_status(served), -ECONNRESET);
    stop();
}

enum { MORE_THAN_ALL_BUFFERS = 64 << 20 };

static int shut_output(void *stream) {
    return cw_stream_shutdown(stream, CW_WRITE);
}

TASK_TEST(a_side_that_does_not_read_stops_the_other_and_loses_nothing) {
    char *data = patterned(MORE_THAN_ALL_BUFFERS);
    start("600");
    for (int writer = 0; writer < 2; writer++) {
        cw_stream *ends[2];
        size_t total = 0, count;
        connect_through(&ends[0], &ends[1]);
        for (int status = 0; status == 0; total += count) {
            CHECK(total + 65536 <= MORE_THAN_ALL_BUFFERS);
            cw_scope *stall = enter_scope(300 * MILLISECOND, 0);
            status = cw_write(ends[writer], data + total, 65536, &count);
            EQUAL(cw_scope_exit(stall), status == 0 ? 0 : CW_ETIMEDOUT);
        }
        cw_group *group = open_group(0, 0);
        OK(cw_spawn(group, shut_output, ends[writer], NULL));
        EQUAL(read_matching(ends[!writer], data, total), total);
        OK(cw_group_join(group));
        close_both(ends[0], ends[1]);
    }
    stop();
}

/* An idle loop watches at most its timer, its waker, and the listener or the signals. */
static int loops_with_a_connection(void) {
    char text[256];
    int loops = 0;
    glob_t found;
    sprintf(text, "/proc/%d/fdinfo/*", serving_id);
    OK(glob(text, 0, NULL, &found));
    for (size_t i = 0; i < found.gl_pathc; i++) {
        int watched = 0;
        FILE *file = fopen(found.gl_pathv[i], "r");
        while (file && fgets(text, sizeof text, file))
            watched += strncmp(text, "tfd:", 4) == 0;
        loops += watched >= 5;
        if (file)
            fclose(file);
    }
    globfree(&found);
    return loops;
}

TASK_TEST(every_core_gets_connections) {
    enum { MOST = 400 };
    cw_stream *clients[MOST], *served[MOST];
    cw_loop_pool *pool;
    OK(cw_loop_pool_create(&pool, 0));
    int cores = cw_loop_pool_size(pool), count = 0;
    OK(cw_loop_pool_destroy(pool));
    start("600");
    for (; loops_with_a_connection() < (cores < 8 ? cores : 8); count++) {
        CHECK(count < MOST);
        connect_through(&clients[count], &served[count]);
        converse(clients[count], served[count]);
    }
    CHECK(count > 0);
    while (count--)
        close_both(clients[count], served[count]);
    stop();
}

TASK_TEST(a_successor_that_fails_changes_nothing_and_a_stop_lets_connections_finish) {
    cw_stream *client, *served, *late;
    char key[4096], line[1024];
    CHECK(realpath("server.key", key));
    OK(symlink(key, scratch()));
    start_with_key("600", scratch());
    OK(unlink(scratch()));
    OK(kill(serving_id, SIGHUP));
    OK(cw_read_line(banners, line, sizeof line, NULL));
    CHECK(strstr(line, scratch()));
    NEXT_LINE(banners, "proxy: the successor did not start, so this process goes on");
    connect_through(&client, &served);
    OK(kill(serving_id, SIGTERM));
    while (cw_tcp_connect(&late, "127.0.0.1", (uint16_t)port) == 0) {
        OK(cw_stream_close(late));
        OK(cw_sleep(10 * MILLISECOND));
    }
    converse(client, served);
    close_both(client, served);
    await_end();
}

/* Replies on connections that are kept, and on those that are closed after one. */
static long replies[2];

static int answer_http(void *stream) {
    char line[256];
    int closes = 0, status = 0;
    while (status == 0 && cw_read_line(stream, line, sizeof line, NULL) == 0) {
        closes |= strcmp(line, "Connection: close") == 0;
        if (line[0])
            continue;
        sprintf(line, "HTTP/1.1 200 OK\r\nConnection: %s\r\nContent-Length: 2\r\n\r\nok",
                closes ? "close" : "keep-alive");
        status = cw_write(stream, line, strlen(line), NULL) || closes;
        replies[closes]++;
    }
    return cw_stream_close(stream);
}

static int serve_http(void *group) {
    for (cw_stream *stream; cw_listener_accept(backend, &stream) == 0;)
        OK(cw_spawn(group, answer_http, stream, NULL));
    return 0;
}

static void await_more_replies(void) {
    for (long kept = replies[0], closed = replies[1];
         replies[0] < kept + 50 || replies[1] < closed + 50;)
        OK(cw_sleep(5 * MILLISECOND));
}

TASK_TEST(it_restarts_under_wrk_without_losing_a_connection) {
    cw_process *loads[2];
    cw_stream *reports_of[2];
    char url[64], line[256];
    start("600");
    cw_group *group = open_group(0, 0);
    OK(cw_spawn(group, serve_http, group, NULL));
    sprintf(url, "https://127.0.0.1:%d/", port);
    for (int i = 0; i < 2; i++)
        OK(cw_process_spawn(
            &loads[i],
            (const char *[]){"wrk", "-t1", i ? "-c16" : "-c4", "-d120s", "--timeout=120s", "-H",
                             i ? "Connection: close" : "Connection: keep-alive", url, NULL},
            &(cw_process_options){.output = {.mode = CW_STDIO_PIPE, .stream = &reports_of[i]},
                                  .error.mode = CW_STDIO_OUTPUT}));
    for (int restart = 0; restart < 5; restart++) {
        int old = serving_id;
        await_more_replies();
        OK(kill(old, SIGHUP));
        read_banner();
        CHECK(serving_id != old);
    }
    await_more_replies();
    for (int i = 0; i < 2; i++) {
        long requests = 0;
        OK(cw_process_kill(loads[i], SIGINT));
        while (cw_read_line(reports_of[i], line, sizeof line, NULL) == 0) {
            check_equal(strstr(line, "errors") || strstr(line, "Non-2xx"), 0, line, __FILE__,
                        __LINE__);
            if (strstr(line, " requests in "))
                requests = atol(line);
        }
        CHECK(requests >= 250);
        OK(cw_process_close(loads[i]));
    }
    stop();
    OK(cw_listener_shutdown(backend));
    OK(cw_group_join(group));
}
