/* The inlined switch for AArch64. Include <coweave.h> instead. */
#ifndef COWEAVE_SWITCH_AARCH64_H
#define COWEAVE_SWITCH_AARCH64_H

struct cw__registers {
    uintptr_t sp, ip, fp, x19;
};

/* Between the change of stack and the jump, the caller's unwind table would describe the wrong
 * stack. End any backtrace that a signal takes there. */
#ifdef __GCC_HAVE_DWARF2_CFI_ASM
#define CW__END_BACKTRACES ".cfi_remember_state\n\t.cfi_undefined 30\n\t"
#ifdef __GLIBC__
#define CW__ALLOW_BACKTRACES ".cfi_restore_state\n"
#else
/* LLVM's unwinder misses a table entry that begins at the very address where a context goes on. */
#define CW__ALLOW_BACKTRACES ".cfi_restore_state\n\tbrk #1\n"
#endif
#else
#define CW__END_BACKTRACES
#define CW__ALLOW_BACKTRACES
#endif

/* Named even without SVE, which a `target` attribute can give to one function. Its vectors overlap
 * v0 to v31. Clang counts the first-fault register as memory. */
#define CW__PREDICATES                                                                             \
    "p0", "p1", "p2", "p3", "p4", "p5", "p6", "p7", "p8", "p9", "p10", "p11", "p12", "p13", "p14", \
        "p15",
#if defined(__clang__) && __clang_major__ >= 11
#define CW__SVE_CLOBBERS CW__PREDICATES
#elif !defined(__clang__) && __GNUC__ >= 10
#define CW__SVE_CLOBBERS CW__PREDICATES "ffr",
#else
#define CW__SVE_CLOBBERS
#endif

/* An older compiler has SVE only by a flag, and then only in loops that it vectorises. */
CW__INLINE int cw__has_unlisted_registers(void) {
#if defined(__ARM_FEATURE_SVE) && (defined(__clang__) ? __clang_major__ < 11 : __GNUC__ < 10)
    return 1;
#else
    return 0;
#endif
}

/* The caller may be a coroutine that moves to another thread, so no earlier reading will do. Having
 * `identity`, which is loaded anew each time, as an input keeps the compiler from reusing one. */
CW__INLINE int cw__is_thread(uintptr_t identity) {
    uintptr_t own;
#ifdef __APPLE__
    __asm__("mrs %0, tpidrro_el0" : "=r"(own) : "r"(identity));
    own &= ~(uintptr_t)7; /* These bits may hold the number of the core. */
#else
    __asm__("mrs %0, tpidr_el0" : "=r"(own) : "r"(identity));
#endif
    return identity == own;
}

/* The switch never writes x18, but on Linux the other side may. Clang warns of the clobber under
 * -ffixed-x18 and on macOS, where it does no harm. */
#ifdef __clang__
#pragma clang diagnostic push
#pragma clang diagnostic ignored "-Winline-asm"
#endif

/* The same instructions as in src/arch/aarch64.rs. Stores the other side's value in `result`. */
CW__INLINE int cw__switch(struct cw__registers *from, struct cw__registers *to, void *value,
                          int status, void **result) {
    register int w0 __asm__("x0") = status;
    register void *x1 __asm__("x1") = value;
    register struct cw__registers *x2 __asm__("x2") = from;
    register struct cw__registers *x3 __asm__("x3") = to;
    /* clang-format off */
    __asm__ __volatile__(
        "ldp x6, x7, [x3]\n\t"
        "mov x4, sp\n\t"
        "adr x5, 2f\n\t"
        "stp x4, x5, [x2]\n\t"
        "stp x29, x19, [x2, #16]\n\t"
        CW__END_BACKTRACES
        "ldp x29, x19, [x3, #16]\n\t"
        "mov sp, x6\n\t"
        "br x7\n\t"
        CW__ALLOW_BACKTRACES
        "2: hint #36" /* bti j */
        : "+r"(w0), "+r"(x1), "+r"(x2), "+r"(x3)
        :
        : "x4", "x5", "x6", "x7", "x8", "x9", "x10", "x11", "x12", "x13", "x14", "x15", "x16",
          "x17", "x18", "x20", "x21", "x22", "x23", "x24", "x25", "x26", "x27", "x28", "x30",
          "v0", "v1", "v2", "v3", "v4", "v5", "v6", "v7", "v8", "v9", "v10", "v11", "v12", "v13",
          "v14", "v15", "v16", "v17", "v18", "v19", "v20", "v21", "v22", "v23", "v24", "v25", "v26",
          "v27", "v28", "v29", "v30", "v31", CW__SVE_CLOBBERS "cc", "memory");
    /* clang-format on */
    /* At once: a call that a sanitizer adds below would overwrite the registers. */
    status = w0;
    value = x1;
    *result = value;
    return status;
}

#define CW__SWITCH(co, from, to, passed)                                                           \
    (passed.status = cw__switch(&co->from, &co->to, passed.value, passed.status, &passed.value))

#ifdef __clang__
#pragma clang diagnostic pop
#endif

#endif
