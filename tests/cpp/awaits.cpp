// C++20 coroutines as tasks.
#include "support.hpp"

#if __cplusplus >= 202002L

using cw::async;
using cw::codes;

// A test whose body is a stackless task.
#define AWAIT_TEST(test)                                                                           \
    static cw::task<> test##_body();                                                               \
    TEST(test) {                                                                                   \
        cw::run(test##_body());                                                                    \
    }                                                                                              \
    static cw::task<> test##_body()

using group_task = std::function<cw::task<>(cw::group &)>;

static cw::task<int> at_once(int value) {
    co_return value;
}

static cw::task<int> fail_later(int number) {
    co_await cw::pause(async);
    throw oops{number};
}

static cw::task<> discard(cw::task<int> inner) {
    co_await inner;
}

static cw::task<> await_for_ever(char letter) {
    const noted guard(letter);
    co_await cw::sleep(1h, async);
}

static cw::task<std::error_code> briefly(cw::task<> inner) {
    co_return (co_await cw::timeout(2ms, std::move(inner), codes)).error();
}

static cw::task<int> nested(int depth) {
    if (depth == 0)
        co_return 0;
    co_return 1 + co_await nested(depth - 1);
}

// Valgrind would spend a minute on what a thousand show it.
static int chain_length() {
    return getenv("SHORT_CHAINS") ? 1000 : 1000000;
}

static cw::task<> long_chains() {
    const int length = chain_length();
    int sum = 0;
    for (int i = 0; i < length; i++)
        sum += co_await at_once(1);
    EQUAL(sum, length);
    EQUAL(co_await nested(length), length);
}

AWAIT_TEST(a_million_awaits_in_a_row_or_nested_do_not_overflow_the_stack) {
    co_await long_chains();
}

AWAIT_TEST(a_million_waits_that_finish_at_once_neither_overflow_nor_starve_others) {
    cw::event open;
    open.set();
    cw::spawn(body([] { note('o'); }));
    for (int i = chain_length(); i > 0; i--)
        co_await open.wait(async);
    HAPPENED("o");
}

AWAIT_TEST(an_exception_is_rethrown_at_the_await_with_its_type) {
    CHECK(!cw::this_task::can_wait());
    THROWS_OOPS(1, co_await fail_later(1));
    cw::task<int> once = at_once(2);
    EQUAL(co_await once, 2);
    FAILS(cw::errc::state, co_await once);
}

AWAIT_TEST(a_blocking_wait_is_refused_without_a_stack) {
    FAILS(cw::errc::no_task, cw::sleep(1ms));
    FAILS(cw::errc::no_task, cw::group());
    FAILS(cw::errc::no_task, await_for_ever('!').wait());
    HAPPENED("");
    co_return;
}

TASK_TEST(a_stackful_task_waits_for_a_task_under_its_own_scopes) {
    EQUAL(nested(3).wait(), 3);
    THROWS_OOPS(1, fail_later(1).wait());
    CUT_SHORT(await_for_ever('d').wait());
    CHECK(briefly(await_for_ever('e')).wait() == cw::errc::timed_out);
    HAPPENED("de");
}

static cw::task<int> on_a_stack(std::function<int()> blocking) {
    co_return co_await cw::stackful(std::move(blocking));
}

AWAIT_TEST(a_task_awaits_stackful_code_under_its_own_scopes) {
    EQUAL(co_await on_a_stack([] { return cw::sleep(1us), at_once(4).wait(); }), 4);
    THROWS_OOPS(1, co_await on_a_stack([]() -> int { throw oops{1}; }));
    const auto stuck = [] { return await_for_ever('d').wait(), 0; };
    CHECK(co_await briefly(discard(on_a_stack(stuck))) == cw::errc::timed_out);
    HAPPENED("d");
}

AWAIT_TEST(a_group_of_both_kinds_of_task_is_unwound_by_one_exception) {
    const group_task block = [](cw::group &group) -> cw::task<> {
        group.spawn(await_for_ever('x'));
        group.spawn(body([] { await_for_ever('x').wait(); }));
        group.spawn(discard(fail_later(1)));
        co_await await_for_ever('x');
    };
    THROWS_OOPS(1, co_await cw::with_group(block));
    HAPPENED("xxx");
}

AWAIT_TEST(an_exception_from_an_awaited_block_waits_for_the_children) {
    const group_task block = [](cw::group &group) -> cw::task<> {
        group.spawn(await_for_ever('c'));
        co_await fail_later(1);
    };
    THROWS_OOPS(1, co_await cw::with_group(block));
    const group_task no_coroutine = [](cw::group &group) -> cw::task<> {
        group.spawn(await_for_ever('d'));
        throw oops{2};
    };
    THROWS_OOPS(2, co_await cw::with_group(no_coroutine));
    HAPPENED("cd");
}

AWAIT_TEST(a_spawned_lambdas_captures_outlive_its_coroutine) {
    const group_task block = [](cw::group &group) -> cw::task<> {
        for (int i = 0; i < 3; i++) {
            auto child = [kept = token(i)]() -> cw::task<> {
                co_await cw::sleep(1us, async);
                note(static_cast<char>('0' + kept.number));
            };
            co_await group.spawn(std::move(child), async);
        }
        auto handle = co_await group.start(nested(2), async);
        EQUAL(co_await handle.join(async), 2);
    };
    co_await cw::with_group(cw::group_options().limit(1), block);
    HAPPENED("012");
    EQUAL(token::alive, 0);
}

AWAIT_TEST(blocks_may_be_written_inside_the_await) {
    int sum = 0;
    const auto ended = co_await cw::timeout(
        2ms,
        [&]() -> cw::task<> {
            co_await cw::with_group([&](cw::group &group) -> cw::task<> {
                group.spawn([&]() -> cw::task<> { sum += co_await at_once(1); });
                sum += 2;
                co_await await_for_ever('d');
            });
        },
        codes);
    CHECK(ended.error() == cw::errc::timed_out && sum == 3);
    HAPPENED("d");
}

static cw::task<cw::result<>> fail_by_code() {
    co_return std::errc::io_error;
}

AWAIT_TEST(a_task_takes_its_name_from_its_options_or_itself) {
    catch_reports();
    cw::spawn(fail_by_code(), cw::options().name("given"));
    co_await cw::pause(async);
    CHECK(reports.code == -EIO && strstr(reports.message, "given"));
    cw::spawn([] { return cw::this_task::set_name("chosen"), fail_by_code(); });
    co_await cw::pause(async);
    CHECK(strstr(reports.message, "chosen"));
}

static cw::task<> wait_at(int &line) {
    line = __LINE__ + 1;
    co_await cw::sleep(1h, async);
}

AWAIT_TEST(a_dump_gives_the_line_of_the_await) {
    int line = 0;
    cw::spawn(wait_at(line));
    co_await cw::pause(async);
    CHECK(contains(cw::inspect::dump(), "awaits.cpp:" + std::to_string(line)));
}

AWAIT_TEST(a_shield_lets_a_cancelled_task_await) {
    const cw::scope expired(0s);
    co_await cw::shield(1h, cw::sleep(1us, async));
    CHECK((co_await cw::pause(async | codes)).error() == cw::errc::cancelled);
}

static cw::task<> send_token(cw::channel<token> &to, token &item) {
    co_await to.send(std::move(item), async);
}

AWAIT_TEST(awaited_channels_lose_and_double_nothing) {
    cw::channel<token> tokens, idle;
    token first(1), second(2);
    CHECK(co_await briefly(send_token(tokens, first)) == cw::errc::timed_out);
    cw::spawn(send_token(tokens, first));
    EQUAL((co_await tokens.recv(async)).number, 1);
    cw::spawn(send_token(tokens, second));
    token spare(3);
    auto won = co_await cw::select(async, cw::on_send(idle, std::move(spare)), cw::on_recv(tokens));
    CHECK(std::get<1>(won)->number == 2 && spare.number == 3);
    co_await cw::pause(async);
    tokens.close();
    CHECK(!co_await tokens.next(async));
    EQUAL(token::alive, 4);
}

AWAIT_TEST(gather_and_race_take_tasks_and_waits) {
    EQUAL(std::get<0>(co_await cw::gather(async, nested(2), cw::pause(async))), 2);
    THROWS_OOPS(1, co_await cw::gather(async, fail_later(1), cw::pause(async)));
    EQUAL((co_await cw::race(async, await_for_ever('l'), at_once(1))).index(), 1);
    HAPPENED("l");
}

AWAIT_TEST(locks_futures_and_workers_can_be_awaited) {
    cw::mutex mutex;
    cw::condition changed;
    cw::semaphore semaphore(0);
    cw::promise<int> promise;
    cw::future<int> future = promise.get_future();
    int value = 0;
    auto lock = co_await mutex.guard(async);
    cw::spawn(body([&] {
        for (; value < 2; cw::pause()) {
            const auto held = mutex.guard();
            value++;
            changed.signal();
        }
        cw::sleep(1ms);
        semaphore.release();
        cw::pause();
        promise.complete(5);
    }));
    const auto is_two = [&] { return value == 2; };
    co_await changed.wait(lock, is_two, async);
    EQUAL(value, 2);
    const auto permit = co_await semaphore.guard(async);
    EQUAL(co_await future.wait(async), 5);
    cw::resource_pool<std::string> pool({"only"});
    CHECK(*co_await pool.acquire(async) == "only");
    cw::ticker ticker(100us);
    CHECK(co_await ticker.wait(async) >= 1);
    const std::function<token()> work = [] { return token(6); };
    EQUAL((co_await cw::offload(work, async)).number, 6);
    EQUAL((co_await cw::offload_detached(work, async)).number, 6);
}

static cw::task<> echo_line(cw::listener &listener) {
    cw::stream peer = co_await listener.accept(async);
    const auto line = co_await peer.read_line(1 << 20, async);
    co_await peer.write(*line, async);
}

AWAIT_TEST(sockets_files_processes_and_signals_can_be_awaited) {
    cw::listener listener = co_await cw::tcp_listen("127.0.0.1", 0, async);
    listener.set_option(cw::socket_option::send_buffer, 32768);
    cw::spawn(echo_line(listener));
    cw::stream client = co_await cw::tcp_connect("127.0.0.1", listener.port(), async);
    const std::vector<std::string> parts{std::string(500000, 'x'), "\n"};
    co_await client.writev(parts, nullptr, async);
    co_await cw::fd_wait(client.fd(), cw::sides::read, async);
    std::string echoed;
    for (std::string part; !(part = co_await client.read(65536, async)).empty();)
        echoed += part;
    CHECK(echoed == parts[0]);

    cw::udp udp = co_await cw::udp::bind("127.0.0.1", 0, async);
    const auto addresses = co_await cw::resolve("127.0.0.1", udp.local_address().port, async);
    co_await udp.send("hi", addresses[0], async);
    EQUAL((co_await udp.recv(echoed.data(), 8, async)).length, 2);

    cw::file file = co_await cw::file::open("Cargo.toml", async);
    EQUAL(co_await file.seek(0, SEEK_END, async), co_await file.size(async));

    cw::signals signals{SIGUSR1};
#ifdef _WIN32
    auto child = cw::process::spawn({"cmd", "/c", "exit", "4"});
    cw::spawn(body([] { raise(SIGUSR1); }));
#else
    auto child = cw::process::spawn({"sh", "-c", "kill -USR1 $PPID; exit 4"});
#endif
    EQUAL(co_await signals.wait(async), SIGUSR1);
    EQUAL((co_await child.wait(async)).code, 4);
}

#endif
