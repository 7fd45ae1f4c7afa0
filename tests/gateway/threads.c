/* --threads. The tests of requests and handlers also run with it, under TSan. */
#include "scripts.h"
#include <fcntl.h>

/* A handler that blocks its thread until the test closes `release`. */
struct blocked {
    int client, release;
};

static struct blocked block_a_thread(const char *then) {
    int ends[2], before = times_logged("blocking");
    char lua[256];
    OK(pipe2(ends, O_CLOEXEC));
    sprintf(lua, "local f = io.open '/proc/%d/fd/%d' log 'blocking' f:read() f:close() %s",
            (int)getpid(), ends[0], then);
    struct blocked blocked = {dial(running(lua)), ends[1]};
    await_logged("blocking", before + 1);
    close(ends[0]);
    return blocked;
}

static void unblock(struct blocked blocked) {
    close(blocked.release);
    EQUAL(hear(blocked.client), 200);
}

/* Opens a connection to each of two loops. */
static void dial_both(int clients[2]) {
    struct blocked first = block_a_thread("return ''"), second = block_a_thread("return ''");
    unblock(first);
    unblock(second);
    clients[0] = first.client, clients[1] = second.client;
}

TEST(a_blocked_thread_holds_up_no_new_connection_and_each_has_its_own_globals) {
    START("--threads=2", SCRIPT);
    struct blocked blocked = block_a_thread("return mine or 'untouched'");
    for (int i = 0; i < 10; i++) {
        run("mine = (mine or 0) + 1 return tostring(mine)");
        EQUAL(atoi(got.body), i + 1);
    }
    unblock(blocked);
    GOT(200, "untouched");
    stop();
}

TEST(the_limit_on_connections_is_for_all_threads_together) {
    START("--threads=2", "--max-connections=2", SCRIPT);
    int clients[2];
    dial_both(clients);
    for (int i = 0; i < 2; i++) {
        int waiting = dial(GET("/"));
        CHECK(is_quiet(waiting, 100));
        close(clients[i]);
        EQUAL(hear(waiting), 200);
    }
    stop();
}

TEST(on_every_thread_a_wait_renews_the_cpu_budget_and_a_spin_exhausts_it) {
    START("--threads=2", "--cpu-budget=1", SCRIPT);
    int clients[2];
    dial_both(clients);
    const char *sliced = "local stop = cw.now() + 1.5 while cw.now() < stop do "
                         "for _ = 1, 20000 do end cw.sleep(0.001) end return 'done'";
    for (int i = 0; i < 2; i++)
        say(clients[i], running(sliced));
    for (int i = 0; i < 2; i++) {
        hear(clients[i]);
        GOT(200, "done");
    }
    for (int i = 0; i < 2; i++)
        say(clients[i], running("while true do end"));
    for (int i = 0; i < 2; i++)
        EQUAL(hear(clients[i]), 500);
    EQUAL(times_logged("CPU budget exceeded"), 2);
    stop();
}

static void both_have(const int clients[2], const char *version) {
    for (int i = 0; i < 2; i++) {
        ask_on(clients[i], running("return version"));
        GOT(200, version);
    }
}

TEST(a_reload_is_for_every_thread_or_for_none) {
    START("--threads=2", write_script("version = 'old' return dofile '" SCRIPT "'"));
    int clients[2];
    dial_both(clients);
    /* Only one thread can remove the file. The other fails once that one has long since loaded. */
    char lua[256];
    write_file(module, "");
    sprintf(lua,
            "version = 'half' if not os.remove '%s' then require'coweave'.sleep(0.05) error() end "
            "return dofile '" SCRIPT "'",
            module);
    reload(lua, "still serving the old");
    both_have(clients, "old");
    reload("version = 'new' return dofile '" SCRIPT "'", "reloaded");
    both_have(clients, "new");
    stop();
}

TEST(draining_reaches_every_thread_and_closes_every_state) {
    START("--threads=2", "--drain-timeout=0.2",
          write_script("kept = setmetatable({}, {__gc = function() log 'freed' end})\n"
                       "return dofile '" SCRIPT "'"));
    int idle[2], busy[2];
    dial_both(idle);
    dial_both(busy);
    for (int i = 0; i < 2; i++)
        say(busy[i], GET("/sleep?seconds=3600"));
    await_logged("sleeping for", 2);
    OK(kill(gateway.pid, SIGTERM));
    for (int i = 0; i < 2; i++) {
        ends(idle[i]);
        EQUAL(hear(busy[i]), 503);
    }
    exits_with(0);
    EQUAL(times_logged("cancelled, and cleaning up"), 2);
    EQUAL(times_logged("freed"), 2);
    CHECK(times_logged(" #0.") && times_logged(" #1."));
}

TEST(a_thread_that_stays_blocked_cannot_outlast_the_deadline) {
    START("--threads=2", "--drain-timeout=0.1", SCRIPT);
    block_a_thread("");
    OK(kill(gateway.pid, SIGTERM));
    exits_with(1);
    EQUAL(times_logged("has not ended"), 1);
}

TEST(a_handlers_thread_blocks_no_signal_for_a_child_to_inherit) {
    START("--threads=2", SCRIPT);
    run("for line in io.lines '/proc/thread-self/status' do "
        "if line:find '^SigBlk' then return line:match '%x+$' end end");
    GOT(200, "0000000000000000");
    stop();
}

static void sees(const char *request, int status, const char *text) {
    int port = gateway.port;
    gateway.port = gateway.inspect_port;
    EQUAL(ask(request), status);
    gateway.port = port;
    check_equal(!!strstr(got.body, text), 1, got.body, __FILE__, __LINE__);
}

TEST(inspection_shows_each_loop_and_the_totals) {
    START("--threads=2", "--inspect-port=0", "--trace", SCRIPT);
    int clients[2];
    dial_both(clients);
    sees("GET /metrics HTTP/1.0\r\n\r\n", 200,
         "# TYPE coweave_tasks gauge\ncoweave_tasks{loop=\"0\"} 3\ncoweave_tasks{loop=\"1\"} 3\n");
    CHECK(strstr(got.body, "\ngateway_connections 2\n"));
    sees("GET /dump HTTP/1.0\r\n\r\n", 200, "\nloop 1\ncoweave: 3 tasks\n");
    sees("GET /dump.json?loop=1 HTTP/1.0\r\n\r\n", 200, "\"name\":\"POST /run\"");
    sees("GET /trace.json?loop=1 HTTP/1.0\r\n\r\n", 200, "POST /run");
    sees("GET /dump.json?loop=2 HTTP/1.0\r\n\r\n", 404, "no such loop");
    sees("GET /dump.json?loop=x HTTP/1.0\r\n\r\n", 404, "no such loop");
    stop();
}

TEST(zero_is_a_thread_for_each_core_and_there_is_a_most) {
    START("--threads=0", SCRIPT);
    EQUAL(run("log 'here'"), 204);
    stop();
    CHECK(!LAUNCH("--threads=1025", SCRIPT));
    exits_with(2);
    EQUAL(times_logged("--threads needs a whole number from 0 to 1024"), 1);
}
