/* Makes COUNT exchanges with a server on loopback, over 32 connections at a time, and checks each
 * reply. It prints the nanoseconds of processor time that the server, which has one thread, took
 * for each. Connections that are kept are opened and used once before that is measured.
 *
 * usage: network_client SERVER_PID PORT connect|echo|tls COUNT [ROOTS] */
#include "../c/bench.h"
#include "network.h"
#include <coweave/tls.h>

enum { CONNECTIONS = 32 };

static const char REQUEST[] = "GET / HTTP/1.1\r\nHost: localhost\r\n\r\n";
static char message[ECHO_LENGTH];
static uint16_t port;
static long left;
static cw_tls_config *tls;

static cw_stream *open_connection(void) {
    cw_stream *stream;
    check(cw_tcp_connect(&stream, "127.0.0.1", port) == 0);
    check(!tls || cw_tls_connect(&stream, stream, "localhost", tls) == 0);
    return stream;
}

static void exchange(cw_stream *stream, const char *sent, size_t length, const char *expected,
                     size_t expected_length) {
    static char received[ECHO_BUFFER];
    check(cw_write(stream, sent, length, NULL) == 0);
    for (size_t total = 0, count; total < expected_length; total += count) {
        check(cw_read(stream, received, sizeof received, &count) == 0);
        check(count > 0 && count <= expected_length - total);
        check(memcmp(received, expected + total, count) == 0);
    }
}

static void request(cw_stream *stream) {
    exchange(stream, REQUEST, sizeof REQUEST - 1, REPLY, REPLY_LEN);
}

static int connect_for_each(void *unused) {
    (void)unused;
    while (left-- > 0) {
        cw_stream *stream = open_connection();
        request(stream);
        check(cw_stream_close(stream) == 0);
    }
    return 0;
}

static void exchange_on_kept(cw_stream *stream) {
    tls ? request(stream) : exchange(stream, message, ECHO_LENGTH, message, ECHO_LENGTH);
}

static int use_kept(void *next) {
    cw_stream *stream = *(*(cw_stream ***)next)++;
    while (left-- > 0)
        exchange_on_kept(stream);
    return 0;
}

static double processor_time(const char *pid) {
    char path[64];
    double nanoseconds;
    snprintf(path, sizeof path, "/proc/%s/schedstat", pid);
    check(cw_sleep(SECOND / 500) == 0); /* The figure is brought up to date when it sleeps. */
    FILE *figures = fopen(path, "r");
    check(figures && fscanf(figures, "%lf", &nanoseconds) == 1 && fclose(figures) == 0);
    return nanoseconds;
}

static int main_task(void *arg) {
    char **argv = arg;
    cw_stream *kept[CONNECTIONS], **next = kept;
    int kept_count = strcmp(argv[3], "connect") == 0 ? 0 : CONNECTIONS;
    for (int i = 0; i < kept_count; i++)
        exchange_on_kept(kept[i] = open_connection());
    long count = left = atol(argv[4]);
    double before = processor_time(argv[1]);
    run_together(CONNECTIONS, kept_count ? use_kept : connect_for_each, &next);
    printf("%.0f\n", (processor_time(argv[1]) - before) / (double)count);
    for (int i = 0; i < kept_count; i++)
        check(cw_stream_close(kept[i]) == 0);
    return 0;
}

int main(int argc, char **argv) {
    if (argc < 5 || argc != 5 + (strcmp(argv[3], "tls") == 0))
        errx(2, "usage: %s SERVER_PID PORT connect|echo|tls COUNT [ROOTS]", argv[0]);
    port = (uint16_t)atoi(argv[2]);
    for (size_t i = 0; i < sizeof message; i++)
        message[i] = (char)(i % 251);
    check(argc == 5 ||
          cw_tls_config_create(&tls, &(cw_tls_options){.roots = argv[5]}, NULL, 0) == 0);
    return cw_run(main_task, argv) != 0;
}
