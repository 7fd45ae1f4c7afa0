/* --inspect-port: the loops' metrics, task dump and trace, on a port of their own.
 *
 * A dump shows paths and addresses, so this listens on loopback whatever --host says. Its tasks are
 * in the root group, where they go on answering while the gateway drains. */
#include "gateway.h"

#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

enum { TRACE_TURNS = 65536, MAX_CLIENTS = 16 };
#define CLIENT_TIME (10 * SECOND)

void name_task(const char *format, ...) {
    if (options.inspect_port < 0)
        return;
    char name[32];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(name, sizeof name, format, arguments);
    va_end(arguments);
    cw_task_name_set(name);
}

static int get_metrics(void *metrics) {
    *(cw_metrics *)metrics = (cw_metrics){.size = sizeof(cw_metrics)};
    return cw_metrics_get(metrics);
}

struct metric {
    const char *name; /* NULL past the last. */
    double value;
};

static struct metric loop_metric(const cw_metrics *now, size_t index) {
    return (struct metric[]){
        {"coweave_tasks", now->tasks},
        {"coweave_ready", now->ready},
        {"coweave_waiting_to_send", now->waiting_to_send},
        {"coweave_waiting_to_recv", now->waiting_to_recv},
        {"coweave_waiting_to_acquire", now->waiting_to_acquire},
        {"coweave_waiting_outside", now->waiting_outside},
        {"coweave_timers", now->timers},
        {"coweave_offload_queue", now->offload_queue},
        {"coweave_lag_seconds", (double)now->lag / SECOND},
        {"coweave_lag_max_seconds", (double)now->lag_max / SECOND},
        {"coweave_busy_seconds_total", (double)now->busy / SECOND},
        {"coweave_stacks", now->stacks},
        {"coweave_stack_reserved_bytes", now->stack_reserved},
        {"coweave_stack_resident_bytes", now->stack_resident},
        {NULL, 0},
    }[index];
}

static void add_type(struct text *out, const char *name) {
    text_format(out, "# TYPE %s %s\n", name, strstr(name, "_total") ? "counter" : "gauge");
}

/* In Prometheus's text format, which wants the lines of one name together. */
static int add_metrics(struct text *out) {
    cw_metrics *loops = calloc((size_t)loops_count(), sizeof *loops);
    int status = loops ? 0 : -ENOMEM;
    for (int loop = 0; status == 0 && loop < loops_count(); loop++)
        status = on_loop(loop, get_metrics, &loops[loop]);
    const char *name;
    for (size_t i = 0; status == 0 && (name = loop_metric(loops, i).name); i++) {
        add_type(out, name);
        for (int loop = 0; loop < loops_count(); loop++) {
            text_format(out, loops_are_pooled() ? "%s{loop=\"%d\"}" : "%s", name, loop);
            text_format(out, " %.15g\n", loop_metric(&loops[loop], i).value);
        }
    }
    free(loops);

    const struct metric totals[] = {
        {"gateway_connections", stats.connections},
        {"gateway_handlers", stats.handlers},
        {"gateway_answered_total", stats.answered},
        {"gateway_refused_total", stats.refused},
        {"gateway_failed_total", stats.failed},
        {"gateway_timed_out_total", stats.timed_out},
        {"gateway_dropped_total", stats.dropped},
        {"gateway_hung_up_total", stats.hung_up},
        {NULL, 0},
    };
    for (const struct metric *total = totals; total->name; total++) {
        add_type(out, total->name);
        text_format(out, "%s %.15g\n", total->name, total->value);
    }
    return status;
}

static int get_dump(void *text) {
    return cw_dump(text, 0);
}

static int get_json_dump(void *text) {
    return cw_dump(text, CW_JSON);
}

static int get_trace(void *text) {
    return cw_trace_export(text);
}

static int add_dumps(struct text *out) {
    int status = 0;
    for (int loop = 0; status == 0 && loop < loops_count(); loop++) {
        char *text = NULL;
        status = on_loop(loop, get_dump, &text);
        if (loops_are_pooled())
            text_format(out, "%sloop %d\n", loop ? "\n" : "", loop);
        if (text)
            text_add(out, text, strlen(text));
        free(text);
    }
    return status;
}

/* The N of ?loop=N, which is 0 if it is left out, or -1 if there is no such loop. */
static int loop_asked_for(const struct request *request) {
    const char *query = strstr(request->target, "?loop=");
    if (!query)
        return 0;
    char *end;
    long loop = strtol(query + 6, &end, 10);
    return end > query + 6 && !*end && loop >= 0 && loop < loops_count() ? (int)loop : -1;
}

/* A web page can reach loopback under a name of its own, which the browser sends as the host. */
static bool is_addressed_to_loopback(const struct request *request) {
    const char *host = request->host;
    return !host || (strcspn(host, ":") == 9 &&
                     (!strncmp(host, "127.0.0.1", 9) || !strncasecmp(host, "localhost", 9)));
}

static bool asks_for(const struct request *request, const char *path) {
    size_t length = strcspn(request->path, "?");
    return length == strlen(path) && strncmp(request->path, path, length) == 0;
}

static void refuse_method(struct response *response) {
    response_fail(response, 405, NULL);
    response_add_field(response, "Allow", 5, "GET, HEAD", 9);
}

static void answer(const struct request *request, struct response *response) {
    char *text = NULL;
    int status = 0, loop = loop_asked_for(request);
    response->status = 200;
    if (!is_addressed_to_loopback(request))
        response_fail(response, 403, "the host must be 127.0.0.1 or localhost");
    else if (strcmp(request->method, "GET") != 0 && !request->is_head)
        refuse_method(response);
    else if (loop < 0)
        response_fail(response, 404, "there is no such loop");
    else if (asks_for(request, "/metrics"))
        status = add_metrics(&response->body);
    else if (asks_for(request, "/dump"))
        status = add_dumps(&response->body);
    else if (asks_for(request, "/dump.json"))
        status = on_loop(loop, get_json_dump, &text);
    else if (asks_for(request, "/trace.json") && options.trace)
        status = on_loop(loop, get_trace, &text);
    else
        response_fail(response, 404,
                      "try /metrics, /dump, /dump.json or, with --trace, /trace.json");

    if (status < 0)
        response_fail(response, 500, cw_strerror(status));
    if (text) {
        response_add_field(response, "Content-Type", 12, "application/json", 16);
        text_add(&response->body, text, strlen(text));
    }
    free(text);
}

/* One request to a connection. */
static int serve_client(void *stream) {
    struct request request = {0};
    struct response response = {0};
    struct text out = {0};
    cw_scope *deadline = NULL;
    int status = cw_scope_enter(&deadline, CLIENT_TIME, 0);
    if (status == 0 && (status = request_read_line(stream, &request)) == 0)
        status = request_read_fields(stream, &request);
    if (status > 0)
        response_fail(&response, status, request.problem);
    else if (status == 0)
        answer(&request, &response);
    if (status >= 0) {
        response.closes = true;
        response_format(&response, &request, &out);
        if (!out.failed && cw_write(stream, out.bytes, out.length, NULL) == 0)
            http_linger(stream);
    }
    cw_scope_exit(deadline);
    text_free(&out);
    response_free(&response);
    return cw_stream_close(stream);
}

static int accept_clients(void *listener) {
    cw_group *clients = NULL;
    cw_stream *stream;
    cw_task_name_set("inspection port");
    int status = cw_group_open(&clients, MAX_CLIENTS, CW_ISOLATE);
    while (clients && !cw_task_cancelled()) {
        if ((status = cw_listener_accept(listener, &stream)) == 0 &&
            (status =
                 cw_spawn(clients, serve_client, stream, &(cw_options){.name = "inspection"})) < 0)
            cw_stream_close(stream);
        if (status < 0)
            cw_sleep(100 * MILLISECOND); /* Out of something, which may come back. */
    }
    cw_listener_close(listener);
    return clients ? cw_group_join(clients) : status;
}

static int start_trace(void *unused) {
    (void)unused;
    return cw_trace_start(TRACE_TURNS);
}

int inspect_start(void) {
    if (options.inspect_port < 0)
        return 0;
    cw_listener *listener = NULL;
    int status = options.trace ? on_every_loop(start_trace, NULL) : 0;
    if (status < 0 ||
        (status = cw_tcp_listen(&listener, "127.0.0.1", (uint16_t)options.inspect_port)) < 0 ||
        (status = cw_spawn(NULL, accept_clients, listener, NULL)) < 0) {
        log_line("C", "cannot serve --inspect-port %d: %s", (int)options.inspect_port,
                 cw_strerror(status));
        cw_listener_close(listener);
        return status;
    }
    return cw_listener_port(listener);
}
