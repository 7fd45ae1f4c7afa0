/* The gateway's tasks, and how they end:
 *
 *     root group         the statistics, the signal tasks, inspection, what scripts leave running
 *     drain scope        cancelled when --drain-timeout has passed since SIGTERM or SIGINT
 *       connections      a task each, isolated from one another
 *         request scope  --handler-timeout
 *           group        the Lua handler, and the watch on its client
 *
 * With --threads, a parallel group in the drain scope holds such connections for each loop. */
#include "gateway.h"

#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#define CLEAN_UP_TIME (2 * SECOND)

/* NULL once it is gone, which makes a late signal harmless. */
static cw_scope *drain;

static int stop_on_signal(void *signals) {
    name_task("stop on SIGTERM");
    int number, status = cw_signals_wait(signals, &number);
    if (status < 0)
        return status;
    log_line("C", "%s: draining %zu connections", number == SIGINT ? "SIGINT" : "SIGTERM",
             stats.connections);
    listener_stop();
    /* In a task of its own, so that a loop which is stuck cannot hold up the deadline. */
    cw_spawn(NULL, connections_drain, NULL, NULL);

    cw_scope *timeout;
    if (cw_scope_enter(&timeout, options.drain_timeout, 0) == 0) {
        cw_signals_wait(signals, &number); /* A second signal cuts the time short. */
        cw_scope_exit(timeout);
    }
    cw_scope_cancel(drain);

    /* If all goes well the main task returns now, which cancels this sleep. But Lua's clean-up may
     * shield itself for as long as it likes. */
    if ((status = cw_sleep(CLEAN_UP_TIME)) < 0)
        return status;
    log_line("C", "a handler's clean-up has not ended: exiting without it");
    _exit(1);
}

static int reload_on_signal(void *signals) {
    name_task("reload on SIGHUP");
    int number, status;
    while ((status = cw_signals_wait(signals, &number)) == 0)
        log_line("C", script_load() == 0 ? "reloaded %s" : "still serving the old %s",
                 options.script);
    return status;
}

static cw_signals *stop_signals, *reload_signal;

static int serve(void *unused) {
    (void)unused;
    if (tls_load() < 0)
        return 1;
    log_line("C", "loading %s", options.script);
    int status = loops_start();
    if (status < 0)
        log_line("C", "cannot start the threads: %s", cw_strerror(status));
    if (status < 0 || script_load() < 0)
        return 1;
    int port = listener_open();
    if (port < 0) {
        log_line("C", "cannot listen on %s at port %d: %s", options.host, (int)options.port,
                 cw_strerror(port));
        return 1;
    }
    int inspect_port = inspect_start();
    if (inspect_port < 0)
        return 1;
    if ((status = cw_signals_open(&stop_signals, (int[]){SIGTERM, SIGINT}, 2)) < 0 ||
        (status = cw_signals_open(&reload_signal, (int[]){SIGHUP}, 1)) < 0 ||
        (status = cw_spawn(NULL, stop_on_signal, stop_signals, NULL)) < 0 ||
        (status = cw_spawn(NULL, reload_on_signal, reload_signal, NULL)) < 0 ||
        (status = stats_start(NULL)) < 0 || (status = cw_scope_enter(&drain, CW_FOREVER, 0)) < 0)
        return status;

    printf(strchr(options.host, ':') ? "listening on %s://[%s]:%d\n" : "listening on %s://%s:%d\n",
           options.certificate ? "https" : "http", options.host, port);
    if (inspect_port)
        printf("inspecting on http://127.0.0.1:%d\n", inspect_port);
    fflush(stdout);
    status = on_every_loop(listener_serve, NULL);
    log_line("C", cw_scope_exit(drain) == 0 ? "drained" : "cancelled what was left");
    drain = NULL;
    return status == CW_ECANCELED ? 0 : status;
}

static int unload_everywhere(void *unused) {
    return on_every_loop(script_unload, unused);
}

int main(int argc, char **argv) {
    options_parse(argc, argv);
    setvbuf(stderr, NULL, _IOLBF, BUFSIZ);
    prepare_process();

    int status = cw_run(serve, NULL);
    if (status < 0)
        log_line("C", "%s", cw_strerror(status));
    loops_are_pooled() ? cw_run(unload_everywhere, NULL) : script_unload(NULL);
    loops_stop();
    tls_unload();
    cw_signals_close(stop_signals);
    cw_signals_close(reload_signal);
    return status != 0;
}
