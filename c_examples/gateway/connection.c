/* One task for each connection: read a request, await the handler, write the response, repeat.
 *
 * No call takes a timeout. Each step runs in a scope, whose deadline reaches every wait inside it,
 * those of the Lua handler too. */
#include "gateway.h"

#include <errno.h>

struct idle_connection {
    cw_scope *scope;
    struct idle_connection *next, **link; /* `link` is the pointer that points here. */
};
static _Thread_local struct idle_connection *idle_connections;
static atomic_bool draining;

static int shorten_idle_deadlines(void *unused) {
    (void)unused;
    for (struct idle_connection *idle = idle_connections; idle; idle = idle->next)
        cw_scope_set_timeout(idle->scope, GRACE_PERIOD);
    return 0;
}

int connections_drain(void *unused) {
    draining = true;
    return on_every_loop(shorten_idle_deadlines, unused);
}

/* Enters a scope for the client's time, which draining shortens while `idle` is in the list. */
static int begin_idle(struct idle_connection *idle) {
    int status = cw_scope_enter(&idle->scope, draining ? GRACE_PERIOD : options.client_timeout, 0);
    if (status < 0)
        return status;
    if ((idle->next = idle_connections))
        idle->next->link = &idle->next;
    idle->link = &idle_connections;
    idle_connections = idle;
    return 0;
}

static void end_idle(struct idle_connection *idle) {
    if ((*idle->link = idle->next))
        idle->next->link = idle->link;
}

static int secure(cw_stream **stream) {
    struct idle_connection idle;
    int status = begin_idle(&idle);
    if (status < 0)
        return status;
    status = tls_accept(stream);
    end_idle(&idle);
    return cw_scope_exit(idle.scope) == CW_ETIMEDOUT ? CW_ETIMEDOUT : status;
}

/* Returns as the request_read functions do. */
static int receive(cw_stream *stream, struct request *request) {
    struct idle_connection idle;
    int status = begin_idle(&idle);
    if (status < 0)
        return status;

    status = request_read_line(stream, request);
    end_idle(&idle);

    cw_scope_set_timeout(idle.scope, options.client_timeout);
    if (status == 0)
        status = request_read_fields(stream, request);
    if (status == 0)
        status = request_read_body(stream, request, (size_t)options.max_body);
    return cw_scope_exit(idle.scope) == CW_ETIMEDOUT ? CW_ETIMEDOUT : status;
}

/* Awaits the handler with a watch on the client beside it. Whichever ends first ends the other. */
static int await_watched(const struct request *request, struct response *response,
                         struct hangup_watch *watch) {
    int status = cw_group_open(&watch->group, 0, 0);
    if (status < 0)
        return status;
    status = cw_spawn_pt(watch->group, hangup_watch_step, watch);
    if (status == 0)
        status = script_await(request, response);
    cw_group_cancel(watch->group);
    cw_group_join(watch->group);
    return status;
}

static void handle(const struct request *request, struct response *response,
                   struct hangup_watch *watch) {
    TRACE("C", "%s %s", request->method, request->target);
    if (options.trace) /* Only then, as tasks with different names do not fold in a dump. */
        name_task("%s %s", request->method, request->target);
    cw_scope *deadline;
    int status = cw_scope_enter(&deadline, options.handler_timeout, 0);
    if (status == 0) {
        status = await_watched(request, response, watch);
        if (cw_scope_exit(deadline) == CW_ETIMEDOUT)
            status = CW_ETIMEDOUT;
    }

    if (watch->gone) {
        stats.hung_up++;
    } else if (status == CW_ETIMEDOUT) {
        stats.timed_out++;
        log_line("C", "%s %s: the handler ran past --handler-timeout", request->method,
                 request->target);
        response_fail(response, 504, NULL);
    } else if (status < 0) {
        stats.failed++;
        response_fail(response, cw_task_cancelled() ? 503 : 500, NULL);
    }
}

/* Returns 0 if the connection can take another request. */
static int answer(cw_stream *stream, const struct request *request, int refusal) {
    struct response response = {0};
    struct hangup_watch watch = {.stream = stream};
    if (refusal) {
        stats.refused++;
        response_fail(&response, refusal, request->problem);
    } else {
        handle(request, &response, &watch);
    }

    int status = CW_ECLOSED;
    bool closes = response.closes |= refusal || !request->keep_alive || draining;
    if (!watch.gone) {
        struct text out = {0};
        response_format(&response, request, &out);
        TRACE("C", "%d for %s", response.status, refusal ? request->problem : request->target);
        status = out.failed ? -ENOMEM : send_response(stream, &out, watch.sent);
        stats.answered += status == 0;
        text_free(&out);
    }
    response_free(&response);
    if (status < 0 || !closes)
        return status;
    http_linger(stream);
    return CW_ECLOSED;
}

int connection_serve(void *accepted) {
    cw_stream *stream = accepted;
    struct request request;
    request.body = (struct text){0};
    name_task("connection");
    stats.connections++;
    int status = options.certificate ? secure(&stream) : 0;
    while (status == 0) {
        status = receive(stream, &request);
        if (status >= 0)
            status = answer(stream, &request, status);
        text_free(&request.body);
    }

    if (status == CW_ETIMEDOUT && !draining) {
        stats.dropped++;
        TRACE("C", "dropping a client that ran past --client-timeout");
    }
    stats.connections--;
    cw_stream_close(stream);
    return status == -ENOMEM ? status : 0; /* What a client does is no failure of the server's. */
}
