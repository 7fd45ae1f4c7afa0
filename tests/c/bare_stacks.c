/* Guards, and what stacks and tasks cost in memory. */
#include "support.h"
#include <errno.h>
#include <execinfo.h>
#include <fcntl.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <malloc.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <sys/time.h>

enum { KIB = 1024, MIB = 1024 * KIB, MADV_GUARD = 102 };

static long first_number(const char *path, const char *format) {
    long number;
    FILE *file = fopen(path, "r");
    CHECK(file && fscanf(file, format, &number) == 1);
    fclose(file);
    return number;
}

static long resident(void) {
    return first_number("/proc/self/statm", "%*d %ld") * sysconf(_SC_PAGESIZE);
}

/* Makes the kernel do nothing for the advice, and answer `error`. One before 6.13 says EINVAL. */
static void answer_guard_advice(int error) {
    struct sock_filter rules[] = {
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_madvise, 0, 3),
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, args[2])),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, MADV_GUARD, 0, 1),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ERRNO | error),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
    };
    OK(prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0));
    OK(prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER,
             &(struct sock_fprog){sizeof rules / sizeof *rules, rules}));
}

/* How many of `wanted` guarded stacks this kernel allows. */
static int stacks_allowed(int wanted) {
    size_t size = (size_t)sysconf(_SC_PAGESIZE);
    char *page = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    long limit = first_number("/proc/sys/vm/max_map_count", "%ld") / 2 - 1000;
    int has_advice = madvise(page, size, MADV_GUARD) == 0 && access(page, F_OK) && errno == EFAULT;
    return has_advice || wanted < limit ? wanted : (int)limit;
}

static char *stack_top;

static void check_fault(int signal, siginfo_t *info, void *context) {
    long depth = stack_top - (char *)info->si_addr;
    long beyond_guard = (256 + 64) * KIB + sysconf(_SC_PAGESIZE) - 4 * KIB;
    _exit(signal && context && depth >= 256 * KIB && depth < beyond_guard ? 0 : 1);
}

/* Touches only the far end of each frame, so a small guard would be skipped. */
__attribute__((noinline)) static int descend(size_t step, long left) {
    volatile char frame[step];
    frame[0] = 1;
    return left ? descend(step, left - 1) + frame[0] : 0;
}

static void *overflow(cw_coro *self, void *step) {
    stack_top = __builtin_frame_address(0);
    descend((size_t)step, 1000000);
    return self;
}

static void check_overflow_faults_in_the_guard(size_t step) {
    static char alternate[64 * KIB];
    cw_coro *co[3];
    OK(sigaltstack(&(stack_t){.ss_sp = alternate, .ss_size = sizeof alternate}, NULL));
    struct sigaction action = {.sa_sigaction = check_fault, .sa_flags = SA_SIGINFO | SA_ONSTACK};
    OK(sigaction(SIGSEGV, &action, NULL));
    for (int i = 0; i < 3; i++)
        OK(cw_coro_create(&co[i], overflow, (void *)step, NULL));
    cw_coro_resume(co[1], NULL, NULL);
    CHECK(!"no fault");
}

TEST(endless_recursion_faults_in_the_guard) {
    check_overflow_faults_in_the_guard(16);
}

TEST(a_32_kib_frame_cannot_skip_the_guard) {
    check_overflow_faults_in_the_guard(32 * KIB);
}

TEST(an_old_kernel_gets_a_guard_too) {
    answer_guard_advice(EINVAL);
    check_overflow_faults_in_the_guard(32 * KIB);
}

TEST(a_system_that_only_pretends_to_take_the_advice_gets_a_guard_too) {
    answer_guard_advice(0);
    check_overflow_faults_in_the_guard(32 * KIB);
}

enum { BURST = sizeof(void *) == 8 ? 10000 : 2000 };

/* Whether the kernel is unable to read there. */
static int faults(const char *address) {
    return syscall(SYS_faccessat, AT_FDCWD, address, F_OK) < 0 && errno == EFAULT;
}

static int check_own_guard(void *unused) {
    long page = sysconf(_SC_PAGESIZE);
    char *base = (char *)((uintptr_t)&page & -(uintptr_t)page) - 256 * KIB;
    CHECK(!unused && !faults(base) && faults(base - 1) && faults(base - 64 * KIB));
    return cw_pause();
}

/* All the tasks hold a stack at once. */
static void check_guards_in_a_burst(void (*after_spawning)(int)) {
    cw_group *group = open_group(0, 0);
    for (int i = 0; i < BURST; i++)
        OK(cw_spawn(group, check_own_guard, NULL, NULL));
    if (after_spawning)
        after_spawning(EINVAL);
    OK(cw_group_join(group));
}

TASK_TEST(every_stack_of_a_burst_has_its_guard_and_keeps_it_when_its_pages_go_back) {
    check_guards_in_a_burst(NULL);
    check_guards_in_a_burst(NULL);
}

TASK_TEST(a_burst_gets_its_guards_though_the_advice_is_refused_after_the_spawns) {
    check_guards_in_a_burst(answer_guard_advice);
}

static void *fill_stack(cw_coro *self, void *bytes) {
    volatile char block[(size_t)bytes];
    for (size_t i = 0; i < sizeof block; i += KIB)
        block[i] = 1;
    if (self)
        cw_coro_yield(self, NULL, NULL);
    return NULL;
}

TEST(the_whole_stack_that_was_asked_for_can_be_used) {
    size_t sizes[] = {0, 1, 20000, 256 * KIB, MIB + 1};
    for (int i = 0; i < 100; i++) {
        size_t size = sizes[i % 5];
        cw_coro *co;
        OK(cw_coro_create(&co, fill_stack, (void *)(size ? size : 256 * KIB),
                          &(cw_options){.stack_size = size}));
        EQUAL(cw_coro_resume(co, NULL, NULL), CW_YIELDED);
    }
}

TEST(a_hundred_thousand_guarded_coroutines_live_at_once) {
    for (int i = stacks_allowed(100000); i > 0; i--) {
        cw_coro *co;
        OK(cw_coro_create(&co, fill_stack, (void *)1, NULL));
        EQUAL(cw_coro_resume(co, NULL, NULL), CW_YIELDED);
    }
}

TEST(an_old_kernels_limit_is_named) {
    cw_coro *co, *last = NULL;
    int status;
    long limit = first_number("/proc/sys/vm/max_map_count", "%ld");
    answer_guard_advice(EINVAL);
    while ((status = cw_coro_create(&co, fill_stack, (void *)1, &(cw_options){.stack_size = 1})) ==
           0) {
        CHECK(limit-- > 0);
        last = co;
    }
    EQUAL(status, CW_EMAPLIMIT);
    CHECK(strstr(cw_strerror(status), "vm.max_map_count"));
    /* Neighbours of different kinds are not merged, so each of these takes a mapping. */
    for (int i = 0; i < 500; i++)
        CHECK(mmap(NULL, 1, i % 2 ? PROT_READ : PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0) !=
              MAP_FAILED);
    OK(cw_coro_destroy(last));
    OK(cw_coro_create(&co, fill_stack, (void *)1, &(cw_options){.stack_size = 1}));
}

static int sleep_for_an_hour(void *touched) {
    fill_stack(NULL, touched);
    return cw_sleep(HOUR);
}

static long bytes_per_sleeper(int count, int (*spawn)(cw_group *, int)) {
    long before = resident();
    cw_group *group = open_group(0, 0);
    for (int i = 0; i < count; i++)
        OK(spawn(group, i));
    OK(cw_pause());
    long bytes = (resident() - before) / count;
    OK(cw_group_cancel(group));
    OK(cw_group_join(group));
    return bytes;
}

static int spawn_light(cw_group *group, int index) {
    return cw_spawn(group, sleep_for_an_hour, (void *)1, NULL) + 0 * index;
}

TASK_TEST(a_sleeping_task_takes_under_5_kib) {
    long bytes = bytes_per_sleeper(stacks_allowed(100000), spawn_light);
    printf("resident bytes per sleeping task: %ld\n", bytes);
    CHECK(bytes > 4 * KIB && bytes < 5 * KIB);
}

static int sleep_step(void *pt) {
    int status;
    CW_PT_BEGIN((cw_pt *)pt);
    CW_PT_AWAIT((cw_pt *)pt, status, cw_sleep(HOUR));
    CW_PT_END((cw_pt *)pt);
}

static int spawn_protothread(cw_group *group, int index) {
    static cw_pt states[1000000];
    return cw_spawn_pt(group, sleep_step, &states[index]);
}

TASK_TEST(a_million_sleeping_protothreads_take_at_most_200_bytes_each) {
    long bytes = bytes_per_sleeper(1000000, spawn_protothread);
    printf("resident bytes per sleeping protothread: %ld\n", bytes);
    CHECK(bytes <= 200);
}

static int spawn_heavy(cw_group *group, int index) {
    return cw_spawn(group, sleep_for_an_hour, (void *)(100 * KIB), NULL) + 0 * index;
}

TASK_TEST(memory_falls_back_after_a_burst) {
    long before = resident();
    /* 50,000 take 5 GB. A smaller machine gets a burst that fits in a third of it. */
    long fits = sysconf(_SC_PHYS_PAGES) / 3 * sysconf(_SC_PAGESIZE) / (104 * KIB);
    CHECK(bytes_per_sleeper(stacks_allowed(fits < 50000 ? (int)fits : 50000), spawn_heavy) >
          99 * KIB);
    for (int tries = 0; resident() - before > 32 * MIB; tries++) {
        CHECK(tries < 100);
        OK(cw_sleep(200 * MILLISECOND));
    }
}

TEST(plain_coroutines_give_their_memory_back_too) {
    static cw_coro *co[2000];
    long before = resident();
    for (int i = 0; i < 2000; i++) {
        OK(cw_coro_create(&co[i], fill_stack, (void *)(100 * KIB), NULL));
        EQUAL(cw_coro_resume(co[i], NULL, NULL), CW_YIELDED);
    }
    for (int i = 0; i < 2000; i++)
        OK(cw_coro_destroy(co[i]));
    CHECK(resident() - before < 32 * MIB);
}

static void *use_one_coroutine(void *arg) {
    cw_coro *co;
    OK(cw_coro_create(&co, fill_stack, (void *)(100 * KIB), NULL));
    EQUAL(cw_coro_resume(co, NULL, NULL), CW_YIELDED);
    OK(cw_coro_destroy(co));
    return arg;
}

TEST(a_thread_gives_its_stacks_back_when_it_ends) {
    on_another_thread(use_one_coroutine, NULL);
    long before = first_number("/proc/self/statm", "%ld");
    for (int i = 0; i < 100; i++)
        on_another_thread(use_one_coroutine, NULL);
    EQUAL(first_number("/proc/self/statm", "%ld"), before);
}

TEST(the_callers_memory_needs_no_allocation_at_all) {
    _Alignas(CW_CORO_ALIGN) char memory[CW_CORO_SIZE(16 * KIB)];
    cw_options options = {.memory = memory, .stack_size = sizeof memory, .name = "local"};
    cw_coro *co;
    OK(setrlimit(RLIMIT_AS, &(struct rlimit){0, 0}));
    while (malloc(1))
        ;
    EQUAL(cw_coro_create(&co, fill_stack, (void *)1, NULL), -ENOMEM);
    OK(cw_coro_create(&co, fill_stack, (void *)(8 * KIB), &options));
    EQUAL(cw_coro_resume(co, NULL, NULL), CW_YIELDED);
    OK(cw_coro_destroy(co));
}

static volatile sig_atomic_t samples;
static timer_t sampler;

static void take_backtrace(int signal) {
    void *frames[64];
    if (backtrace(frames, 64) == 64)
        _exit(signal);
    /* Counted from here, so that the program gets on however slowly backtraces are taken. */
    if (++samples < 5000)
        timer_settime(sampler, 0, &(struct itimerspec){.it_value = {0, 100000}}, NULL);
}

static void *yield_for_ever(cw_coro *self, void *arg) {
    while (cw_coro_yield(self, NULL, NULL) == 0)
        ;
    return arg;
}

static int switch_until_sampled(void *arg) {
    while (samples < 5000) {
        cw_coro *co;
        OK(cw_coro_create(&co, yield_for_ever, arg, NULL));
        for (int i = 0; i < 10; i++)
            EQUAL(cw_coro_resume(co, NULL, NULL), CW_YIELDED);
        OK(cw_coro_destroy(co));
        OK(cw_pause());
    }
    return 0;
}

TASK_TEST(a_profilers_backtrace_ends_cleanly_during_heavy_switching) {
    OK(sigaction(SIGPROF, &(struct sigaction){.sa_handler = take_backtrace}, NULL));
    OK(timer_create(CLOCK_MONOTONIC,
                    &(struct sigevent){.sigev_notify = SIGEV_SIGNAL, .sigev_signo = SIGPROF},
                    &sampler));
    take_backtrace(SIGPROF); /* The first call loads the unwinder, which a handler must not. */
    OK(switch_until_sampled(NULL));
    OK(timer_delete(sampler));
}
