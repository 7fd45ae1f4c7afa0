/* coweave.so, for a stock interpreter. The bridge is a library of its own, so that a host and the
 * module share one copy of it. */
#include <coweave/lua.h>

int luaopen_coweave(struct lua_State *L) {
    return cw_lua_open(L);
}

/* Lua looks for `coweave.NAME` in this file too, and passes that name to the loader. */
int luaopen_coweave_socket(struct lua_State *L) {
    return cw_lua_open(L);
}

int luaopen_coweave_ngx(struct lua_State *L) {
    return cw_lua_open(L);
}
