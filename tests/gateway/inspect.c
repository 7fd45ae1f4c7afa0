/* --inspect-port. */
#include "client.h"

#define SAYS(text) check_equal(!!strstr(got.body, text), 1, got.body, __FILE__, __LINE__)
#define LOOK(target) "GET " target " HTTP/1.1\r\nHost: localhost:1\r\n\r\n"

static int dial_inspection(const char *host) {
    int port = gateway.port;
    gateway.port = gateway.inspect_port;
    int fd = try_dial(host);
    gateway.port = port;
    return fd;
}

static int inspect(const char *request) {
    int fd = dial_inspection("127.0.0.1");
    CHECK(fd >= 0);
    ask_on(fd, request);
    ends(fd);
    return got.status;
}

GATEWAY_TEST(it_is_off_by_default) {
    EQUAL(gateway.inspect_port, 0);
    EQUAL(ask(LOOK("/dump")), 404);
}

TEST(it_is_a_port_of_its_own_and_only_on_loopback) {
    START("--inspect-port=0", "--host=127.0.0.2", SCRIPT);
    EQUAL(inspect(LOOK("/metrics")), 200);
    EQUAL(dial_inspection("127.0.0.2"), -ECONNREFUSED);
    EQUAL(ask_on(try_dial("127.0.0.2"), LOOK("/metrics")), 404);
    stop();
}

TEST(it_shows_a_stuck_handler_even_when_full_and_draining) {
    int backend = open_backend();
    START("--inspect-port=0", "--max-connections=1", SCRIPT);
    int client = dial(GET("/backend")), call = take_call(backend);
    EQUAL(inspect(LOOK("/metrics")), 200);
    SAYS("\ngateway_handlers 1\n");
    SAYS("\ngateway_answered_total 0\n");

    OK(kill(gateway.pid, SIGTERM));
    await_logged("draining", 1);
    EQUAL(inspect(LOOK("/dump")), 200);
    SAYS("\"connection\": stackful, waits for read");
    SAYS("[C]: in function 'read_line'");
    SAYS("| c_examples/gateway/handler.lua:");
    SAYS("\"hang-up watch\": protothread");
    SAYS("| c_examples/gateway/hangup.c:");
    EQUAL(inspect(LOOK("/dump.json?unused")), 200);
    HAS("Content-Type: application/json");
    SAYS("\"name\":\"statistics\"");

    int idle = dial_inspection("127.0.0.1"); /* It must not hold up the exit. */
    say(call, "pong\n");
    EQUAL(hear(client), 200);
    close(client);
    exits_with(0);
    close(idle);
}

TEST(the_trace_needs_its_option_and_names_requests) {
    START("--inspect-port=0", SCRIPT);
    EQUAL(inspect(LOOK("/trace.json")), 404);
    stop();
    START("--inspect-port=0", "--trace", SCRIPT);
    EQUAL(ask(GET("/sleep?seconds=0.001")), 200);
    EQUAL(inspect(LOOK("/trace.json")), 200);
    SAYS("\"ph\":\"X\",\"name\":\"GET /sleep?seconds=0.001\"");
    stop();
}

TEST(it_refuses_other_hosts_methods_and_paths) {
    START("--inspect-port=0", SCRIPT);
    EQUAL(inspect(GET("/dump")), 403);
    EQUAL(inspect("GET /dump HTTP/1.1\r\nHost: localhost.test\r\n\r\n"), 403);
    EQUAL(inspect(LOOK("http://other.test/dump")), 403);
    EQUAL(inspect("GET http://localhost/dump HTTP/1.1\r\nHost: other.test\r\n\r\n"), 200);
    EQUAL(inspect("DELETE /dump HTTP/1.1\r\n\r\n"), 405);
    HAS("Allow: GET, HEAD");
    EQUAL(inspect(LOOK("/")), 404);
    EQUAL(inspect("nonsense\r\n"), 400);
    EQUAL(inspect("GET /dump HTTP/1.0\r\n\r\n"), 200);
    stop();
}

TEST(a_port_that_cannot_be_had_stops_the_start) {
    char option[32];
    open_backend();
    snprintf(option, sizeof option, "--inspect-port=%s", getenv("BACKEND_PORT"));
    CHECK(!LAUNCH(option, SCRIPT));
    exits_with(1);
    EQUAL(times_logged("cannot serve --inspect-port"), 1);
    CHECK(!LAUNCH("--inspect-port=65536", SCRIPT));
    exits_with(2);
}
