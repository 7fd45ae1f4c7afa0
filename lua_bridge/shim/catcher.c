/* Finds out which function would catch an error that is raised now. */
#include "internal.h"

enum catcher { NONE = 0, PCALL = 1, LOAD = 2, BRIDGE = 4, TOO_FAR = 8 };

/* Level 0 is the protected operation, and level 1 the function that asks. Reaching a level takes as
 * many steps as its number, so the search has a limit. */
enum { FIRST_LEVEL = 2, LAST_LEVEL = 500 };

/* Whether the value on top is the global of this name. */
static bool is_global(lua_State *L, const char *name) {
    cwl_push_globals(L);
    lua_pushstring(L, name);
    lua_rawget(L, -2);
    bool same = lua_rawequal(L, -1, -3);
    lua_pop(L, 2);
    return same;
}

/* The innermost caller that is of one of the `wanted` kinds. Stores its level. */
static enum catcher find_catcher(lua_State *L, int wanted, int *level) {
    lua_Debug frame;
    for (*level = FIRST_LEVEL; lua_getstack(L, *level, &frame); ++*level) {
        if (*level > LAST_LEVEL)
            return TOO_FAR;
        lua_getinfo(L, "f", &frame);
        enum catcher kind = !lua_iscfunction(L, -1)                           ? NONE
                            : cwl_is_bridge_function(L, -1)                   ? BRIDGE
                            : is_global(L, "pcall") || is_global(L, "xpcall") ? PCALL
                            : is_global(L, "load")                            ? LOAD
                                                                              : NONE;
        lua_pop(L, 1);
        if (kind & wanted)
            return kind;
    }
    return NONE;
}

static int script_catches(lua_State *L, void *result) {
    int level;
    *(bool *)result = !lua_pushthread(L) || find_catcher(L, PCALL, &level) != NONE;
    return 0;
}

/* Whether the error may reach Lua code, through pcall, xpcall or coroutine.resume. */
bool cwl_script_catches(lua_State *L) {
    bool catches = true;
    if (cwl_protect(L, script_catches, &catches, 0, 0) != CWL_OK)
        lua_pop(L, 1);
    return catches;
}

static int load_catches(lua_State *L, void *result) {
    int level;
    *(bool *)result = find_catcher(L, LOAD | BRIDGE, &level) == LOAD;
    return 0;
}

/* Unlike pcall, load runs the enclosing message handler for an error that it then catches. */
bool cwl_load_catches(lua_State *L) {
    bool catches = false;
    if (cwl_protect(L, load_catches, &catches, 0, 0) != CWL_OK)
        lua_pop(L, 1);
    return catches;
}

#if LUA_VERSION_NUM >= 504
/* A pcall that has caught an error calls each __close metamethod itself, and the last two values of
 * its frame are then the variable and the error. */
static bool push_error_of_pcall(lua_State *L, int level) {
    int last = 0;
    lua_Debug pcall, callee;
    lua_getstack(L, level, &pcall);
    lua_getstack(L, level - 1, &callee);
    for (; lua_getlocal(L, &pcall, last + 1); last++)
        lua_pop(L, 1);
    lua_getinfo(L, "fut", &callee);
    if (callee.isvararg && !lua_iscfunction(L, 1)) {
        if (callee.istailcall)
            return false;
        /* Such a function leaves a copy of itself and its arguments below its frame, unless Lua 5.5
         * has put them in a table. */
        if (LUA_VERSION_NUM == 504 ||
            (last > 2 && lua_getlocal(L, &pcall, last - 2) && lua_rawequal(L, 1, -1)))
            last -= 3;
    }
    if (last < 2 || !lua_getlocal(L, &pcall, last - 1) ||
        luaL_getmetafield(L, -1, "__close") == LUA_TNIL)
        return false;
    return (callee.istailcall || lua_rawequal(L, 1, -1)) && lua_getlocal(L, &pcall, last);
}

/* The frame of a function made by coroutine.wrap is empty while its coroutine runs, and holds the
 * error while that one's variables are closed. */
static bool push_error_of_wrap(lua_State *L, lua_State *resumer) {
    for (int i = 0; resumer && resumer != L && i < CWL_MAX_NESTING; i++) {
        lua_State *next = cwl_resumed_by(resumer);
        if (next == L && lua_gettop(resumer) == 1 && lua_tothread(resumer, 1) != L) {
            lua_pushvalue(resumer, 1);
            lua_xmove(resumer, L, 1);
            return true;
        }
        resumer = next;
    }
    return false;
}

static int error_being_unwound(lua_State *L, void *root) {
    int level;
    enum catcher catcher = find_catcher(L, PCALL | BRIDGE, &level);
    return catcher == PCALL ? push_error_of_pcall(L, level)
                            : catcher == NONE && push_error_of_wrap(L, root);
}
#endif

/* Pushes the error that one raised now would replace unseen: that for which a script's pcall or
 * coroutine.wrap is closing variables. Pushes nil if there is none, or if their frames are not as
 * expected. `root` is the thread on which the task entered Lua, or NULL. */
int cwl_push_error_being_unwound(lua_State *L, lua_State *root) {
#if LUA_VERSION_NUM >= 504
    return cwl_protect(L, error_being_unwound, root, 0, 1);
#else
    (void)root;
    lua_pushnil(L);
    return CWL_OK;
#endif
}
