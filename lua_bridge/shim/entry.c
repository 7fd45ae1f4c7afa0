/* Where Lua enters Rust, and Rust enters Lua. Errors are raised here, after Rust has returned. */
#include "internal.h"

#include <setjmp.h>

int cwl_finish(lua_State *L, int request) {
    if (request >= 0)
        return request;
    if (request == CWL_FORWARD) {
        cwl_push_captured(L);
        lua_insert(L, 1);
        lua_call(L, lua_gettop(L) - 1, LUA_MULTRET);
        return lua_gettop(L);
    }
    if (request == CWL_LEAVE_CLOSED) {
        /* The frames of a closed state must not run again. Like a Lua error, this jump ends at the
         * nearest cwl_call, so it passes no frame of Rust's. */
        jmp_buf *escape = cwl_rust_escape();
        if (escape)
            longjmp(*escape, 1);
    }
    cwl_make_current(L);
    if (request == CWL_LEAVE_CLOSED || request == CWL_RAISE_CLOSED)
        lua_pushliteral(L, "coweave: the Lua state is being closed");
    else if (request == CWL_RAISE_NO_MEMORY)
        lua_pushliteral(L, "not enough memory");
    else if (request == CWL_RAISE_OVERFLOW)
        lua_pushliteral(L, "C stack overflow");
    return lua_error(L);
}

/* Results may fill the frame, and on Lua 5.1 cwl_reserve needs two free slots to make more. */
static int call_leaving_room(lua_State *L, int nargs, int handler) {
    enum { ROOM = LUA_VERSION_NUM == 501 && !CWL_LUAJIT ? 2 : 0 };
    for (int i = 0; i < ROOM; i++) {
        lua_pushnil(L);
        lua_insert(L, handler + 1);
    }
    int status = lua_pcall(L, nargs, LUA_MULTRET, handler);
    for (int i = 0; i < ROOM; i++)
        lua_remove(L, handler + 1);
    return status;
}

int cwl_call(lua_State *L, int nargs, int handler, void **escape) {
    jmp_buf here;
    void *outer = *escape;
    if (setjmp(here)) {
        *escape = outer;
        return CWL_ESCAPED;
    }
    *escape = &here;
    int status = call_leaving_room(L, nargs, handler);
    *escape = outer;
    return cwl_status(status);
}

static int dispatch(lua_State *L) {
    return cwl_finish(L, cwl_rust_dispatch(L, lua_touserdata(L, lua_upvalueindex(1))));
}

static int new_function(lua_State *L, void *function) {
    lua_pushlightuserdata(L, function);
    lua_insert(L, 1);
    lua_pushcclosure(L, dispatch, 2);
    return 1;
}

int cwl_push_function(lua_State *L, const void *function) {
    return cwl_protect(L, new_function, (void *)function, 1, 1);
}

bool cwl_is_bridge_function(lua_State *L, int index) {
    return lua_tocfunction(L, index) == dispatch;
}

static int resume_thread(lua_State *co, lua_State *L, int nargs, int *count) {
#if LUA_VERSION_NUM >= 504
    return lua_resume(co, L, nargs, count);
#else
#if LUA_VERSION_NUM == 503
    int status = lua_resume(co, L, nargs);
#else
    int status = lua_resume(co, nargs);
#endif
    cwl_make_current(L);
    *count = lua_gettop(co);
    return status;
#endif
}

/* (coroutine, ...) -> whether it yielded, values... | nil, traceback, error
 * [, the error of a __close metamethod] */
static int resume(lua_State *L) {
    lua_State *co = lua_tothread(L, 1);
    int nargs = lua_gettop(L) - 1, count;
    luaL_argcheck(L, co && cwl_is_suspended(co), 1, "suspended coroutine expected");
    luaL_argcheck(L, lua_checkstack(co, nargs), 2, "too many arguments");
    lua_xmove(L, co, nargs);
    int status = resume_thread(co, L, nargs, &count);
    if (status == 0 || status == LUA_YIELD) {
        luaL_checkstack(L, count + 1, "too many results");
        lua_pushboolean(L, status == LUA_YIELD);
        lua_xmove(co, L, count);
        return count + 1;
    }
    lua_pushnil(L);
    cwl_traceback(L, co, 0);
    lua_xmove(co, L, 1); /* first, since before 5.4.3 lua_resetthread empties the stack */
#if LUA_VERSION_NUM >= 504
    /* It closes the coroutine's variables. lua_closethread is missing before 5.4.6. */
    if (lua_resetthread(co) != LUA_OK) {
        lua_xmove(co, L, 1);
        return 4;
    }
#endif
    return 3;
}

static int new_resumer(lua_State *L, void *unused) {
    (void)unused;
    lua_pushcfunction(L, resume);
    return 1;
}

int cwl_push_resumer(lua_State *L) {
    return cwl_protect(L, new_resumer, NULL, 0, 1);
}

static void refuse_second_copy(lua_State *L) {
    cwl_link *link = cwl_link_find(L);
    if (cwl_rust_is_second_copy() || (link && !cwl_link_is_ours(link)))
        luaL_error(L, "coweave: this program has its own copy of the library, and the module "
                      "would be a second runtime; the program must call cw_lua_preload");
}

int cw_lua_open(lua_State *L) {
    refuse_second_copy(L);
    return cwl_finish(L, cwl_rust_open(L));
}

int cw_lua_tls_open_with(lua_State *L, const struct cw__tls_functions *functions) {
    refuse_second_copy(L);
    return cwl_finish(L, cwl_rust_open_tls(L, functions));
}

void cw_lua_wait_begin(lua_State *L) {
    cwl_finish(L, cwl_rust_wait_begin(L));
}

int cw_lua_wait_end(lua_State *L, int status) {
    int pushed = cwl_finish(L, cwl_rust_wait_end(L, status));
    cwl_make_current(L);
    return pushed;
}
