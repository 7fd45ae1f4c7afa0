/* States that are opened, starved of memory, and closed at awkward moments. */
#include "host.h"

#include <errno.h>
#include <sys/wait.h>

static const char *const pending[] = {
    "cw.sleep(1e6)",
    "nap(1e9)",
    "await(cw.shield, math.huge, cw.sleep, 1e6)",
    "while true do pcall(cw.sleep, 1e6) end",
    "while true do cw.pause() end",
    "coroutine.wrap(function() cw.with(error, function() cw.channel():recv() end) end)()",
    "cw.group({limit = 2}, function(g) for i = 1, 3 do g:spawn(nap, 1e9) end end)",
    "cw.spawn(nap, 1e9) cw.listen('127.0.0.1', 0):accept()",
    "package.preload.slow = function() nap(1e9) end require 'slow'",
    "require 'slow'",
    "cw.ticker(1e6):wait()",
    "local path = check.unused_path()\n"
    "local file = assert(cw.open(path, 'w+')) os.remove(path)\n"
    "while true do file:write(('x'):rep(1e4)) file:seek('set') file:read() end",
    /* The mutex is held by a task that outlives its await. */
    "local mutex, condition = cw.mutex(), cw.condition()\n"
    "cw.spawn(mutex.with, mutex, condition.wait, condition, mutex)\n"
    "cw.pause() mutex:lock() cw.sleep(1e6)",
    "cw.group(function(g)\n"
    "  for _, prepare in pairs(require 'waits') do g:spawn((prepare())) end\n"
    "  cw.pause() cw.pause() all_parked:set()\n"
    "end)",
};

static const char never_starts[] = "cw.spawn(os.exit, 1)";

static int ended;

static int await_until_closed(void *source) {
    EQUAL(await(source, 1), CW_ECLOSED);
    ended++;
    return 0;
}

static cw_group *start_pending(void) {
    cw_group *group;
    open_lua();
    script("all_parked = cw.event()");
    OK(cw_group_open(&group, 0, 0));
    for (size_t i = 0; i < sizeof pending / sizeof *pending; i++)
        OK(cw_spawn(group, await_until_closed, (void *)pending[i], NULL));
    script("all_parked:wait()");
    return group;
}

/* A host's function that knows nothing of closing, and goes back into Lua after its wait. */
static int careless_nap(lua_State *T) {
    lua_pushinteger(T, cw_sleep(1000000 * MS));
    return 1;
}

TASK_TEST(closing_from_a_task_ends_every_pending_await) {
    cw_group *group = start_pending();
    script(never_starts);
    lua_close(L);
    OK(cw_group_join(group));
    EQUAL(ended, sizeof pending / sizeof *pending);
}

TASK_TEST(closing_waits_for_a_function_of_the_host_to_leave_lua) {
    cw_group *group;
    open_lua();
    lua_register(L, "careless_nap", careless_nap);
    OK(cw_group_open(&group, 0, 0));
    OK(cw_spawn(group, await_until_closed, "return {careless_nap()}", NULL));
    OK(cw_pause());
    lua_close(L);
    EQUAL(ended, 1);
    OK(cw_group_join(group));
}

static int late_error(lua_State *T) {
    lua_getfield(T, LUA_REGISTRYINDEX, "channel");
    *(int *)lua_touserdata(T, lua_upvalueindex(1)) = lua_pcall(T, 0, 0, 0) != 0;
    return 0;
}

static int closed_another;

/* Its clean-up closes a second state, where a finalizer calls the module after the module's end. */
static int nap_and_close_another(lua_State *T) {
    int refused = 0;
    lua_State *other = luaL_newstate();
    lua_newuserdata(other, 1);
    lua_newtable(other);
    lua_pushlightuserdata(other, &refused);
    lua_pushcclosure(other, late_error, 1);
    lua_setfield(other, -2, "__gc");
    lua_setmetatable(other, -2);
    lua_pushcfunction(other, cw_lua_open);
    lua_call(other, 0, 1);
    lua_getfield(other, -1, "channel");
    lua_setfield(other, LUA_REGISTRYINDEX, "channel");

    cw_lua_wait_begin(T);
    int status = cw_sleep(1000000 * MS);
    lua_close(other);
    closed_another = refused;
    return cw_lua_wait_end(T, status);
}

TASK_TEST(a_function_of_a_closed_state_may_close_another) {
    cw_group *group;
    open_lua();
    lua_register(L, "nap", nap_and_close_another);
    OK(cw_group_open(&group, 0, 0));
    OK(cw_spawn(group, await_until_closed, "nap()", NULL));
    OK(cw_pause());
    lua_close(L);
    OK(cw_group_join(group));
    CHECK(closed_another);
}

static int close_in_a_step(void *unused) {
    (void)unused;
    lua_close(L);
    return 0;
}

TASK_TEST(closing_where_no_wait_is_possible_ends_them_too) {
    cw_group *group = start_pending();
    OK(cw_spawn_pt(group, close_in_a_step, NULL));
    script(never_starts);
    OK(cw_group_join(group));
    EQUAL(ended, sizeof pending / sizeof *pending);
}

TEST(a_finalizer_that_outlives_the_module_gets_an_error) {
    L = luaL_newstate();
    luaL_openlibs(L);
    OK(luaL_dostring(L, "local function late() if pcall(cw.channel) then os.exit(1) end end\n"
                        "kept = newproxy and newproxy(true) or setmetatable({}, {__gc = late})\n"
                        "getmetatable(kept).__gc = late"));
    OK(cw_lua_preload(L));
    add_globals();
    lua_close(L);
}

TASK_TEST(two_states_share_a_loop) {
    open_lua();
    lua_State *first = L;
    script("name = 'first' cw.spawn(nap, 1e9)");
    open_lua();
    script("assert(name == nil) cw.pause()");
    lua_close(first);
    script("nap(1)");
    lua_close(L);
}

/* Wraps the state's own allocator, since LuaJIT may refuse to start on another. */
static struct {
    lua_Alloc real;
    void *data;
    long until_failure; /* negative: never */
    int recovers, failures;
} heap;

static void *failing(void *unused, void *block, size_t old_size, size_t size) {
    (void)unused;
    if (size > (block ? old_size : 0) && heap.until_failure >= 0) {
        if (heap.until_failure == 0) {
            heap.failures++;
            /* Two in a row, as some Luas collect and try again. */
            heap.until_failure = heap.recovers && heap.failures == 2 ? -1 : 0;
            return NULL;
        }
        heap.until_failure--;
    }
    return heap.real(heap.data, block, old_size, size);
}

/* Older releases of LuaJIT leave the Lua stack shifted if memory runs out while they compile a call
 * of any C function, and then crash. */
static void stop_compiler(void) {
    OK(luaL_dostring(L, "if jit then jit.off() end"));
}

static const char busy_script[] =
    "local cw = require 'coweave'\n"
    "local function many(n, ...) if n > 0 then return many(n - 1, n, ...) end return ... end\n"
    "local channel, listener = cw.channel(1), assert(cw.listen('127.0.0.1', 0))\n"
    "cw.group({limit = 2}, function(g)\n"
    "  g:spawn(function(...)\n"
    "    cw.with(assert(cw.connect('127.0.0.1', listener:port())), function(s)\n"
    "      s:write(channel:recv()[1], 1, '\\n')\n"
    "    end)\n"
    "  end, many(100))\n"
    "  channel:send({'line'})\n"
    "  assert(assert(listener:accept()):read_line() == 'line1')\n"
    "end)\n"
    "assert(cw.timeout(0, await, nap, 1e9) == false)\n"
    "local _, err = pcall(cw.group, function(g) g:spawn(error, channel) end)\n"
    "if err ~= channel then error(err, 0) end\n"
    "return many(100)";

static int lowest_free_descriptors(void) {
    int fds[8], sum = 0;
    for (int i = 0; i < 8; i++)
        sum += fds[i] = dup(0);
    for (int i = 0; i < 8; i++)
        close(fds[i]);
    return sum;
}

/* Returns whether an allocation failed. Valgrind finds what leaks, descriptors aside. */
static int run_with_allocations(long allowed, int recovers) {
    L = luaL_newstate();
    luaL_openlibs(L);
    lua_register(L, "nap", nap);
    lua_register(L, "await", await_again);
    stop_compiler();
    load(busy_script);
    heap.real = lua_getallocf(L, &heap.data);
    heap.until_failure = allowed, heap.recovers = recovers, heap.failures = 0;
    lua_setallocf(L, failing, NULL);

    int status = cw_lua_preload(L);
    if (status != 0) {
        EQUAL(status, -ENOMEM);
        EQUAL(lua_gettop(L), 1);
    } else if ((status = cw_lua_await(L, 0, LUA_MULTRET)) != 0) {
        EQUAL(status, CW_ELUA);
        EQUAL(lua_gettop(L), 1);
        CHECK(top_contains("not enough memory"));
    } else {
        EQUAL(lua_gettop(L), 100);
    }
    CHECK(status == 0 || heap.failures > 0);

    lua_setallocf(L, heap.real, heap.data);
    lua_settop(L, 0);
    OK(cw_lua_preload(L));
    script("require('coweave').pause()");
    lua_close(L);
    return heap.failures > 0;
}

TASK_TEST(an_allocator_that_fails_at_any_point_gives_a_memory_error) {
    CHECK(!run_with_allocations(-1, 0));
    int descriptors = lowest_free_descriptors();
    for (int recovers = 0; recovers < 2; recovers++) {
        long allowed = 0;
        while (run_with_allocations(allowed, recovers))
            allowed++;
        CHECK(allowed > 100);
    }
    EQUAL(lowest_free_descriptors(), descriptors);
}

static void ignore(void *unused, int code, const char *message) {
    (void)unused, (void)code, (void)message;
}

/* Returns whether an allocation failed. */
static int wait_with_allocations(int kind, long allowed) {
    lua_getglobal(L, "exercise");
    lua_pushinteger(L, kind);
    heap.real = lua_getallocf(L, &heap.data);
    heap.until_failure = allowed, heap.recovers = allowed % 2, heap.failures = 0;
    lua_setallocf(L, failing, NULL);
    int status = cw_lua_await(L, 1, 0);
    lua_setallocf(L, heap.real, heap.data);
    CHECK(status == 0 || (status == CW_ELUA && heap.failures && top_contains("not enough memory")));
    lua_settop(L, 0);
    return heap.failures > 0;
}

TASK_TEST(an_allocator_that_fails_in_any_kind_of_wait_gives_a_memory_error) {
    /* A round that fails may end with a lock held. */
    OK(cw_error_hook_set(ignore, NULL));
    open_lua();
    stop_compiler();
    /* On Windows a signal goes to the whole console, and might outlive a round that fails. */
    OK(await("if check.is_windows then require('waits').signals = nil end\n"
             "kinds = {}\n"
             "for _, prepare in pairs(require 'waits') do kinds[#kinds + 1] = prepare end\n"
             "function exercise(kind)\n"
             "  local wait, feed = kinds[kind]()\n"
             "  cw.group(function(g)\n"
             "    local waiter = g:start(wait)\n"
             "    cw.pause() feed()\n"
             "    check.equal(waiter:join(), 'got')\n"
             "  end)\n"
             "end\n"
             "return #kinds",
             1));
    int kinds = (int)lua_tointeger(L, 1);
    lua_settop(L, 0);
    CHECK(kinds > 10);
    for (int kind = 1; kind <= kinds; kind++)
        for (long allowed = 0; wait_with_allocations(kind, allowed); allowed++)
            continue;
    lua_close(L);
    OK(cw_error_hook_set(NULL, NULL));
    /* No child is left, running or unreaped. */
#ifndef _WIN32 /* which has no zombies */
    EQUAL(waitpid(-1, NULL, WNOHANG), -1);
#endif
}
