/* Runs code that was written for blocking calls in tasks, concurrently and unchanged.
 *
 * This is a library of its own: `pkg-config coweave-cooperate`, or `coweave::cooperate` in CMake.
 * It defines the C library's blocking functions, so it must come before the C library when the
 * program is linked, or be preloaded. Outside cw_cooperate they pass straight through. The manual's
 * blocking-code.md lists them. */
#ifndef COWEAVE_COOPERATE_H
#define COWEAVE_COOPERATE_H

#include "../coweave.h"

#ifdef __cplusplus
extern "C" {
#endif

/**
 * Runs `fn(arg)` in the calling stackful task, with the C library's blocking calls turned into
 * waits, and returns its result. A cancelled call fails with `ECANCELED`. Calls may nest. Tasks
 * that `fn` spawns are outside.
 *
 * `fn` runs in a scope, so a coroutine cannot yield from inside it, and the result is `CW_ESCOPE`
 * if `fn` leaves a scope open. It must not leave by `longjmp`.
 *
 * Without running `fn`, it returns `CW_ENOTASK` outside a stackful task, and `CW_ENOTREPLACED` if
 * the program's calls do not reach this library, as when it was loaded by `dlopen`.
 */
int cw_cooperate(cw_task_fn fn, void *arg);

#ifdef __cplusplus
}
#endif

#endif
