// cw::cooperate, and exceptions that pass through the library.
#include "support.h"
#include <coweave/cooperate.hpp>
#include <mutex>
#include <stdexcept>
#include <thread>

using namespace std::chrono_literals;

template <class Function> static bool throws_logic_error(Function function) {
    try {
        function();
    } catch (const std::logic_error &) {
        return true;
    }
    return false;
}

TASK_TEST(it_returns_the_functions_value) {
    EQUAL(*cw::cooperate([] { return std::make_unique<int>(is_inside()); }), 1);
    EQUAL(cw::cooperate([] { return -1; }, cw::codes).value(), -1);
    cw::cooperate([] { CHECK(is_inside()); });
    CHECK(!is_inside());
}

TEST(it_fails_outside_a_task) {
    EQUAL(cw::cooperate([] { abort(); }, cw::codes).error().value(), CW_ENOTASK);
}

TASK_TEST(an_exception_leaves_the_task_outside) {
    CHECK(throws_logic_error([] { cw::cooperate([] { throw std::logic_error("a test"); }); }));
    CHECK(!is_inside());
    CHECK(throws_logic_error(
        [] { cw_cooperate([](void *) -> int { throw std::logic_error("a test"); }, nullptr); }));
    CHECK(!is_inside());
}

TASK_TEST(a_timeout_stops_a_sleeping_thread_call) {
    auto sleep = [] { cw::cooperate([] { std::this_thread::sleep_for(1h); }); };
    CHECK(cw::timeout(2ms, sleep, cw::codes).error() == cw::errc::timed_out);
}

INSIDE_TEST(the_standard_locks_count_even_when_left_by_an_exception) {
    std::mutex mutex;
    std::once_flag once;
    CHECK(throws_logic_error([&] {
        const std::lock_guard guard(mutex);
        CHECK(!is_inside());
        throw std::logic_error("a test");
    }));
    CHECK(throws_logic_error(
        [&] { std::call_once(once, [] { throw std::logic_error("a test"); }); }));
    CHECK(is_inside());
}
