// <coweave/asio.hpp> with real sockets and timers, in both directions.
#include "../c/support.h"
#include <boost/version.hpp>
#include <coweave/asio.hpp>

#include <boost/asio/co_spawn.hpp>
#include <boost/asio/connect.hpp>
#include <boost/asio/detached.hpp>
#include <boost/asio/ip/tcp.hpp>
#include <boost/asio/read.hpp>
#include <boost/asio/steady_timer.hpp>
#include <boost/asio/use_awaitable.hpp>
#include <boost/asio/write.hpp>
#include <thread>

namespace asio = boost::asio;
using asio::ip::tcp;
using namespace std::chrono_literals;

#if defined(NEEDS_SLOTS) || BOOST_VERSION >= 107700
#include <boost/asio/bind_cancellation_slot.hpp>
#define CANCELLABLE(object) cw::use_task
#else
#define CANCELLABLE(object) cw::use_task(object)
#endif

using task_function = std::function<cw::task<>()>;

static bool is_aborted(const std::exception_ptr &exception) {
    try {
        if (exception)
            std::rethrow_exception(exception);
    } catch (const boost::system::system_error &error) {
        return error.code() == asio::error::operation_aborted;
    }
    return false;
}

static void note_end(std::exception_ptr exception) {
    note(is_aborted(exception) ? 'a' : 'e');
}

static cw::task<> read_byte(tcp::socket &socket, char &byte) {
    EQUAL(co_await asio::async_read(socket, asio::buffer(&byte, 1), CANCELLABLE(socket)), 1);
}

/// An Asio socket and a coweave stream talk to each other.
static cw::task<> talk(asio::io_context &io) {
    tcp::acceptor acceptor(io, {asio::ip::address_v4::loopback(), 0});
    const auto port = acceptor.local_endpoint().port();
    cw::stream peer = co_await cw::tcp_connect("127.0.0.1", port, cw::async);
    tcp::socket socket = co_await acceptor.async_accept(cw::use_task);

    char byte = 0;
    const auto silence = co_await cw::timeout(2ms, read_byte(socket, byte), cw::codes);
    CHECK(silence.error() == cw::errc::timed_out);
    co_await peer.write("x", cw::async);
    co_await read_byte(socket, byte);
    note(byte);

    peer.close();
    try {
        co_await read_byte(socket, byte);
    } catch (const boost::system::system_error &error) {
        CHECK(error.code() == asio::error::eof);
        note('f');
    }
}

TEST(a_task_awaits_and_cancels_asios_operations_in_asios_own_thread) {
    asio::io_context io;
    cw::asio_loop loop(io);
    loop.async_spawn(task_function([&] { return talk(io); }), note_end);
    io.run();
    HAPPENED("xfe");
}

TEST(a_task_awaits_and_cancels_asios_operations_from_another_thread) {
    asio::io_context io;
    auto work = asio::make_work_guard(io);
    std::thread runner([&] { io.run(); });
    cw::run(talk(io));
    cw::run([&] { talk(io).wait(); });
    work.reset();
    runner.join();
    HAPPENED("xfxf");
}

static cw::task<> pause_once() {
    co_await cw::pause(cw::async);
}

static cw::task<> return_at_once() {
    co_return;
}

static cw::task<> wait_for_a_step() {
    note('w');
    co_await cw::step_wait(cw::async);
}

/// After a `step_wait`, one step takes a task from its spawn to its end. So the step of the second
/// spawn ends both tasks, while Asio is watching the loop.
static void end_tasks_in_the_step_of_a_spawn(asio::io_context &io, cw::asio_loop &loop) {
    loop.async_spawn(wait_for_a_step(), note_end);
    while (!events[0])
        io.run_one();
    loop.async_spawn(return_at_once(), note_end);
}

TEST(asio_runs_out_of_work_when_the_step_of_a_spawn_ends_the_last_task) {
    asio::io_context io;
    cw::asio_loop loop(io);
    end_tasks_in_the_step_of_a_spawn(io, loop);
    io.poll();
    HAPPENED("wee");
    CHECK(io.stopped());
}

TEST(a_task_that_is_spawned_just_after_the_last_has_ended_is_stepped) {
    asio::io_context io;
    cw::asio_loop loop(io);
    end_tasks_in_the_step_of_a_spawn(io, loop);
    loop.async_spawn(pause_once(), note_end);
    io.run();
    HAPPENED("weee");
}

static asio::awaitable<int> await_tasks(cw::asio_loop &loop) {
    const std::function<int()> succeed = [] { return cw::sleep(1ms), 7; };
    const std::function<int()> fail = []() -> int { throw std::out_of_range("from the task"); };
    try {
        co_await loop.async_spawn(fail, asio::use_awaitable);
    } catch (const std::out_of_range &) {
        note('r');
    }
    co_return co_await loop.async_spawn(succeed, asio::use_awaitable);
}

TEST(asios_coroutines_and_tasks_await_each_other_with_values_and_exceptions) {
    asio::io_context io;
    cw::asio_loop loop(io);
    const task_function outer = [&]() -> cw::task<> {
        EQUAL(co_await asio::co_spawn(io, await_tasks(loop), cw::use_task(io)), 7);
    };
    loop.async_spawn(outer, note_end);
    io.run();
    HAPPENED("re");
}

/// Waits for an Asio timer that never fires, and then cleans up with one that does.
static cw::task<> wait_then_clean_up(asio::io_context &io) {
    asio::steady_timer timer(io, 1h);
    try {
        note('w');
        co_await timer.async_wait(CANCELLABLE(timer));
    } catch (const cw::cancelled &) {
    }
    timer.expires_after(1ms);
    co_await cw::shield(1h, timer.async_wait(cw::use_task));
    note('c');
    throw cw::cancelled();
}

static void run_until_waiting(asio::io_context &io) {
    while (!events[0])
        io.run_one();
    io.poll();
}

TEST(cancelling_the_loop_aborts_its_operations_once_they_have_cleaned_up) {
    asio::io_context io;
    cw::asio_loop loop(io);
    loop.async_spawn(task_function([&] { return wait_then_clean_up(io); }), note_end);
    run_until_waiting(io);
    loop.cancel();
    io.run();
    HAPPENED("wca");
}

TEST(destroying_the_loop_ends_tasks_that_wait_for_a_stopped_io_context) {
    asio::io_context io;
    {
        cw::asio_loop loop(io);
        cw::spawn(task_function([&] { return wait_then_clean_up(io); }));
        run_until_waiting(io);
        io.stop();
    }
    HAPPENED("wc");
    CHECK(io.stopped());
}

TASK_TEST(a_task_hears_that_asio_has_dropped_its_handler) {
    auto io = std::make_unique<asio::io_context>();
    auto waiting = cw::start(asio::post(*io, cw::use_task(*io)));
    cw::pause();
    io.reset();
    try {
        waiting.join();
    } catch (const std::system_error &error) {
        note(error.code() == cw::errc::closed ? 'c' : '!');
    }
    HAPPENED("c");
}

/// Awaits `operation` in a task and cancels that, so that Asio's next two handlers are the start of
/// the operation and its cancellation.
template <class T> static auto start_and_cancel(cw::task<T> operation) {
    auto task = cw::start(std::move(operation));
    cw::pause();
    task.cancel();
    cw::pause();
    return task;
}

template <class Task> static void check_ends_cancelled(asio::io_context &io, Task &task) {
    io.run_for(20s);
    CHECK(io.stopped());
    CHECK(task.join(cw::codes).error() == cw::errc::cancelled);
}

/// A connection whose `reader` has one byte waiting.
struct one_byte_sent {
    explicit one_byte_sent(asio::io_context &io) : writer(io), reader(io) {
        tcp::acceptor acceptor(io, {asio::ip::address_v4::loopback(), 0});
        writer.connect(acceptor.local_endpoint());
        acceptor.accept(reader);
        asio::write(writer, asio::buffer("x", 1));
        reader.wait(reader.wait_read);
    }

    tcp::socket writer, reader;
};

TASK_TEST(a_composed_read_is_cancelled_while_the_handler_of_a_part_is_queued) {
    asio::io_context io;
    one_byte_sent link(io);
    char bytes[2] = {};
    auto task = start_and_cancel(
        asio::async_read(link.reader, asio::buffer(bytes), cw::use_task(link.reader)));
    check_ends_cancelled(io, task);
    EQUAL(bytes[0], 'x');
}

#ifdef __linux__ // where a listener with a full backlog does not answer

TASK_TEST(a_cancelled_connect_waits_for_none_of_its_endpoints) {
    asio::io_context io;
    tcp::acceptor full(io, tcp::v4());
    full.bind({asio::ip::address_v4::loopback(), 0});
    full.listen(0);
    tcp::socket filler(io), socket(io);
    filler.connect(full.local_endpoint());
    full.wait(full.wait_read);

    const std::vector<tcp::endpoint> endpoints(3, full.local_endpoint());
    auto task = start_and_cancel(asio::async_connect(socket, endpoints, cw::use_task(socket)));
    check_ends_cancelled(io, task);
}

#endif

/// An I/O object whose operation has no cancellation slot, and ends only when it is told to.
struct stubborn_object {
    using signature = void(boost::system::error_code);

    explicit stubborn_object(asio::io_context &context) : io(context) {}

    auto get_executor() const {
        return io.get_executor();
    }
    void cancel() {
        note('c');
    }
    template <class Token> cw::task<> async_wait(Token token) {
        const auto keep = [this](auto given) { handler = std::move(given); };
        return asio::async_initiate<Token, signature>(keep, token);
    }

    asio::io_context &io;
    std::function<signature> handler;
};

TASK_TEST(a_cancellation_is_repeated_until_the_operation_has_ended_and_no_longer) {
    asio::io_context io;
    auto object = std::make_unique<stubborn_object>(io);
    auto task = start_and_cancel(object->async_wait(cw::use_task(*object)));
    while (strlen(events) < 3)
        CHECK(io.run_one());
    // The handler outlives both its call and the object, while a repeat is due.
    const auto handler = std::move(object->handler);
    handler(asio::error::operation_aborted);
    object.reset();
    check_ends_cancelled(io, task);
    HAPPENED("ccc");
}

TASK_TEST(a_cancellation_is_not_repeated_once_the_handler_has_been_dropped) {
    asio::io_context io;
    auto object = std::make_unique<stubborn_object>(io);
    auto task = start_and_cancel(object->async_wait(cw::use_task(*object)));
    while (!events[0])
        CHECK(io.run_one());
    object.reset();
    io.run();
    try {
        task.join();
    } catch (const std::system_error &error) {
        note(error.code() == cw::errc::closed ? 'd' : '!');
    }
    HAPPENED("cd");
}

TASK_TEST(a_cancellation_may_find_the_socket_closed) {
    asio::io_context io;
    one_byte_sent link(io);
    auto task =
        start_and_cancel(link.writer.async_wait(tcp::socket::wait_read, cw::use_task(link.writer)));
    io.run_one();
    link.writer.close();
    check_ends_cancelled(io, task);
}

/// Notes each cancellation, which would also end the lookups that other tasks start meanwhile.
struct noting_resolver : tcp::resolver {
    using tcp::resolver::resolver;

    void cancel() {
        note('c');
    }
};

TASK_TEST(a_resolver_is_cancelled_only_once) {
    asio::io_context io;
    noting_resolver resolver(io);
    stubborn_object slow_lookup(io);
    auto task = start_and_cancel(slow_lookup.async_wait(cw::use_task(resolver)));
    io.poll();
    CHECK(io.stopped());
    HAPPENED("c");
    slow_lookup.handler(asio::error::operation_aborted);
    check_ends_cancelled(io, task);
}

#if BOOST_VERSION >= 107700

static asio::awaitable<void> await_stuck_task(cw::asio_loop &loop, asio::io_context &io) {
    const task_function stuck = [&] { return wait_then_clean_up(io); };
    co_await loop.async_spawn(stuck, asio::use_awaitable);
}

TEST(a_cancellation_slot_reaches_through_asio_and_tasks_in_turn) {
    asio::io_context io;
    cw::asio_loop loop(io);
    asio::cancellation_signal signal;
    const task_function outer = [&] {
        return asio::co_spawn(io, await_stuck_task(loop, io), cw::use_task);
    };
    loop.async_spawn(outer, asio::bind_cancellation_slot(signal.slot(), note_end));
    run_until_waiting(io);
    signal.emit(asio::cancellation_type::terminal);
    io.run();
    HAPPENED("wca");
}

#endif
