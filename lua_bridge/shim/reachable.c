/* Counts the references to a value, by following everything that scripts can reach. */
#include "internal.h"

/* Past this many objects it gives up, so that it takes milliseconds at most. */
enum { MAX_OBJECTS = 20000 };

/* The stack of the search. SEEN is a set, and QUEUE a list of the same objects. */
enum { WANTED = 1, SEEN, QUEUE };

struct search {
    int objects, references;
    bool is_complete;
};

/* Pops a value, and queues it if it is a new object. */
static void visit(lua_State *L, struct search *search) {
    if (lua_rawequal(L, -1, WANTED)) {
        search->references++;
    } else if (lua_type(L, -1) >= LUA_TTABLE) {
        lua_pushvalue(L, -1);
        lua_rawget(L, SEEN);
        bool is_new = lua_isnil(L, -1);
        lua_pop(L, 1);
        if (is_new && ++search->objects <= MAX_OBJECTS) {
            lua_pushvalue(L, -1);
            lua_rawseti(L, QUEUE, search->objects);
            lua_pushboolean(L, 1);
            lua_rawset(L, SEEN);
            return;
        }
    }
    lua_pop(L, 1);
}

/* Visits the variables of each call on L, but for the search's own. */
static void visit_calls(lua_State *L, struct search *search) {
    lua_Debug frame;
    for (int level = 1; lua_getstack(L, level, &frame); level++) {
        lua_getinfo(L, "f", &frame);
        visit(L, search);
        for (int local = 1; lua_getlocal(L, &frame, local); local++)
            visit(L, search);
#if LUA_VERSION_NUM > 501 || CWL_LUAJIT
        for (int vararg = -1; lua_getlocal(L, &frame, vararg); vararg--)
            visit(L, search);
#endif
    }
}

/* Visits what the object on top refers to. */
static void visit_members(lua_State *L, struct search *search) {
    int object = lua_gettop(L), type = lua_type(L, object);
    if (lua_getmetatable(L, object))
        visit(L, search);
    if (type == LUA_TTABLE) {
        for (lua_pushnil(L); lua_next(L, object); visit(L, search)) {
            visit(L, search);
            lua_pushvalue(L, -1);
        }
        return;
    }
#if LUA_VERSION_NUM == 501
    lua_getfenv(L, object);
    visit(L, search);
#elif LUA_VERSION_NUM == 503
    if (type == LUA_TUSERDATA) {
        lua_getuservalue(L, object);
        visit(L, search);
    }
#else
    for (int n = 1; type == LUA_TUSERDATA && lua_getiuservalue(L, object, n) != LUA_TNONE; n++)
        visit(L, search);
#endif
    for (int n = 1; type == LUA_TFUNCTION && lua_getupvalue(L, object, n); n++)
        visit(L, search);
    /* Reading another coroutine's variables would mean pushing them on its stack. */
    lua_State *thread = lua_tothread(L, object);
    if (thread && thread != L && (lua_gettop(thread) > 0 || cwl_has_level(thread, 0)))
        search->is_complete = false;
}

static int count_references(lua_State *L, void *data) {
    struct search *search = data;
    lua_newtable(L);
    lua_newtable(L);
    search->is_complete = lua_pushthread(L); /* only the main thread has no resumer */
    visit(L, search);
    cwl_push_registry(L);
    visit(L, search);
    visit_calls(L, search);
    for (int next = 1; next <= search->objects && search->objects <= MAX_OBJECTS; next++) {
        lua_rawgeti(L, QUEUE, next);
        visit_members(L, search);
        lua_settop(L, QUEUE);
    }
    lua_pushboolean(L, search->is_complete && search->objects <= MAX_OBJECTS &&
                           search->references == 1);
    return 1;
}

int cwl_has_one_reference(lua_State *L) {
    return cwl_protect(L, count_references, &(struct search){0}, 1, 1);
}
