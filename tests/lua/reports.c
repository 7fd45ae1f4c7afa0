/* Every Lua error reaches a caller or the error hook, once, and no cancellation replaces one. */
#include "host.h"

static char reported[1 << 16];

/* Keeps the first line of each report. */
static void keep_report(void *unused, int code, const char *message) {
    (void)unused;
    EQUAL(code, CW_ELUA);
    size_t used = strlen(reported);
    snprintf(reported + used, sizeof reported - used, "%s%.*s", used ? ", " : "",
             (int)strcspn(message, "\n"), message);
}

static int take_reports(lua_State *T) {
    lua_pushstring(T, reported);
    reported[0] = 0;
    return 1;
}

#define REPORTED(expected) CHECK(strcmp(reported, expected) == 0)

/* Runs a script in which `ends(raised, reported, f, ...)` checks what becomes of f's errors. */
static void expect(const char *source) {
    OK(cw_error_hook_set(keep_report, NULL));
    lua_register(L, "reports", take_reports);
    script("function raiser(value) return function() error(value, 0) end end\n"
           "function raise_when_cancelled(value)\n"
           "  return function() cw.with(raiser(value), check.forever) end\n"
           "end\n"
           "function closer(f) return setmetatable({}, {__close = f}) end\n"
           "function ends(raised, reported, f, ...)\n"
           "  local ok, err = pcall(f, ...)\n"
           "  check.equal(ok and 'nothing' or err, raised)\n"
           "  check.equal(reports(), reported)\n"
           "end");
    script(source);
}

LUA_TEST(a_cancelled_clean_up_leaves_the_error_as_it_was) {
    expect("local value = {}\n"
           "local function origin() error(value) end\n"
           "ends(value, '', cw.timeout, 0, cw.with, check.forever, function() origin() end)\n"
           "check.contains(cw.traceback(value), 'origin')\n"
           "ends('a', '', cw.timeout, 0, cw.with, {close = check.forever}, raiser 'a')\n"
           "ends('a', '', check.cancel, cw.with, check.forever, raiser 'a')\n"
           "ends('a', '', cw.timeout, 0, cw.with, check.forever, function()\n"
           "  cw.with(check.forever, raiser 'a')\n"
           "end)\n"
           "ends('nothing', '', cw.timeout, 0, cw.with, check.forever, check.forever)");
}

LUA_TEST(an_error_that_clean_up_replaces_is_reported) {
    expect("ends('second', 'first', cw.with, raiser 'second', raiser 'first')\n"
           "ends('first', '', cw.with, function(err) error(err, 0) end, raiser 'first')");
}

LUA_TEST(every_failure_after_the_first_is_reported) {
    expect("local a, b = raise_when_cancelled 'a', raise_when_cancelled 'b'\n"
           "ends('first', 'a, b', cw.gather, {a, b, raiser 'first'})\n"
           "ends('first', 'a, b', cw.race, {a, b, raiser 'first'})\n"
           "ends('nothing', 'a, b', cw.race, {a, b, os.time})\n"
           "ends('a', 'b', check.cancel, cw.gather, {a, b})\n"
           "ends('body', 'a, b', cw.group, function(g)\n"
           "  g:spawn(a) g:spawn(b) error('body', 0)\n"
           "end)\n"
           "ends('first', 'a', cw.group, function(g) g:spawn(raiser 'first') a() end)\n"
           "ends('first', 'a', cw.group, function(g)\n"
           "  g:start(a):detach() g:spawn(raiser 'first')\n"
           "end)");
}

LUA_TEST(an_error_passes_through_locks_and_pools) {
    expect("for _, lock in ipairs {cw.mutex(), cw.semaphore(1), cw.resource_pool {1}} do\n"
           "  ends('a', '', check.cancel, lock.with, lock, raise_when_cancelled 'a')\n"
           "  ends('a', '', lock.with, lock, function() lock:close() error('a', 0) end)\n"
           "end");
}

LUA_TEST(the_failure_of_a_promise_that_nobody_awaits_is_reported) {
    expect("local future, promise = cw.future()\n"
           "promise:fail 'unseen'\n"
           "ends('nothing', 'unseen', future.close, future)\n"
           "future, promise = cw.future()\n"
           "future:close()\n"
           "ends('nothing', 'late', promise.fail, promise, 'late')\n"
           "future, promise = cw.future()\n"
           "promise:fail 'seen'\n"
           "ends('seen', '', future.wait, future)\n"
           "ends('nothing', '', future.close, future)");
}

LUA_TEST(an_error_that_load_has_caught_is_over) {
    expect("ends('nothing', '', cw.timeout, 0, function() load(raiser 'a') cw.pause() end)\n"
           "ends('b', '', cw.timeout, 60, function() load(raiser 'a') error('b', 0) end)");
}

LUA_TEST(a_report_says_why_an_error_cannot_be_described) {
    expect("cw.spawn(error, setmetatable({}, {__tostring = raiser 'broken'})) cw.pause()\n"
           "check.equal(reports(), '(error object cannot be described): broken')");
}

static int await_until_closed(void *source) {
    EQUAL(await(source, 0), CW_ECLOSED);
    return 0;
}

TASK_TEST(an_error_on_its_way_when_the_state_is_closed_is_reported) {
    static const char *const sources[] = {
        "cw.with(check.forever, raiser 'a')",
        "cw.group(function(g) g:spawn(cw.shield, 1e6, check.forever) error('a', 0) end)",
        "cw.gather {function() cw.shield(1e6, check.forever) end, raiser 'a'}",
        "cw.start(raiser 'a') collectgarbage 'stop' check.forever()",
#if LUA_VERSION_NUM >= 504
        "local _ <close> = closer(check.forever) error('a', 0)",
#endif
    };
    for (size_t i = 0; i < sizeof sources / sizeof *sources; i++) {
        cw_group *group;
        open_lua();
        expect("reports()");
        OK(cw_group_open(&group, 0, 0));
        OK(cw_spawn(group, await_until_closed, (void *)sources[i], NULL));
        script("for _ = 1, 5 do cw.pause() end");
        lua_close(L);
        OK(cw_group_join(group));
        REPORTED("a");
    }
}

#if LUA_VERSION_NUM >= 504
LUA_TEST(a_cancelled_close_metamethod_leaves_the_error_as_it_was) {
    expect("local function origin() error('a', 0) end\n"
           "for _, close in ipairs {\n"
           "  cw.pause, check.forever, function(...) cw.pause(...) end,\n"
           "  function(_, ...) cw.pause(...) end, function() return check.forever() end,\n"
#if LUA_VERSION_NUM >= 505
           "  function(...arguments) cw.pause(arguments) end,\n"
#endif
           "  function() cw.timeout(60, check.forever) end,\n"
           "  function() assert(not pcall(cw.pause)) end,\n"
           "} do\n"
           "  local function work()\n"
           "    local _ <close> = closer(close)\n"
           "    local _ <close> = closer(close)\n"
           "    origin()\n"
           "  end\n"
           "  ends('a', '', cw.timeout, 0, work)\n"
           "  check.contains(cw.traceback 'a', 'origin')\n"
           "  cw.timeout(0, ends, 'a', '', work)\n"
           "  cw.timeout(0, coroutine.wrap(ends), 'a', '', work)\n"
           "  cw.timeout(0, ends, 'a', '', coroutine.wrap(work))\n"
           "  cw.timeout(0, coroutine.wrap(ends), 'a', '', coroutine.wrap(work))\n"
           "  cw.timeout(0, function() check.equal(select(2, xpcall(work, tostring)), 'a') end)\n"
           "end");
}

LUA_TEST(a_cancellation_under_pcall_is_not_mistaken_for_an_earlier_error) {
    expect("local function wait(...) cw.pause(...) end\n"
           "local function tail(...) return wait(...) end\n"
           "for _, f in ipairs {wait, tail, cw.pause} do\n"
           "  cw.timeout(0, ends, cw.CANCELLED, '', f, closer(print), 'a')\n"
           "  cw.timeout(0, ends, cw.CANCELLED, '', f, closer(print), 'a', 1, 2, 3)\n"
           "end\n"
           "cw.timeout(0, ends, cw.CANCELLED, '', function() local _ <close> = closer(wait) end)");
}

/* Before 5.4.3, Lua keeps the first error, and makes warnings of the others. */
#define CLOSE_REPLACES (LUA_VERSION_RELEASE_NUM >= 50403)

#if CLOSE_REPLACES
LUA_TEST(an_error_that_a_close_metamethod_replaces_is_reported) {
    expect("ends('c', 'a, b', cw.timeout, 0, function()\n"
           "  local _ <close> = closer(check.forever)\n"
           "  local _ <close> = closer(raiser 'c')\n"
           "  local _ <close> = closer(function(_, err) error(err, 0) end)\n"
           "  local _ <close> = closer(raiser 'b')\n"
           "  error('a', 0)\n"
           "end)");
}
#endif

static cw_scope *scope;

static int cancel_scope(lua_State *T) {
    (void)T;
    return cw_scope_cancel(scope);
}

static int resume(const char *source) {
    lua_register(L, "cancel_scope", cancel_scope);
    OK(await(source, 1));
    OK(cw_scope_enter(&scope, CW_FOREVER, 0));
    int status = cw_lua_resume(L, 0, 0);
    cw_scope_exit(scope);
    return status;
}

LUA_TEST(a_generators_error_outlives_the_closing_of_its_variables) {
    expect("function generator(close)\n"
           "  return coroutine.create(function() local _ <close> = closer(close) raiser 'first'() "
           "end)\n"
           "end");
    EQUAL(resume("return generator(function() end)"), CW_ELUA);
    CHECK(top_contains("first"));
    EQUAL(resume("return generator(function() cancel_scope() check.forever() end)"), CW_ELUA);
    CHECK(top_contains("first"));
    REPORTED("");
    EQUAL(resume("return generator(raiser 'second')"), CW_ELUA);
    CHECK(top_contains("second"));
    REPORTED("first");
    lua_settop(L, 0);
}
#endif

#if LUA_VERSION_NUM < 504
/* These Luas raise a finalizer's error at whichever allocation runs it. */
LUA_TEST(a_finalizers_error_is_never_taken_for_a_lack_of_memory) {
    expect("collectgarbage('setpause', 0) collectgarbage('setstepmul', 1e6) collectgarbage()\n"
           "local fail, sleep, litter, pcall = raiser 'finalizer', cw.sleep, check.litter, pcall\n"
           "local errors = {0, 0, 0, 0, 0, 0, 0, 0}\n"
           "for i = 1, #errors do\n"
           "  local _, err = pcall(function() litter(fail) sleep(false) end)\n"
           "  errors[i] = err\n"
           "end\n"
           "repeat until pcall(collectgarbage)\n"
           "for _, err in ipairs(errors) do assert(not err:find 'memory', err) end");
}
#endif
