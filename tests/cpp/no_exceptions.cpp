// Under -fno-exceptions every call fails by a code.
#include "support.hpp"

#ifdef __cpp_exceptions
#error "this file tests -fno-exceptions"
#endif

using fallible = std::function<cw::result<>()>;

static cw::result<> sleep_and_note() {
    const noted guard('d');
    return cw::sleep(1h);
}

TEST(a_destroyed_coroutine_cleans_up_by_returning) {
    {
        cw::coroutine<int, int> doubler([](auto &yield, int first) {
            const noted guard('d');
            cw::result<int> next = first;
            while (next)
                next = yield(*next * 2);
            CHECK(next.error() == cw::errc::cancelled);
        });
        CHECK(*doubler.resume(2) == 4 && *doubler.resume(5) == 10);
    }
    HAPPENED("d");
}

TEST(a_generators_failure_ends_the_loop_and_is_kept) {
    cw::generator<int> numbers([](auto &yield) -> cw::result<> {
        if (const auto sent = yield(1); !sent)
            return sent;
        return std::errc::io_error;
    });
    int sum = 0;
    for (const int number : numbers)
        sum += number;
    CHECK(sum == 1 && numbers.error() == std::errc::io_error);
}

TEST(a_failed_constructor_leaves_an_empty_owner_that_says_why) {
    cw::ticker ticker(0s);
    CHECK(!ticker && ticker.error() == cw::errc::invalid);
    CHECK(ticker.wait().error() == cw::errc::invalid);
    cw::group group;
    CHECK(!group && group.error() == cw::errc::no_task);
    CHECK(!group.spawn(fallible(sleep_and_note)) && group.cancel());
}

TEST(asking_a_failure_for_its_value_aborts) {
    if (fork() == 0) {
        close(STDERR_FILENO);
        cw::sleep(1ms).value();
        _exit(0);
    }
    int status;
    CHECK(wait(&status) > 0 && WIFSIGNALED(status) && WTERMSIG(status) == SIGABRT);
}

TEST(a_childs_code_cancels_its_group_and_comes_out_of_run) {
    const auto block = [](cw::group &group) {
        CHECK(group.spawn(fallible(sleep_and_note)));
        CHECK(group.spawn(fallible([] { return std::errc::io_error; })));
        return sleep_and_note();
    };
    CHECK(cw::run([&] { return cw::with_group(block); }).error() == std::errc::io_error);
    HAPPENED("dd");
}

TASK_TEST(a_timeout_is_a_code_and_the_item_is_kept) {
    cw::channel<token> tokens;
    token item(1);
    const fallible send = [&] { return tokens.send(std::move(item)); };
    CHECK(cw::timeout(1ms, send).error() == cw::errc::timed_out && item.number == 1);
    auto sender = cw::start(send);
    EQUAL(std::get<0>(*cw::select(cw::on_recv(tokens)))->number, 1);
    CHECK(sender->join());
    EQUAL(cw::race(fallible(sleep_and_note), fallible([] { return cw::pause(); }))->index(), 1);
}

TASK_TEST(locks_futures_and_streams_return_results) {
    cw::mutex mutex;
    const auto lock = mutex.guard();
    CHECK(lock && mutex.guard().error() == cw::errc::state);
    cw::future<int> broken = cw::promise<int>().get_future();
    CHECK(broken.wait().error() == cw::errc::closed);
    EQUAL(*cw::offload([] { return 2; }), 2);
    auto ends = cw::pipe();
    CHECK(ends->second.write("line\n") && *ends->first.read_line() == "line");
    CHECK(!ends->first.close() && ends->second.write("x").error() == std::errc::broken_pipe);
    CHECK(cw::file::open("/no/such/file").error() == std::errc::no_such_file_or_directory);
}

TASK_TEST(inspection_returns_results) {
    CHECK(cw::inspect::dump() && cw::inspect::metrics()->tasks == 1);
    CHECK(cw::inspect::trace_export().error() == cw::errc::state);
    CHECK(cw::inspect::add_traceback_hook(nullptr) == cw::errc::invalid);
    CHECK(!cw::inspect::set_stall_hook(0s, [](const cw::inspect::stall &) { note('s'); }));
    CHECK(cw::pause() && cw::pause() && events[0] == 's');
}

TASK_TEST(a_parallel_task_fails_its_group_by_its_result) {
    const cw::loop_pool pool(2), too_large(1025);
    cw::thread_channel<int> silent;
    const cw::result<> ended = cw::with_parallel_group(pool, [&](cw::parallel_group &group) {
        CHECK(group.spawn([]() -> cw::result<> { return cw::errc::too_long; }));
        CHECK(silent.recv().error() == cw::errc::cancelled);
    });
    CHECK(ended.error() == cw::errc::too_long && too_large.error() == cw::errc::invalid);
}

TASK_TEST(an_own_wait_returns_a_result) {
    cw::lowlevel::wait_queue queue;
    const auto turn = [&](cw::lowlevel::waiter &self) -> cw::lowlevel::poll_result<int> {
        if (self.woken_by(queue))
            return 4;
        return self.enqueue(queue);
    };
    const auto wait = [&] { return cw::lowlevel::wait("turn", turn); };
    CHECK(cw::timeout(1ms, wait).error() == cw::errc::timed_out);
    CHECK(cw::spawn([&] { CHECK(*queue.wake_one()); }));
    EQUAL(*wait(), 4);
}

TASK_TEST(a_generator_that_was_cut_short_keeps_its_error) {
    cw::generator<int> numbers([](cw::yield<int> &) { return cw::sleep(1h); });
    CHECK(cw::timeout(1ms, [&] { return numbers.next(); }).error() == cw::errc::timed_out);
    CHECK(numbers.begin() == numbers.end() && numbers.error() == cw::errc::cancelled);
    CHECK(numbers.next().error() == cw::errc::cancelled);
}

#if __cplusplus >= 202002L

static cw::task<cw::result<>> await_and_note() {
    const noted guard('d');
    co_return co_await cw::sleep(1h, cw::async);
}

static cw::task<cw::result<int>> await_a_group() {
    const auto block = [](cw::group &group) -> cw::task<cw::result<>> {
        CHECK(group.spawn(await_and_note()));
        co_return co_await await_and_note();
    };
    const cw::result<> ended = co_await cw::timeout(1ms, cw::with_group(block));
    CHECK(ended.error() == cw::errc::timed_out);
    CHECK(await_and_note().wait().error() == cw::errc::no_task);
    co_return 3;
}

TEST(a_cpp20_task_fails_by_its_result) {
    EQUAL(*cw::run(await_a_group()), 3);
    HAPPENED("dd");
}

static cw::async_generator<int> one_then_stuck() {
    if (co_await cw::foreign(std::suspend_never()))
        co_yield 1;
    (void)co_await cw::sleep(1h, cw::async);
}

TASK_TEST(an_async_generator_that_returns_when_it_is_cut_short_has_not_ended) {
    auto numbers = one_then_stuck();
    CHECK(*numbers.next() == 1);
    auto consumer = *cw::start([&] { return numbers.next(); });
    CHECK(cw::pause() && !consumer.cancel());
    CHECK(consumer.join().error() == cw::errc::cancelled);
    CHECK(numbers.next().error() == cw::errc::cancelled);
}

#endif
