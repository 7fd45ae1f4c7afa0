/* An HTTP server in which C tasks, protothreads and Lua handlers share one loop.
 *
 * Start with main.c, then connection.c. With --threads there are several such loops, each with
 * its own connections and Lua state. What they share is atomic, or set before they serve. */
#ifndef GATEWAY_H
#define GATEWAY_H

#include "http.h"
#include <coweave/lua.h>
#include <lua.h>
#include <stdatomic.h>

#define MILLISECOND INT64_C(1000000)
#define SECOND (1000 * MILLISECOND)
/* While draining: the time for a request that is already on its way, or for a 503 to go out. */
#define GRACE_PERIOD (100 * MILLISECOND)

/* options.c */
extern struct options {
    const char *host, *script;
    const char *certificate, *key; /* NULL if not given. */
    int64_t port, threads, max_body, max_connections;
    int64_t inspect_port; /* -1 is off. */
    int64_t handler_timeout, client_timeout, drain_timeout, cpu_budget, stats_interval;
    bool trace;
} options;
/* Exits if the command line is wrong, or asks for help. */
void options_parse(int argc, char **argv);

/* log.c. `who` is the kind of task that speaks. */
void log_line(const char *who, const char *format, ...) LIKE_PRINTF(2, 3);
#define TRACE(...) (options.trace ? log_line(__VA_ARGS__) : (void)0)

/* loops.c */
int loops_start(void);
void loops_stop(void);
bool loops_are_pooled(void);
int loops_count(void);
/* These wait for `task(arg)` to have run there, inside the caller's scopes. The first failure
 * cancels the rest, and is the result. */
int on_loop(int index, cw_task_fn task, void *arg);
int on_every_loop(cw_task_fn task, void *arg);

/* listener.c. Opening returns the port, or a negative code. */
int listener_open(void);
/* Each loop's task, which lasts until listener_stop and the end of its connections. */
int listener_serve(void *unused);
void listener_stop(void);

/* tls.c. Loading logs what went wrong. A handshake that succeeds replaces `*stream`. */
int tls_load(void);
int tls_accept(cw_stream **stream);
void tls_unload(void);

/* stats.c */
extern struct stats {
    atomic_size_t connections, handlers; /* now */
    atomic_size_t answered, refused, failed, timed_out, dropped, hung_up;
} stats;
int stats_start(cw_group *group);

/* inspect.c. Returns the port that it serves, 0 if that is off, or a negative code. */
int inspect_start(void);
/* Names the calling task, if anyone can look. */
void name_task(const char *format, ...) LIKE_PRINTF(1, 2);

/* connection.c */
int connection_serve(void *stream);
/* From now on each connection closes after the request that it has under way. */
int connections_drain(void *unused);

/* send.c. Writes `out` from the offset `sent` on. Returns CW_ETIMEDOUT if the client is too slow.
 */
int send_response(cw_stream *stream, const struct text *out, size_t sent);

/* hangup.c */
struct hangup_watch {
    cw_pt pt;
    cw_stream *stream;
    cw_group *group; /* Cancelled when the client is gone. */
    bool gone;
    size_t sent; /* How much of RESPONSE_START has gone out. */
};
int hangup_watch_step(void *watch);

/* script.c. Both log what went wrong. A load is for every loop or, if it fails, for none. */
int script_load(void);
int script_await(const struct request *request, struct response *response);
int script_unload(void *unused);

/* to_lua.c and from_lua.c. Both may raise a Lua error. */
void push_request(lua_State *L, const struct request *request);
void take_response(lua_State *L, struct response *response);

#endif
