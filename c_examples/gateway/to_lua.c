/* The request, as the table that a handler gets. */
#include "gateway.h"

#include <lauxlib.h>
#include <string.h>

/* A percent sign that begins no escape stays as it is. */
static void push_decoded(lua_State *L, const char *text, size_t length, bool plus_is_space) {
    luaL_Buffer out;
    luaL_buffinit(L, &out);
    for (size_t i = 0; i < length; i++) {
        char c = text[i];
        if (c == '%' && i + 2 < length && http_digit(text[i + 1]) >= 0 &&
            http_digit(text[i + 2]) >= 0) {
            c = (char)(http_digit(text[i + 1]) * 16 + http_digit(text[i + 2]));
            i += 2;
        } else if (c == '+' && plus_is_space) {
            c = ' ';
        }
        luaL_addchar(&out, c);
    }
    luaL_pushresult(&out);
}

static void push_params(lua_State *L, const char *query) {
    lua_newtable(L);
    while (*(query += strspn(query, "&"))) {
        const char *end = query + strcspn(query, "&"), *equals = query + strcspn(query, "&=");
        const char *value = equals < end ? equals + 1 : end;
        push_decoded(L, query, (size_t)(equals - query), true);
        push_decoded(L, value, (size_t)(end - value), true);
        lua_rawset(L, -3);
        query = end;
    }
}

static void push_headers(lua_State *L, const struct request *request) {
    lua_createtable(L, 0, (int)request->field_count);
    for (size_t i = 0; i < request->field_count; i++) {
        const char *name = request->fields[i].name, *value = request->fields[i].value;
        if (lua_getfield(L, -1, name) == LUA_TNIL)
            lua_pushstring(L, value);
        else
            lua_pushfstring(L, "%s%c %s", lua_tostring(L, -1), strcmp(name, "cookie") ? ',' : ';',
                            value);
        lua_setfield(L, -3, name);
        lua_pop(L, 1);
    }
    if (request->host) { /* A whole URL's host replaces the header. */
        lua_pushstring(L, request->host);
        lua_setfield(L, -2, "host");
    }
}

static void set_string(lua_State *L, const char *key, const char *value) {
    lua_pushstring(L, value);
    lua_setfield(L, -2, key);
}

void push_request(lua_State *L, const struct request *request) {
    const char *path = request->path;
    size_t path_length = strcspn(path, "?");
    const char *query = path[path_length] ? path + path_length + 1 : "";

    lua_createtable(L, 0, 8);
    set_string(L, "method", request->method);
    set_string(L, "target", request->target);
    set_string(L, "version", request->version);
    set_string(L, "query", query);
    push_decoded(L, path_length ? path : "/", path_length ? path_length : 1, false);
    lua_setfield(L, -2, "path");
    push_params(L, query);
    lua_setfield(L, -2, "params");
    push_headers(L, request);
    lua_setfield(L, -2, "headers");
    lua_pushlstring(L, request->body.bytes, request->body.length);
    lua_setfield(L, -2, "body");
}
