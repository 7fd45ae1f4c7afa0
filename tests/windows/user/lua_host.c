/* A user's program that needs all three libraries. Its script waits on the loop that C started, so
 * it passes only if they share one runtime. */
#include <coweave/lua.h>
#include <coweave/lua_tls.h>
#include <lauxlib.h>
#include <lualib.h>
#include <stdio.h>

static int await_script(void *L) {
    if (luaL_loadstring(L, "require 'coweave'.sleep(0.001); return require 'coweave.tls' and 42"))
        return -1;
    return cw_lua_await(L, 0, 1);
}

int main(void) {
    lua_State *L = luaL_newstate();
    luaL_openlibs(L);
    if (cw_lua_preload(L) != 0)
        return 1;
    luaL_requiref(L, "coweave.tls", cw_lua_tls_open, 0);
    int failed = cw_run(await_script, L) != 0 || lua_tointeger(L, -1) != 42;
    if (failed)
        fprintf(stderr, "%s\n", luaL_tolstring(L, -1, NULL));
    lua_close(L);
    return failed;
}
