/* Debug hooks: the only way to take control from Lua code that will not wait. */
#include "internal.h"

static void on_event(lua_State *L, lua_Debug *event) {
    int count = lua_gethookcount(L);
    bool stepping = count == 1;
    if (!stepping && count < CWL_CHECK_INTERVAL) /* see shorten_count */
        lua_sethook(L, on_event, LUA_MASKCOUNT, CWL_CHECK_INTERVAL);
    cwl_finish(L, cwl_rust_hook(L, event->event != LUA_HOOKCOUNT, stepping));
}

cwl_hook cwl_hook_current(lua_State *L) {
    return (cwl_hook){(void (*)(void))lua_gethook(L), lua_gethookmask(L), lua_gethookcount(L)};
}

void cwl_hook_restore(lua_State *L, const cwl_hook *saved) {
    lua_sethook(L, (lua_Hook)saved->function, saved->mask, saved->count);
}

void cwl_hook_budget(lua_State *L) {
    /* LuaJIT has one hook for all threads, and setting it again would restart the count. */
    if (lua_gethook(L) != on_event || lua_gethookcount(L) == 1)
        lua_sethook(L, on_event, LUA_MASKCOUNT, CWL_CHECK_INTERVAL);
}

/* The coroutine that L is resuming: coroutine.resume has it as an argument, and a function made by
 * coroutine.wrap as an upvalue. The latter has emptied its frame, so on Lua 5.1, where growing a
 * stack may raise, there is room. From Lua 5.4 it may hold an error, while it closes variables. */
lua_State *cwl_resumed_by(lua_State *L) {
    lua_Debug frame;
    int top = lua_gettop(L);
    lua_State *co = top > 0 ? lua_tothread(L, 1) : NULL;
    if (!co && top <= (LUA_VERSION_NUM >= 504) && lua_getstack(L, 0, &frame) &&
        lua_checkstack(L, 2)) {
        lua_getinfo(L, "f", &frame);
        if (lua_getupvalue(L, -1, 1))
            co = lua_tothread(L, -1);
        lua_settop(L, top);
    }
    return co && lua_status(co) == 0 && cwl_has_level(co, 0) ? co : NULL;
}

/* Hooks every call and instruction of L, and of the coroutines that lead to it from `root`. */
void cwl_hook_steps(lua_State *root, lua_State *L, cwl_hook *saved) {
    enum { MASK = LUA_MASKCALL | LUA_MASKCOUNT };
    if (lua_gethook(L) != on_event)
        *saved = cwl_hook_current(L);
    lua_sethook(L, on_event, MASK, 1);
    for (int i = 0; !CWL_LUAJIT && root && root != L && i < CWL_MAX_NESTING; i++) {
        lua_sethook(root, on_event, MASK, 1);
        root = cwl_resumed_by(root);
    }
}

/* Whether L has a hook of its own that is not the bridge's. LuaJIT has one hook for all threads. */
bool cwl_has_foreign_hook(lua_State *L) {
    return !CWL_LUAJIT && lua_gethook(L) && lua_gethook(L) != on_event;
}

static bool push_debug_function(lua_State *L, const char *name) {
    const char *const path[] = {"_LOADED", "debug", name};
    cwl_push_registry(L);
    for (int i = 0; i < 3 && lua_istable(L, -1); i++) {
        lua_getfield(L, -1, path[i]);
        lua_remove(L, -2);
    }
    return lua_isfunction(L, -1);
}

/* (to, from or nil): debug.sethook(to, debug.gethook(from)), or debug.sethook(to) */
static int copy_script_hook(lua_State *L, void *unused) {
    enum { TO = 1, FROM, SETHOOK };
    (void)unused;
    if (!push_debug_function(L, "sethook"))
        return 0;
    lua_pushvalue(L, TO);
    if (!lua_isnil(L, FROM)) {
        if (!push_debug_function(L, "gethook"))
            return 0;
        lua_pushvalue(L, FROM);
        lua_call(L, 1, 3);
        if (!lua_isfunction(L, -3))
            return 0; /* the hook is a host's C function */
    }
    lua_call(L, lua_gettop(L) - SETHOOK, 0);
    return 0;
}

/* A new thread inherits the C function that is its parent's hook, but the debug library keeps the
 * Lua function behind it by thread, so that must be copied. */
int cwl_copy_script_hook(lua_State *L) {
    return cwl_protect(L, copy_script_hook, NULL, 2, 0);
}

void cwl_compiler_stop(lua_State *L) {
#if CWL_LUAJIT
    luaJIT_setmode(L, 0, LUAJIT_MODE_ENGINE | LUAJIT_MODE_FLUSH);
    luaJIT_setmode(L, 0, LUAJIT_MODE_ENGINE | LUAJIT_MODE_OFF);
#else
    (void)L;
#endif
}

static void unhook(lua_State *L, lua_Debug *event) {
    (void)event;
    lua_sethook(L, NULL, 0, 0);
}

/* Putting a hook back restarts its count, so a loop that has it replaced often enough would never
 * have its budget checked. So the count is shortened each time. A count of 1 would mean stepping.
 */
static void shorten_count(cwl_hook *hook) {
    enum { MIN_COUNT = 2, STEP = CWL_CHECK_INTERVAL / 16 };
    if ((lua_Hook)hook->function == on_event && hook->count > MIN_COUNT)
        hook->count = hook->count > MIN_COUNT + STEP ? hook->count - STEP : MIN_COUNT;
}

static bool hooks_are_disabled(lua_State *L) {
    cwl_hook saved = cwl_hook_current(L);
    lua_sethook(L, unhook, LUA_MASKCALL, 0);
    bool called = cwl_protect(L, cwl_do_nothing, NULL, 0, 0) == CWL_OK;
    if (!called)
        lua_pop(L, 1);
    bool disabled = called && lua_gethook(L) == unhook;
    shorten_count(&saved);
    cwl_hook_restore(L, &saved);
    return disabled;
}

/* Lua 5.4.4 and later say so. The others stop the collector in a finalizer, as a script may also
 * do, but they disable hooks as well. */
bool cwl_in_finalizer(lua_State *L) {
#ifdef LUA_GCISRUNNING
    int running = lua_gc(L, LUA_GCISRUNNING, 0);
    if (running != 0)
        return running < 0;
#endif
    return hooks_are_disabled(L);
}
