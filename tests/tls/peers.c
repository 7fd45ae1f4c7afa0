/* Against OpenSSL's client and server and curl, on loopback. */
#include "openssl.h"

static cw_stream *accept_from(const char *command, const cw_tls_config *config, int status) {
    cw_listener *listener;
    cw_stream *plain, *secured;
    OK(cw_tcp_listen(&listener, "127.0.0.1", 0));
    start(command, cw_listener_port(listener));
    OK(cw_listener_accept(listener, &plain));
    OK(cw_listener_close(listener));
    EQUAL(cw_tls_accept(&secured, plain, config), status);
    return status == 0 ? secured : plain;
}

static cw_stream *connect_to(const char *command, const cw_tls_config *config, int status) {
    cw_stream *plain, *secured;
    start(command, 0);
    OK(cw_tcp_connect(&plain, "127.0.0.1", port_of_s_server()));
    EQUAL(cw_tls_connect(&secured, plain, "localhost", config), status);
    return status == 0 ? secured : plain;
}

static void exchange_lines(cw_stream *stream) {
    OK(cw_write(child_input, "from openssl\n", 13, NULL));
    expect_line(stream, "from openssl");
    OK(cw_write(stream, "from coweave\n", 13, NULL));
    find_line("from coweave");
}

static const char *const protocols[] = {"h2", NULL};

TASK_TEST(openssl_s_client_is_served_in_both_versions) {
#define WITH_ALL                                                                                   \
    S_CLIENT "-servername localhost -verify_hostname localhost -alpn h2 -cert client.pem -key "    \
             "client.key "
    const char *commands[] = {WITH_ALL "-tls1_2", WITH_ALL "-tls1_3"};
    cw_tls_config *config = CONFIG(.flags = CW_TLS_REQUIRE_CLIENT, .roots = "root.pem",
                                   .certificate = "combined.pem", .protocols = protocols);
    for (int i = 0; i < 2; i++) {
        cw_stream *stream = accept_from(commands[i], config, 0);
        cw_tls_info info = info_of(stream);
        OK(strcmp(info.version, i ? "TLSv1.3" : "TLSv1.2") | strcmp(info.protocol, "h2"));
        CHECK(strcmp(info.server_name, "localhost") == 0 && info.peer_certificate);
        exchange_lines(stream);
        OK(cw_stream_close(stream));
        find_line("closed");
        finish();
    }
}

TASK_TEST(openssl_s_server_is_reached_in_both_versions) {
#define VERIFYING S_SERVER AS_SERVER "-alpn h2 -Verify 2 -verify_return_error -CAfile root.pem "
    const char *commands[] = {VERIFYING "-tls1_2", VERIFYING "-tls1_3"};
    cw_tls_config *config = CONFIG(.roots = "root.pem", .certificate = "client.pem",
                                   .key = "client.key", .protocols = protocols);
    for (int i = 0; i < 2; i++) {
        cw_stream *stream = connect_to(commands[i], config, 0);
        OK(strcmp(info_of(stream).protocol, "h2"));
        find_line("CIPHER is");
        exchange_lines(stream);
        OK(cw_stream_close(stream));
        find_line("DONE");
        finish();
    }
}

TASK_TEST(a_key_update_is_answered_and_a_killed_peer_has_truncated_the_stream) {
    char byte;
    size_t count;
    cw_stream *stream = accept_from(S_CLIENT, SERVER("server"), 0);
    OK(cw_write(child_input, "K\n", 2, NULL));
    find_line("KEYUPDATE");
    exchange_lines(stream);
    OK(cw_process_close(child));
    EQUAL(cw_read(stream, &byte, 1, &count), CW_TLS_ETRUNCATED);
    OK(cw_stream_close(stream) | cw_stream_close(child_input) | cw_stream_close(child_output));
}

TASK_TEST(failures_have_the_right_cause_on_both_sides) {
    OK(cw_stream_close(
        connect_to(S_SERVER "-cert expired.pem -key expired.key", CLIENT, CW_TLS_EEXPIRED)));
    find_line("alert certificate expired");
    finish();
    OK(cw_stream_close(accept_from(S_CLIENT, SERVER("expired"), CW_TLS_EREFUSED)));
    finish();
    OK(cw_stream_close(accept_from(S_CLIENT "-tls1_1 -cipher DEFAULT@SECLEVEL=0", SERVER("server"),
                                   CW_TLS_EINCOMPATIBLE)));
    finish();
    OK(cw_stream_close(accept_from("exec curl -s --noproxy '*' http://127.0.0.1:%d/",
                                   SERVER("server"), CW_TLS_EPROTOCOL)));
    finish();
}

TASK_TEST(curl_gets_a_body_that_ends_with_the_connection) {
    const char reply[] = "HTTP/1.0 200 OK\r\n\r\nthe body\n";
    char line[256];
    size_t length;
    cw_stream *stream = accept_from(
        "curl -sS --noproxy '*' --cacert root.pem https://127.0.0.1:%d/x; echo status $?",
        SERVER("server"), 0);
    expect_line(stream, "GET /x HTTP/1.1");
    do
        OK(cw_read_line(stream, line, sizeof line, &length));
    while (length > 0);
    OK(cw_write(stream, reply, sizeof reply - 1, NULL));
    OK(cw_stream_close(stream));
    find_line("the body");
    OK(strcmp(find_line("status "), "0"));
    finish();
}
