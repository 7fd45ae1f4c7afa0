// Connection pools, reader-writer locks, a group's wait, and select on streams, timers and threads.
#include "support.hpp"
#include <csignal>

namespace {

/// A connection to a server that answers each line with the same, once `answering` is set.
cw::stream connect_to_echo(cw::group &servers, cw::event &answering) {
    auto [near, far] = cw::stream_pair_in_memory();
    servers.spawn([&answering, far = std::move(far)]() mutable {
        while (const auto line = far.read_line()) {
            answering.wait();
            (void)far.write(*line + "\n", cw::codes);
        }
    });
    return std::move(near);
}

} // namespace

SIMULATED_TEST(no_user_of_a_connection_pool_gets_the_reply_to_anothers_query) {
    cw::event answering;
    int opened = 0;
    in_group([&](cw::group &servers) {
        cw::connection_pool<cw::stream> pool(
            1, [&] { return opened++, connect_to_echo(servers, answering); });
        const auto query = [&](const std::string &text) {
            auto connection = pool.acquire();
            connection->write(text + "\n");
            const std::string reply = connection->read_line().value();
            connection.release();
            return reply;
        };
        pool.acquire().release();
        CUT_SHORT(query("first"));
        answering.set();
        CHECK(query("second") == "second" && query("third") == "third");
    });
    EQUAL(opened, 2);
}

TASK_TEST(a_connection_pool_passes_on_what_opening_threw_and_its_leases_may_outlive_it) {
    int attempts = 0;
    cw::connection_pool<token>::lease kept;
    {
        cw::connection_pool<token> pool(1, [&]() -> cw::result<token> {
            if (++attempts == 1)
                throw oops{1};
            if (attempts == 2)
                return cw::errc::closed;
            return token(attempts);
        });
        THROWS_OOPS(1, pool.acquire());
        FAILS(cw::errc::closed, pool.acquire());
        kept = pool.acquire();
    }
    CHECK(kept->number == 3 && token::alive == 1);
    kept.release();
    CHECK(!kept && token::alive == 0);
}

TASK_TEST(a_resource_pool_gives_up_what_is_discarded) {
    cw::resource_pool<int> pool({1, 2});
    EQUAL(pool.discard(pool.acquire()), 1);
    EQUAL(pool.discard(pool.acquire()), 2);
    FAILS(cw::errc::closed, pool.acquire());
}

TASK_TEST(an_rwlock_works_with_the_standard_guards_and_a_group_can_be_waited_for) {
    cw::rwlock lock;
    in_group([&](cw::group &group) {
        std::shared_lock<cw::rwlock> reading(lock);
        group.spawn([&] { lock.read(), note('a'); });
        group.spawn([&] { (void)std::lock_guard<cw::rwlock>{lock}, note('B'); });
        group.spawn([&] { lock.read(), note('c'); });
        CUT_SHORT(group.wait());
        reading.unlock();
        group.wait();
        HAPPENED("aBc");
    });
}

TASK_TEST(a_select_has_cases_for_timers_streams_listeners_signals_and_thread_channels) {
    cw::ticker hourly(1h);
    cw::signal_set caught({SIGUSR1});
    cw::thread_channel<token> in(1), out(0);
    cw::listener listener = cw::tcp_listen("127.0.0.1", 0);
    cw::stream client = cw::tcp_connect("127.0.0.1", listener.port());
    token item(1);
    const auto any = [&](cw::interval time) {
        return cw::select(cw::on_sleep(time), cw::on_tick(hourly), cw::on_accept(listener),
                          cw::on_readable(client), cw::on_signal(caught), cw::on_recv(in),
                          cw::on_send(out, std::move(item)));
    };
    cw::stream server = std::get<2>(any(1h)).value();
    EQUAL(any(1ms).index(), 0);
    raise(SIGUSR1);
    EQUAL(std::get<4>(any(1h)).value(), SIGUSR1);
    in.send(token(2));
    EQUAL(std::get<5>(any(1h))->number, 2);
    CHECK(std::get<0>(cw::select(cw::on_writable(server))));
    server.write("line\n");
    CHECK(any(1h).index() == 3 && client.read_line() == "line" && item.number == 1);
    in_group([&](cw::group &group) {
        group.spawn([&] { EQUAL(out.recv().number, 1); });
        EQUAL(any(1h).index(), 6);
    });
}

#ifdef CW_HAS_TASK

SIMULATED_TEST(stackless_tasks_open_connections_lock_and_select) {
    int opened = 0;
    const auto open = [&]() -> cw::task<token> {
        co_await cw::pause(cw::async);
        if (++opened == 1)
            throw oops{1};
        co_return token(opened);
    };
    cw::connection_pool<token> pool(2, open);
    cw::rwlock lock;
    cw::ticker often(1ms);
    const auto user = [&]() -> cw::task<> {
        try {
            auto connection = co_await pool.acquire(cw::async);
            const auto guard = co_await lock.write(cw::async);
            EQUAL((co_await cw::select(cw::async, cw::on_sleep(1h), cw::on_tick(often))).index(),
                  1);
            connection.release();
            note('u');
        } catch (const oops &) {
            note('!');
        }
    };
    in_group([&](cw::group &group) {
        for (int i = 0; i < 4; i++)
            group.spawn(user);
    });
    HAPPENED("!uuu");
    EQUAL(token::alive, 2);
}

#endif
