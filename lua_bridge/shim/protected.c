/* Calls that can raise, if only for want of memory, each run under lua_pcall. */
#include "internal.h"

#include <string.h>

struct request {
    cwl_operation operation;
    void *data;
};

/* LuaJIT may allocate to push a pointer, so there the request's address travels as a number. */
static void push_request(lua_State *L, struct request *request) {
    if (CWL_LUAJIT)
        lua_pushnumber(L, (lua_Number)(intptr_t)request);
    else
        lua_pushlightuserdata(L, request);
}

static int trampoline(lua_State *L) {
    struct request *request =
        CWL_LUAJIT ? (void *)(intptr_t)lua_tonumber(L, -1) : lua_touserdata(L, -1);
    lua_pop(L, 1);
    return request->operation(L, request->data);
}

#if LUA_VERSION_NUM == 501
static int register_trampoline(lua_State *L) {
    lua_pushcfunction(L, trampoline);
    lua_rawseti(L, LUA_REGISTRYINDEX, CWL_KEY_PROTECT);
    return 0;
}

/* Pushing a C function allocates here, so the registry keeps one. Pushes it, or an error. */
static int push_trampoline(lua_State *L) {
    lua_rawgeti(L, LUA_REGISTRYINDEX, CWL_KEY_PROTECT);
    if (lua_tocfunction(L, -1) == trampoline)
        return 0;
    lua_pop(L, 1);
    int status = lua_cpcall(L, register_trampoline, NULL);
    if (status == 0)
        lua_rawgeti(L, LUA_REGISTRYINDEX, CWL_KEY_PROTECT);
    return status;
}
#else
static int push_trampoline(lua_State *L) {
    lua_pushcfunction(L, trampoline);
    return 0;
}
#endif

int cwl_status(int lua_status) {
    return lua_status == 0 ? CWL_OK : lua_status == LUA_ERRMEM ? CWL_NO_MEMORY : CWL_ERROR;
}

int cwl_protect(lua_State *L, cwl_operation operation, void *data, int nargs, int nresults) {
    struct request request = {operation, data};
    int status = push_trampoline(L);
    if (nargs > 0)
        lua_insert(L, -nargs - 1);
    if (status != 0) {
        lua_pop(L, nargs);
        return cwl_status(status);
    }
    push_request(L, &request);
    return cwl_status(lua_pcall(L, nargs + 1, nresults, 0));
}

#if LUA_VERSION_NUM == 501
static int return_nothing(lua_State *L) {
    (void)L;
    return 0;
}

static int return_nils(lua_State *L, void *count) {
    luaL_checkstack(L, *(int *)count, "too many values");
    lua_settop(L, *(int *)count);
    return *(int *)count;
}

/* This lua_checkstack raises if it must grow the stack and cannot, so protected calls do the
 * growing first. Any call leaves room for a few values; returning values leaves room for them. */
static bool grow(lua_State *L, int count) {
    int top = lua_gettop(L);
    bool grown = lua_cpcall(L, return_nothing, NULL) == 0 && lua_checkstack(L, CWL_SPARE) &&
                 cwl_protect(L, return_nils, &count, 0, LUA_MULTRET) == CWL_OK;
    lua_settop(L, top);
    return grown;
}
#else
#define grow lua_checkstack
#endif

bool cwl_reserve(lua_State *L, int count) {
    if (count > 1000000)
        return false;
    return grow(L, count + CWL_SPARE);
}

struct text {
    const char *bytes;
    size_t length;
    const char *name;
};

static int new_string(lua_State *L, void *data) {
    struct text *text = data;
    lua_pushlstring(L, text->bytes, text->length);
    return 1;
}

int cwl_push_string(lua_State *L, const char *text, size_t length) {
    return cwl_protect(L, new_string, &(struct text){length ? text : "", length, NULL}, 0, 1);
}

static int new_table(lua_State *L, void *unused) {
    (void)unused;
    lua_newtable(L);
    return 1;
}

int cwl_push_table(lua_State *L) {
    return cwl_protect(L, new_table, NULL, 0, 1);
}

static int new_userdata(lua_State *L, void *size) {
    memset(lua_newuserdata(L, *(size_t *)size), 0, *(size_t *)size);
    return 1;
}

int cwl_push_userdata(lua_State *L, size_t size) {
    return cwl_protect(L, new_userdata, &size, 0, 1);
}

static int new_thread(lua_State *L, void *unused) {
    (void)unused;
    lua_newthread(L);
    return 1;
}

int cwl_push_thread(lua_State *L) {
    return cwl_protect(L, new_thread, NULL, 0, 1);
}

static int position(lua_State *L, void *level) {
    luaL_where(L, *(int *)level + 1);
    return 1;
}

int cwl_push_position(lua_State *L, int level) {
    return cwl_protect(L, position, &level, 0, 1);
}

static int new_slot(lua_State *L, void *slot) {
    lua_pushboolean(L, 0);
    cwl_slot_set(L, *(int *)slot);
    return 0;
}

int cwl_new_slot(lua_State *L, int slot) {
    return cwl_protect(L, new_slot, &slot, 0, 0);
}

static int raw_set(lua_State *L, void *unused) {
    (void)unused;
    luaL_checktype(L, 1, LUA_TTABLE);
    lua_rawset(L, 1);
    return 0;
}

int cwl_raw_set(lua_State *L) {
    return cwl_protect(L, raw_set, NULL, 3, 0);
}

static int get(lua_State *L, void *unused) {
    (void)unused;
    lua_gettable(L, 1);
    return 1;
}

int cwl_get(lua_State *L) {
    return cwl_protect(L, get, NULL, 2, 1);
}

static int keys(lua_State *L, void *unused) {
    (void)unused;
    luaL_checktype(L, 1, LUA_TTABLE);
    lua_newtable(L);
    lua_pushnil(L);
    for (int count = 1; lua_next(L, 1); count++) {
        lua_pushvalue(L, -2);
        lua_rawseti(L, 2, count);
        lua_pop(L, 1);
    }
    return 1;
}

int cwl_keys(lua_State *L) {
    return cwl_protect(L, keys, NULL, 1, 1);
}

static int describe(lua_State *L, void *unused) {
    (void)unused;
    if (lua_isstring(L, 1) || (luaL_callmeta(L, 1, "__tostring") && lua_isstring(L, -1)))
        lua_tostring(L, -1);
    else
        lua_pushfstring(L, "(error object is a %s value)", luaL_typename(L, 1));
    return 1;
}

int cwl_describe(lua_State *L) {
    return cwl_protect(L, describe, NULL, 1, 1);
}

/* Source only: Lua does not verify a precompiled chunk. */
static int load(lua_State *L, void *data) {
    struct text *text = data;
#if LUA_VERSION_NUM == 501 && !CWL_LUAJIT
    if (text->length > 0 && text->bytes[0] == LUA_SIGNATURE[0])
        return luaL_error(L, "attempt to load a binary chunk");
    int status = luaL_loadbuffer(L, text->bytes, text->length, text->name);
#else
    int status = luaL_loadbufferx(L, text->bytes, text->length, text->name, "t");
#endif
    return status == 0 ? 1 : lua_error(L);
}

int cwl_load(lua_State *L, const char *source, size_t length, const char *name) {
    return cwl_protect(L, load, &(struct text){source, length, name}, 0, 1);
}

static int collect_garbage(lua_State *L, void *unused) {
    (void)unused;
#ifdef LUA_GCISRUNNING
    bool stopped = !lua_gc(L, LUA_GCISRUNNING, 0);
#else
    bool stopped = false;
#endif
    lua_gc(L, LUA_GCCOLLECT, 0);
    if (stopped) /* on LuaJIT a collection restarts the collector */
        lua_gc(L, LUA_GCSTOP, 0);
    return 0;
}

int cwl_collect_garbage(lua_State *L) {
    return cwl_protect(L, collect_garbage, NULL, 0, 0);
}

int cwl_do_nothing(lua_State *L, void *unused) {
    (void)L, (void)unused;
    return 0;
}

/* LuaJIT remembers which thread ran last, and some releases do not correct that when a C function
 * raises: after a wait, compiled code would then run on another task's thread. A call corrects it.
 */
void cwl_make_current(lua_State *L) {
    if (CWL_LUAJIT && cwl_protect(L, cwl_do_nothing, NULL, 0, 0) != CWL_OK)
        lua_pop(L, 1);
}
