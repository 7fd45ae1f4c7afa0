/* What a switch keeps on Windows: the registers of its calling convention, and the TEB's fields. */
#include "../../c/support.h"
#include <setjmp.h>

/* rbx, rbp, rsi, rdi and r12 to r15, and then xmm6 to xmm15. */
typedef struct {
    uint64_t words[8 + 10 * 2];
} registers;

typedef int (*switcher)(cw_coro *, void *, void **);

/* Calls function(co, NULL, NULL) with the registers set to `values`, and stores there what they
 * hold afterwards. */
int call_with_registers(registers *values, switcher function, cw_coro *co);
__asm__(".macro each_word operation\n"
        "    .set at, 0\n"
        "    .irp name, rbx, rbp, rsi, rdi, r12, r13, r14, r15\n"
        "        \\operation mov, \\name\n"
        "        .set at, at + 8\n"
        "    .endr\n"
        "    .irp name, xmm6, xmm7, xmm8, xmm9, xmm10, xmm11, xmm12, xmm13, xmm14, xmm15\n"
        "        \\operation movups, \\name\n"
        "        .set at, at + 16\n"
        "    .endr\n"
        ".endm\n"
        ".macro load move, name\n"
        "    \\move at(%rcx), %\\name\n"
        ".endm\n"
        ".macro store move, name\n"
        "    \\move %\\name, at(%rcx)\n"
        ".endm\n"
        ".text\n"
        "call_with_registers:\n"
        "    mov %rcx, 8(%rsp)\n"
        "    sub $264, %rsp\n"
        "    lea 32(%rsp), %rcx\n"
        "    each_word store\n"
        "    mov 272(%rsp), %rcx\n"
        "    each_word load\n"
        "    mov %rdx, %rax\n"
        "    mov %r8, %rcx\n"
        "    xor %edx, %edx\n"
        "    xor %r8d, %r8d\n"
        "    call *%rax\n"
        "    mov 272(%rsp), %rcx\n"
        "    each_word store\n"
        "    lea 32(%rsp), %rcx\n"
        "    each_word load\n"
        "    add $264, %rsp\n"
        "    ret\n");

static int switch_and_compare(switcher function, cw_coro *co, uint64_t seed) {
    registers before, after;
    for (size_t i = 0; i < sizeof before / sizeof(uint64_t); i++)
        before.words[i] = (seed + i) * UINT64_C(0x9e3779b97f4a7c15);
    after = before;
    int status = call_with_registers(&after, function, co);
    for (size_t i = 0; i < sizeof before / sizeof(uint64_t); i++)
        EQUAL(after.words[i], before.words[i]);
    return status;
}

static void *yield_with_registers(cw_coro *self, void *arg) {
    for (int round = 0; round < 3; round++)
        OK(switch_and_compare(cw_coro_yield, self, 1000 + round));
    return arg;
}

TEST(every_callee_saved_register_survives_on_both_sides) {
    const cw_options kinds[] = {{0}, {.flags = CW_OWN_FPENV}};
    for (int kind = 0; kind < 2; kind++) {
        cw_coro *co;
        OK(cw_coro_create(&co, yield_with_registers, NULL, &kinds[kind]));
        for (int round = 0; round < 4; round++)
            EQUAL(switch_and_compare(cw_coro_resume, co, round), round < 3 ? CW_YIELDED : CW_DONE);
        OK(cw_coro_destroy(co));
    }
}

static int pause_with_registers(void *seed) {
    for (int round = 0; round < 5; round++)
        OK(switch_and_compare((switcher)(void (*)(void))cw_pause, NULL, (uintptr_t)seed + round));
    return 0;
}

TASK_TEST(they_survive_in_a_task_that_switches_to_itself_or_to_another) {
    pause_with_registers(NULL);
    cw_group *group = open_group(0, 0);
    for (uintptr_t seed = 100; seed <= 300; seed += 100)
        OK(cw_spawn(group, pause_with_registers, (void *)seed, NULL));
    OK(cw_group_join(group));
}

typedef struct {
    uintptr_t handlers, end, limit, start, guarantee;
} teb_fields;

static uintptr_t teb_word(uintptr_t offset) {
    uintptr_t word;
    __asm__ volatile("mov %%gs:(%1), %0" : "=r"(word) : "r"(offset) : "memory");
    return word;
}

static teb_fields read_teb(void) {
    return (teb_fields){teb_word(0), teb_word(8), teb_word(0x10), teb_word(0x1478),
                        (uint32_t)teb_word(0x1748)};
}

/* Checks that the TEB describes the present stack, as `before` did. It may have grown. */
static void check_teb(teb_fields before) {
    teb_fields now = read_teb();
    CHECK(now.start <= now.limit && now.limit <= (uintptr_t)&now && (uintptr_t)&now < now.end);
    EQUAL(now.handlers, before.handlers);
    EQUAL(now.end, before.end);
    CHECK(now.limit <= before.limit);
    EQUAL(now.start, before.start);
    EQUAL(now.guarantee, before.guarantee);
}

static void *keep_own_teb(cw_coro *self, void *resumers) {
    teb_fields own = read_teb(), *other = resumers;
    EQUAL(own.handlers, UINTPTR_MAX);
    CHECK(own.end != other->end && own.start != other->start && own.guarantee != other->guarantee);
    do
        check_teb(own);
    while (cw_coro_yield(self, NULL, NULL) == 0);
    check_teb(own);
    return NULL;
}

static void *resume_here(void *co) {
    teb_fields own = read_teb();
    OK(cw_coro_attach(co));
    EQUAL(cw_coro_resume(co, NULL, NULL), CW_YIELDED);
    check_teb(own);
    OK(cw_coro_detach(co));
    return NULL;
}

__declspec(dllimport) int SetThreadStackGuarantee(unsigned long *bytes);

TEST(each_side_has_its_own_fields_of_the_teb_on_any_stack_and_thread) {
    static char memory[64 * 1024];
    const cw_options kinds[] = {{0}, {.memory = memory, .stack_size = sizeof memory}};
    CHECK(SetThreadStackGuarantee(&(unsigned long){128 * 1024}));
    /* A link of the chain that Wine keeps. No exception is raised while it is there. */
    uintptr_t link[2] = {teb_word(0), 0};
    __asm__ volatile("mov %0, %%gs:0" : : "r"(link) : "memory");
    teb_fields own = read_teb();
    cw_coro *co[2];
    for (int kind = 0; kind < 2; kind++) {
        OK(cw_coro_create(&co[kind], keep_own_teb, &own, &kinds[kind]));
        EQUAL(cw_coro_resume(co[kind], NULL, NULL), CW_YIELDED);
        check_teb(own);
    }
    __asm__ volatile("mov %0, %%gs:0" : : "r"(link[0]) : "memory");
    own.handlers = link[0];
    for (int kind = 0; kind < 2; kind++) {
        OK(cw_coro_detach(co[kind]));
        on_another_thread(resume_here, co[kind]);
        OK(cw_coro_attach(co[kind]));
        OK(cw_coro_destroy(co[kind]));
        check_teb(own);
    }
}

static void yield_and_jump(cw_coro *self, jmp_buf back, int depth) {
    volatile char frame[2048];
    frame[0] = 1;
    if (depth > 0)
        yield_and_jump(self, back, depth - frame[0]);
    else if (cw_coro_yield(self, NULL, NULL) == 0)
        longjmp(back, 7);
    note('!');
}

static void *jump_over_frames(cw_coro *self, void *arg) {
    jmp_buf back;
    if (setjmp(back) == 0)
        yield_and_jump(self, back, 40);
    note('j');
    return arg;
}

TEST(longjmp_works_across_a_yield_on_a_stack_that_has_grown_and_on_its_next_use) {
    for (int use = 0; use < 2; use++) {
        cw_coro *co;
        OK(cw_coro_create(&co, jump_over_frames, NULL, NULL));
        EQUAL(cw_coro_resume(co, NULL, NULL), CW_YIELDED);
        EQUAL(cw_coro_resume(co, NULL, NULL), CW_DONE);
        OK(cw_coro_destroy(co));
    }
    HAPPENED("jj");
}
