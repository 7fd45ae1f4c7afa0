/* Running OpenSSL's tools as a child process, on loopback. */
#ifndef TLS_OPENSSL_H
#define TLS_OPENSSL_H

#include "support.h"

#define S_CLIENT                                                                                   \
    "exec 2>&1 openssl s_client -connect 127.0.0.1:%d -CAfile root.pem -verify_return_error "
#define S_SERVER "exec 2>&1 openssl s_server -accept 127.0.0.1:%d -naccept 1 "
#define AS_SERVER "-cert server.pem -key server.key -cert_chain intermediate.pem "

static cw_process *child;
static cw_stream *child_input, *child_output;

static void start(const char *format, int port) {
    char command[512];
    snprintf(command, sizeof command, format, port);
    cw_process_options options = {.size = sizeof options,
                                  .input = {.mode = CW_STDIO_PIPE, .stream = &child_input},
                                  .output = {.mode = CW_STDIO_PIPE, .stream = &child_output}};
    OK(cw_process_spawn(&child, (const char *[]){"sh", "-c", command, NULL}, &options));
}

/* Returns what follows `start` in the child's first line that has it. */
static const char *find_line(const char *start) {
    static char line[512];
    do
        check_equal(cw_read_line(child_output, line, sizeof line, NULL), 0, start, __FILE__,
                    __LINE__);
    while (!strstr(line, start));
    return strstr(line, start) + strlen(start);
}

static void finish(void) {
    OK(cw_stream_close(child_input));
    OK(cw_stream_close(child_output));
    OK(cw_process_close(child));
}

static uint16_t port_of_s_server(void) {
    return (uint16_t)atoi(find_line("ACCEPT 127.0.0.1:"));
}

#endif
