/* The inlined switch for x86-64 System V. Include <coweave.h> instead. */
#ifndef COWEAVE_SWITCH_X86_64_H
#define COWEAVE_SWITCH_X86_64_H

struct cw__registers {
    uintptr_t sp, ip, bp, bx;
};

/* Where the thread's control block has its own address, and a label that gets no symbol. Apple's
 * linker would take any other label for the start of a function. */
#ifdef __APPLE__
#define CW__SELF "gs:0"
#define CW__BACK "Lcw_back%="
#else
#define CW__SELF "fs:0"
#define CW__BACK ".Lcw_back%="
#endif

/* Either dialect may be in force around the instructions. */
#define CW__ATT(text) "{|.att_syntax\n\t}" text "{|\n\t.intel_syntax noprefix}"

/* Between the change of stack and the jump, the caller's unwind table would describe the wrong
 * stack. End any backtrace that a signal takes there. */
#ifdef __GCC_HAVE_DWARF2_CFI_ASM
#define CW__END_BACKTRACES ".cfi_remember_state\n\t.cfi_def_cfa_register 7\n\t.cfi_undefined 16\n\t"
#ifdef __GLIBC__
#define CW__ALLOW_BACKTRACES ".cfi_restore_state\n"
#else
/* LLVM's unwinder misses a table entry that begins at the very address where a context goes on. */
#define CW__ALLOW_BACKTRACES ".cfi_restore_state\n\tint3\n"
#endif
#else
#define CW__END_BACKTRACES
#define CW__ALLOW_BACKTRACES
#endif

#if defined(__AVX512F__) || defined(__clang__)
#define CW__AVX512_CLOBBERS                                                                        \
    "xmm16", "xmm17", "xmm18", "xmm19", "xmm20", "xmm21", "xmm22", "xmm23", "xmm24", "xmm25",      \
        "xmm26", "xmm27", "xmm28", "xmm29", "xmm30", "xmm31", "k0", "k1", "k2", "k3", "k4", "k5",  \
        "k6", "k7",
#else
#define CW__AVX512_CLOBBERS
#endif

CW__INLINE uintptr_t cw__thread_identity(void) {
    uintptr_t identity;
    __asm__("mov {%%" CW__SELF ", %0|%0, qword ptr " CW__SELF "}" : "=r"(identity));
    return identity;
}

/* The caller may be a coroutine that moves to another thread, so no earlier reading will do. Having
 * `identity`, which is loaded anew each time, as an input keeps the compiler from reusing one. */
CW__INLINE int cw__is_thread(uintptr_t identity) {
#ifdef __GCC_ASM_FLAG_OUTPUTS__
    unsigned char is_equal;
    __asm__("cmp {%%" CW__SELF ", %1|%1, qword ptr " CW__SELF "}"
            : "=@ccz"(is_equal)
            : "r"(identity));
    return is_equal;
#else
    __asm__("sub {%%" CW__SELF ", %0|%0, qword ptr " CW__SELF "}" : "+r"(identity) : : "cc");
    return !identity;
#endif
}

/* Named even without APX, which a `target` attribute can give to one function. */
#if defined(__clang__) && __clang_major__ >= 18
#define CW__APX_CLOBBERS                                                                           \
    "r16", "r17", "r18", "r19", "r20", "r21", "r22", "r23", "r24", "r25", "r26", "r27", "r28",     \
        "r29", "r30", "r31",
#else
#define CW__APX_CLOBBERS
#endif

/* A `target` attribute can give one function registers that GCC will not let this file name as
 * clobbered. Such a function must call the exported switch, so it has to be recognised after this
 * code has been inlined into it. */
#ifdef __NO_INLINE__
#define CW__DETECT(feature)                                                                        \
    CW__INLINE int cw__may_have_##feature(void) {                                                  \
        return 1;                                                                                  \
    }
#else
/* GCC inlines a function with a `target` only into one that has the feature, and only then can it
 * tell that `with` is constant. `without` shows that nothing else, such as an `optimize` attribute,
 * stops the inlining. None of this leaves an instruction behind. */
#define CW__PROBE static __attribute__((__const__, __unused__, __no_instrument_function__))
CW__PROBE uintptr_t cw__invert(uintptr_t bits) {
    return ~bits;
}
#define CW__DETECT(feature)                                                                        \
    CW__PROBE __attribute__((__target__(#feature)))                                                \
    uintptr_t cw__invert_##feature(uintptr_t bits) {                                               \
        return ~bits;                                                                              \
    }                                                                                              \
    CW__INLINE int cw__may_have_##feature(void) {                                                  \
        const uintptr_t unknown = cw__thread_identity();                                           \
        const uintptr_t with = cw__invert_##feature(unknown) ^ unknown;                            \
        const uintptr_t without = cw__invert(unknown) ^ unknown;                                   \
        return __builtin_constant_p(with) || !__builtin_constant_p(without);                       \
    }
#endif

#if !defined(__clang__) && __GNUC__ >= 14
CW__DETECT(apxf)
#endif
#if !defined(__clang__) && defined(__AVX2__) && !defined(__AVX512F__)
CW__DETECT(avx512f)
#endif

CW__INLINE int cw__has_unlisted_registers(void) {
#if !defined(__clang__) && __GNUC__ >= 14
    if (cw__may_have_apxf())
        return 1;
#endif
#if defined(__clang__) || defined(__AVX512F__)
    return 0;
#elif defined(__AVX2__)
    return cw__may_have_avx512f();
#else
    /* A function with AVX-512 has AVX2 too, which `%~` shows to the assembler as an "i". */
    __asm__ goto(".ifc %~,i\n\tjmp %l0\n\t.endif" : : : : wide);
    return 0;
wide:
    return 1;
#endif
}

/* The instructions of src/arch/x86_64.rs. Saves in `co->from`, continues `co->to`, and exchanges
 * the value and status of `passed` with the other side. It uses up `co`. */
/* clang-format off */
#define CW__SWITCH(co, from, to, passed)                                                           \
    __asm__ __volatile__(                                                                          \
        CW__ATT("leaq " CW__BACK "(%%rip), %%rcx\n\t"                                              \
                "movq %%rsp, %c3(%%rdi)\n\t"                                                       \
                "movq %%rcx, %c3+8(%%rdi)\n\t"                                                     \
                "movq %%rbp, %c3+16(%%rdi)\n\t"                                                    \
                "movq %%rbx, %c3+24(%%rdi)\n\t"                                                    \
                CW__END_BACKTRACES                                                                 \
                "movq %c4(%%rdi), %%rsp\n\t"                                                       \
                "movq %c4+16(%%rdi), %%rbp\n\t"                                                    \
                "movq %c4+24(%%rdi), %%rbx\n\t"                                                    \
                "jmpq *%c4+8(%%rdi)\n\t"                                                           \
                CW__ALLOW_BACKTRACES                                                               \
                CW__BACK ":")                                                                      \
        : "+D"(co), "+d"(passed.value), "+a"(passed.status)                                        \
        : "i"(__builtin_offsetof(struct cw__coro, from)),                                          \
          "i"(__builtin_offsetof(struct cw__coro, to))                                             \
        : "rcx", "rsi", "r8", "r9", "r10", "r11", "r12", "r13", "r14", "r15",                      \
          "xmm0", "xmm1", "xmm2", "xmm3", "xmm4", "xmm5", "xmm6", "xmm7",                          \
          "xmm8", "xmm9", "xmm10", "xmm11", "xmm12", "xmm13", "xmm14", "xmm15",                    \
          CW__AVX512_CLOBBERS CW__APX_CLOBBERS                                                     \
          "st", "st(1)", "st(2)", "st(3)", "st(4)", "st(5)", "st(6)", "st(7)",                     \
          "mm0", "mm1", "mm2", "mm3", "mm4", "mm5", "mm6", "mm7", "cc", "memory")
/* clang-format on */

#endif
