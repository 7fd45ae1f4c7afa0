// Coroutines and generators.
#include "support.hpp"
#include <cfenv>
#include <numeric>
#if __cplusplus >= 202002L && !defined(__clang__)
// Clang 14 cannot compile the views of either standard library.
#include <ranges>
#define HAS_VIEWS
#endif

using routine = cw::coroutine<void, void>;
using pauser = cw::yielder<void, void>;

static routine make_routine(std::function<void(pauser &)> run, const cw::options &settings = {}) {
    return routine(std::move(run), settings);
}

static cw::generator<int> ints(std::function<void(cw::yield<int> &)> run) {
    return run;
}

static cw::generator<int> count_to(int last) {
    return ints([last](cw::yield<int> &yield) {
        for (int i = 1; i <= last; i++) {
            note('.');
            yield(i);
        }
    });
}

template <class... Owners>
constexpr bool are_move_only = ((std::is_nothrow_move_constructible_v<Owners> &&
                                 !std::is_copy_constructible_v<Owners>)&&...);
static_assert(
    are_move_only<routine, cw::generator<int>, cw::channel<int>, cw::group, cw::scope,
                  cw::task_handle<int>, cw::mutex, cw::condition, cw::semaphore, cw::event,
                  cw::ticker, cw::future<int>, cw::promise<int>, cw::resource_pool<int>, cw::stream,
                  cw::file, cw::listener, cw::udp, cw::process, cw::signals, cw::loop>);

TEST(a_coroutine_takes_yields_and_returns_typed_values) {
    cw::coroutine<token, std::string, token> sum([](auto &yield, token first) {
        const token second = yield("got " + std::to_string(first.number));
        return token(first.number + second.number);
    });
    CHECK(sum.status() == cw::status::not_started);
    CHECK(sum.resume(token(2)) == "got 2");
    FAILS(cw::errc::state, sum.returned());
    auto moved = std::move(sum);
    FAILS(cw::errc::invalid, sum.resume(token(0)));
    CHECK(!moved.resume(token(3)) && moved.done());
    EQUAL(moved.returned().number, 5);
    FAILS(cw::errc::state, moved.resume(token(0)));
    EQUAL(token::alive, 0);
}

TEST(an_exception_is_rethrown_at_the_resume_with_its_type) {
    routine co = make_routine([](pauser &yield) {
        yield();
        throw oops{7};
    });
    CHECK(co.resume());
    THROWS_OOPS(7, co.resume());
    CHECK(co.done());
}

TEST(raise_throws_from_the_pending_yield) {
    routine co = make_routine([](pauser &yield) {
        THROWS_OOPS(1, yield());
        FAILS(std::errc::broken_pipe, yield());
        note('e');
    });
    FAILS(cw::errc::state, co.raise(std::make_exception_ptr(oops{0})));
    co.resume();
    CHECK(co.raise(std::make_exception_ptr(oops{1})));
    CHECK(!co.raise(std::make_error_code(std::errc::broken_pipe)));
    HAPPENED("e");
}

TEST(destroying_a_suspended_coroutine_releases_its_lock_guard_once) {
    std::mutex mutex;
    make_routine([&](pauser &yield) {
        const noted once('d');
        const std::lock_guard<std::mutex> guard(mutex);
        yield();
        note('!');
    }).resume();
    HAPPENED("d");
    CHECK(std::unique_lock<std::mutex>(mutex, std::try_to_lock));
    make_routine([](pauser &) { note('!'); });
    HAPPENED("d");
}

TEST(destroy_succeeds_when_catch_all_swallows_the_unwind) {
    catch_reports();
    make_routine([](pauser &yield) {
        try {
            yield();
        } catch (const std::exception &) {
            note('!');
        } catch (...) {
            note('c');
        }
        note('r');
    }).resume();
    HAPPENED("cr");
    EQUAL(reports.count, 0);
}

TEST(a_coroutine_that_yields_on_cannot_hang_its_destructor) {
    make_routine([](pauser &yield) {
        for (;;) {
            try {
                yield();
            } catch (...) {
                note('c');
            }
        }
    }).resume();
    HAPPENED("c");
}

TEST(an_exception_during_destruction_goes_to_the_hook) {
    catch_reports();
    make_routine([](pauser &yield) {
        if (!yield(cw::codes))
            throw std::runtime_error("too late");
    }).resume();
    CHECK(reports.count == 1 && strstr(reports.message, "too late"));
}

TEST(each_side_has_its_own_exception_state) {
    struct checks {
        ~checks() {
            EQUAL(std::uncaught_exceptions(), 1);
        }
    };
    const auto destroy_while_unwinding = [] {
        routine co = make_routine([](pauser &yield) {
            try {
                throw oops{1};
            } catch (const oops &) {
                const noted guard('d');
                const checks unwinding;
                yield();
            }
        });
        co.resume();
        CHECK(!std::current_exception());
        throw oops{2};
    };
    THROWS_OOPS(2, destroy_while_unwinding());
    HAPPENED("d");
    EQUAL(std::uncaught_exceptions(), 0);
}

#ifdef UNDER_ASAN
TEST(asan_still_reports_a_use_after_free_after_a_catch_in_a_coroutine) {
    FILE *report = tmpfile();
    if (fork() == 0) {
        dup2(fileno(report), STDERR_FILENO);
        routine co = make_routine([](pauser &yield) {
            auto owner = std::make_unique<int>(1);
            volatile int *const stale = owner.get();
            THROWS_OOPS(1, (yield(), throw oops{1}));
            owner.reset();
            *stale = 2;
        });
        while (co.resume()) {
        }
        _exit(0);
    }
    int status;
    CHECK(wait(&status) > 0 && status != 0);
    char text[512] = "";
    CHECK(pread(fileno(report), text, sizeof text - 1, 0) > 0);
    CHECK(contains(text, "heap-use-after-free"));
}
#endif

TEST(another_thread_cannot_resume_a_coroutine) {
    routine co = make_routine([](pauser &) { note('r'); });
    std::thread([&] { FAILS(cw::errc::thread, co.resume()); }).join();
    co.resume();
    HAPPENED("r");
}

TEST(transfer_sends_the_other_coroutines_exception_to_the_resumer) {
    routine second = make_routine([](pauser &) { throw oops{4}; });
    routine first = make_routine([&](pauser &yield) {
        yield.transfer(second);
        note('f');
    });
    THROWS_OOPS(4, first.resume());
    CHECK(second.done() && !first.resume());
    HAPPENED("f");
}

TEST(reset_runs_a_new_body_on_the_same_stack) {
    const auto body_for = [](char letter) {
        return std::function<void(pauser &)>([letter](pauser &yield) {
            note(letter);
            yield();
        });
    };
    routine co = make_routine(body_for('a'), cw::options().name("kept").measure_stack());
    co.resume();
    FAILS(cw::errc::state, co.reset(body_for('!')));
    CHECK(!co.resume());
    const cw_coro *const handle = co.native_handle();
    co.reset(body_for('b'));
    CHECK(co.resume() && co.native_handle() == handle && co.name() == "kept");
    CHECK(co.stack_used() > 0);
    HAPPENED("ab");
}

TEST(options_choose_the_memory_and_the_floating_point_environment) {
    std::vector<char> memory(256 * 1024);
    routine co = make_routine(
        [&](pauser &yield) {
            const char *const frame = static_cast<char *>(__builtin_frame_address(0));
            CHECK(frame > memory.data() && frame < memory.data() + memory.size());
            std::fesetround(FE_UPWARD);
            yield();
            EQUAL(std::fegetround(), FE_UPWARD);
        },
        cw::options().memory(memory.data(), memory.size()).own_fp_env());
    co.resume();
    EQUAL(std::fegetround(), FE_TONEAREST);
    co.resume();
    FAILS(cw::errc::invalid, make_routine([](pauser &) {}, cw::options().stack_size(SIZE_MAX)));
}

TEST(a_stack_allocator_gets_its_memory_back_and_may_throw) {
    struct {
        void *allocate(std::size_t bytes, std::size_t) {
            if (out++ > 0)
                throw std::bad_alloc();
            return malloc(bytes);
        }
        void deallocate(void *memory, std::size_t, std::size_t) {
            free(memory);
            note('f');
        }
        int out = 0;
    } resource;
    cw::set_stack_allocator(resource);
    make_routine([](pauser &) { note('r'); }).resume();
    FAILS(std::errc::not_enough_memory, make_routine([](pauser &) {}));
    cw::set_stack_allocator(nullptr);
    make_routine([](pauser &) { note('p'); }).resume();
    HAPPENED("rfp");
}

#ifndef _WIN32
TEST(the_overflow_handler_is_installed_on_request) {
    struct sigaction before, after;
    OK(sigaction(SIGSEGV, nullptr, &before));
    cw::install_overflow_handler();
    OK(sigaction(SIGSEGV, nullptr, &after));
    CHECK(after.sa_sigaction != before.sa_sigaction);
}
#endif

TEST(a_generator_is_an_input_range_that_runs_on_demand) {
    cw::generator<int> numbers = count_to(5);
    for (const int number : numbers) {
        if (number == 2)
            break;
    }
    HAPPENED("..");
    CHECK(numbers.next() == 2);
    EQUAL(std::accumulate(numbers.begin(), numbers.end(), 0), 12);
    CHECK(!numbers.next() && numbers.begin() == numbers.end());
}

#ifdef HAS_VIEWS
TEST(a_generator_works_with_views) {
    static_assert(std::ranges::input_range<cw::channel<token>>);
    int sum = 0;
    for (const int square : count_to(100) | std::views::filter([](int n) { return n % 2; }) |
                                std::views::transform([](int n) { return n * n; }) |
                                std::views::take(3))
        sum += square;
    EQUAL(sum, 1 + 9 + 25);
    cw::generator<int> named = count_to(100);
    memset(events, 0, sizeof events);
    EQUAL(std::ranges::distance(named | std::views::take(3)), 3);
    HAPPENED("...");
}
#endif

TEST(a_generator_yields_move_only_values_and_references) {
    {
        cw::generator<token> tokens([](auto &yield) {
            yield(token(1));
            yield(token(2));
        });
        const token first = std::move(*tokens.begin());
        EQUAL(first.number, 1);
    }
    EQUAL(token::alive, 0);
    std::vector<int> cells{1, 2};
    for (int &cell : cw::generator<int &>([&](auto &yield) { yield.delegate(cells); }))
        cell *= 10;
    CHECK(cells == std::vector<int>({10, 20}));
}

TEST(an_exception_passes_through_delegating_generators_to_the_loop) {
    cw::generator<int> outer = ints([](cw::yield<int> &yield) {
        const noted guard('o');
        yield.delegate(ints([](cw::yield<int> &inner) {
            inner(1);
            throw oops{3};
        }));
    });
    int sum = 0;
    THROWS_OOPS(3, std::for_each(outer.begin(), outer.end(), [&](int n) { sum += n; }));
    EQUAL(sum, 1);
    HAPPENED("o");
}

TASK_TEST(a_generator_may_wait_and_be_cancelled_there) {
    cw::generator<int> slow = ints([](cw::yield<int> &yield) {
        const noted guard('d');
        cw::pause();
        yield(1);
        cw::sleep(1h);
    });
    CHECK(slow.next() == 1);
    CUT_SHORT(slow.next());
    HAPPENED("d");
}

TASK_TEST(a_coroutine_that_is_being_destroyed_can_wait_only_in_a_shield) {
    catch_reports();
    make_routine([](pauser &yield) {
        CHECK(yield(cw::codes).error() == cw::errc::cancelled);
        cw::shield(1h, body([] { cw::sleep(1us); }));
        note('s');
        cw::sleep(1h);
        note('!');
    }).resume();
    HAPPENED("s");
    EQUAL(reports.count, 0);
}

TEST(a_generator_goes_on_in_another_thread_or_is_destroyed_there) {
    cw::generator<int> numbers([](cw::yield<int> &yield) {
        const noted guard('d');
        for (int i = 1;; i++)
            yield(i);
    });
    CHECK(numbers.next() == 1);
    numbers.detach();
    FAILS(cw::errc::thread, numbers.next());
    std::thread([&] {
        numbers.attach();
        CHECK(numbers.next() == 2);
        numbers.detach();
    }).join();
    std::thread([gone = std::move(numbers)] {}).join();
    HAPPENED("d");
}

TEST(a_host_advances_the_clock_and_a_task_waits_for_its_next_step) {
    cw::loop loop;
    loop.advance(0s);
    cw::spawn(body([] { cw::step_wait(), cw::sleep(1h); }));
    CHECK(loop.step() && loop.step());
    loop.advance(1h);
    CHECK(!loop.step());
}
