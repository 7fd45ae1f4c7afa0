/* A user's program that needs libcoweave-tls. Its handshake waits on the core's loop, so it passes
 * only if the two libraries share one runtime. */
#include <coweave/tls.h>

static int meet_a_plain_server(void *config) {
    cw_stream *client, *server;
    int status = cw_stream_pair(&client, &server);
    if (status < 0)
        return status;
    if ((status = cw_write(server, "220 ready\r\n", 11, NULL)) == 0)
        status = cw_tls_connect(&client, client, "localhost", config);
    cw_stream_close(client);
    cw_stream_close(server);
    return status;
}

int main(void) {
    cw_tls_options options = {.size = sizeof options, .flags = CW_TLS_INSECURE_NO_VERIFY};
    cw_tls_config *config;
    if (cw_tls_config_create(&config, &options, NULL, 0) < 0)
        return 1;
    int status = cw_run(meet_a_plain_server, config);
    cw_tls_config_destroy(config);
    return status != CW_TLS_EPROTOCOL;
}
