/* C awaits Lua, and Lua calls C that waits. */
#include "host.h"

#include <errno.h>

LUA_TEST(arguments_go_in_and_results_are_adjusted_as_by_pcall) {
    static const int wanted[] = {0, 1, 2, 15, LUA_MULTRET}, got[] = {0, 1, 2, 15, 2};
    for (int i = 0; i < 5; i++) {
        load("local a, b = ... cw.sleep(0.001) return a + b, 'second'");
        lua_pushinteger(L, 40);
        lua_pushinteger(L, 2);
        OK(cw_lua_await(L, 2, wanted[i]));
        EQUAL(lua_gettop(L), got[i]);
        CHECK(got[i] < 1 || lua_tointeger(L, 1) == 42);
        CHECK(got[i] < 3 || lua_isnil(L, -1));
        lua_settop(L, 0);
    }
    OK(await("return string.byte(('x'):rep(5000), 1, -1)", LUA_MULTRET));
    EQUAL(lua_gettop(L), 5000);
    lua_settop(L, 0);
}

static int double_slowly(void *number) {
    load("local n = ... cw.sleep((10 - n % 10) / 1000) return 2 * n");
    lua_pushinteger(L, (intptr_t)number);
    OK(cw_lua_await(L, 1, 1));
    EQUAL(lua_gettop(L), 1);
    EQUAL(lua_tointeger(L, 1), 2 * (intptr_t)number);
    lua_pop(L, 1);
    return 0;
}

LUA_TEST(tasks_that_share_a_state_each_get_their_own_results) {
    cw_group *group;
    OK(cw_group_open(&group, 0, 0));
    for (intptr_t i = 0; i < 100; i++)
        OK(cw_spawn(group, double_slowly, (void *)i, NULL));
    OK(cw_group_join(group));
}

LUA_TEST(nothing_on_one_awaits_coroutine_reaches_the_next) {
    script("if setfenv then setfenv(0, {}) end\n"
           "if not jit then debug.sethook(function() end, 'r') end");
    script("assert(select(2, debug.gethook()) ~= 'r' and (not getfenv or getfenv(0) == _G))\n"
           "data = setmetatable({}, {__mode = 'k'})");
    for (int i = 0; i < 10; i++)
        script("assert(not data[coroutine.running()]) data[coroutine.running()] = 'secret'");
}

LUA_TEST(an_error_arrives_with_its_value_and_the_traceback_of_its_origin) {
    EQUAL(cw_lua_error_value(L), CW_ESTATE);
    EQUAL(await("function origin() cw.pause() error({status = 404}) end\n"
                "cw.group(function(g) g:spawn(await, function() origin() end) end)",
                3),
          CW_ELUA);
    EQUAL(lua_gettop(L), 1);
    CHECK(top_contains("table value") && top_contains("stack traceback:"));
    CHECK(top_contains("'origin'"));
    OK(cw_lua_error_value(L));
    lua_getfield(L, -1, "status");
    EQUAL(lua_tointeger(L, -1), 404);
    lua_settop(L, 0);
}

static cw_scope *limit;

static int set_deadline(lua_State *T) {
    (void)T;
    OK(cw_scope_set_timeout(limit, 2 * MS));
    return 0;
}

/* Awaits a script that must time out. It calls `set_deadline` itself, so that on a slow machine the
 * deadline cannot pass before the script has got that far. */
static void times_out(const char *source) {
    lua_register(L, "set_deadline", set_deadline);
    OK(cw_scope_enter(&limit, CW_FOREVER, 0));
    EQUAL(await(source, 0), CW_ECANCELED);
    EQUAL(cw_scope_exit(limit), CW_ETIMEDOUT);
}

LUA_TEST(a_deadline_pushes_nothing_and_the_clean_up_runs) {
    times_out("cw.with(function() cleaned = true end, function() set_deadline() nap(1e9) end)");
    script("assert(cleaned)");
}

LUA_TEST(an_await_in_a_cancelled_scope_has_no_effect) {
    int why;
    EQUAL(await_within(0, "ran = true", &why), CW_ECANCELED);
    EQUAL(why, CW_ETIMEDOUT);
    script("assert(not ran)");
}

static int cancel_on_hang_up(void *arguments) {
    char byte;
    size_t count;
    OK(cw_read(((void **)arguments)[0], &byte, 1, &count));
    EQUAL(count, 0);
    return cw_group_cancel(((void **)arguments)[1]);
}

LUA_TEST(a_host_cancels_a_stubborn_handler_when_its_client_hangs_up) {
    cw_listener *listener;
    cw_stream *connection;
    cw_group *group;
    OK(cw_tcp_listen(&listener, "127.0.0.1", 0));
    load("client = assert(cw.connect('127.0.0.1', ...))");
    lua_pushinteger(L, cw_listener_port(listener));
    OK(cw_lua_await(L, 1, 0));
    OK(cw_listener_accept(listener, &connection));
    OK(cw_group_open(&group, 0, 0));
    void *arguments[] = {connection, group};
    OK(cw_spawn(group, cancel_on_hang_up, arguments, NULL));
    EQUAL(await("client:close() while true do pcall(nap, 1e9) end", 1), CW_ECANCELED);
    OK(cw_group_join(group));
    OK(cw_stream_close(connection));
    OK(cw_listener_close(listener));
}

static int broken_pipe(lua_State *T) {
    return CW_LUA_WAIT(T, -EPIPE);
}

LUA_TEST(a_waiting_function_of_the_host_behaves_like_the_modules_own) {
    lua_register(L, "broken_pipe", broken_pipe);
    script("assert(nap(1) == 'rested')\n"
           "assert(cw.timeout(0.001, nap, 1e9) == false)\n"
           "local value, message, code = broken_pipe()\n"
           "assert(value == nil and message:find('pipe') and code == cw.EPIPE)\n"
           "local function refused() refusal = select(2, pcall(nap, 1)) end\n"
           "if newproxy then getmetatable(newproxy(true)).__gc = refused\n"
           "else setmetatable({}, {__gc = refused}) end");
    script("collectgarbage() collectgarbage() assert(refusal:find('finalizer'))");
}

LUA_TEST(a_function_of_the_host_may_await_lua_again) {
    script("assert(await(await, nap, 1) == 'rested')\n"
           "assert(cw.timeout(0.001, await, await, nap, 1e9) == false)\n"
           "local value = {}\n"
           "assert(select(2, pcall(await, error, value)) == value)\n"
           "local function nest() await(nest) end\n"
           "assert(select(2, pcall(nest)):find('C stack overflow'))");
}

LUA_TEST(a_coroutine_that_waits_serves_c_as_a_generator) {
    OK(await("return coroutine.create(function(n)\n"
             "  for i = 1, 3 do cw.sleep(0.001) n = coroutine.yield(n + i) end\n"
             "  return 'end'\n"
             "end)",
             1));
    lua_setglobal(L, "generator");
    for (int i = 1; i <= 4; i++) {
        lua_getglobal(L, "generator");
        lua_pushinteger(L, 10 * i);
        EQUAL(cw_lua_resume(L, 1, 1), i < 4 ? CW_YIELDED : CW_DONE);
        CHECK(i < 4 ? lua_tointeger(L, 1) == 11 * i : top_contains("end"));
        lua_pop(L, 1);
    }
    lua_getglobal(L, "generator");
    EQUAL(cw_lua_resume(L, 0, 0), CW_ESTATE);
    lua_pop(L, 1);
}

LUA_TEST(a_generator_can_fail_or_be_cancelled) {
    OK(await("function origin() error('boom') end\n"
             "return coroutine.create(function() origin() end)",
             1));
    EQUAL(cw_lua_resume(L, 0, 0), CW_ELUA);
    CHECK(top_contains("boom") && top_contains("'origin'"));
    lua_pop(L, 1);

    cw_scope *scope;
    OK(await("return coroutine.create(function() while true do pcall(nap, 1e9) end end)", 1));
    OK(cw_scope_enter(&scope, MS, 0));
    EQUAL(cw_lua_resume(L, 0, 1), CW_ECANCELED);
    EQUAL(cw_scope_exit(scope), CW_ETIMEDOUT);
}

TEST(a_generator_that_does_not_wait_needs_no_loop) {
    open_lua();
    OK(luaL_dostring(L, "return coroutine.create(function() coroutine.yield(7) end)"));
    EQUAL(cw_lua_resume(L, 0, LUA_MULTRET), CW_YIELDED);
    EQUAL(lua_gettop(L), 1);
    EQUAL(lua_tointeger(L, 1), 7);
    lua_close(L);
}

static int await_in_a_step(void *unused) {
    (void)unused;
    EQUAL(await("", 0), CW_ENOTASK);
    lua_pop(L, 1);
    return 0;
}

LUA_TEST(misuse_gets_a_code_and_leaves_the_stack_alone) {
    EQUAL(cw_lua_preload(NULL), CW_EINVAL);
    EQUAL(cw_lua_await(NULL, 0, 0), CW_EINVAL);
    EQUAL(cw_lua_resume(NULL, 0, 0), CW_EINVAL);
    EQUAL(cw_lua_error_value(NULL), CW_EINVAL);
    EQUAL(cw_lua_budget_set(NULL, 1), CW_EINVAL);
    EQUAL(cw_lua_chan_push(NULL, NULL), CW_EINVAL);
    EQUAL(cw_lua_await(L, 0, 0), CW_EINVAL);
    EQUAL(cw_lua_budget_set(L, 0), CW_EINVAL);
    load("");
    EQUAL(cw_lua_await(L, 1, 0), CW_EINVAL);
    EQUAL(cw_lua_await(L, -1, 0), CW_EINVAL);
    EQUAL(cw_lua_await(L, 0, -2), CW_EINVAL);
    EQUAL(cw_lua_await(L, INT_MAX, 0), CW_EINVAL);
    EQUAL(cw_lua_resume(L, INT_MIN, 0), CW_EINVAL);
    EQUAL(cw_lua_resume(L, 0, 0), CW_EINVAL);
    EQUAL(lua_gettop(L), 1);
    lua_pop(L, 1);

    lua_pushnil(L);
    EQUAL(cw_lua_await(L, 0, 0), CW_ELUA);
    CHECK(top_contains("attempt to call"));
    lua_pop(L, 1);
    EQUAL(await("", INT_MAX), CW_ELUA); /* No stack has room for so many results. */
    lua_pop(L, 1);

    cw_group *group;
    OK(cw_group_open(&group, 0, 0));
    OK(cw_spawn_pt(group, await_in_a_step, NULL));
    OK(cw_group_join(group));
}

static int await_bare(lua_State *T) {
    lua_pushinteger(T, cw_lua_await(T, 0, 0));
    return 1;
}

LUA_TEST(an_await_in_a_finalizer_is_refused) {
    lua_register(L, "await_bare", await_bare);
    script("local function refused() status = await_bare(cw.pause) end\n"
           "if newproxy then getmetatable(newproxy(true)).__gc = refused\n"
           "else setmetatable({}, {__gc = refused}) end");
    script("collectgarbage() collectgarbage() assert(status == -cw.ESTATE)");
}

TEST(an_await_outside_a_task_is_refused) {
    open_lua();
    EQUAL(await("", 0), CW_ENOTASK);
    EQUAL(lua_gettop(L), 1);
    lua_close(L);
}

static int wait_on_the_main_thread(void *unused) {
    (void)unused;
    return luaL_dostring(L, "cw.pause() cw.pause()") ? CW_ELUA : 0;
}

LUA_TEST(two_tasks_cannot_wait_in_plain_pcalls_on_one_thread) {
    cw_group *group;
    OK(cw_group_open(&group, 0, 0));
    OK(cw_spawn(group, wait_on_the_main_thread, NULL, NULL));
    OK(cw_pause());
    CHECK(luaL_dostring(L, "cw.pause()") != 0);
    CHECK(top_contains("another task is waiting"));
    lua_pop(L, 1);
    OK(cw_group_join(group));
}

LUA_TEST(luas_deepest_recursion_fits_however_small_the_awaiting_task) {
    /* LuaJIT has no limit, so there the script imposes one. */
    static char source[] = "local depth = 0\n"
                           "local function nest()\n"
                           "  depth = depth + 1\n"
                           "  if jit and depth == 500 then error('C stack overflow') end\n"
                           "  return (('x'):gsub('x', nest))\n"
                           "end\n"
                           "assert(select(2, pcall(nest)):find('C stack overflow') and depth > 90)";
    cw_group *group;
    OK(cw_group_open(&group, 0, 0));
    OK(cw_spawn(group, script_task, source,
                &(cw_options){.size = sizeof(cw_options), .stack_size = 32 * 1024}));
    OK(cw_group_join(group));
}

static int await_a_deep_error(void *unused) {
    (void)unused;
    EQUAL(
        await("local function nest(n)\n"
              "  return n == 0 and 'deep' or (('x'):gsub('x', function() return nest(n - 1) end))\n"
              "end\n"
              "error(setmetatable({}, {__tostring = function() return nest(80) end}))",
              0),
        CW_ELUA);
    CHECK(top_contains("deep"));
    lua_pop(L, 1);
    return 0;
}

LUA_TEST(an_errors_tostring_fits_however_small_the_awaiting_task) {
    cw_group *group;
    OK(cw_group_open(&group, 0, 0));
    OK(cw_spawn(group, await_a_deep_error, NULL,
                &(cw_options){.size = sizeof(cw_options), .stack_size = 32 * 1024}));
    OK(cw_group_join(group));
}

LUA_TEST(a_function_of_the_host_renews_the_budget_only_by_waiting) {
    OK(cw_lua_budget_set(L, 10 * MS));
    EQUAL(await("local start = os.clock() while os.clock() - start < 60 do await(os.clock) end", 0),
          CW_ELUA);
    CHECK(top_contains("CPU budget exceeded"));
    lua_pop(L, 1);
    script("local start = os.clock() while os.clock() - start < 0.05 do nap(0) end");
}

LUA_TEST(the_hosts_budget_stops_a_spin_and_a_script_cannot_lift_it) {
    OK(cw_lua_budget_set(L, 10 * MS));
    EQUAL(await("cw.budget(math.huge)\n"
                "while true do pcall(await, function() while true do end end) end",
                0),
          CW_ELUA);
    CHECK(top_contains("CPU budget exceeded"));
    lua_pop(L, 1);
    script("for i = 1, 3 do for j = 1, 5000 do end nap(20) end");
}

static void keep_report(void *reports, int code, const char *message) {
    EQUAL(code, CW_ELUA);
    CHECK(strstr(message, "boom") && strstr(message, "stack traceback:"));
    ++*(int *)reports;
}

LUA_TEST(an_error_that_nobody_receives_goes_to_the_hook_once) {
    int reports = 0;
    OK(cw_error_hook_set(keep_report, &reports));
    script("cw.spawn(error, 'boom')\n"
           "cw.group({isolate = true}, function(g)\n"
           "  g:spawn(error, 'boom')\n"
           "  g:spawn(function() cw.sleep(0.001) survived = true end)\n"
           "end)\n"
           "assert(survived)");
    EQUAL(reports, 2);
}

static void try_to_wait(void *status, int code, const char *message) {
    (void)code, (void)message;
    *(int *)status = cw_pause();
}

LUA_TEST(the_error_hook_cannot_wait_inside_a_finalizer) {
    int status = 0;
    OK(cw_error_hook_set(try_to_wait, &status));
    script("check.in_child(cw.start, error, 'boom') cw.pause() check.collect() cw.pause()");
    EQUAL(status, CW_ENOTASK);
}

LUA_TEST(the_error_of_a_task_that_nobody_joins_goes_to_the_hook_once) {
    int reports = 0;
    OK(cw_error_hook_set(keep_report, &reports));
    script("local function failed() local t = cw.start(error, 'boom') cw.pause() return t end\n"
           "joined, closed, detached, dropped = failed(), failed(), failed(), failed()\n"
           "check.raises('boom', joined.join, joined)");
    EQUAL(reports, 0);
    script("joined:close() closed:close() detached:detach()");
    EQUAL(reports, 2);
    script("joined, closed, detached, dropped = nil check.collect()");
    EQUAL(reports, 3);
    script("assert(cw.race{os.time, function() error('boom') end} == 1)");
    EQUAL(reports, 4);
}

static void count_report(void *reports, int code, const char *message) {
    (void)code, (void)message;
    ++*(int *)reports;
}

TEST(a_deadlock_is_raised_by_run) {
    int reports = 0;
    open_lua();
    OK(cw_error_hook_set(count_report, &reports));
    CHECK(luaL_dostring(L, "cw.run(function() cw.channel():recv() end)") != 0);
    CHECK(top_contains(cw_strerror(CW_EDEADLOCK)));
    EQUAL(reports, 1);
    lua_close(L);
}

LUA_TEST(a_cosocket_that_a_cancelled_await_left_in_mid_reply_is_not_pooled_by_the_next) {
    script("ngx, listener = require 'coweave.ngx', assert(cw.listen())\n"
           "sock = assert(ngx.socket.connect('127.0.0.1', listener:port()))\n"
           "peer = assert(listener:accept())\n"
           "peer:write('first half\\n')");
    times_out("sock:receive() set_deadline() cw.sleep(math.huge)");
    script("sock:setkeepalive()\n"
           "assert(sock:connect('127.0.0.1', listener:port()) and sock:getreusedtimes() == 0)");
}
