/* What the files of the shim share, and the Rust functions that they call. */
#ifndef COWEAVE_LUA_INTERNAL_H
#define COWEAVE_LUA_INTERNAL_H

#include "shim.h"

#include <lauxlib.h>
#include <lualib.h>

#if LUA_VERSION_NUM != 501 && (LUA_VERSION_NUM < 503 || LUA_VERSION_NUM > 505)
#error "coweave supports Lua 5.1, 5.3, 5.4, 5.5 and LuaJIT"
#endif

#ifdef LUA_JITLIBNAME
#define CWL_LUAJIT 1
#include <luajit.h>
#else
#define CWL_LUAJIT 0
#endif

/* Keys in the registry. Pushing a string, or on LuaJIT a pointer, can allocate; an integer cannot.
 * These are far above luaL_ref's, and so stay out of the table's array part, which older Luas leave
 * inconsistent when they run out of memory while resizing it. Slot n has the key CWL_KEY_SLOTS + n.
 */
enum { CWL_KEY_LINK = 0x436f7700, CWL_KEY_PROTECT, CWL_KEY_SLOTS };

/* How many coroutines a walk follows, each resumed by the one before. Lua allows 200. */
enum { CWL_MAX_NESTING = 256 };

/* Runs `operation` under lua_pcall, on the top `nargs` values. */
typedef int (*cwl_operation)(lua_State *L, void *data);
int cwl_protect(lua_State *L, cwl_operation operation, void *data, int nargs, int nresults);
int cwl_do_nothing(lua_State *L, void *unused);
int cwl_status(int lua_status);

/* Does what a Rust function asked for, now that its frames are gone. */
int cwl_finish(lua_State *L, int request);

void cwl_traceback(lua_State *L, lua_State *of, int level);

int cwl_rust_dispatch(lua_State *L, const void *function);
bool cwl_rust_is_second_copy(void);
int cwl_rust_open(lua_State *L);
struct cw__tls_functions;
int cwl_rust_open_tls(lua_State *L, const struct cw__tls_functions *functions);
int cwl_rust_wait_begin(lua_State *L);
int cwl_rust_wait_end(lua_State *L, int status);
int cwl_rust_hook(lua_State *L, bool is_call, bool stepping);
void cwl_rust_close(cwl_link *link);
void *cwl_rust_escape(void);

#endif
