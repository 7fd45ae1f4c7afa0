// A time point stays the same, however late the call that was given it begins.
#include "support.hpp"

/// A clock that is not the loop's, and whose present lies long before its epoch.
struct offset_clock {
    using duration = std::chrono::nanoseconds;
    using time_point = std::chrono::time_point<offset_clock>;

    static time_point now() {
        return time_point(cw::clock::now().time_since_epoch() - 5000000000s);
    }
};

template <class Clock> static void check_stored_deadlines() {
    const auto start = Clock::now();
    const cw::interval first = start + 10s, second = start + 20s, third = start + 30s;
    cw::sleep(4s);
    cw::sleep(first);
    CHECK(Clock::now() == start + 10s);
    FAILS(cw::errc::timed_out, within(second, [] { cw::sleep(1h); }));
    CHECK(Clock::now() == start + 20s);
    cw::scope scope;
    scope.set_timeout(third);
    CHECK(!cw::sleep(1h, cw::codes) && Clock::now() == start + 30s);
}

TEST(a_stored_time_point_of_any_clock_stays_absolute) {
    cw::simulation().run(body(check_stored_deadlines<cw::clock>));
    cw::simulation().run(body(check_stored_deadlines<offset_clock>));
}

#if __cplusplus >= 202002L

static cw::task<> sleep_an_hour() {
    co_await cw::sleep(1h, cw::async);
}

static cw::task<> start_late() {
    const cw::clock::time_point start = cw::clock::now();
    auto limited = cw::timeout(start + 10s, sleep_an_hour(), cw::codes);
    auto expired = cw::timeout(start + 10s, sleep_an_hour(), cw::codes);
    auto shielded = cw::shield(start + 20s, sleep_an_hour(), cw::codes);
    auto nap = cw::timeout(1h, cw::sleep(start + 30s, cw::async));
    auto relative = cw::timeout(10s, sleep_an_hour(), cw::codes);
    co_await cw::sleep(4s, cw::async);
    CHECK((co_await limited).error() == cw::errc::timed_out);
    CHECK((co_await expired).error() == cw::errc::timed_out);
    CHECK(cw::clock::now() == start + 10s);
    CHECK((co_await shielded).error() == cw::errc::timed_out);
    CHECK(cw::clock::now() == start + 20s);
    co_await nap;
    CHECK(cw::clock::now() == start + 30s);
    CHECK((co_await relative).error() == cw::errc::timed_out);
    CHECK(cw::clock::now() == start + 40s);
}

TEST(a_task_that_starts_late_keeps_its_time_point_and_its_whole_duration) {
    cw::simulation().run(start_late());
}

#endif
