// Exceptions and backtraces at the outermost frame of a coroutine on Windows.
#include "../../c/support.h"
#include "death.h"
#include <algorithm>
#include <exception>
#include <vector>

static void *throw_out(cw_coro *, void *) {
    throw 7;
}

static void resume_under_a_handler() {
    std::set_terminate([] { _exit(42); });
    cw_coro *co;
    OK(cw_coro_create(&co, throw_out, nullptr, nullptr));
    try {
        cw_coro_resume(co, nullptr, nullptr);
    } catch (...) {
    }
}

TEST(an_exception_never_reaches_a_handler_of_the_resumer) {
    EQUAL(DEATH_OF(resume_under_a_handler), 42);
}

static int throw_from(int depth) {
    struct noting {
        ~noting() {
            reports.count++;
        }
    } local;
    volatile char frame[1000] = {1};
    if (depth == 0)
        throw 7;
    return depth > 0 ? throw_from(depth - 1) + frame[0] : 0;
}

static void *catch_own(cw_coro *, void *) {
    try {
        throw_from(39);
    } catch (int) {
        note('c');
    }
    return nullptr;
}

TEST(an_exception_is_caught_on_a_new_stack_a_used_one_and_a_part_of_the_resumers) {
    char memory[128 * 1024];
    cw_options kinds[3] = {};
    kinds[2].memory = memory;
    kinds[2].stack_size = sizeof memory;
    for (const cw_options &options : kinds) {
        cw_coro *co;
        OK(cw_coro_create(&co, catch_own, nullptr, &options));
        EQUAL(cw_coro_resume(co, nullptr, nullptr), CW_DONE);
        OK(cw_coro_destroy(co));
    }
    HAPPENED("ccc");
    EQUAL(reports.count, 3 * 40);
}

// The start of each function on the stack, found as a debugger does.
static std::vector<DWORD64> functions_under_way() {
    std::vector<DWORD64> functions;
    CONTEXT context;
    DWORD64 base, frame;
    void *data;
    RtlCaptureContext(&context);
    while (RUNTIME_FUNCTION *entry = RtlLookupFunctionEntry(context.Rip, &base, nullptr)) {
        functions.push_back(base + entry->BeginAddress);
        RtlVirtualUnwind(0, base, context.Rip, entry, &context, &data, &frame, nullptr);
    }
    return functions;
}

static std::vector<DWORD64> seen;

static void *look_back(cw_coro *, void *) {
    seen = functions_under_way();
    return nullptr;
}

__attribute__((noinline)) static void run_to_the_end(cw_coro_fn body) {
    cw_coro *co;
    OK(cw_coro_create(&co, body, nullptr, nullptr));
    EQUAL(cw_coro_resume(co, nullptr, nullptr), CW_DONE);
    OK(cw_coro_destroy(co));
}

static void *run_another(cw_coro *, void *) {
    run_to_the_end(look_back);
    return nullptr;
}

TEST(a_backtrace_goes_through_each_resumer_to_the_start_of_the_thread) {
    run_to_the_end(run_another);
    EQUAL(std::count(seen.begin(), seen.end(), (DWORD64)run_to_the_end), 2);
    EQUAL(std::count(seen.begin(), seen.end(), (DWORD64)run_another), 1);
    EQUAL(seen.back(), functions_under_way().back());
}
