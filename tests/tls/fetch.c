/* The manual's client, against OpenSSL's web server. */
#include "openssl.h"

#define REQUEST "GET / HTTP/1.0\r\n\r\n"

static int fetch(const char *host, uint16_t port) {
    char line[1024];
    cw_stream *stream;
    int status = cw_tcp_connect(&stream, host, port);
    if (status < 0)
        return status;
    status = cw_tls_connect(&stream, stream, host, NULL); /* on failure it is still the plain one */
    if (status == 0)
        status = cw_write(stream, REQUEST, strlen(REQUEST), NULL);
    if (status == 0 && (status = cw_read_line(stream, line, sizeof line, NULL)) == 0)
        puts(line);
    cw_stream_close(stream);
    return status;
}

TASK_TEST(the_manuals_client_fetches_from_a_server_that_it_trusts_and_from_no_other) {
    const char *commands[] = {S_SERVER AS_SERVER "-www",
                              S_SERVER "-cert self.pem -key self.key -www"};
    OK(setenv("SSL_CERT_FILE", "root.pem", 1));
    for (int i = 0; i < 2; i++) {
        start(commands[i], 0);
        EQUAL(fetch("127.0.0.1", port_of_s_server()), i ? CW_TLS_EUNTRUSTED : 0);
        finish();
    }
}
