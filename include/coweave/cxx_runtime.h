/* Tells the library which C++ runtime this file uses. Include <coweave.h> instead.
 *
 * A switch keeps the runtime's exception state, and the library cannot find a runtime that is
 * linked privately, or loaded later. With ELF both references are weak, so including this needs
 * neither to be linked. With MinGW the library finds no runtime by itself. Microsoft's needs no
 * telling, since the library links it. */
#ifndef COWEAVE_CXX_RUNTIME_H
#define COWEAVE_CXX_RUNTIME_H

#if defined(__cplusplus) && defined(__EXCEPTIONS) && defined(__GNUC__) &&                          \
    (defined(__ELF__) || defined(__MINGW32__))

#include "api.h"

#ifdef __clang__
#pragma clang diagnostic push
#pragma clang diagnostic ignored "-Wglobal-constructors"
#endif

extern "C" {
#ifdef __MINGW32__
void *cw__get_globals(void) __asm__("__cxa_get_globals");
#else
static void *cw__get_globals(void) __attribute__((__weakref__("__cxa_get_globals")));
static int cw__runtime_add(cw_cxx_globals_fn) __attribute__((__weakref__("cw_cxx_runtime_add")));
#endif

/* Before the program's own constructors, which may run coroutines. */
__attribute__((__constructor__(101))) static void cw__add_cxx_runtime(void) {
#ifdef __MINGW32__
    cw_cxx_runtime_add(cw__get_globals);
#else
    if (cw__runtime_add && cw__get_globals)
        cw__runtime_add(cw__get_globals);
#endif
}
}

#ifdef __clang__
#pragma clang diagnostic pop
#endif

#endif
#endif
