/* A host that links the bridge and TLS statically, and gives its scripts `coweave.tls`. */
#include "../../c/support.h"
#include <coweave/lua_tls.h>
#include <lauxlib.h>
#include <lualib.h>

static lua_State *open_state(void) {
    lua_State *L = luaL_newstate();
    luaL_openlibs(L);
    OK(cw_lua_preload(L));
    luaL_requiref(L, "coweave.tls", cw_lua_tls_open, 0);
    lua_pop(L, 1);
    return L;
}

static int await_script(void *L) {
    EQUAL(cw_lua_await(L, 0, 0), CW_ECLOSED);
    return 0;
}

TASK_TEST(closing_the_state_ends_a_handshake_and_frees_all) {
    lua_State *L = open_state();
    cw_group *group = open_group(0, 0);
    OK(luaL_loadstring(L, "local cw, tls = require 'coweave', require 'coweave.tls'\n"
                          "local listener = assert(cw.listen('127.0.0.1', 0))\n"
                          "local config = assert(tls.config { roots = 'root.pem' })\n"
                          "local plain = assert(cw.connect('127.0.0.1', listener:port()))\n"
                          "has_begun = true\n"
                          "tls.connect(plain, 'localhost', config)"));
    OK(cw_spawn(group, await_script, L, NULL));
    for (int type = LUA_TNIL; type == LUA_TNIL; lua_pop(L, 1)) {
        OK(cw_pause());
        type = lua_getglobal(L, "has_begun");
    }
    lua_close(L);
    OK(cw_group_join(group));
}

TASK_TEST(a_script_with_no_access_to_files_cannot_name_one) {
    lua_State *L = open_state();
    OK(cw_lua_parts_set(L, CW_LUA_NETWORK));
    OK(luaL_loadstring(L, "local tls = require 'coweave.tls'\n"
                          "assert(tls.config {})\n"
                          "for _, options in ipairs {\n"
                          "  { roots = 'root.pem' },\n"
                          "  { certificate = 'server.pem', key = 'server.key' },\n"
                          "} do\n"
                          "  local allowed, why = pcall(tls.config, options)\n"
                          "  assert(not allowed and why:find \"the part 'files'\", why)\n"
                          "end"));
    OK(cw_lua_await(L, 0, 0));
    lua_close(L);
}
