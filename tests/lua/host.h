/* What the tests of a C host share: a state, and functions for its scripts to call. */
#ifndef HOST_H
#define HOST_H

#include <coweave/lua.h>
#include <lauxlib.h>
#include <lualib.h>

#include "../c/check.h"

#define MS INT64_C(1000000)

static lua_State *L;

/* nap(milliseconds) -> "rested" */
static int nap(lua_State *T) {
    int64_t duration = (int64_t)luaL_checknumber(T, 1) * MS;
    if (CW_LUA_WAIT(T, cw_sleep(duration)))
        return 3;
    lua_pushliteral(T, "rested");
    return 1;
}

/* await(f, ...) -> f's results */
static int await_again(lua_State *T) {
    CW_LUA_WAIT(T, cw_lua_await(T, lua_gettop(T) - 1, LUA_MULTRET));
    return lua_gettop(T);
}

static inline void load(const char *source) {
    OK(luaL_loadstring(L, source));
}

static inline void add_globals(void) {
    lua_register(L, "nap", nap);
    lua_register(L, "await", await_again);
    OK(luaL_dostring(L, "package.path = 'tests/lua/?.lua'\n"
                        "cw, check = require 'coweave', require 'check'"));
}

static inline void open_lua(void) {
    L = luaL_newstate();
    luaL_openlibs(L);
    OK(cw_lua_preload(L));
    add_globals();
}

static inline int await(const char *source, int nresults) {
    load(source);
    return cw_lua_await(L, 0, nresults);
}

static inline int await_within(int64_t timeout, const char *source, int *scope_result) {
    cw_scope *scope;
    OK(cw_scope_enter(&scope, timeout, 0));
    int status = await(source, 0);
    *scope_result = cw_scope_exit(scope);
    return status;
}

static inline int top_contains(const char *part) {
    const char *text = lua_tostring(L, -1);
    if (text && strstr(text, part))
        return 1;
    fprintf(stderr, "on top: %s\n", text ? text : "no string");
    return 0;
}

/* Awaits a script that must succeed. */
static inline void script(const char *source) {
    int status = await(source, 0);
    if (status == CW_ELUA)
        fprintf(stderr, "%s\n", lua_tostring(L, -1));
    OK(status);
}

static inline int script_task(void *source) {
    script(source);
    return 0;
}

/* A test in a task, with a fresh state whose stack it must leave empty. */
#define LUA_TEST(test)                                                                             \
    static void test##_with_lua(void);                                                             \
    TASK_TEST(test) {                                                                              \
        open_lua();                                                                                \
        test##_with_lua();                                                                         \
        EQUAL(lua_gettop(L), 0);                                                                   \
        lua_close(L);                                                                              \
    }                                                                                              \
    static void test##_with_lua(void)

#endif
