/* usage: lua5.5 -e CODE | lua5.5 SCRIPT ARGUMENTS...
 * Takes the place of a stock interpreter, which the lua-src crate leaves out. It knows nothing of
 * coweave, so a script loads the module from LUA_CPATH. */
#include <lauxlib.h>
#include <lualib.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>

static lua_State *L;

static void raise_interruption(lua_State *thread, lua_Debug *event) {
    (void)event;
    lua_sethook(thread, NULL, 0, 0);
    luaL_error(thread, "interrupted!");
}

/* As in a stock interpreter, the first Ctrl-C raises an error in the main coroutine, and the second
 * ends the process. */
static void on_ctrl_c(int number) {
    signal(number, SIG_DFL);
    lua_sethook(L, raise_interruption, LUA_MASKCALL | LUA_MASKRET | LUA_MASKCOUNT, 1);
}

static void catch_ctrl_c(void) {
#ifdef _WIN32
    signal(SIGINT, on_ctrl_c);
#else
    sigaction(SIGINT, &(struct sigaction){.sa_handler = on_ctrl_c}, NULL);
#endif
}

int main(int argc, char **argv) {
    L = luaL_newstate();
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
        catch_ctrl_c();
        failed = lua_pcall(L, lua_gettop(L) - 1, 0, 0);
        signal(SIGINT, SIG_DFL);
    }
    if (failed)
        fprintf(stderr, "%s\n", luaL_tolstring(L, -1, NULL));
    lua_close(L);
    return failed != 0;
}
