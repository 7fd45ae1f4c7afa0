/* What the TLS tests share. They run in the folder that `make-certificates` has filled. */
#ifndef TLS_SUPPORT_H
#define TLS_SUPPORT_H

#include "../c/waits.h"
#include <coweave/tls.h>

#define CONFIG(...) make_config(&(cw_tls_options){.size = sizeof(cw_tls_options), __VA_ARGS__})
#define SERVER(name) CONFIG(.certificate = name ".pem", .key = name ".key")
#define CLIENT CONFIG(.roots = "root.pem")

static cw_tls_config *configs[64];
static size_t config_count;

static inline cw_tls_config *make_config(const cw_tls_options *options) {
    char message[256];
    int status = cw_tls_config_create(&configs[config_count], options, message, sizeof message);
    check_equal(status, 0, message, __FILE__, __LINE__);
    return configs[config_count++];
}

__attribute__((destructor)) static void destroy_configs(void) {
    while (config_count > 0)
        OK(cw_tls_config_destroy(configs[--config_count]));
}

/* One side of a connection. After a handshake that succeeds, `stream` is the secured one. */
typedef struct side {
    cw_stream *stream;
    const cw_tls_config *config;
    const char *host; /* NULL for a server */
    int status;
} side;

static inline int shake_hands(waiter *w) {
    side *it = w->pointer;
    cw_stream *secured;
    it->status = it->host ? cw_tls_connect(&secured, it->stream, it->host, it->config)
                          : cw_tls_accept(&secured, it->stream, it->config);
    if (it->status == 0)
        it->stream = secured;
    else if (it->status != CW_PENDING && it->status != CW_ECLOSED)
        cw_stream_shutdown(it->stream, CW_WRITE);
    return it->status;
}

static side client, server;

/* Makes both handshakes, over TCP unless the sides have streams already. */
static inline void connect_with(const cw_tls_config *ours, const char *host,
                                const cw_tls_config *theirs) {
    waiter a = {.wait = shake_hands, .pointer = &client},
           b = {.wait = shake_hands, .pointer = &server};
    cw_group *group = open_group(0, 0);
    if (!client.stream)
        connect_pair(&client.stream, &server.stream);
    client.config = ours, client.host = host, server.config = theirs;
    start_waiter(group, &a);
    start_waiter(group, &b);
    OK(cw_group_join(group));
}

static inline void connect_plainly(void) {
    connect_with(CLIENT, "localhost", SERVER("server"));
    CHECK(client.status == 0 && server.status == 0);
}

static inline void close_both(void) {
    OK(cw_stream_close(client.stream));
    OK(cw_stream_close(server.stream));
    client = server = (side){0};
}

static inline void expect_line(cw_stream *stream, const char *expected) {
    char line[256];
    OK(cw_read_line(stream, line, sizeof line, NULL));
    check_equal(strcmp(line, expected), 0, line, __FILE__, __LINE__);
}

static inline cw_tls_info info_of(cw_stream *stream) {
    cw_tls_info info = {.size = sizeof info};
    OK(cw_tls_info_get(stream, &info));
    return info;
}

#endif
