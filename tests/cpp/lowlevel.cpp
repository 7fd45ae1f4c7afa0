// Waits of the user's own.
#include "support.hpp"

using cw::lowlevel::poll_result;
using cw::lowlevel::waiter;
using token_poll = std::function<poll_result<token>(waiter &)>;
using plain_poll = std::function<poll_result<>(waiter &)>;

/// Holds one token for whichever task waits first.
struct mailbox {
    void put(int number) {
        item.emplace(number);
        readers.wake_one();
    }

    token_poll poll() {
        return [this](waiter &self) -> poll_result<token> {
            if (!item)
                return self.enqueue(readers);
            return *std::exchange(item, std::nullopt);
        };
    }

    std::optional<token> item;
    cw::lowlevel::wait_queue readers;
};

static const token_poll throws_from_poll = [](waiter &) -> poll_result<token> { throw oops{1}; };

TASK_TEST(an_own_wait_shows_in_the_dump_and_gives_a_move_only_value) {
    mailbox box;
    cw::spawn(body([&] {
        CHECK(contains(cw::inspect::dump(), "the mailbox"));
        box.put(7);
    }));
    EQUAL(cw::lowlevel::wait("the mailbox", box.poll()).number, 7);
    EQUAL(token::alive, 0);
}

TASK_TEST(an_own_wait_is_cancelled_without_effect) {
    mailbox box;
    CUT_SHORT(cw::lowlevel::wait("mailbox", box.poll()));
    CHECK(!box.readers.wake_one());
    box.put(1);
    FAILS(cw::errc::timed_out, within(0s, [&] { cw::lowlevel::wait("mailbox", box.poll()); }));
    CHECK(box.item);
}

TASK_TEST(a_poll_fails_by_an_exception_a_code_or_a_bad_request) {
    THROWS_OOPS(1, cw::lowlevel::wait("throws", throws_from_poll));
    const plain_poll refuses = [](waiter &) { return std::errc::io_error; };
    CHECK(cw::lowlevel::wait("code", refuses, cw::codes).error() == std::errc::io_error);
    const plain_poll watches_nothing = [](waiter &self) { return self.watch(0, cw::sides::none); };
    FAILS(cw::errc::invalid, cw::lowlevel::wait("bad", watches_nothing));
    const plain_poll blocks = [](waiter &) { return cw::sleep(1ms, cw::codes); };
    FAILS(cw::errc::no_task, cw::lowlevel::wait("blocks", blocks));
}

TASK_TEST(a_wait_queue_hands_over_in_order_and_closes_when_destroyed) {
    std::optional<cw::lowlevel::wait_queue> queue(std::in_place);
    const plain_poll turn = [&](waiter &self) -> poll_result<> {
        if (self.woken_by(*queue))
            return {};
        return self.enqueue(*queue);
    };
    in_group([&](cw::group &group) {
        for (const char letter : {'a', 'b', 'c'})
            group.spawn(body([&, letter] { cw::lowlevel::wait("turn", turn), note(letter); }));
        cw::pause();
        CHECK(queue->wake_one());
        cw::pause();
        HAPPENED("a");
        queue->wake_all();
    });
    HAPPENED("abc");
    EQUAL(queue->take_unclaimed(), 0);
    cw::spawn(body([&] { queue.reset(); }));
    FAILS(cw::errc::closed, cw::lowlevel::wait("turn", turn));
}

TEST(an_own_wait_is_woken_by_the_clock) {
    const cw::clock::time_point due(1h);
    const plain_poll until_due = [&](waiter &self) -> poll_result<> {
        if (cw::clock::now() < due)
            return self.wake_at(due);
        return {};
    };
    cw::simulation().run(body([&] {
        cw::lowlevel::wait("alarm", until_due);
        CHECK(cw::clock::now() == due);
    }));
}

TASK_TEST(an_own_wait_is_woken_by_a_descriptor) {
    int ends[2];
    OK(pipe2(ends, O_NONBLOCK));
    const token_poll next_byte = [&](waiter &self) -> poll_result<token> {
        char byte;
        if (read(ends[0], &byte, 1) != 1)
            return self.watch(ends[0], cw::sides::read);
        return token(byte);
    };
    cw::spawn(body([&] { EQUAL(write(ends[1], "x", 1), 1); }));
    EQUAL(cw::lowlevel::wait("byte", next_byte).number, 'x');
}

TASK_TEST(an_own_wait_is_woken_by_another_thread) {
    std::atomic<bool> is_done{false};
    std::thread worker;
    const plain_poll until_done = [&](waiter &self) -> poll_result<> {
        if (is_done)
            return {};
        if (!worker.joinable())
            worker = std::thread([&, waker = self.make_waker()] { is_done = true, waker.wake(); });
        return cw::lowlevel::pending;
    };
    cw::lowlevel::wait("worker", until_done);
    CHECK(is_done);
    worker.join();
}

TASK_TEST(an_own_wait_is_a_case_of_a_select) {
    mailbox box;
    cw::channel<int> numbers(1);
    const auto either = [&](const token_poll &poll) {
        return cw::select(cw::in_order, cw::on_recv(numbers), cw::on_wait(poll));
    };
    cw::spawn(body([&] { box.put(3); }));
    EQUAL(std::get<1>(either(box.poll()))->number, 3);
    THROWS_OOPS(1, either(throws_from_poll));
    CHECK(!cw::try_select(cw::on_wait(box.poll())));
    box.put(4);
    numbers.send(5);
    EQUAL(*std::get<0>(either(box.poll())), 5);
    CHECK(!cw::try_select(cw::on_wait(box.poll()).when(false)));
    EQUAL(std::get<0>(*cw::try_select(cw::on_wait(box.poll())))->number, 4);
}

#if __cplusplus >= 202002L

static cw::task<> await_own_waits() {
    mailbox box;
    cw::channel<int> idle;
    const token_poll poll = box.poll();
    cw::spawn(body([&] { box.put(1); }));
    EQUAL((co_await cw::lowlevel::wait("mailbox", poll, cw::async)).number, 1);
    cw::spawn(body([&] { box.put(2); }));
    const auto won = co_await cw::select(cw::async, cw::on_recv(idle), cw::on_wait(poll));
    EQUAL(std::get<1>(won)->number, 2);
    THROWS_OOPS(1, co_await cw::lowlevel::wait("throws", throws_from_poll, cw::async));
    const auto late =
        co_await cw::timeout(1ms, cw::lowlevel::wait("mailbox", poll, cw::async), cw::codes);
    CHECK(late.error() == cw::errc::timed_out && !box.readers.wake_one());
}

TEST(an_own_wait_can_be_awaited_alone_or_in_a_select) {
    cw::run(await_own_waits());
    EQUAL(token::alive, 0);
}

#endif
