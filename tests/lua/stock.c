/* usage: lua5.5 -e CODE | lua5.5 SCRIPT ARGUMENTS...
 * Takes the place of a stock interpreter, which the lua-src crate leaves out. It knows nothing of
 * coweave, so a script loads the module from LUA_CPATH. */
#include <lauxlib.h>
#include <lualib.h>
#include <stdio.h>
#include <string.h>

int main(int argc, char **argv) {
    lua_State *L = luaL_newstate();
    luaL_openlibs(L);
    if (argc < 2 || !lua_checkstack(L, argc))
        return 2;
    lua_newtable(L);
    for (int i = 0; i < argc; i++) {
        lua_pushstring(L, argv[i]);
        lua_rawseti(L, -2, i - 1);
    }
    lua_setglobal(L, "arg");

    int is_code = argc == 3 && strcmp(argv[1], "-e") == 0;
    int failed = is_code ? luaL_loadstring(L, argv[2]) : luaL_loadfile(L, argv[1]);
    if (!failed) {
        for (int i = 2 + is_code; i < argc; i++)
            lua_pushstring(L, argv[i]);
        failed = lua_pcall(L, lua_gettop(L) - 1, 0, 0);
    }
    if (failed)
        fprintf(stderr, "%s\n", luaL_tolstring(L, -1, NULL));
    lua_close(L);
    return failed != 0;
}
