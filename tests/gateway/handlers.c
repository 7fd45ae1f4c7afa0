/* What handlers may return, and what happens when they or their clients misbehave. */
#include "client.h"

GATEWAY_TEST(a_handler_may_return_its_parts_in_any_form) {
    const char *forms[] = {
        "return 201, 'hi', {Tag = 'x'}",
        "return 201, {Tag = 'x'}, 'hi'",
        "return 'hi', 201.0, nil, {Tag = 'x'}",
        "return 201, {Tag = {'x'}}, {'h', 'i'}",
        "return {status = 201, headers = {Tag = 'x'}, body = 'hi'}",
        "return {status = '201', headers = {Tag = 'x'}, body = {'h', 'i'}}, nil",
    };
    for (size_t i = 0; i < sizeof forms / sizeof *forms; i++) {
        run(forms[i]);
        GOT(201, "hi");
        HAS("Tag: x");
    }
    run("return 'hi'");
    GOT(200, "hi");
    run("return 200, 42");
    GOT(200, "42");
    run("return 418");
    GOT(418, "");
    run("return 200, '{}', {['content-type'] = 'application/json', ['Set-Cookie'] = {'a', 2}}");
    HAS("content-type: application/json");
    HAS("Set-Cookie: a\r\nSet-Cookie: 2");
    LACKS("text/plain");
}

GATEWAY_TEST(no_content_has_no_body) {
    int fd = dial("");
    EQUAL(ask_on(fd, running("")), 204);
    LACKS("Content-Length");
    EQUAL(ask_on(fd, running("return 304, 'ignored'")), 304);
    EQUAL(ask_on(fd, running("return 205, 'ignored', {['Content-Length'] = 7}")), 205);
    HAS("Content-Length: 0");
    still_serves(fd);
    close(fd);
}

static void ask_head(int fd, const char *results) {
    char request[256];
    sprintf(request, "HEAD /?show=%s HTTP/1.1\r\n\r\n", results);
    say(fd, request);
    EQUAL(hear_head(fd), 200);
}

GATEWAY_TEST(a_handler_that_gives_head_no_body_may_state_the_length) {
    int fd = dial("");
    ask_head(fd, "200,{['content-length']=5000000000}");
    HAS("Content-Length: 5000000000");
    ask_head(fd, "200,'',{['Content-Length']='7'}");
    HAS("Content-Length: 7");
    ask_head(fd, "200,'hi',{['Content-Length']=7}"); /* GET would get this body. */
    HAS("Content-Length: 2");
    ask_head(fd, "200");
    LACKS("Content-Length");
    ask_head(fd, "200,{['Content-Length']=-1}");
    LACKS("Content-Length");
    still_serves(fd);
    close(fd);
}

static void fails(int fd, const char *lua, const char *reason) {
    int before = times_logged(reason);
    ask_on(fd, running(lua));
    GOT(500, "Internal Server Error\n");
    await_logged(reason, before + 1);
}

GATEWAY_TEST(what_is_no_response_gets_500_and_a_reason_in_the_log) {
    int fd = dial("");
    fails(fd, "return nil, 'no luck'", "the handler failed: no luck");
    fails(fd, "return 100", "from 200 to 599, not 100");
    fails(fd, "return 600", "from 200 to 599, not 600");
    fails(fd, "return 0/0", "from 200 to 599");
    fails(fd, "return {status = '200 OK\\r\\nEvil: 1'}", "from 200 to 599");
    fails(fd, "return true", "not a boolean");
    fails(fd, "return 'a', 'b'", "one string too many");
    fails(fd, "return {stauts = 200}", "no 'stauts'");
    fails(fd, "return {body = {name = 'x'}}", "not a table with keys");
    fails(fd, "return {headers = 'Tag: x'}", "headers must be a table");
    fails(fd, "return {headers = {'Tag: x'}}", "name must be a string");
    fails(fd, "return 200, {Tag = print}", "not a function");
    still_serves(fd);
    close(fd);
}

GATEWAY_TEST(a_handlers_text_cannot_add_a_header) {
    const char *attempts[] = {
        "return 200, {Tag = 'a\\r\\nEvil: 1'}",    "return 200, {Tag = 'a\\nEvil: 1'}",
        "return 200, {Tag = 'a\\rEvil: 1'}",       "return 200, {Tag = 'a\\0Evil: 1'}",
        "return 200, {Tag = {'a', '\\nEvil: 1'}}", "return 200, {['Tag: a\\r\\nEvil'] = 1}",
        "return 200, {['Evil: 1'] = 1}",           "return 200, {[''] = 'Evil'}",
    };
    int fd = dial("");
    for (size_t i = 0; i < sizeof attempts / sizeof *attempts; i++) {
        fails(fd, attempts[i], "header");
        LACKS("Evil");
        LACKS("Tag");
    }
    ask_on(fd, running("return '\\r\\nEvil: 1\\r\\n\\r\\n'"));
    GOT(200, "\r\nEvil: 1\r\n\r\n");
    LACKS("Evil");
    close(fd);
}

GATEWAY_TEST(a_handler_cannot_misstate_the_length_but_may_close) {
    int fd = dial(running("return 'hi', {['content-length'] = 99, ['Transfer-Encoding'] = 'x'}"));
    hear(fd);
    GOT(200, "hi");
    LACKS("Length: 99");
    LACKS("Transfer-Encoding");
    EQUAL(ask_on(fd, running("return 'bye', {Connection = 'close'}")), 200);
    ends(fd);
}

/* Returns a client whose handler has made `call`, even if the gateway allows only half a second. */
static int dial_backend(int backend, int *call) {
    for (;;) {
        double start = seconds();
        int client = dial(GET("/backend"));
        struct pollfd either[] = {{backend, POLLIN, 0}, {client, POLLIN, 0}};
        CHECK(poll(either, 2, -1) > 0);
        if (either[0].revents && hears_ping(*call = accept(backend, NULL, NULL)))
            return client;
        was_held_up(start, 0.5);
        close(client);
    }
}

/* Another connection's handler is under way from before `disturb` until after it. */
static void beside_a_waiting_handler(const char *option, void (*disturb)(void)) {
    int backend = open_backend();
    START(option, SCRIPT);
    int call, bystander = dial_backend(backend, &call);
    disturb();
    say(call, "pong\n");
    hear(bystander);
    GOT(200, "pong\n");
    ends(call);
    close(bystander);
    stop();
}

static void raise_errors(void) {
    int fd = dial("");
    fails(fd, "local function inner() cw.sleep(0.01) error('late') end inner()", "run:1: late");
    CHECK(strstr(whole_log(), "stack traceback:") && strstr(whole_log(), "in local 'inner'"));
    fails(fd, "error({})", "stack traceback:");
    fails(fd, "local function f() return 1 + f() end f()", "stack overflow");
    EQUAL(ask("nonsense\r\n"), 400);
    still_serves(fd);
    close(fd);
}

TEST(a_lua_error_gets_500_with_the_traceback_in_the_log_alone) {
    beside_a_waiting_handler("--trace", raise_errors);
}

static void spin(void) {
    int fd = dial("");
    fails(fd, "while true do end", "CPU budget exceeded");
    fails(fd, "while true do pcall(function() while true do end end) end", "CPU budget exceeded");
    close(fd);
}

TEST(a_handler_that_spins_is_stopped) {
    beside_a_waiting_handler("--cpu-budget=100ms", spin);
}

static void stall(void) {
    const char *beginnings[] = {"", "GET / HT", POST, POST "Content-Length: 9\r\n\r\nhalf",
                                CHUNKED "1\r\nx\r\n"};
    int stalled[5];
    double start = seconds();
    for (int i = 0; i < 5; i++)
        stalled[i] = dial(beginnings[i]);
    for (int i = 0; i < 5; i++) {
        /* It is a reset if the gateway was too busy to read the beginning. */
        ssize_t count = recv(stalled[i], got.body, 1, 0);
        CHECK(count == 0 || (count < 0 && errno == ECONNRESET));
        close(stalled[i]);
    }
    CHECK(seconds() - start >= 0.5);

    /* Trickling does not renew the deadline. */
    int fd = dial(POST "Name: ");
    for (int i = 0; is_quiet(fd, 50); i++)
        CHECK(i < 1000 && (send(fd, "x", 1, MSG_NOSIGNAL) == 1 || errno == ECONNRESET));
    close(fd);
}

TEST(a_stalled_client_is_dropped) {
    beside_a_waiting_handler("--client-timeout=0.5", stall);
}

TEST(a_client_that_does_not_read_is_dropped) {
    START("--client-timeout=0.5", "--stats-interval=20ms", SCRIPT);
    int fd = dial(running("return ('x'):rep(32 << 20)"));
    await_logged("connections=0 handlers=0 answered=0 refused=0 failed=0 timed_out=0 dropped=1", 1);
    close(fd);
    stop();
}

/* It reads at ten times the required rate for three timeouts, and then takes the rest at once. */
static bool reads_steadily(void) {
    double due = seconds();
    int fd = dial(running("return ('x'):rep(10 << 20)"));
    bool is_whole = recv(fd, got.body, 1, MSG_PEEK) == 1;
    if (is_whole)
        EQUAL(hear_head(fd), 200);
    for (int piece = 0; is_whole && piece < 160; piece++) {
        is_whole = recv(fd, got.body, 65536, MSG_WAITALL) == 65536;
        if (piece < 30) {
            usleep(100000);
            due += 0.1;
        }
    }
    close(fd);
    if (!is_whole)
        was_held_up(due, 0.5);
    return is_whole;
}

TEST(a_client_that_reads_a_large_response_steadily_gets_all_of_it) {
    START("--client-timeout=1", SCRIPT);
    while (!reads_steadily())
        continue;
    stop();
}

TEST(a_slow_handler_gets_504_and_its_clean_up_runs) {
    int backend = open_backend();
    START("--handler-timeout=0.5", SCRIPT);
    double start = seconds();
    int fd = dial(GET("/sleep?seconds=3600"));
    int call, caller = dial_backend(backend, &call), bystander = dial("");
    int stubborn = dial(running("while true do pcall(cw.sleep, 1) end"));
    still_serves(bystander);

    EQUAL(hear(fd), 504);
    CHECK(seconds() - start >= 0.5);
    EQUAL(times_logged("cancelled, and cleaning up"), 1);
    EQUAL(hear(caller), 504);
    ends(call);
    EQUAL(hear(stubborn), 504);
    still_serves(fd);
    still_serves(bystander);
    stop();
}

static bool sleep_together(void) {
    size_t logged = strlen(whole_log());
    int sleeps = times_logged("sleeping for");
    double start = seconds();
    int first = dial(GET("/sleep?seconds=1")), second = dial(GET("/sleep?seconds=2")),
        third = dial(GET("/sleep?seconds=1"));
    EQUAL(hear(first), 200);
    EQUAL(hear(third), 200);
    hear(second);
    GOT(200, "slept for 2 s\n");
    double elapsed = seconds() - start;
    CHECK(elapsed >= 2);
    EQUAL(times_logged("sleeping for"), sleeps + 3);
    /* Any two of them in turn, the long one among them, would take 3 s. */
    return elapsed < 3 && !strstr(strstr(whole_log() + logged, "awake"), "sleeping for");
}

/* A busy machine can delay them, but handlers that took turns would never be on time. */
GATEWAY_TEST(handlers_that_sleep_1_2_and_1_seconds_finish_together) {
    for (int attempts = 1; !sleep_together(); attempts++)
        CHECK(attempts < 5);
}

TEST(a_backend_that_is_down_is_the_handlers_to_report) {
    bind_backend(); /* It stays bound, so that no other program listens there. */
    START(SCRIPT);
    EQUAL(ask(GET("/backend")), 502);
    CHECK(strcasestr(got.body, "refused"));
    stop();
}

static void hang_up(void) {
    for (int way = 0; way < 3; way++) {
        int fd = dial(GET("/sleep?seconds=3600"));
        await_logged("sleeping for", way + 1);
        if (way == 1) /* a reset */
            OK(setsockopt(fd, SOL_SOCKET, SO_LINGER, &(struct linger){1, 0},
                          sizeof(struct linger)));
        if (way == 2) /* behind a request that has not been read */
            say(fd, GET("/error"));
        close(fd);
        await_logged("cancelled, and cleaning up", way + 1);
    }
    await_logged("connections=1 handlers=1 answered=0 refused=0 failed=0 timed_out=0 dropped=0 "
                 "hung_up=3",
                 1);
}

TEST(a_client_that_hangs_up_cancels_its_handler) {
    beside_a_waiting_handler("--stats-interval=20ms", hang_up);
}

GATEWAY_TEST(a_client_that_only_finished_sending_is_answered) {
    int fd = dial(GET("/sleep?seconds=0.3") GET("/sleep?seconds=0.2") GET("/"));
    OK(shutdown(fd, SHUT_WR));
    const char *bodies[] = {"slept for 0.3 s\n", "slept for 0.2 s\n", "hello, world\n"};
    for (int i = 0; i < 3; i++) {
        hear(fd);
        GOT(200, bodies[i]);
    }
    ends(fd);
}

TEST(a_protothread_reports_statistics) {
    START("--stats-interval=20ms", SCRIPT);
    EQUAL(ask(GET("/")), 200);
    EQUAL(ask(GET("/error")), 500);
    EQUAL(ask("nonsense\n"), 400);
    int fd = dial(GET("/sleep?seconds=3600"));
    await_logged("connections=1 handlers=1 answered=3 refused=1 failed=1 timed_out=0", 2);
    CHECK(times_logged("protothread") >= 2);
    close(fd);
    stop();
}
