/* Lua 5.1, 5.3, 5.4, 5.5 and LuaJIT on coweave's loop.
 *
 * Build with `pkg-config coweave-lua5.4` (or -lua5.1, -luajit and so on) and your own Lua's flags.
 * Like Lua's auxiliary library, these functions assume five free slots on the stack of `L`. */
#ifndef COWEAVE_LUA_H
#define COWEAVE_LUA_H

#include <coweave.h>

#ifdef __cplusplus
extern "C" {
#endif

/* Include Lua's own headers yourself, in whichever way your Lua was built to need. */
struct lua_State;

/* Makes `require "coweave"` find this runtime. Call it after luaL_openlibs, before any script.
 *
 * Returns -ENOMEM if Lua is out of memory, and CW_ESTATE if another copy of the library already
 * serves this state. */
int cw_lua_preload(struct lua_State *L);

/* The module's loader, a lua_CFunction: pushes the module's table, or raises an error. It also
 * makes `require` find `coweave.socket` and `coweave.ngx`, and loads one if it is given that name.
 */
int cw_lua_open(struct lua_State *L);

/* Like lua_pcall, but the function runs in a Lua coroutine of its own, and may wait.
 *
 * The function and its arguments leave the stack before the first wait, and the results arrive
 * after the last, so tasks may share `L` if they keep nothing on it across a wait.
 *
 *   0             `nresults` results were pushed (all of them, with LUA_MULTRET).
 *   CW_ELUA       A string was pushed: the error's message and its traceback.
 *   CW_ECANCELED  Nothing was pushed. The function's clean-up ran, or it never started.
 *   CW_ECLOSED    lua_close was called meanwhile. `L` is gone.
 *
 * Misuse leaves the stack as it was: CW_EINVAL, CW_ENOTASK (outside a stackful task), or CW_ESTATE
 * (in a finalizer, on a suspended coroutine, or on a state that another copy serves). */
int cw_lua_await(struct lua_State *L, int nargs, int nresults);

/* Like cw_lua_await, but with a Lua coroutine in the function's place, which it resumes.
 *
 * Returns CW_YIELDED or CW_DONE with the yielded or returned values pushed. It needs a task only if
 * the coroutine waits. CW_ESTATE also means that the coroutine is not suspended. */
int cw_lua_resume(struct lua_State *L, int nargs, int nresults);

/* Pushes the value that was raised, a table for instance, behind the CW_ELUA just returned. Call it
 * before the next wait. Returns CW_ESTATE, and pushes nothing, if there was no such error. */
int cw_lua_error_value(struct lua_State *L);

/* Limits the CPU time, in nanoseconds, that a task may spend in Lua between two waits. One that
 * exceeds it fails with an error that pcall cannot hold. CW_FOREVER, the default, is no limit.
 *
 * The limit applies to calls that start from now on. It takes over their debug hook, and turns
 * LuaJIT's compiler off, because compiled code runs no hooks. */
int cw_lua_budget_set(struct lua_State *L, int64_t budget);

/* The parts of the module that reach outside the Lua state. Scripts always have the rest. */
#define CW_LUA_NETWORK 1u      /* TCP and UDP, to and from any address, and name lookups */
#define CW_LUA_UNIX_SOCKETS 2u /* Unix sockets, at any path */
#define CW_LUA_FILES 4u        /* any file or folder that the process can reach */
#define CW_LUA_PROCESSES 8u    /* starting any program */
#define CW_LUA_SIGNALS 16u     /* catching the process's signals */
#define CW_LUA_DESCRIPTORS 32u /* using any of the process's descriptors by its number */
#define CW_LUA_DIAGNOSTICS 64u /* dumps, metrics and traces of the whole loop */
#define CW_LUA_COOPERATE 128u  /* cw.cooperate */

/* Lets scripts use these parts, a sum of the flags above, and no others. At first they have all. A
 * function of any other part raises an error. It does not touch Lua's own libraries. */
int cw_lua_parts_set(struct lua_State *L, uint32_t parts);

/* What a quota limits. */
#define CW_LUA_QUOTA_TASKS 0u       /* tasks that scripts have started, and that have not ended */
#define CW_LUA_QUOTA_MEMORY 1u      /* bytes of stacks, buffers and handles, outside Lua's heap */
#define CW_LUA_QUOTA_DESCRIPTORS 2u /* open streams, sockets, processes and signal sets */

/* Limits how much of `quota` scripts may hold at once. SIZE_MAX, the default, is no limit. What
 * they hold already stays theirs.
 *
 * A call that would exceed it raises an error, or for descriptors, fails with cw.EMFILE. */
int cw_lua_quota_set(struct lua_State *L, uint32_t quota, size_t limit);

/* Stores how much of `quota` scripts hold now, whether or not it is limited. */
int cw_lua_quota_used(struct lua_State *L, uint32_t quota, size_t *used);

/* Limits how long, in nanoseconds, a script's cw.shield may go on once the await that it is in has
 * been cancelled, as by a deadline. After that, no shield of that await holds. For a task in the
 * background, the time counts from the end of the loop's main task. CW_FOREVER, the default, is no
 * limit. It applies to calls that start from now on. */
int cw_lua_shield_limit_set(struct lua_State *L, int64_t limit);

/* Pushes a Lua handle to `chan`, through which scripts send and receive its items as strings.
 *
 * The channel stays yours, and may be pushed any number of times, to any states. A script may close
 * it, but neither the collector nor lua_close does. You may destroy it at any time: scripts that
 * wait on it, or use it later, get cw.ECLOSED.
 *
 * After a failure, such as -ENOMEM or CW_ETHREAD, nothing was pushed. */
int cw_lua_chan_push(struct lua_State *L, cw_chan *chan);

/* Makes a wait inside a lua_CFunction, and turns its status into what Lua expects.
 *
 *     if (CW_LUA_WAIT(L, cw_chan_recv(jobs, &job)))
 *         return 3;
 *
 * It is 0 if the wait succeeded. After a failure it is 3, with nil, a message and a code pushed.
 * Cancellation, misuse and the CW_ELUA of a nested cw_lua_await are raised, so it may not return:
 * hold no memory, scope or C++ object across it. `L` is evaluated twice. */
#define CW_LUA_WAIT(L, wait) (cw_lua_wait_begin(L), cw_lua_wait_end((L), (wait)))

/* The first half of CW_LUA_WAIT: raises an error if the function may not wait. */
void cw_lua_wait_begin(struct lua_State *L);

/* The second half, for a function that must release something first. Do not use `L`, or a string
 * that it owns, between the wait and this call. */
int cw_lua_wait_end(struct lua_State *L, int status);

#ifdef __cplusplus
}
#endif

#endif
