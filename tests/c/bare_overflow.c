/* The opt-in handler for stack overflows. */
#include "support.h"
#include <errno.h>
#include <setjmp.h>
#include <signal.h>
#include <sys/resource.h>
#ifdef __linux__
#include <sys/syscall.h>
#endif

#ifdef __APPLE__ /* where this is what a touch of a guard raises */
#undef SIGSEGV
#define SIGSEGV SIGBUS
#endif

static char message[512];

/* Runs `crash` in a child process, and returns its wait status with its standard error kept. */
static int outcome_of(void (*crash)(void)) {
    int fds[2], status;
    OK(pipe(fds));
    pid_t child = fork();
    if (child == 0) {
        OK(setrlimit(RLIMIT_CORE, &(struct rlimit){0, 0}));
        dup2(fds[1], 2);
        crash();
        _exit(0);
    }
    close(fds[1]);
    CHECK(waitpid(child, &status, 0) == child && read(fds[0], message, sizeof message - 1) >= 0);
    return status;
}

static void dies_saying(void (*crash)(void), const char *expected) {
    int status = outcome_of(crash);
    CHECK(WIFSIGNALED(status) && WTERMSIG(status) == SIGSEGV);
    char *emulators = strstr(message, "qemu: uncaught target signal");
    if (emulators)
        *emulators = 0;
    check_equal(strcmp(message, expected), 0, message, __FILE__, __LINE__);
}

static int recurse(void *depth) {
    volatile char frame[100] = {1};
    return depth == (void *)-1 ? 0 : recurse((char *)depth + 1) + frame[0];
}

static void *recursing_coroutine(cw_coro *self, void *arg) {
    return recurse(arg) ? self : NULL;
}

static void *overflow_a_coroutine(void *arg) {
    cw_coro *co;
    OK(cw_coro_create(&co, recursing_coroutine, arg,
                      &(cw_options){.name = "par\nser", .stack_size = 65536}));
    cw_coro_resume(co, NULL, NULL);
    return NULL;
}

static void exit_with_seven(int signal) {
    _exit(signal == SIGSEGV ? 7 : 1);
}

static void overflow_on_a_later_thread(void) {
    signal(SIGSEGV, exit_with_seven);
    OK(cw_overflow_handler_install());
    on_another_thread(overflow_a_coroutine, NULL);
}

TEST(a_coroutines_overflow_is_named_with_its_size) {
    dies_saying(overflow_on_a_later_thread,
                "coweave: stack overflow in coroutine \"par\\nser\", whose stack has 64 KiB\n");
}

static int spawn_recursion(void *arg) {
    OK(cw_overflow_handler_install());
    OK(cw_overflow_handler_install());
    return cw_spawn(NULL, recurse, arg, &(cw_options){.name = "worker"});
}

static void overflow_a_task(void) {
    cw_run(spawn_recursion, NULL);
}

TEST(a_tasks_overflow_is_named_too) {
    dies_saying(overflow_a_task,
                "coweave: stack overflow in task 2 \"worker\", whose stack has 256 KiB\n");
}

static int write_through(void *pointer) {
    return *(volatile int *)pointer = 1;
}

static void fault_elsewhere(void) {
    OK(cw_overflow_handler_install());
    cw_run(write_through, (void *)16);
}

static void get_sent_the_signal(void) {
    OK(cw_overflow_handler_install());
    raise(SIGSEGV);
}

TEST(another_fault_is_still_fatal_and_is_not_called_an_overflow) {
    dies_saying(fault_elsewhere, "");
    dies_saying(get_sent_the_signal, "");
}

static void exit_with_address(int signal, siginfo_t *info, void *context) {
    _exit(signal && context ? (int)(intptr_t)info->si_addr : 1);
}

TEST(another_fault_goes_to_the_hosts_handler_of_either_kind) {
    signal(SIGSEGV, exit_with_seven);
    int status = outcome_of(fault_elsewhere);
    EQUAL(WEXITSTATUS(status), 7);
    OK(sigaction(SIGSEGV,
                 &(struct sigaction){.sa_sigaction = exit_with_address, .sa_flags = SA_SIGINFO},
                 NULL));
    status = outcome_of(fault_elsewhere);
    EQUAL(WEXITSTATUS(status), 16);
}

static struct sigaction before_chaining;

static void pass_on(int signal, siginfo_t *info, void *context) {
    static int calls;
    if (++calls > 2)
        _exit(1);
    before_chaining.sa_sigaction(signal, info, context);
}

static void install_in_turn_and_fault(void) {
    struct sigaction chaining = {.sa_sigaction = pass_on, .sa_flags = SA_SIGINFO};
    OK(sigaction(SIGSEGV, &chaining, NULL));
    OK(cw_overflow_handler_install());
    OK(sigaction(SIGSEGV, &chaining, &before_chaining));
    fault_elsewhere();
}

TEST(handlers_that_pass_a_fault_to_each_other_do_not_go_round_for_ever) {
    dies_saying(install_in_turn_and_fault, "");
}

static sigjmp_buf recovery;

static void jump_out(int signal, siginfo_t *info, void *context) {
    siglongjmp(recovery, signal && info && context);
}

TEST(a_host_can_recover_from_one_fault_after_another) {
    OK(sigaction(SIGSEGV, &(struct sigaction){.sa_sigaction = jump_out, .sa_flags = SA_SIGINFO},
                 NULL));
    OK(cw_overflow_handler_install());
    for (volatile int i = 0; i < 3; i++) {
        if (sigsetjmp(recovery, 1) == 0)
            CHECK(!raise(SIGSEGV) && !"the handler jumps");
    }
}

#ifdef __linux__
static void ignore(int signal) {
    (void)signal;
}

/* The kernel has no room for the signal's frame, and raises SIGSEGV once, with no address. */
static int take_a_signal_near_the_guard(void *arg) {
    long page = sysconf(_SC_PAGESIZE), process = getpid();
    char *end = (char *)((uintptr_t)&page & -(uintptr_t)page);
    while (access(end - page, F_OK) == 0 || errno != EFAULT)
        end -= page;
    syscall(SYS_kill, process, 0); /* Has the loader bind the function while there is room. */
    volatile char filler[(char *)&page - end - 512];
    filler[0] = 0;
    syscall(SYS_kill, process, SIGUSR1);
    return filler[0] || arg;
}

static void overflow_by_a_signal(void) {
    signal(SIGUSR1, ignore);
    OK(cw_overflow_handler_install());
    cw_run(take_a_signal_near_the_guard, NULL);
}

TEST(a_signal_that_does_not_fit_is_an_overflow_whatever_the_hosts_handler) {
    const char *expected = "coweave: stack overflow in task 1 \"main\", whose stack has 256 KiB\n";
    dies_saying(overflow_by_a_signal, expected);
    signal(SIGSEGV, ignore);
    dies_saying(overflow_by_a_signal, expected);
}

/* As a crash reporter passes a fault on. */
static void get_a_fault_that_does_not_recur(void) {
    siginfo_t info = {.si_signo = SIGSEGV, .si_code = SEGV_MAPERR};
    OK(cw_overflow_handler_install());
    OK(syscall(SYS_rt_tgsigqueueinfo, getpid(), gettid(), SIGSEGV, &info));
}

TEST(a_fault_that_does_not_recur_is_still_fatal) {
    dies_saying(get_a_fault_that_does_not_recur, "");
}
#endif

static int pause_until_set(void *flag) {
    *(_Atomic int *)flag = 1;
    while (*(_Atomic int *)flag != 2)
        cw_pause();
    cw_pause();
    return recurse(NULL);
}

static int install_after_a_pools_loop_has_started(void *arg) {
    static _Atomic int stage;
    cw_loop_pool *pool;
    cw_parallel *group;
    OK(cw_loop_pool_create(&pool, 1));
    OK(cw_parallel_open(&group, pool, 0, 0));
    OK(cw_parallel_spawn(group, 0, pause_until_set, &stage, &(cw_options){.name = "early"}));
    while (stage != 1)
        OK(cw_sleep(MILLISECOND));
    OK(cw_overflow_handler_install());
    stage = 2;
    return cw_parallel_join(group) || arg;
}

static void overflow_on_an_earlier_loop(void) {
    cw_run(install_after_a_pools_loop_has_started, NULL);
}

TEST(a_loop_that_exists_already_is_served_from_its_next_round) {
    int status = outcome_of(overflow_on_an_earlier_loop);
    CHECK(WIFSIGNALED(status) && WTERMSIG(status) == SIGSEGV);
    CHECK(strstr(message, "stack overflow in task") && strstr(message, "\"early\""));
}
