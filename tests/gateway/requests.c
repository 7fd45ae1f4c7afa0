/* Requests as clients really send them, and those that must be refused. */
#include "client.h"

GATEWAY_TEST(a_connection_is_kept_alive) {
    int fd = dial("");
    for (int i = 0; i < 300; i++)
        still_serves(fd);
    HAS("Content-Type: text/plain; charset=utf-8");
    CHECK(strstr(got.head, "\r\nDate: ") && strstr(got.head, " GMT\r\n"));
    close(fd);
}

GATEWAY_TEST(a_body_of_any_bytes_arrives_whole) {
    static char body[1 << 20];
    for (size_t i = 0; i < sizeof body; i++)
        body[i] = (char)(i * 7 + i / 256);
    int fd = dial(POST "Content-Length: 1048576\r\n\r\n");
    send_bytes(fd, body, sizeof body);
    EQUAL(hear(fd), 200);
    EQUAL(got.length, sizeof body);
    OK(memcmp(got.body, body, sizeof body));
    still_serves(fd);
    close(fd);
}

GATEWAY_TEST(every_spelling_of_a_request_means_the_same) {
    const char *spellings[] = {
        POST "Content-Length: 5\r\n\r\nhello",
        POST "content-length:5\r\n\r\nhello",
        POST "CONTENT-LENGTH: \t005 \t\r\n\r\nhello",
        POST "Content-Length: 5\r\nContent-Length: 5\r\nEmpty:\r\nName: Zo\xc3\xab\r\n\r\nhello",
        "POST /echo HTTP/1.1\nContent-Length: 5\n\nhello",
        "\r\n \nPOST  /echo  HTTP/1.1 \nContent-Length: 5\r\n\nhello\r\n",
        "POST http://test:80/%65cho?a HTTP/1.1\r\nContent-Length: 5\r\n\r\nhello",
        CHUNKED "2\r\nhe\r\n03 ;note=\"x\"\r\nllo\r\n0\r\nTrailer: x\r\n\r\n",
        POST "transfer-encoding: Chunked\n\n5;a;b = c; d=\"\\\";\"\r\nhello\r\n0\r\n\r\n",
    };
    int fd = dial("");
    for (size_t i = 0; i < sizeof spellings / sizeof *spellings; i++) {
        ask_on(fd, spellings[i]);
        GOT(200, "hello");
        for (const char *byte = spellings[i]; *byte; byte++, usleep(200))
            send_bytes(fd, byte, 1);
        hear(fd);
        GOT(200, "hello");
    }
    close(fd);
}

GATEWAY_TEST(many_chunks_do_not_count_as_a_large_head) {
    int fd = dial(CHUNKED);
    for (int i = 0; i < 10000; i++)
        say(fd, i % 2 ? "A\r\n0123456789\r\n" : "a\r\n0123456789\r\n");
    EQUAL(ask_on(fd, "0\r\n\r\n"), 200);
    EQUAL(got.length, 100000);
    close(fd);
}

GATEWAY_TEST(pipelined_requests_are_answered_in_order) {
    int fd = dial(GET("/sleep?seconds=0.2") POST "Content-Length: 3\r\n\r\none" CHUNKED
                                                 "3\r\ntwo\r\n0\r\n\r\n");
    say(fd, GET("/?name=three"));
    const char *bodies[] = {"slept for 0.2 s\n", "one", "two", "hello, three\n"};
    for (int i = 0; i < 4; i++) {
        hear(fd);
        GOT(200, bodies[i]);
    }
    close(fd);
}

GATEWAY_TEST(a_client_that_asks_first_is_told_to_continue_or_refused) {
    int fd = dial(POST "Expect: 100-Continue\r\nContent-Length: 2\r\n\r\n");
    EQUAL(hear(fd), 100);
    ask_on(fd, "hi");
    GOT(200, "hi");
    say(fd, POST "Expect: 100-continue\r\nExpect: more\r\nContent-Length: 2\r\n\r\n");
    EQUAL(hear(fd), 100);
    ask_on(fd, "hi");
    GOT(200, "hi");
    EQUAL(ask_on(fd, POST "Expect: 100-continue\r\nContent-Length: 1048577\r\n\r\n"), 400);
    ends(fd);
    EQUAL(ask("POST /echo HTTP/1.0\r\nExpect: 100-continue\r\nContent-Length: 2\r\n\r\nhi"), 200);
}

GATEWAY_TEST(head_gets_the_length_and_no_body) {
    int fd = dial("HEAD / HTTP/1.1\r\n\r\nHEAD /error HTTP/1.1\r\n\r\n");
    EQUAL(hear_head(fd), 200);
    HAS("Content-Length: 13");
    EQUAL(hear_head(fd), 500);
    still_serves(fd);
    close(fd);
}

GATEWAY_TEST(http_1_0_is_kept_alive_only_if_it_asks) {
    int fd = dial("GET / HTTP/1.0\r\nConnection: Keep-Alive\r\n\r\n");
    EQUAL(hear(fd), 200);
    HAS("Connection: keep-alive");
    EQUAL(ask_on(fd, "GET / HTTP/1.0\r\n\r\n"), 200);
    HAS("Connection: close");
    ends(fd);
}

GATEWAY_TEST(connection_close_makes_a_request_the_last) {
    int fd = dial("GET / HTTP/1.1\r\nconnection: TE, Close\r\n\r\n" GET("/error"));
    EQUAL(hear(fd), 200);
    HAS("Connection: close");
    ends(fd);
    EQUAL(times_logged("has a bug"), 0);
}

GATEWAY_TEST(the_handler_sees_the_parts_of_the_request) {
    ask("PUT /a%20b+c%2?x=1+%32&&flag&show=request.method..request.path..request.params.x.."
        "request.params.flag..request.version HTTP/1.1\r\n\r\n");
    GOT(200, "PUT/a b+c%21 2HTTP/1.1");
    ask(GET("http://test?show=request.path..request.query..request.target"));
    GOT(200, "/show=request.path..request.query..request.target"
             "http://test?show=request.path..request.query..request.target");
    ask("GET /?show=request.headers.tag..request.headers.cookie HTTP/1.1\r\n"
        "TAG: A\r\nCookie: x=1\r\ntag: B\r\nCookie: y=2\r\n\r\n");
    GOT(200, "A, Bx=1; y=2");
    EQUAL(ask("OPTIONS * HTTP/1.1\r\n\r\n"), 404);
}

static void is_refused(int fd, int status, const char *reason) {
    hear(fd);
    check_equal(got.status, status, reason, __FILE__, __LINE__);
    check_equal(!!strstr(got.body, reason), 1, got.body, __FILE__, __LINE__);
    HAS("Connection: close");
    ends(fd);
}

GATEWAY_TEST(a_malformed_request_gets_400_and_the_reason) {
    const char *cases[][2] = {
        {"nonsense\r\n", "first line"},
        {"GET /\r\n", "first line"},
        {"GET /a b HTTP/1.1\r\n\r\n", "first line"},
        {"G(T / HTTP/1.1\r\n\r\n", "first line"},
        {"GET / HTTP/2.0\r\n\r\n", "version"},
        {"GET / HTTP/1.11\r\n\r\n", "version"},
        {"GET index.html HTTP/1.1\r\n\r\n", "target"},
        {"GET /\x1b[2J HTTP/1.1\r\n\r\n", "control character"},
        {POST "Name: a\rOther: b\r\n\r\n", "control character"},
        {POST "no colon\r\n\r\n", "NAME: VALUE"},
        {POST ": no name\r\n\r\n", "NAME: VALUE"},
        {POST "Content-Length : 1\r\n\r\nx", "NAME: VALUE"},
        {POST "Name: a\r\n folded: b\r\n\r\n", "NAME: VALUE"},
        {POST "Host: other\r\n\r\n", "Host"},
        {POST "Content-Length: 1\r\nContent-Length: 2\r\n\r\nxy", "disagree"},
        {POST "Content-Length: 1\r\nTransfer-Encoding: chunked\r\n\r\n0\r\n\r\n", "both"},
        {POST "Content-Length: -1\r\n\r\n", "not a number"},
        {POST "Content-Length: +1\r\n\r\nx", "not a number"},
        {POST "Content-Length: 1a\r\n\r\nx", "not a number"},
        {POST "Content-Length:\r\n\r\n", "not a number"},
        {POST "Content-Length: 18446744073709551617\r\n\r\nx", "--max-body"},
        {POST "Transfer-Encoding: gzip\r\n\r\n", "Transfer-Encoding"},
        {"POST / HTTP/1.0\r\nTransfer-Encoding: chunked\r\n\r\n0\r\n\r\n", "Transfer-Encoding"},
        {CHUNKED "x\r\n", "hexadecimal"},
        {CHUNKED "0x1\r\n", "hexadecimal"},
        {CHUNKED "\r\n", "hexadecimal"},
        {CHUNKED "10000000000000001\r\nx\r\n0\r\n\r\n", "--max-body"},
        {CHUNKED "1\r\nxy\r\n0\r\n\r\n", "longer than its size"},
        {CHUNKED "1\nx\r\n0\r\n\r\n", "not CRLF"},
        {CHUNKED "1;a\nx\r\n0\r\n\r\n", "not CRLF"},
        {CHUNKED "1\r\nx\n0\r\n\r\n", "not CRLF"},
        {CHUNKED "1\r\n\r\n0\r\n\r\n", "not CRLF"},
        {CHUNKED "1\r\nx\r\n0\n\r\n", "not CRLF"},
        {CHUNKED "0\r\nA: b\n\r\n", "not CRLF"},
        {CHUNKED "0\r\n\n", "not CRLF"},
        {CHUNKED "1\r;a\r\nx\r\n0\r\n\r\n", "control character"},
        {CHUNKED "1;\r\nx\r\n0\r\n\r\n", "extension"},
        {CHUNKED "1;a=\r\nx\r\n0\r\n\r\n", "extension"},
        {CHUNKED "1;a b\r\nx\r\n0\r\n\r\n", "extension"},
        {CHUNKED "1;a=\"b\r\nx\r\n0\r\n\r\n", "extension"},
        {CHUNKED "1;a=\"b\\\r\nx\r\n0\r\n\r\n", "extension"},
        {CHUNKED "0\r\nGET / HTTP/1.1\r\n\r\n", "trailer"},
        {CHUNKED "0\r\nA: b\r\n folded\r\n\r\n", "trailer"},
        {GET("/a#b"), "fragment"},
        {GET("*"), "only for OPTIONS"},
        {GET("a/b://c"), "target"},
        {GET("ftp://test/"), "target"},
        {GET("http:///a"), "target's host"},
        {GET("http://:80/"), "target's host"},
        {GET("http://user@test/"), "target's host"},
        {GET("http://test:x/"), "target's host"},
    };
    int bystander = dial("");
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
        is_refused(dial(cases[i][0]), 400, cases[i][1]);
        still_serves(bystander);
    }
    int fd = dial(POST);
    send_bytes(fd, "Name: a\0b\r\n\r\n", 13);
    is_refused(fd, 400, "control character");
    close(bystander);
}

static int dial_with_host(const char *host) {
    char request[256];
    sprintf(request, "GET /?show=request.headers.host HTTP/1.1\r\nHost: %s\r\n\r\n", host);
    return dial(request);
}

GATEWAY_TEST(a_host_must_be_a_name_or_an_address_and_may_have_a_port) {
    const char *valid[] = {"", "a_b.test.", "a%20b", "test:", "127.0.0.1:80", "[::1]", "[::1]:80"};
    const char *invalid[] = {"a b", "a/b",  "a@b", "a:x", "a:1:2",  ":80",  "a, b",       "a%2",
                             "::1", "[::1", "[x]", "[]",  "[::1]x", "a\\b", "Zo\xc3\xab", "<a>"};
    for (size_t i = 0; i < sizeof valid / sizeof *valid; i++) {
        int fd = dial_with_host(valid[i]);
        hear(fd);
        GOT(200, valid[i]);
        close(fd);
    }
    for (size_t i = 0; i < sizeof invalid / sizeof *invalid; i++)
        is_refused(dial_with_host(invalid[i]), 400, "Host is not");
}

GATEWAY_TEST(the_host_of_a_whole_url_replaces_the_header) {
    ask(GET("http://other:81/?show=request.headers.host"));
    GOT(200, "other:81");
    ask("GET HTTPS://[::1]?show=request.headers.host HTTP/1.0\r\n\r\n");
    GOT(200, "[::1]");
    ask(GET("/a://other/?show=request.headers.host"));
    GOT(200, "test");
}

GATEWAY_TEST(connect_never_reaches_the_handler) {
    is_refused(dial("CONNECT test:80 HTTP/1.1\r\n\r\n"), 501, "no tunnels");
    is_refused(dial("CONNECT / HTTP/1.1\r\n\r\n"), 501, "no tunnels");
}

GATEWAY_TEST(a_refusal_of_head_has_no_body) {
    const char *requests[] = {"HEAD a HTTP/1.1\r\n\r\n", "HEAD / HTTP/2.0\r\n\r\n"};
    for (int i = 0; i < 2; i++) {
        int fd = dial(requests[i]);
        EQUAL(hear_head(fd), 400);
        ends(fd);
    }
}

GATEWAY_TEST(a_request_cut_short_at_any_byte_never_reaches_the_handler) {
    const char *requests[] = {POST "Content-Length: 2\r\n\r\nhi", CHUNKED "2\r\nhi\r\n0\r\n\r\n"};
    for (int i = 0; i < 2; i++) {
        for (size_t length = 1; length < strlen(requests[i]); length++) {
            int fd = dial("");
            send_bytes(fd, requests[i], length);
            OK(shutdown(fd, SHUT_WR));
            is_refused(fd, 400, "Bad Request");
        }
    }
}

/* After a refusal, the gateway goes on reading for a second. */
static int dial_repeating(const char *start, const char *piece, int times) {
    for (ssize_t length = (ssize_t)strlen(piece);;) {
        double begun = seconds();
        int fd = dial(start), sent = 0;
        while (sent < times && send(fd, piece, (size_t)length, MSG_NOSIGNAL) == length)
            sent++;
        if (sent == times)
            return fd;
        was_held_up(begun, 1);
        close(fd);
    }
}

GATEWAY_TEST(an_oversized_head_is_refused_even_while_the_client_keeps_sending) {
    char long_field[1024];
    sprintf(long_field, "Name: %01000d\r\n", 0);
    int bystander = dial_repeating(POST, long_field, 15);
    is_refused(dial_repeating("GET /", "0123456789abcdef", 4000), 414, "too long");
    is_refused(dial_repeating(POST "Name: ", "0123456789abcdef", 4000), 431, "too long");
    is_refused(dial_repeating(POST, long_field, 1000), 431, "too long");
    is_refused(dial_repeating(POST, "A: b\r\n", 200), 431, "too many");
    is_refused(dial_repeating(CHUNKED "0\r\n", long_field, 20), 431, "too long");
    is_refused(dial_repeating("", "\n\n\n\n\n\n\n\n", 3000), 414, "too long");
    EQUAL(ask_on(bystander, "\r\n"), 200);
    close(bystander);
}

TEST(a_body_may_reach_its_limit_and_no_more) {
    START("--max-body=4", SCRIPT);
    EQUAL(ask(POST "Content-Length: 4\r\n\r\nfour"), 200);
    EQUAL(ask(CHUNKED "2\r\nfo\r\n2\r\nur\r\n0\r\n\r\n"), 200);
    is_refused(dial(POST "Content-Length: 5\r\n\r\nfive!"), 400, "--max-body");
    is_refused(dial(CHUNKED "2\r\nfi\r\n3\r\nve!\r\n0\r\n\r\n"), 400, "--max-body");
    stop();
}
