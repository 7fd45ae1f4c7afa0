/* The Lua script. Each load makes a new state for each loop, which lives until its last request is
 * done. */
#include "gateway.h"

#include <errno.h>
#include <lauxlib.h>
#include <lualib.h>
#include <stdlib.h>
#include <string.h>

struct script {
    lua_State *L;
    size_t users; /* Its requests, and one more while it is current. */
};
/* The loop's own: the one that serves, and one that waits for the other loops to have loaded. */
static _Thread_local struct script *current, *next;

#define HANDLER "gateway.handler"

static void release(struct script *script) {
    if (script && --script->users == 0) {
        if (script->L)
            lua_close(script->L);
        free(script);
    }
}

/* log(...): like print, into the gateway's log. */
static int script_log(lua_State *L) {
    int count = lua_gettop(L);
    luaL_Buffer line;
    luaL_buffinit(L, &line);
    for (int i = 1; i <= count; i++) {
        luaL_addstring(&line, i > 1 ? " " : "");
        luaL_tolstring(L, i, NULL);
        luaL_addvalue(&line);
    }
    luaL_pushresult(&line);
    log_line("Lua", "%s", lua_tostring(L, -1));
    return 0;
}

static void search_beside_script(lua_State *L) {
    const char *slash = strrchr(options.script, '/');
    lua_getglobal(L, "package");
    lua_pushlstring(L, options.script, slash ? (size_t)(slash + 1 - options.script) : 0);
    lua_pushliteral(L, "?.lua;");
    lua_getfield(L, -3, "path");
    lua_concat(L, 3);
    lua_setfield(L, -2, "path");
    lua_pop(L, 1);
}

/* Awaited, so the script's body may wait, and a bad one can only raise an error. */
static int run_script(lua_State *L) {
    lua_register(L, "log", script_log);
    search_beside_script(L);
    if (luaL_loadfilex(L, options.script, "t") != LUA_OK)
        return lua_error(L);
    lua_call(L, 0, 1);

    if (!lua_isfunction(L, -1)) {
        if (!lua_istable(L, -1))
            lua_pushglobaltable(L);
        if (lua_getfield(L, -1, "handle") != LUA_TFUNCTION &&
            lua_getfield(L, -2, "handler") != LUA_TFUNCTION)
            return luaL_error(L, "the script must return a function, or define handle(request)");
    }
    lua_setfield(L, LUA_REGISTRYINDEX, HANDLER);
    return 0;
}

/* Tasks share the state, so each takes its error off the stack before it waits again. */
static void log_failure(struct script *script, int status, const char *verb, const char *noun) {
    if (status == CW_ELUA) {
        log_line("Lua", "%s %s: %s", verb, noun, lua_tostring(script->L, -1));
        lua_pop(script->L, 1);
    } else if (status < 0 && status != CW_ECANCELED) {
        log_line("C", "%s %s: %s", verb, noun, cw_strerror(status));
    }
}

static int start(struct script *script) {
    lua_State *L = script->L = luaL_newstate();
    if (!L)
        return -ENOMEM;
    luaL_openlibs(L);
    cw_scope *deadline;
    int status;
    if ((status = cw_lua_preload(L)) < 0 ||
        (status = cw_lua_budget_set(L, options.cpu_budget)) < 0 ||
        (status = cw_scope_enter(&deadline, options.handler_timeout, 0)) < 0)
        return status;
    lua_pushcfunction(L, run_script);
    status = cw_lua_await(L, 0, 0);
    return cw_scope_exit(deadline) == CW_ETIMEDOUT && status != CW_ELUA ? CW_ETIMEDOUT : status;
}

static void replace(struct script **place, struct script *script) {
    struct script *old = *place;
    *place = script;
    release(old);
}

static int prepare(void *unused) {
    (void)unused;
    struct script *script = calloc(1, sizeof *script);
    if (script)
        script->users = 1;
    int status = script ? start(script) : -ENOMEM;
    log_failure(script, status, "cannot load", options.script);
    replace(&next, script);
    return status;
}

static int commit_or_discard(void *is_wanted) {
    struct script *script = next;
    next = NULL;
    *(bool *)is_wanted ? replace(&current, script) : release(script);
    return 0;
}

int script_load(void) {
    int status = on_every_loop(prepare, NULL);
    int finished = on_every_loop(commit_or_discard, &(bool){status == 0});
    return status < 0 ? status : finished;
}

int script_unload(void *unused) {
    (void)unused;
    replace(&next, NULL);
    replace(&current, NULL);
    return 0;
}

/* Awaited, so the conversions on either side of the handler may raise errors as it may. */
static int run_handler(lua_State *L) {
    const struct request *request = lua_touserdata(L, 1);
    struct response *response = lua_touserdata(L, 2);
    lua_settop(L, 0);
    lua_getfield(L, LUA_REGISTRYINDEX, HANDLER);
    push_request(L, request);
    lua_call(L, 1, LUA_MULTRET);
    take_response(L, response);
    return 0;
}

int script_await(const struct request *request, struct response *response) {
    struct script *script = current;
    script->users++;
    stats.handlers++;

    lua_pushcfunction(script->L, run_handler);
    lua_pushlightuserdata(script->L, (void *)request);
    lua_pushlightuserdata(script->L, response);
    int status = cw_lua_await(script->L, 2, 0);
    log_failure(script, status, request->method, request->target);

    stats.handlers--;
    release(script);
    return status;
}
