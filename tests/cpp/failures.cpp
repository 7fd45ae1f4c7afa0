// Every failure reaches a caller or the error hook, exactly once, and work that was cut short never
// looks finished.
#include "support.hpp"

static void throw_now(const char *message) {
    throw std::runtime_error(message);
}

static void throw_when_cancelled(const char *message) {
    CHECK(!cw::sleep(1h, cw::codes));
    throw std::runtime_error(message);
}

static const body throws_first = [] { throw_now("first"); };
static const body throws_second = [] { throw_when_cancelled("second"); };
static const body only_waits = [] { cw::sleep(1h); };

static int fail_in_c(void *) {
    return -EPIPE;
}

#define THROWS_MESSAGE(text, ...)                                                                  \
    CATCHES(const std::runtime_error &e, contains(e.what(), text), __VA_ARGS__)

/// Checks that the hook has had one report since the last check.
#define REPORTED(text)                                                                             \
    do {                                                                                           \
        EQUAL(std::exchange(reports.count, 0), 1);                                                 \
        CHECK(contains(reports.message, text));                                                    \
    } while (0)

/// `run(block)` opens a `Group`, and `spawn_c(group)` spawns `fail_in_c` into it.
template <class Group, class Run, class SpawnC>
static void check_first_failure_wins(Run run, SpawnC spawn_c) {
    catch_reports();
    THROWS_MESSAGE("first", run([](Group &group) {
                       group.spawn(only_waits);
                       group.spawn(throws_second);
                       group.spawn(throws_first);
                   }));
    REPORTED("second");
    THROWS_MESSAGE("first", run([](Group &group) { group.spawn(throws_first), throws_second(); }));
    REPORTED("second");
    THROWS_MESSAGE("first", run([](Group &group) { group.spawn(throws_second), throws_first(); }));
    REPORTED("second");
    FAILS(std::errc::broken_pipe, run([&](Group &group) { spawn_c(group), throws_second(); }));
    REPORTED("second");
    FAILS(std::errc::broken_pipe,
          run([&](Group &group) { group.spawn(throws_second), spawn_c(group); }));
    REPORTED("second");
    THROWS_MESSAGE("second", run([](Group &group) {
                       group.spawn(throws_second);
                       group.cancel();
                       only_waits();
                   }));
    EQUAL(reports.count, 0);
}

TASK_TEST(a_groups_first_failure_is_rethrown_and_the_second_reported) {
    check_first_failure_wins<cw::group>(
        [](const std::function<void(cw::group &)> &block) { in_group(block); },
        [](cw::group &group) { OK(cw_spawn(group.native_handle(), fail_in_c, nullptr, nullptr)); });
}

TASK_TEST(a_parallel_group_chooses_the_same_failure) {
    using group = cw::parallel_group;
    const cw::loop_pool pool(2);
    check_first_failure_wins<group>(
        [&](const std::function<void(group &)> &block) { cw::with_parallel_group(pool, block); },
        [](group &all) {
            OK(cw_parallel_spawn(all.native_handle(), CW_ANY_LOOP, fail_in_c, nullptr, nullptr));
        });
}

TASK_TEST(a_timeout_does_not_replace_an_exception) {
    catch_reports();
    THROWS_MESSAGE("second", within(0s, throws_second));
    THROWS_MESSAGE("second", within(0s, [] { cw::gather(only_waits, throws_second); }));
    THROWS_MESSAGE("second", within(0s, [] { cw::race(only_waits, throws_second); }));
    THROWS_MESSAGE("second", within(0s, [] {
                       in_group([](cw::group &group) { group.spawn(throws_second), only_waits(); });
                   }));
    EQUAL(reports.count, 0);
}

TASK_TEST(a_late_exception_of_a_gather_or_race_goes_to_the_hook) {
    catch_reports();
    EQUAL(cw::race(throws_second, body([] {})).index(), 1);
    REPORTED("second");
    THROWS_MESSAGE("first", cw::race(throws_second, throws_first));
    REPORTED("second");
    THROWS_MESSAGE("first", cw::gather(throws_second, throws_first));
    REPORTED("second");
}

TASK_TEST(an_exception_that_no_join_receives_goes_to_the_hook_with_its_message) {
    catch_reports();
    {
        const auto handle = cw::start(throws_first);
        cw::pause();
        CHECK(handle.has_ended() && reports.count == 0);
    }
    REPORTED("first");
    {
        cw::group group;
        group.spawn(throws_second);
    }
    REPORTED("second");
    cw_group *const theirs = open_group(0, CW_ISOLATE);
    cw::group::borrow(theirs).spawn(throws_first);
    OK(cw_group_join(theirs));
    REPORTED("first");
}

TASK_TEST(an_exception_that_no_wait_on_its_future_receives_goes_to_the_hook) {
    catch_reports();
    const auto failed = [](auto exception) {
        cw::promise<int> promise;
        promise.fail(std::make_exception_ptr(exception));
        return promise.get_future();
    };
    THROWS_MESSAGE("seen", failed(std::runtime_error("seen")).wait());
    failed(cw::cancelled());
    EQUAL(reports.count, 0);
    failed(std::runtime_error("unseen"));
    REPORTED("unseen");
    cw::promise<int>().fail(cw::errc::cancelled);
    cw::promise<int>().fail(cw::errc::too_long);
    CHECK(reports.count == 1 && reports.code == CW_ETOOLONG);
}

TASK_TEST(an_exception_of_a_detached_call_that_was_given_up_goes_to_the_hook) {
    static std::atomic<bool> has_begun, was_given_up;
    const body work = [] {
        for (has_begun = true; !was_given_up;)
            std::this_thread::yield();
        throw_now("too late");
    };
    catch_reports();
    cw::race(body([&] { cw::offload_detached(work); }), body([] {
                 while (!has_begun)
                     cw::sleep(1ms);
             }));
    was_given_up = true;
    within(60s, [] {
        while (reports.count == 0)
            cw::sleep(1ms);
    });
    REPORTED("too late");
}

TASK_TEST(a_traceback_hooks_exception_is_reported_after_the_dump) {
    catch_reports();
    cw::inspect::add_traceback_hook([](std::uint64_t) { return throw_now("no frames"), ""; });
    cw::inspect::dump();
    REPORTED("no frames");
}

TEST(a_deadlock_does_not_hide_the_main_tasks_failure) {
    catch_reports();
    const auto main_task = []() -> cw::result<> {
        CHECK(!cw::event().wait(cw::codes));
        return std::errc::io_error;
    };
    FAILS(cw::errc::deadlock, cw::run(main_task));
    CHECK(reports.count == 2 && reports.code == -EIO);
}

TASK_TEST(a_generator_that_was_cut_short_never_looks_finished) {
    cw::generator<int> numbers([](cw::yield<int> &yield) { cw::sleep(1h), yield(1); });
    CUT_SHORT(numbers.next());
    CHECK(numbers.error() == cw::errc::cancelled);
    CHECK(numbers.next(cw::codes).error() == cw::errc::cancelled);
    FAILS(cw::errc::cancelled, numbers.begin() == numbers.end());
    cw::generator<int> outer([&](cw::yield<int> &yield) { yield.delegate(numbers); });
    FAILS(cw::errc::cancelled, outer.next());
}
