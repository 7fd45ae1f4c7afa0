/* Looking at the calls that are under way. */
#include "internal.h"

#include <stdio.h>

#if LUA_VERSION_NUM == 501 && !CWL_LUAJIT
enum { MAX_LEVELS = 22 };

static void push_level(lua_State *L, const lua_Debug *frame) {
    if (frame->currentline > 0)
        lua_pushfstring(L, "\n\t%s:%d: ", frame->short_src, frame->currentline);
    else
        lua_pushfstring(L, "\n\t%s: ", frame->short_src);
    if (frame->name && *frame->name)
        lua_pushfstring(L, "in function '%s'", frame->name);
    else if (*frame->what == 'L')
        lua_pushfstring(L, "in function <%s:%d>", frame->short_src, frame->linedefined);
    else
        lua_pushstring(L, *frame->what == 'm' ? "in main chunk" : "?");
}

/* Lua 5.1 has no luaL_traceback, and a host may have left out the debug library. */
void cwl_traceback(lua_State *L, lua_State *of, int level) {
    lua_Debug frame;
    lua_pushliteral(L, "stack traceback:");
    for (int shown = 0; lua_getstack(of, level + shown, &frame); shown++) {
        if (shown == MAX_LEVELS) {
            lua_pushliteral(L, "\n\t...");
            lua_concat(L, 2);
            return;
        }
        lua_getinfo(of, "Sln", &frame);
        push_level(L, &frame);
        lua_concat(L, 3);
    }
}
#else
void cwl_traceback(lua_State *L, lua_State *of, int level) {
    luaL_traceback(L, of, NULL, level);
}
#endif

static int traceback(lua_State *L, void *level) {
    cwl_traceback(L, L, *(int *)level + 1);
    return 1;
}

int cwl_push_traceback(lua_State *L, int level) {
    return cwl_protect(L, traceback, &level, 0, 1);
}

/* Writes one line of a traceback, if L has that level. It runs no Lua and allocates nothing, so L
 * may be another task's. */
bool cwl_describe_level(lua_State *L, int level, char *line, size_t size) {
    lua_Debug frame;
    if (!lua_getstack(L, level, &frame) || !lua_getinfo(L, "Sln", &frame))
        return false;
    const char *source = frame.short_src;
    char number[16] = "";
    if (frame.currentline > 0)
        snprintf(number, sizeof number, ":%d", frame.currentline);
    if (frame.name && *frame.name)
        snprintf(line, size, "%s%s: in function '%s'", source, number, frame.name);
    else if (*frame.what == 'L')
        snprintf(line, size, "%s%s: in function <%s:%d>", source, number, source,
                 frame.linedefined);
    else
        snprintf(line, size, "%s%s: in %s", source, number,
                 *frame.what == 'm' ? "main chunk" : "?");
    return true;
}
