/* The common case of cw_coro_resume and cw_coro_yield, inlined. Include <coweave.h> instead.
 *
 * A function call around a switch costs more than the switch: its return is always mispredicted. So
 * the checks and the jump are compiled into the caller, and all that is unusual, errors included,
 * goes to the exported function. Define CW_NO_INLINE to call that always.
 *
 * Nothing here is for programs to use. The structs mirror the start of the library's own, and the
 * code trusts them only if the coroutine carries the same layout tag. */
#ifndef COWEAVE_SWITCH_H
#define COWEAVE_SWITCH_H

#include "cxx_runtime.h"

/* These give a thread a second stack, which a switch would not change. */
#ifdef __has_feature
#if __has_feature(safe_stack)
#error "coweave does not support -fsanitize=safe-stack; <coweave/pt.h> alone does"
#elif __has_feature(shadow_call_stack)
#error "coweave does not support -fsanitize=shadow-call-stack; <coweave/pt.h> alone does"
#endif
#endif

/* The inlined switch names every register that it may change. With registers added (APX, SME) or
 * switched off, which a compiler then refuses to have named, only a real call is sure to be right.
 */
#if defined(__x86_64__) && defined(__SSE2__) && defined(__MMX__) && !defined(_SOFT_FLOAT) &&       \
    !defined(__APX_F__) && !defined(__EGPR__)
#define CW__KNOWS_REGISTERS
#elif defined(__aarch64__) && !defined(__ARM_FEATURE_SME)
#define CW__KNOWS_REGISTERS
#endif

#if defined(CW__KNOWS_REGISTERS) && defined(__GNUC__) && defined(__LP64__) &&                      \
    (defined(__linux__) || defined(__APPLE__) || defined(__FreeBSD__)) && !defined(__TINYC__) &&   \
    !defined(CW_NO_INLINE)

#include "api.h"

#define CW__LAYOUT 0x63770001u
#define CW__INLINE static __inline__ __attribute__((__always_inline__, __unused__))

#ifdef __cplusplus
#define CW__CAST(type, pointer) static_cast<type>(static_cast<void *>(pointer))
#else
#define CW__CAST(type, pointer) ((type)(void *)(pointer))
#endif

/* Each has cw__registers, cw__has_unlisted_registers, cw__is_thread and CW__SWITCH. */
#ifdef __x86_64__
#include "switch/x86_64.h"
#else
#include "switch/aarch64.h"
#endif

/* The C++ runtime's per-thread exception state. */
struct __attribute__((__may_alias__)) cw__exceptions {
    uintptr_t caught;
    unsigned uncaught;
};

struct cw__thread {
    uintptr_t identity;
    struct cw__coro *current;
    const struct cw__exceptions *exceptions;
};

struct cw__coro {
    uint32_t layout, state;
    struct cw__thread *thread;
    struct cw__registers inner, outer;
    struct cw__coro *parent;
    uint32_t blockers;
};

CW__INLINE int cw__is_empty(const struct cw__exceptions *exceptions) {
    return !(exceptions->caught | exceptions->uncaught);
}

/* Whether `co` has this layout, belongs to this thread, and the bare jump will do. */
CW__INLINE int cw__has_fast_path(const struct cw__coro *co) {
    if (cw__has_unlisted_registers() || !co || co->layout != CW__LAYOUT)
        return 0;
    return cw__is_thread(__atomic_load_n(&co->thread->identity, __ATOMIC_RELAXED)) &&
           cw__is_empty(__atomic_load_n(&co->thread->exceptions, __ATOMIC_RELAXED));
}

struct cw__received {
    void *value;
    int status;
};

/* Out of line and cold, so that the caller's registers and layout serve the bare jump alone. */
static __attribute__((__cold__, __noinline__, __unused__)) struct cw__received
cw__call(int (*function)(cw_coro *, void *, void **), cw_coro *co, void *value) {
    struct cw__received received;
    received.value = value;
    received.status = function(co, value, &received.value);
    return received;
}

CW__INLINE int cw__deliver(struct cw__received received, void **result) {
    if (__builtin_expect(received.status >= 0, 1) && result)
        *result = received.value;
    return received.status;
}

CW__INLINE int cw__resume(cw_coro *handle, void *in, void **out) {
    struct cw__coro *co = CW__CAST(struct cw__coro *, handle);
    struct cw__received passed;
    if (__builtin_expect(!cw__has_fast_path(co) || co->state != CW_CORO_SUSPENDED, 0))
        return cw__deliver(cw__call(cw_coro_resume, handle, in), out);
    co->state = CW_CORO_RUNNING;
    co->parent = co->thread->current;
    co->thread->current = co;
    passed.value = in;
    passed.status = 0;
    CW__SWITCH(co, outer, inner, passed);
    return cw__deliver(passed, out);
}

CW__INLINE int cw__yield(cw_coro *handle, void *out, void **in) {
    struct cw__coro *co = CW__CAST(struct cw__coro *, handle);
    struct cw__received passed;
    if (__builtin_expect(!cw__has_fast_path(co) || co->thread->current != co || co->blockers, 0))
        return cw__deliver(cw__call(cw_coro_yield, handle, out), in);
    co->state = CW_CORO_SUSPENDED;
    co->thread->current = co->parent;
    passed.value = out;
    passed.status = CW_YIELDED;
    CW__SWITCH(co, inner, outer, passed);
    return cw__deliver(passed, in);
}

/* Variadic, so that an argument may hold a comma. The bare names are still the functions. */
#define cw_coro_resume(...) cw__resume(__VA_ARGS__)
#define cw_coro_yield(...) cw__yield(__VA_ARGS__)

#endif
#endif
