// Backtraces go on from a coroutine into its resumer, and exceptions do not.
#include "support.h"
#include <algorithm>
#include <exception>
#include <execinfo.h>
#include <vector>

#define OWN_FRAME __attribute__((noinline))

/// The return addresses of the calls that a backtrace must find, outermost first.
static std::vector<void *> expected;

static OWN_FRAME void check_backtrace() {
    void *frames[256];
    void **end = frames + backtrace(frames, 256), **at = frames;
    for (auto call = expected.rbegin(); call != expected.rend(); ++call) {
        // On 32-bit ARM, a backtrace leaves out the bit that marks an address as Thumb code.
        at = std::find_if(
            at, end, [&](void *frame) { return (uintptr_t(frame) | 1) == (uintptr_t(*call) | 1); });
        CHECK(at++ != end);
    }
    note('b');
}

static OWN_FRAME void resume_from_here(cw_coro *co) {
    expected.push_back(__builtin_return_address(0));
    CHECK(cw_coro_resume(co, nullptr, nullptr) >= 0);
    expected.pop_back();
}

static void *look_at_each_resume(cw_coro *self, void *) {
    do
        check_backtrace();
    while (cw_coro_yield(self, nullptr, nullptr) == 0);
    return nullptr;
}

static void *resume_other(cw_coro *, void *other) {
    resume_from_here(static_cast<cw_coro *>(other));
    return nullptr;
}

static void *transfer_to_other(cw_coro *self, void *other) {
    cw_coro_transfer(self, static_cast<cw_coro *>(other), nullptr, nullptr);
    return nullptr;
}

static void through(cw_coro_fn function, cw_coro *inner) {
    cw_coro *outer;
    OK(cw_coro_create(&outer, function, inner, nullptr));
    resume_from_here(outer);
    OK(cw_coro_destroy(outer));
}

TEST(a_backtrace_goes_through_each_present_resumer) {
    cw_coro *inner;
    OK(cw_coro_create(&inner, look_at_each_resume, nullptr, nullptr));
    resume_from_here(inner);
    through(resume_other, inner);
    through(transfer_to_other, inner);
    OK(cw_coro_destroy(inner));
    HAPPENED("bbb");
}

static int look_after_a_pause(void *) {
    OK(cw_pause());
    check_backtrace();
    return 0;
}

static int spawn_two(void *) {
    cw_group *group;
    OK(cw_group_open(&group, 0, 0));
    for (int i = 0; i < 2; i++)
        OK(cw_spawn(group, look_after_a_pause, nullptr, nullptr));
    return cw_group_join(group);
}

static OWN_FRAME void run_from_here() {
    expected.push_back(__builtin_return_address(0));
    OK(cw_run(spawn_two, nullptr));
}

TEST(a_tasks_backtrace_goes_on_to_the_caller_of_the_loop) {
    run_from_here();
    HAPPENED("bb");
}

static void *throw_number(cw_coro *, void *) {
    throw 7;
}

TEST(an_exception_never_reaches_a_handler_of_the_resumer) {
    std::set_terminate([] { _exit(0); });
    cw_coro *co;
    OK(cw_coro_create(&co, throw_number, nullptr, nullptr));
    try {
        resume_from_here(co);
    } catch (...) {
    }
    CHECK(!"the program is terminated");
}
