/* Coroutines, resumed by hand. */
#include "support.h"
#include <fenv.h>
#include <limits.h>
#ifdef __x86_64__
#include <immintrin.h>
#endif

#define WORD(number) ((void *)(intptr_t)(number))

static cw_coro *make(cw_coro_fn fn, void *arg) {
    cw_coro *co;
    OK(cw_coro_create(&co, fn, arg, NULL));
    return co;
}

static void gives(cw_coro *co, intptr_t in, int status, intptr_t expected) {
    void *out = NULL;
    EQUAL(cw_coro_resume(co, WORD(in), &out), status);
    EQUAL((intptr_t)out, expected);
}

/* Yields the running sum of `arg` and its inputs, and returns it negated after a 0. */
static void *sum(cw_coro *self, void *arg) {
    intptr_t total = (intptr_t)arg;
    void *in;
    int status;
    while ((status = cw_coro_yield(self, WORD(total), &in)) == 0 && in)
        total += (intptr_t)in;
    note(status == CW_ECANCELED ? 'c' : 'r');
    return WORD(status ? status : -total);
}

TEST(values_pass_both_ways) {
    cw_coro *co = make(sum, WORD(1));
    EQUAL(cw_coro_status(co), CW_CORO_NEW);
    gives(co, 99, CW_YIELDED, 1);
    EQUAL(cw_coro_status(co), CW_CORO_SUSPENDED);
    gives(co, 2, CW_YIELDED, 3);
    gives(co, 0, CW_DONE, -3);
    EQUAL(cw_coro_status(co), CW_CORO_FINISHED);
    gives(co, 0, CW_ESTATE, 0);
    OK(cw_coro_destroy(co));
}

TEST(inlined_and_exported_calls_mix) {
    cw_coro *co = make(sum, WORD(1));
    void *out;
    EQUAL((cw_coro_resume)(co, NULL, NULL), CW_YIELDED);
    gives(co, 1, CW_YIELDED, 2);
    EQUAL((cw_coro_resume)(co, WORD(1), &out), CW_YIELDED);
    EQUAL((intptr_t)out, 3);
    OK(cw_coro_destroy(co));
}

static void *nest(cw_coro *self, void *arg) {
    intptr_t depth = (intptr_t)arg;
    CHECK(cw_coro_current() == self);
    if (depth > 0) {
        cw_coro *inner = make(nest, WORD(depth - 1));
        gives(inner, 0, CW_YIELDED, depth - 1);
        CHECK(cw_coro_current() == self);
        OK(cw_coro_destroy(inner));
    }
    cw_coro_yield(self, arg, NULL);
    return NULL;
}

TEST(coroutines_nest) {
    cw_coro *co = make(nest, WORD(100));
    gives(co, 0, CW_YIELDED, 100);
    CHECK(!cw_coro_current());
    OK(cw_coro_destroy(co));
}

static void *misuse_outer(cw_coro *self, void *outer) {
    cw_coro *both[] = {self, outer};
    for (int i = 0; i < 2; i++) {
        EQUAL(cw_coro_status(both[i]), CW_CORO_RUNNING);
        EQUAL(cw_coro_resume(both[i], NULL, NULL), CW_ESTATE);
        EQUAL(cw_coro_destroy(both[i]), CW_ESTATE);
        EQUAL(cw_coro_reset(both[i], sum, NULL), CW_ESTATE);
    }
    EQUAL(cw_coro_yield(outer, NULL, NULL), CW_ESTATE);
    return WORD(7);
}

static void *resume_misuser(cw_coro *self, void *arg) {
    cw_coro *inner = make(misuse_outer, self);
    gives(inner, 0, CW_DONE, 7);
    OK(cw_coro_destroy(inner));
    return arg;
}

TEST(a_running_coroutine_refuses_misuse) {
    cw_coro *co = make(resume_misuser, WORD(8));
    EQUAL(cw_coro_yield(co, NULL, NULL), CW_ESTATE);
    gives(co, 0, CW_DONE, 8);
    OK(cw_coro_destroy(co));
}

TEST(bad_arguments_are_refused) {
    cw_coro *co = NULL;
    char memory[CW_STACK_MIN];
    cw_options bad[] = {
        {.size = 8},
        {.size = SIZE_MAX},
        {.size = sizeof(cw_options), .stack_size = SIZE_MAX},
        {.size = sizeof(cw_options), .flags = 1u << 20},
        {.size = sizeof(cw_options), .memory = memory},
        {.size = sizeof(cw_options), .memory = memory, .stack_size = CW_STACK_MIN - 1},
    };
    for (size_t i = 0; i < sizeof bad / sizeof *bad; i++)
        EQUAL(cw_coro_create(&co, sum, NULL, &bad[i]), CW_EINVAL);
    EQUAL(cw_coro_create(NULL, sum, NULL, NULL), CW_EINVAL);
    EQUAL(cw_coro_create(&co, NULL, NULL, NULL), CW_EINVAL);
    CHECK(!co);
    EQUAL(cw_coro_resume(co, NULL, NULL), CW_EINVAL);
    EQUAL(cw_coro_yield(co, NULL, NULL), CW_EINVAL);
    EQUAL(cw_coro_destroy(co), CW_EINVAL);
}

TEST(a_larger_options_struct_may_ask_for_nothing_newer) {
    struct {
        cw_options known;
        uint64_t newer;
    } options = {{.size = sizeof options, .name = "a name that is longer than thir\xc3\xa9y"}, 1};
    cw_coro *co;
    EQUAL(cw_coro_create(&co, sum, NULL, &options.known), CW_EINVAL);
    options.newer = 0;
    OK(cw_coro_create(&co, sum, NULL, &options.known));
    OK(strcmp(cw_coro_name(co), "a name that is longer than thir"));
    OK(cw_coro_destroy(co));
}

TEST(every_code_has_a_text) {
    OK(strcmp(cw_strerror(-32), "Broken pipe"));
    OK(strcmp(cw_error_name(-32), "EPIPE"));
    OK(strcmp(cw_error_name(CW_ECLOSED), "ECLOSED"));
    OK(strcmp(cw_strerror(0), "success"));
    OK(strcmp(cw_strerror(INT_MIN), "unknown error"));
    CHECK(!cw_error_name(0) && !cw_error_name(INT_MIN));
}

static void *never_stops(cw_coro *self, void *arg) {
    for (char scratch[64] = "";;)
        cw_coro_yield(self, scratch, NULL);
    return arg;
}

TEST(destroy_lets_a_suspended_coroutine_clean_up) {
    cw_coro *unstarted = make(sum, NULL), *suspended = make(sum, NULL);
    gives(suspended, 0, CW_YIELDED, 0);
    OK(cw_coro_destroy(unstarted));
    HAPPENED("");
    OK(cw_coro_destroy(suspended));
    HAPPENED("c");
}

TEST(destroy_abandons_a_coroutine_that_yields_again) {
    for (int i = 0; i < 3; i++) {
        cw_coro *co = make(never_stops, NULL);
        EQUAL(cw_coro_resume(co, NULL, NULL), CW_YIELDED);
        EQUAL(cw_coro_destroy(co), CW_ABANDONED);
    }
}

static void *refused_everywhere(void *co) {
    EQUAL(cw_coro_resume(co, NULL, NULL), CW_ETHREAD);
    EQUAL(cw_coro_yield(co, NULL, NULL), CW_ETHREAD);
    EQUAL(cw_coro_destroy(co), CW_ETHREAD);
    return NULL;
}

TEST(another_thread_is_refused) {
    cw_coro *co = make(sum, WORD(1));
    gives(co, 0, CW_YIELDED, 1);
    on_another_thread(refused_everywhere, co);
    gives(co, 1, CW_YIELDED, 2);
    OK(cw_coro_destroy(co));
}

static cw_coro *orphan;

static void *leave_an_orphan(void *arg) {
    orphan = make(sum, NULL);
    gives(orphan, 0, CW_YIELDED, 0);
    return arg;
}

TEST(a_thread_that_takes_over_a_dead_ones_memory_is_refused) {
    on_another_thread(leave_an_orphan, NULL);
    on_another_thread(refused_everywhere, orphan);
}

static void *count_at_barrier(void *barrier) {
    cw_coro *co = make(sum, NULL);
    gives(co, 0, CW_YIELDED, 0);
    pthread_barrier_wait(barrier);
    for (int i = 1; i <= 100; i++)
        gives(co, 1, CW_YIELDED, i);
    static pthread_mutex_t notes = PTHREAD_MUTEX_INITIALIZER;
    pthread_mutex_lock(&notes);
    OK(cw_coro_destroy(co));
    pthread_mutex_unlock(&notes);
    return NULL;
}

TEST(many_threads_have_coroutines_at_once) {
    enum { THREADS = 40 };
    pthread_t threads[THREADS];
    pthread_barrier_t barrier;
    OK(pthread_barrier_init(&barrier, NULL, THREADS));
    for (int i = 0; i < THREADS; i++)
        OK(pthread_create(&threads[i], NULL, count_at_barrier, &barrier));
    for (int i = 0; i < THREADS; i++)
        OK(pthread_join(threads[i], NULL));
    EQUAL(strlen(events), THREADS);
}

static void *set_to_five(cw_coro *self, void *local) {
    *(int *)local = 5;
    return self;
}

static void *lend_a_local(cw_coro *self, void *arg) {
    int local = 0;
    cw_coro *child = make(set_to_five, &local);
    OK(cw_coro_yield(self, arg, NULL));
    gives(child, 0, CW_DONE, (intptr_t)child);
    OK(cw_coro_destroy(child));
    return WORD(local);
}

TEST(a_child_writes_to_its_parents_local) {
    cw_coro *co = make(lend_a_local, NULL);
    gives(co, 0, CW_YIELDED, 0);
    gives(co, 0, CW_DONE, 5);
    OK(cw_coro_destroy(co));
}

/* Keeps more values alive across each switch than there are registers of any kind. */
#define JUGGLE(type, switch_once)                                                                  \
    static volatile int one = 1;                                                                   \
    type zero = {0}, a = zero + one, b = a + a, c = b + a, d = c + b, e = d + c, f = e + d;        \
    long g = one, h = g + one, i = h + one, j = i + one, k = j + one, l = k + one, m = l + one;    \
    for (int round = 0; round < 10; round++) {                                                     \
        switch_once;                                                                               \
        a += b, b += c, c += d, d += e, e += f, f += a;                                            \
        g += h, h += i, i += j, j += k, k += l, l += m, m += g;                                    \
    }                                                                                              \
    a += b + c + d + e + f;                                                                        \
    return (long)a[0] + g + h + i + j + k + l + m

#define JUGGLERS(name, type, attribute)                                                            \
    attribute static long name##_alone(void) {                                                     \
        JUGGLE(type, (void)0);                                                                     \
    }                                                                                              \
    attribute static long name##_yielding(cw_coro *co) {                                           \
        JUGGLE(type, cw_coro_yield(co, 0, 0));                                                     \
    }                                                                                              \
    attribute static long name##_resuming(cw_coro *co) {                                           \
        JUGGLE(type, cw_coro_resume(co, 0, 0));                                                    \
    }                                                                                              \
    static void *name##_body(cw_coro *self, void *arg) {                                           \
        (void)arg;                                                                                 \
        return WORD(name##_yielding(self));                                                        \
    }                                                                                              \
    static void name(void) {                                                                       \
        cw_coro *co = make(name##_body, NULL);                                                     \
        EQUAL(name##_resuming(co), name##_alone());                                                \
        gives(co, 0, CW_DONE, name##_alone());                                                     \
        OK(cw_coro_destroy(co));                                                                   \
    }

typedef double two_doubles __attribute__((vector_size(16)));
JUGGLERS(juggle_pairs, two_doubles, )
#ifdef __x86_64__
JUGGLERS(juggle_avx512, __m512d, __attribute__((target("avx512f"))))

#ifdef __APPLE__
#include <sys/sysctl.h>
/* The built-in function needs a library that cross-compilers for macOS lack. */
static int has_avx512(void) {
    int has = 0;
    return sysctlbyname("hw.optional.avx512f", &has, &(size_t){sizeof has}, NULL, 0) == 0 && has;
}
#else
#define has_avx512() __builtin_cpu_supports("avx512f")
#endif
#endif

TEST(live_registers_survive_a_switch) {
    juggle_pairs();
#ifdef __x86_64__
    if (has_avx512())
        juggle_avx512();
#endif
}

static void *round_upward(cw_coro *self, void *arg) {
    fesetround(FE_UPWARD);
    cw_coro_yield(self, NULL, NULL);
    EQUAL(fegetround(), (intptr_t)arg);
#ifdef __x86_64__ /* fegetround looks at x87 alone */
    EQUAL(_MM_GET_ROUNDING_MODE() == _MM_ROUND_UP, (intptr_t)arg == FE_UPWARD);
#endif
    return NULL;
}

TEST(own_fpenv_keeps_each_sides_rounding_mode) {
    cw_coro *co;
    OK(cw_coro_create(&co, round_upward, WORD(FE_UPWARD), &(cw_options){.flags = CW_OWN_FPENV}));
    gives(co, 0, CW_YIELDED, 0);
    EQUAL(fegetround(), FE_TONEAREST);
    fesetround(FE_DOWNWARD);
    gives(co, 0, CW_DONE, 0);
    EQUAL(fegetround(), FE_DOWNWARD);
    OK(cw_coro_destroy(co));
}

TEST(the_fpenv_is_otherwise_the_threads) {
    cw_coro *co = make(round_upward, WORD(FE_DOWNWARD));
    gives(co, 0, CW_YIELDED, 0);
    EQUAL(fegetround(), FE_UPWARD);
    fesetround(FE_DOWNWARD);
    gives(co, 0, CW_DONE, 0);
    OK(cw_coro_destroy(co));
}

static void *round_upward_and_pause(cw_coro *self, void *arg) {
    fesetround(FE_UPWARD);
    OK(cw_pause());
    EQUAL(fegetround(), FE_UPWARD);
    return arg ? self : NULL;
}

static int round_downward(void *arg) {
    EQUAL(fegetround(), FE_TONEAREST);
    return fesetround(FE_DOWNWARD) + !!arg;
}

TASK_TEST(own_fpenv_does_not_leak_to_other_tasks_during_a_wait) {
    cw_coro *co;
    OK(cw_coro_create(&co, round_upward_and_pause, NULL, &(cw_options){.flags = CW_OWN_FPENV}));
    OK(cw_spawn(NULL, round_downward, NULL, NULL));
    gives(co, 0, CW_DONE, 0);
    EQUAL(fegetround(), FE_DOWNWARD);
    OK(cw_coro_destroy(co));
}

TEST(a_thrown_error_comes_out_of_the_yield) {
    cw_coro *co = make(sum, NULL);
    void *out;
    EQUAL(cw_coro_throw(co, -5, &out), CW_ESTATE);
    gives(co, 0, CW_YIELDED, 0);
    EQUAL(cw_coro_throw(co, 5, &out), CW_EINVAL);
    EQUAL(cw_coro_throw(co, -5, &out), CW_DONE);
    EQUAL((intptr_t)out, -5);
    OK(cw_coro_destroy(co));
}

static void *delegate_to_sum(cw_coro *self, void *arg) {
    cw_coro *source = make(sum, arg);
    void *result = NULL;
    int status = cw_coro_delegate(self, source, &result);
    OK(cw_coro_destroy(source));
    return status ? WORD(status) : result;
}

TEST(delegation_forwards_values_errors_and_destruction) {
    cw_coro *co = make(delegate_to_sum, WORD(10));
    void *out;
    gives(co, 0, CW_YIELDED, 10);
    gives(co, 5, CW_YIELDED, 15);
    gives(co, 0, CW_DONE, -15);

    OK(cw_coro_reset(co, delegate_to_sum, WORD(1)));
    gives(co, 0, CW_YIELDED, 1);
    EQUAL(cw_coro_throw(co, -5, &out), CW_DONE);
    EQUAL((intptr_t)out, -5);

    OK(cw_coro_reset(co, delegate_to_sum, WORD(2)));
    gives(co, 0, CW_YIELDED, 2);
    EQUAL(cw_coro_reset(co, sum, NULL), CW_ESTATE);
    OK(cw_coro_destroy(co));
    HAPPENED("rrc");
}

static cw_coro *players[2];

static void *rally(cw_coro *self, void *other) {
    void *ball = WORD(other ? 0 : 1);
    EQUAL(cw_coro_transfer(self, self, NULL, NULL), CW_ESTATE);
    while ((intptr_t)ball < 1000)
        if (cw_coro_transfer(self, players[(intptr_t)other], WORD((intptr_t)ball + 1), &ball))
            return NULL;
    return self;
}

TEST(transfer_hands_the_resumer_on) {
    players[0] = make(rally, WORD(1));
    players[1] = make(rally, WORD(0));
    gives(players[0], 0, CW_DONE, (intptr_t)players[0]);
    EQUAL(cw_coro_status(players[1]), CW_CORO_SUSPENDED);
    gives(players[1], 1000, CW_DONE, (intptr_t)players[1]);
    OK(cw_coro_destroy(players[0]));
    OK(cw_coro_destroy(players[1]));
}

static void *where_am_i(cw_coro *self, void *arg) {
    cw_coro_yield(self, __builtin_frame_address(0), NULL);
    return arg;
}

static void check_runs_in(cw_coro *co, char *memory, size_t size) {
    void *frame;
    EQUAL(cw_coro_resume(co, NULL, &frame), CW_YIELDED);
    CHECK((char *)frame > memory && (char *)frame < memory + size);
    EQUAL((uintptr_t)frame % (2 * sizeof frame), 0); /* as each ABI aligns its stack */
}

TEST(a_coroutine_runs_in_the_callers_memory_at_any_alignment) {
    static _Alignas(CW_CORO_ALIGN) char memory[3][CW_CORO_SIZE(32768)];
    for (int i = 0; i < 3; i++) {
        cw_options options = {.memory = memory[i] + i, .stack_size = sizeof memory[i] - 3 * i};
        cw_coro *co;
        OK(cw_coro_create(&co, where_am_i, NULL, &options));
        check_runs_in(co, options.memory, options.stack_size);
        OK(cw_coro_destroy(co));
        memset(memory[i], 0, sizeof memory[i]);
    }
}

static void *allocate_stack(void *last, size_t size) {
    return *(void **)last = size > 100000 ? NULL : malloc(size);
}

static void free_stack(void *last, void *memory, size_t size) {
    CHECK(memory == *(void **)last && size == 65536);
    free(memory);
    note('f');
}

TEST(the_allocator_hook_supplies_stacks_and_gets_them_back) {
    char *last;
    cw_coro *co;
    EQUAL(cw_stack_allocator_set(allocate_stack, NULL, NULL), CW_EINVAL);
    OK(cw_stack_allocator_set(allocate_stack, free_stack, &last));
    EQUAL(cw_coro_create(&co, where_am_i, NULL, NULL), -12 /* ENOMEM */);
    OK(cw_coro_create(&co, where_am_i, NULL, &(cw_options){.stack_size = 65536}));
    OK(cw_stack_allocator_set(NULL, NULL, NULL));
    check_runs_in(co, last, 65536);
    OK(cw_coro_destroy(co));
    HAPPENED("f");
}

static void *use_stack(cw_coro *self, void *bytes) {
    char *volatile block = __builtin_alloca((size_t)bytes);
    *(volatile char *)block = 1;
    return self;
}

TEST(the_high_water_mark_is_measured_anew_for_each_use) {
    cw_coro *co = make(use_stack, NULL);
    size_t used;
    EQUAL(cw_coro_stack_used(co, &used), CW_ESTATE);
    OK(cw_coro_destroy(co));
    for (size_t bytes = 100000; bytes >= 20000; bytes /= 5) {
        OK(cw_coro_create(&co, use_stack, WORD(bytes), &(cw_options){.flags = CW_MEASURE_STACK}));
        EQUAL(cw_coro_resume(co, NULL, NULL), CW_DONE);
        OK(cw_coro_stack_used(co, &used));
        CHECK(used >= bytes && used < bytes + 8192);
        OK(cw_coro_destroy(co));
    }
}

static void *return_own_arg(cw_coro *self, void *arg) {
    CHECK(cw_coro_arg(cw_coro_current()) == arg);
    return cw_coro_arg(self);
}

TEST(a_handle_gives_its_coroutines_argument) {
    int first, second;
    cw_coro *co;
    void *returned;
    OK(cw_coro_create(&co, return_own_arg, &first, NULL));
    CHECK(cw_coro_arg(co) == &first);
    EQUAL(cw_coro_resume(co, NULL, &returned), CW_DONE);
    CHECK(returned == &first && cw_coro_arg(co) == &first);
    OK(cw_coro_reset(co, return_own_arg, &second));
    CHECK(cw_coro_arg(co) == &second);
    OK(cw_coro_destroy(co));
}
