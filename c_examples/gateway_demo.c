/* `make demo`: runs the gateway with a backend and some clients. The gateway's log is the timeline.
 *
 *     gateway_demo GATEWAY HANDLER.LUA [TRACE.JSON]
 *
 * With the last, it saves the gateway's trace there, for Perfetto. */
#include <coweave.h>
#include <ctype.h>
#include <errno.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define MILLISECOND INT64_C(1000000)

static struct client {
    int start; /* milliseconds */
    const char *target;
    int expected, hangs_up, status;
    char body[128];
} clients[] = {
    {0, "/sleep?seconds=0.5", .expected = 200},
    {20, "/sleep?seconds=60", .expected = 504},
    {40, "/backend?ask=hello", .expected = 200},
    {300, "/sleep?seconds=30", .hangs_up = 1},
    {600, "/error", .expected = 500},
    {650, "/not valid", .expected = 400},
    {700, "/backend?ask=still+here", .expected = 200},
};
enum { CLIENTS = sizeof clients / sizeof *clients };
static unsigned short gateway_port, inspect_port;

/* The backend takes its time, and answers in capitals. */
static int backend(void *listener) {
    cw_stream *stream;
    while (cw_listener_accept(listener, &stream) == 0) {
        char line[128];
        size_t length;
        if (cw_read_line(stream, line, sizeof line, &length) == 0) {
            for (size_t i = 0; i < length; i++)
                line[i] = (char)toupper((unsigned char)line[i]);
            cw_sleep(100 * MILLISECOND);
            cw_write(stream, line, length, NULL);
        }
        cw_stream_close(stream);
    }
    return 0;
}

static int run_client(void *arg) {
    struct client *client = arg;
    cw_stream *stream;
    client->status = 0;
    cw_sleep(client->start * MILLISECOND);
    int status = cw_tcp_connect(&stream, "127.0.0.1", gateway_port);
    if (status < 0)
        return status;

    char line[sizeof client->body];
    size_t length = (size_t)sprintf(line, "GET %s HTTP/1.0\r\n\r\n", client->target);
    status = cw_write(stream, line, length, NULL);
    if (client->hangs_up)
        cw_sleep(50 * MILLISECOND);
    else
        while (status == 0 && (status = cw_read_line(stream, line, sizeof line, &length)) == 0)
            if (sscanf(line, "HTTP/1.1 %d", &client->status) != 1)
                strcpy(client->body, line);
    cw_stream_close(stream);
    return status < 0 ? status : 0;
}

static int visit_all(void *listener) {
    cw_group *group;
    int status = cw_spawn(NULL, backend, listener, NULL);
    if (status < 0 || (status = cw_group_open(&group, 0, 0)) < 0)
        return status;
    for (int i = 0; i < CLIENTS && status == 0; i++)
        status = cw_spawn(group, run_client, &clients[i], NULL);
    int joined = cw_group_join(group);
    return joined < 0 ? joined : status;
}

static int save_trace(const char *path) {
    static const char request[] = "GET /trace.json HTTP/1.0\r\n\r\n";
    char line[1024];
    size_t length = 1;
    cw_stream *stream;
    int status = cw_tcp_connect(&stream, "127.0.0.1", inspect_port);
    if (status < 0)
        return status;
    FILE *file = fopen(path, "wb");
    status = file ? cw_write(stream, request, sizeof request - 1, NULL) : -errno;
    while (status == 0 && length > 0) /* the headers */
        status = cw_read_line(stream, line, sizeof line, &length);
    while (status == 0 && (status = cw_read(stream, line, sizeof line, &length)) == 0 && length > 0)
        status = fwrite(line, length, 1, file) ? 0 : -errno;
    if (file && fclose(file) != 0)
        status = -errno;
    cw_stream_close(stream);
    return status;
}

static const char *program, *script, *trace;

static int read_port(cw_stream *output, unsigned short *port) {
    char line[128];
    int status = cw_read_line(output, line, sizeof line, NULL);
    if (status == 0 && sscanf(line, "%*s on http://127.0.0.1:%hu", port) == 1)
        return 0;
    puts("the gateway did not start");
    return status < 0 ? status : -EPROTO;
}

/* Asks the gateway to stop, and checks that it does so cleanly. */
static int stop_gateway(cw_process *gateway) {
    int code, signal_number, status;
    if ((status = cw_process_kill(gateway, SIGTERM)) < 0 ||
        (status = cw_process_wait(gateway, &code, &signal_number)) < 0)
        return status;
#ifdef _WIN32
    if (signal_number == SIGTERM) /* Windows ends the process at once. */
        return 0;
#endif
    if (code != 0)
        printf("the gateway exited with %d\n", code);
    return code == 0 ? 0 : -ECHILD;
}

static int run_gateway(void *listener) {
    static char backend_port[32];
    sprintf(backend_port, "BACKEND_PORT=%d", cw_listener_port(listener));
    if (putenv(backend_port) != 0)
        return -errno;

    const char *arguments[] = {program,
                               "--port=0",
                               "--inspect-port=0",
                               "--trace",
                               "--handler-timeout=1.2",
                               "--stats-interval=0.25",
                               script,
                               NULL};
    cw_stream *output;
    cw_process *gateway;
    cw_process_options options = {
        .size = sizeof options,
        .output = {.mode = CW_STDIO_PIPE, .stream = &output},
        .error = {.mode = CW_STDIO_FD, .fd = 1}, /* The timeline is what this program prints. */
    };
    int status = cw_process_spawn(&gateway, arguments, &options);
    if (status < 0) {
        printf("cannot start %s\n", program);
        return status;
    }
    if ((status = read_port(output, &gateway_port)) == 0 &&
        (status = read_port(output, &inspect_port)) == 0 && (status = visit_all(listener)) == 0 &&
        trace)
        status = save_trace(trace);
    int stopped = stop_gateway(gateway);
    cw_process_close(gateway);
    cw_stream_close(output);
    return status < 0 ? status : stopped;
}

static int show_timeline(cw_listener *listener) {
    puts("C tasks, protothreads and Lua handlers on one loop, in one thread:\n\n"
         " seconds  kind        task");
    fflush(stdout);
    return cw_run(run_gateway, listener);
}

/* On a busy machine, even a quick handler can miss its deadline. */
static int a_quick_handler_was_late(void) {
    for (struct client *client = clients; client < clients + CLIENTS; client++)
        if (client->status == 504 && client->expected != 504)
            return 1;
    return 0;
}

int main(int argc, char **argv) {
    cw_listener *listener;
    if (argc < 3 || argc > 4 || cw_tcp_listen(&listener, NULL, 0) < 0)
        return 2;
    program = argv[1], script = argv[2], trace = argv[3];

    int status = show_timeline(listener), failed = 0;
    for (int runs = 1; runs < 5 && status == 0 && a_quick_handler_was_late(); runs++) {
        puts("\nA quick handler missed its deadline, so here is another run.\n");
        status = show_timeline(listener);
    }
    cw_listener_close(listener);

    puts("\nWhat the clients got:\n");
    for (struct client *client = clients; client < clients + CLIENTS; client++) {
        if (client->hangs_up)
            printf("  %-25s nothing: it hung up\n", client->target);
        else
            printf("  %-25s %d %s\n", client->target, client->status, client->body);
        failed |= client->status != client->expected;
    }
    if (status < 0)
        puts(cw_strerror(status));
    return status < 0 || failed;
}
