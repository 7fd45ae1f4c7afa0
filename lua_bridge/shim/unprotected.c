/* Calls that cannot raise, but are macros or differ from one Lua to the next. */
#include "internal.h"

#include <string.h>

/* Enough for Lua to reach its own limit on nested C calls. */
size_t cwl_stack_size(void) {
#ifdef _WIN32
    enum { SHIFT = 21 }; /* Frames are larger there, so it is twice as much. */
#else
    enum { SHIFT = 20 };
#endif
    return (size_t)(CWL_LUAJIT ? 8 : LUA_VERSION_NUM >= 504 ? 1 : 4) << SHIFT;
}

void cwl_slot_get(lua_State *L, int slot) {
    lua_rawgeti(L, LUA_REGISTRYINDEX, CWL_KEY_SLOTS + slot);
}

/* A slot never holds nil, so its key exists and the registry need not grow. */
void cwl_slot_set(lua_State *L, int slot) {
    lua_rawseti(L, LUA_REGISTRYINDEX, CWL_KEY_SLOTS + slot);
}

void cwl_insert(lua_State *L, int index) {
    lua_insert(L, index);
}

void cwl_raw_get(lua_State *L, int table) {
    lua_rawget(L, table);
}

size_t cwl_raw_length(lua_State *L, int index) {
#if LUA_VERSION_NUM == 501
    return lua_objlen(L, index);
#else
    return lua_rawlen(L, index);
#endif
}

double cwl_to_number(lua_State *L, int index) {
    return lua_tonumber(L, index);
}

/* Where Lua has no integers, a whole number that a double holds exactly counts as one. */
bool cwl_to_integer(lua_State *L, int index, int64_t *value) {
#if LUA_VERSION_NUM == 501
    double number = lua_tonumber(L, index);
    if (!(number >= -0x1p53 && number <= 0x1p53))
        return false;
    *value = (int64_t)number;
    return (double)*value == number;
#else
    *value = lua_tointeger(L, index);
    return lua_isinteger(L, index);
#endif
}

/* Converting a number would allocate. */
const char *cwl_to_string(lua_State *L, int index, size_t *length) {
    return lua_type(L, index) == LUA_TSTRING ? lua_tolstring(L, index, length) : NULL;
}

/* Before 5.3, and with LUA_32BITS, Lua's integers may have only 32 bits. */
void cwl_push_integer(lua_State *L, int64_t value) {
    if ((lua_Integer)value == value)
        lua_pushinteger(L, (lua_Integer)value);
    else
        lua_pushnumber(L, (lua_Number)value);
}

void cwl_push_globals(lua_State *L) {
#if LUA_VERSION_NUM == 501
    lua_pushvalue(L, LUA_GLOBALSINDEX);
#else
    lua_pushglobaltable(L);
#endif
}

void cwl_push_registry(lua_State *L) {
    lua_pushvalue(L, LUA_REGISTRYINDEX);
}

void cwl_push_own_thread(lua_State *L) {
    lua_pushthread(L);
}

void cwl_push_captured(lua_State *L) {
    lua_pushvalue(L, lua_upvalueindex(2));
}

/* Gives a used thread what lua_newthread gives a new one. */
void cwl_inherit(lua_State *thread, lua_State *from) {
    if (!CWL_LUAJIT && (lua_gethook(from) || lua_gethook(thread)))
        lua_sethook(thread, lua_gethook(from), lua_gethookmask(from), lua_gethookcount(from));
#if LUA_VERSION_NUM == 501
    lua_pushvalue(from, LUA_GLOBALSINDEX);
    lua_xmove(from, thread, 1);
    lua_replace(thread, LUA_GLOBALSINDEX);
#else
    lua_rawgeti(thread, LUA_REGISTRYINDEX, LUA_RIDX_MAINTHREAD);
    memcpy(lua_getextraspace(thread), lua_getextraspace(lua_tothread(thread, -1)), LUA_EXTRASPACE);
    lua_pop(thread, 1);
#endif
}

bool cwl_has_close_variables(void) {
    return LUA_VERSION_NUM >= 504;
}

bool cwl_has_level(lua_State *L, int level) {
    lua_Debug frame;
    return lua_getstack(L, level, &frame);
}

bool cwl_is_suspended(lua_State *L) {
    return lua_status(L) == LUA_YIELD ||
           (lua_status(L) == 0 && !cwl_has_level(L, 0) && lua_gettop(L) > 0);
}
