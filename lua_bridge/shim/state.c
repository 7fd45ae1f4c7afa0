/* The link: a userdata in the registry that leads from a Lua state to the bridge's record of it.
 * Its finalizer tells the bridge of lua_close. Also, opening and closing a state for a Rust host.
 */
#include "internal.h"

static const char this_copy;

cwl_link *cwl_link_find(lua_State *L) {
    lua_rawgeti(L, LUA_REGISTRYINDEX, CWL_KEY_LINK);
    cwl_link *link = lua_touserdata(L, -1);
    lua_pop(L, 1);
    return link;
}

bool cwl_link_is_ours(const cwl_link *link) {
    return link->owner == &this_copy;
}

/* The registry holds the link, so only lua_close finalizes one that has a state. */
static int finalize(lua_State *L) {
    cwl_rust_close(lua_touserdata(L, 1));
    cwl_make_current(L);
    return 0;
}

static int new_link(lua_State *L, void *unused) {
    (void)unused;
    cwl_link *link = lua_newuserdata(L, sizeof *link);
    lua_newtable(L);
    *link = (cwl_link){&this_copy, lua_newthread(L), NULL};
    lua_setfield(L, -2, "scratch");
    lua_pushcfunction(L, finalize);
    lua_setfield(L, -2, "__gc");
    lua_setmetatable(L, -2);
    /* A finalizer may have run, and loaded the module, during the allocations above. */
    if (!cwl_link_find(L))
        lua_rawseti(L, LUA_REGISTRYINDEX, CWL_KEY_LINK);
    return 0;
}

int cwl_link_create(lua_State *L) {
    return cwl_protect(L, new_link, NULL, 0, 0);
}

static int open_libraries(lua_State *L, void *unused) {
    (void)unused;
    luaL_openlibs(L);
    return 0;
}

lua_State *cwl_state_new(void) {
    lua_State *L = luaL_newstate();
    if (L && cwl_protect(L, open_libraries, NULL, 0, 0) != CWL_OK) {
        lua_close(L);
        return NULL;
    }
    return L;
}

void cwl_state_close(lua_State *L) {
    lua_close(L);
}
