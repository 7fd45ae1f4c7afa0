/* cw_lua_await of a function that does not wait, against a fresh lua_newthread and lua_resume.
 * The two alternate, and the best round of each counts. A second run is for comparison only: there
 * a script has called coroutine.running, after which every await needs a new thread too. */
#include <coweave/lua.h>
#include <lauxlib.h>
#include <lualib.h>
#include <stdio.h>
#include <stdlib.h>

enum { CALLS = 20000, ROUNDS = 100 };

static int handler;

static void by_resume(lua_State *L, int argument) {
    lua_State *thread = lua_newthread(L);
    lua_rawgeti(thread, LUA_REGISTRYINDEX, handler);
    lua_pushinteger(thread, argument);
#if LUA_VERSION_NUM >= 504
    int count, status = lua_resume(thread, L, 1, &count);
#elif LUA_VERSION_NUM == 503
    int status = lua_resume(thread, L, 1);
#else
    int status = lua_resume(thread, 1);
#endif
    if (status != 0 || lua_tointeger(thread, -1) != argument + 1)
        abort();
    lua_pop(L, 1);
}

static void by_await(lua_State *L, int argument) {
    lua_rawgeti(L, LUA_REGISTRYINDEX, handler);
    lua_pushinteger(L, argument);
    if (cw_lua_await(L, 1, 1) != 0 || lua_tointeger(L, -1) != argument + 1)
        abort();
    lua_pop(L, 1);
}

static void time_round(lua_State *L, void (*call)(lua_State *, int), double *best) {
    int64_t start = cw_now();
    for (int i = 0; i < CALLS; i++)
        call(L, i);
    double each = (double)(cw_now() - start) / CALLS;
    if (each < *best)
        *best = each;
}

static double ratio(lua_State *L, const char *name, const char *remark) {
    double resume = 1e9, await = 1e9;
    for (int round = 0; round < ROUNDS; round++) {
        time_round(L, by_resume, &resume);
        time_round(L, by_await, &await);
    }
    printf("%s: cw_lua_await %.0f ns, lua_newthread and lua_resume %.0f ns: %.2fx (%s)\n", name,
           await, resume, await / resume, remark);
    return await / resume;
}

static int compare(void *name) {
    lua_State *L = luaL_newstate();
    luaL_openlibs(L);
    if (cw_lua_preload(L) != 0 || luaL_dostring(L, "return function(n) return n + 1 end"))
        abort();
    handler = luaL_ref(L, LUA_REGISTRYINDEX);
    int missed = ratio(L, name, "target 2x") > 2;
    if (luaL_dostring(L, "coroutine.running()"))
        abort();
    ratio(L, name, "no thread reused");
    lua_close(L);
    return missed;
}

int main(int argc, char **argv) {
    return cw_run(compare, argc > 1 ? argv[1] : LUA_RELEASE) != 0;
}
