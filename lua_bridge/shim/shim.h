/* What the Rust code may ask of Lua. Nothing declared here raises a Lua error.
 *
 * The interface is the same for every Lua, so the Rust code is compiled once for all of them. */
#ifndef COWEAVE_LUA_SHIM_H
#define COWEAVE_LUA_SHIM_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include <lua.h>

/* How a protected operation ended. */
#define CWL_OK 0
#define CWL_ERROR 1     /* the operands are replaced by the error */
#define CWL_NO_MEMORY 2 /* likewise */
#define CWL_ESCAPED 3   /* the state is closed */

/* What Rust asks of the shim as it returns. Any other value is a number of results. */
#define CWL_RAISE (-1)
#define CWL_RAISE_NO_MEMORY (-2)
#define CWL_RAISE_CLOSED (-3)
#define CWL_LEAVE_CLOSED (-4)   /* jump out of the closed state's frames */
#define CWL_FORWARD (-5)        /* call the captured function with the same arguments */
#define CWL_RAISE_OVERFLOW (-6) /* no room is left for the call that would push an error */

/* Free slots that an operation may use for itself. */
#define CWL_SPARE 4

/* unprotected.c: these allocate nothing. */
size_t cwl_stack_size(void);
void cwl_slot_get(lua_State *L, int slot);
void cwl_slot_set(lua_State *L, int slot);
void cwl_insert(lua_State *L, int index);
void cwl_raw_get(lua_State *L, int table);
size_t cwl_raw_length(lua_State *L, int index);
double cwl_to_number(lua_State *L, int index);
bool cwl_to_integer(lua_State *L, int index, int64_t *value);
const char *cwl_to_string(lua_State *L, int index, size_t *length);
void cwl_push_integer(lua_State *L, int64_t value);
void cwl_push_globals(lua_State *L);
void cwl_push_registry(lua_State *L);
void cwl_push_own_thread(lua_State *L);
void cwl_push_captured(lua_State *L);
void cwl_inherit(lua_State *thread, lua_State *from);
bool cwl_has_close_variables(void);
bool cwl_has_level(lua_State *L, int level);
bool cwl_is_suspended(lua_State *L);

/* protected.c: each returns a CWL_ status. The comments give the effect on the stack. */
bool cwl_reserve(lua_State *L, int count);
int cwl_push_string(lua_State *L, const char *text, size_t length);
int cwl_push_table(lua_State *L);
int cwl_push_userdata(lua_State *L, size_t size); /* zeroed */
int cwl_push_thread(lua_State *L);
int cwl_push_position(lua_State *L, int level);
int cwl_new_slot(lua_State *L, int slot);
int cwl_raw_set(lua_State *L);  /* table key value -> */
int cwl_get(lua_State *L);      /* value key -> value[key] */
int cwl_keys(lua_State *L);     /* table -> a list of its keys */
int cwl_describe(lua_State *L); /* value -> string */
int cwl_load(lua_State *L, const char *source, size_t length, const char *name);
int cwl_collect_garbage(lua_State *L);
void cwl_make_current(lua_State *L);

/* traceback.c */
int cwl_push_traceback(lua_State *L, int level);
bool cwl_describe_level(lua_State *L, int level, char *line, size_t size);

/* catcher.c */
bool cwl_script_catches(lua_State *L);
bool cwl_load_catches(lua_State *L);
int cwl_push_error_being_unwound(lua_State *L, lua_State *root);

/* reachable.c */
int cwl_has_one_reference(lua_State *L); /* value -> whether just one place is known to hold it */

/* entry.c */
int cwl_push_function(lua_State *L, const void *function); /* captured -> closure */
bool cwl_is_bridge_function(lua_State *L, int index);
int cwl_push_resumer(lua_State *L);
int cwl_call(lua_State *L, int nargs, int handler, void **escape);

/* state.c */
typedef struct cwl_link {
    const void *owner;  /* tells copies of the library apart, so it stays the first member */
    lua_State *scratch; /* a thread that never runs */
    const void *state;  /* Rust's */
} cwl_link;
cwl_link *cwl_link_find(lua_State *L);
bool cwl_link_is_ours(const cwl_link *link);
int cwl_link_create(lua_State *L);
lua_State *cwl_state_new(void);
void cwl_state_close(lua_State *L);

/* hook.c */
typedef struct cwl_hook {
    void (*function)(void);
    int mask, count;
} cwl_hook;
#define CWL_CHECK_INTERVAL 1000 /* instructions between two checks of the CPU budget */
lua_State *cwl_resumed_by(lua_State *L);
cwl_hook cwl_hook_current(lua_State *L);
void cwl_hook_budget(lua_State *L);
void cwl_hook_steps(lua_State *root, lua_State *L, cwl_hook *saved);
void cwl_hook_restore(lua_State *L, const cwl_hook *saved);
bool cwl_has_foreign_hook(lua_State *L);
int cwl_copy_script_hook(lua_State *L); /* thread, thread or nil -> */
void cwl_compiler_stop(lua_State *L);
bool cwl_in_finalizer(lua_State *L);

#endif
