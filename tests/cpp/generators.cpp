// Async generators, other libraries' awaitables, and chains of awaits in the dump.
#include "support.hpp"

#if __cplusplus >= 202002L

using token_source = cw::async_generator<token>;

/// Yields 1 to `last`. Then it throws if `last` is 1, and waits for ever if it is 2.
static token_source tokens_up_to(int last) {
    const noted guard('d');
    for (int i = 1; i <= last; i++) {
        co_await cw::pause(cw::async);
        co_yield token(i);
    }
    if (last == 1)
        throw oops{1};
    if (last == 2)
        co_await cw::sleep(1h, cw::async);
}

static token_source doubled(token_source source) {
    while (const auto item = co_await source.next(cw::async))
        co_yield token(2 * item->number);
}

static cw::task<int> sum_of(token_source &source) {
    int sum = 0;
    while (const auto item = co_await source.next(cw::async))
        sum += item->number;
    co_return sum;
}

TEST(an_async_generator_waits_between_its_values_and_may_await_another) {
    token_source source = doubled(tokens_up_to(4));
    HAPPENED("");
    EQUAL(cw::run(sum_of(source)), 20);
    EQUAL(cw::run(sum_of(source)), 0);
    HAPPENED("d");
    EQUAL(token::alive, 0);
}

TASK_TEST(an_async_generator_that_is_left_early_destroys_its_variables) {
    {
        token_source source = doubled(tokens_up_to(4));
        EQUAL(source.next()->number, 2);
        HAPPENED("");
    }
    HAPPENED("d");
    EQUAL(token::alive, 0);
}

TASK_TEST(an_async_generators_exception_reaches_its_consumer_once) {
    token_source source = tokens_up_to(1);
    THROWS_OOPS(1, sum_of(source).wait());
    CHECK(!source.next());
}

TASK_TEST(a_cancellation_unwinds_an_async_generator_and_never_looks_like_its_end) {
    token_source source = doubled(tokens_up_to(2));
    CHECK(source.next() && source.next());
    auto consumer = cw::start(cw::timeout(1h, source.next(cw::async)));
    cw::pause();
    consumer.cancel();
    FAILS(cw::errc::cancelled, consumer.join());
    FAILS(cw::errc::cancelled, source.next());
    HAPPENED("d");
}

TASK_TEST(a_task_that_is_cancelled_already_leaves_an_async_generator_as_it_is) {
    token_source source = tokens_up_to(3);
    FAILS(cw::errc::timed_out, within(0ms, [&] { (void)source.next(); }));
    EQUAL(sum_of(source).wait(), 6);
}

static token_source end_after_a_shielded_wait() {
    co_await cw::shield(1h, cw::sleep(2s, cw::async));
    co_return;
}

SIMULATED_TEST(a_deadline_that_cuts_no_wait_of_an_ending_async_generator_short_is_a_timeout) {
    token_source in_stackless = end_after_a_shielded_wait();
    FAILS(cw::errc::timed_out, cw::start(cw::timeout(1s, in_stackless.next(cw::async))).join());
    FAILS(cw::errc::cancelled, in_stackless.next());
    token_source in_stackful = end_after_a_shielded_wait();
    FAILS(cw::errc::timed_out, within(1s, [&] { (void)in_stackful.next(); }));
}

/// Makes `count` waits that finish at once, after a deadline that none of them sees.
static token_source end_after_quick_waits(int count) {
    const cw::scope to_the_end(cw::forever, cw::shielded);
    co_await cw::sleep(2s, cw::async);
    cw::event ready;
    ready.set();
    for (int i = 0; i < count; i++)
        co_await ready.wait(cw::async);
    co_return;
}

SIMULATED_TEST(an_async_generator_that_ends_late_times_out_however_much_of_its_turn_is_left) {
    for (int count = 120; count < 136; count++) {
        token_source source = end_after_quick_waits(count);
        FAILS(cw::errc::timed_out, cw::start(cw::timeout(1s, source.next(cw::async))).join());
    }
}

TASK_TEST(an_async_generator_has_one_consumer_at_a_time) {
    token_source source = tokens_up_to(3);
    auto first = cw::start(sum_of(source));
    cw::pause();
    FAILS(cw::errc::state, source.next());
    EQUAL(first.join(), 6);
}

static token_source yield_in_a_scope() {
    const cw::scope deadline(1h);
    co_yield token(1);
}

TASK_TEST(an_async_generator_cannot_yield_with_a_scope_open) {
    FAILS(cw::errc::scope, yield_in_a_scope().next());
}

/// Another library's awaitable, which cannot move, and resumes its awaiter on a thread of its own.
class remote_number {
  public:
    explicit remote_number(int given) : number_(given) {}
    ~remote_number() {
        if (worker_.joinable())
            worker_.join();
    }

    bool await_ready() const noexcept {
        return false;
    }
    void await_suspend(std::coroutine_handle<> awaiter) {
        worker_ = std::thread([this, awaiter] {
            while (number_ == 0)
                std::this_thread::yield();
            awaiter.resume();
        });
    }
    int await_resume() const {
        if (number_ == -1)
            throw oops{1};
        if (number_ == -2)
            throw std::system_error(std::make_error_code(std::errc::operation_canceled));
        return number_;
    }

    void set(int number) {
        number_ = number;
    }

  private:
    std::atomic<int> number_;
    std::thread worker_;
};

struct ready_with_operator {
    std::suspend_never operator co_await() const noexcept {
        return {};
    }
};

static cw::task<int> await_foreign(remote_number &number, int when_cancelled) {
    const std::uint64_t task = cw::this_task::id();
    const body cancel = [&] { number.set(when_cancelled); };
    const int value = co_await cw::foreign(number, cancel);
    EQUAL(cw::this_task::id(), task);
    co_return value;
}

TASK_TEST(a_foreign_awaitable_gives_its_value_or_exception_in_the_tasks_own_thread) {
    remote_number seven(7), failing(-1);
    EQUAL(cw::start(await_foreign(seven, 0)).join(), 7);
    THROWS_OOPS(1, await_foreign(failing, 0).wait());
    cw::foreign(ready_with_operator()).wait();
}

TASK_TEST(a_cancellation_is_passed_to_a_foreign_awaitable_whose_end_is_waited_for) {
    remote_number stopped(0), finished(0), never_begun(0);
    const auto cancel_midway = [](remote_number &number, int when_cancelled) {
        auto task = cw::start(await_foreign(number, when_cancelled));
        cw::pause();
        task.cancel();
        return task.join();
    };
    FAILS(cw::errc::cancelled, cancel_midway(stopped, -2));
    EQUAL(cancel_midway(finished, 5), 5);
    FAILS(cw::errc::timed_out, within(0ms, [&] { await_foreign(never_begun, 0).wait(); }));
}

static constexpr int first_line = __LINE__;
static token_source stuck_generator(cw::event &never) {
    co_await cw::timeout(1h, never.wait(cw::async));
    co_yield token(1);
}
static cw::task<> stuck_consumer(cw::event &never) {
    co_await stuck_generator(never).next(cw::async);
}
static cw::task<> stuck_root(cw::event &never) {
    co_await cw::timeout(1h, stuck_consumer(never));
}

namespace app {
__attribute__((noinline)) void wait_on_a_stack(cw::event &never) {
    stuck_root(never).wait();
    note('w');
}
} // namespace app

TASK_TEST(a_dump_has_each_await_at_the_users_line_and_demangles_native_frames) {
    const auto frame = [](std::string function, int line) {
        return "    | " + function + " (" __FILE__ ":" + std::to_string(first_line + line) + ")\n";
    };
    const std::string chain =
        frame("stuck_generator", 2) + frame("stuck_consumer", 6) + frame("stuck_root", 9);
    cw::event never;
    cw::spawn(stuck_root(never));
    cw::spawn(body([&] { app::wait_on_a_stack(never); }));
    cw::pause();
    const std::string text = cw::inspect::dump();
    CHECK(contains(text, "\n" + chain + "  task "));
    CHECK(text.find(chain) != text.rfind(chain));
#ifdef _WIN32 // where names stay mangled
    CHECK(contains(text, "wait_on_a_stack") && !contains(text, "coweave/cpp"));
#else
    CHECK(contains(text, "| app::wait_on_a_stack(cw::with_exceptions::event&) ("));
    CHECK(!contains(text, "_ZN") && !contains(text, "coweave/cpp"));
#endif
    never.set();
    cw::sleep(1ms);
    CHECK(!contains(cw::inspect::dump(), "stuck_root"));
}

static cw::task<> forget_to_await() {
    cw::sleep(1ms);
    co_return;
}

TEST(a_blocking_wait_in_a_stackless_task_says_what_to_write) {
    CATCHES(const std::system_error &e, contains(e.what(), "co_await call(..., cw::async)"),
            cw::run(forget_to_await()));
}

#endif
