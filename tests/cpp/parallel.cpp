// The loop pool, and what crosses its threads.
#include "support.hpp"

static void in_parallel(const cw::loop_pool &pool,
                        const std::function<void(cw::parallel_group &)> &block,
                        const cw::group_options &settings = {}) {
    cw::with_parallel_group(pool, settings, block);
}

/// A task that holds a token until it is cancelled.
static body holder() {
    return [kept = std::make_shared<token>(0)] { cw::sleep(1h); };
}

TASK_TEST(parallel_tasks_borrow_and_spawn_from_any_loop) {
    const cw::loop_pool pool(3);
    EQUAL(pool.size(), 3);
    CHECK(!cw::loop_index());
    std::size_t where[3] = {9, 9, 9};
    int grandchildren[3] = {};
    in_parallel(pool, [&](cw::parallel_group &group) {
        for (std::size_t i = 0; i < 3; i++) {
            group.spawn_on(i, body([&, i] {
                               where[i] = *cw::loop_index();
                               group.spawn(body([&, i] { grandchildren[i]++; }),
                                           cw::options().name("leaf"));
                           }));
        }
    });
    for (std::size_t i = 0; i < 3; i++)
        CHECK(where[i] == i && grandchildren[i] == 1);
}

TASK_TEST(an_exception_on_another_loop_unwinds_the_rest_and_keeps_its_type) {
    const cw::loop_pool pool(2);
    THROWS_OOPS(1, in_parallel(pool, [](cw::parallel_group &group) {
                    group.spawn_on(0, holder());
                    group.spawn_on(1, body([] { throw oops{1}; }));
                    cw::sleep(1h);
                }));
    THROWS_OOPS(2, in_parallel(pool, [](cw::parallel_group &group) {
                    group.spawn(holder());
                    throw oops{2};
                }));
    CUT_SHORT(in_parallel(pool, [](cw::parallel_group &group) { group.spawn(holder()); }));
    EQUAL(token::alive, 0);
}

TASK_TEST(a_cancellation_from_another_loop_ends_a_block_that_is_spawning) {
    const cw::loop_pool pool(2);
    for (int round = 0; round < 20; round++) {
        const auto block = [](cw::parallel_group &group) {
            group.spawn(body([&] { group.cancel(); }));
            for (;;)
                group.spawn(holder());
        };
        in_parallel(pool, block, cw::group_options().limit(16));
        EQUAL(token::alive, 0);
    }
}

TASK_TEST(an_isolated_exception_reaches_the_openers_hook_with_its_message) {
    const cw::loop_pool pool(2);
    catch_reports();
    const auto block = [](cw::parallel_group &group) {
        group.spawn_on(1, body([] { throw std::runtime_error("far away"); }));
    };
    in_parallel(pool, block, cw::group_options().isolate());
    CHECK(reports.count == 1 && contains(reports.message, "on loop 1 threw: far away"));
}

TASK_TEST(a_refused_join_does_not_free_what_a_failing_task_still_uses) {
    static std::atomic<bool> is_reporting;
    struct endless : std::exception {
        const char *what() const noexcept override {
            for (is_reporting = true;;)
                std::this_thread::sleep_for(1h);
        }
    };
    const cw::loop_pool pool(1);
    const auto block = [](cw::parallel_group &group) {
        group.spawn(body([] { throw endless(); }));
        while (!is_reporting)
            cw::sleep(1ms);
        enter_scope(CW_FOREVER, 0);
        std::set_terminate([] { _exit(0); });
    };
    try {
        in_parallel(pool, block, cw::group_options().isolate());
    } catch (...) {
    }
    CHECK(!"it terminates");
}

TASK_TEST(a_parallel_task_that_never_runs_is_destroyed) {
    struct {
        void *allocate(std::size_t, std::size_t) {
            return nullptr;
        }
        void deallocate(void *, std::size_t, std::size_t) {}
    } nothing;
    const cw::loop_pool pool(1);
    const auto block = [&](cw::parallel_group &group) {
        FAILS(cw::errc::invalid, group.spawn_on(1, holder()));
        FAILS(cw::errc::invalid, group.spawn_on(SIZE_MAX, holder()));
        EQUAL(token::alive, 0);
        group.spawn(body([&] { cw::set_stack_allocator(nothing); }));
        group.spawn(holder());
    };
    FAILS(std::errc::not_enough_memory, in_parallel(pool, block));
    EQUAL(token::alive, 0);
    FAILS(cw::errc::invalid, cw::loop_pool(1025));
}

TASK_TEST(a_thread_channel_moves_objects_between_loops) {
    const cw::loop_pool pool(2);
    for (const std::size_t capacity : {0, 3}) {
        cw::thread_channel<token> channel(capacity);
        int next = 0;
        in_parallel(pool, [&](cw::parallel_group &group) {
            group.spawn_on(0, body([&] {
                               for (int i = 0; i < 200; i++)
                                   channel.send(token(i));
                               channel.close();
                           }));
            group.spawn_on(1, body([&] {
                               for (const token &item : channel)
                                   EQUAL(item.number, next++);
                           }));
        });
        token refused(7);
        FAILS(cw::errc::closed, channel.send(std::move(refused)));
        CHECK(next == 200 && refused.number == 7);
    }
    EQUAL(token::alive, 0);
}

TASK_TEST(a_thread_channel_destroys_an_item_that_a_waiter_had_not_come_for) {
    std::optional<cw::thread_channel<token>> channel(2);
    in_group([&](cw::group &group) {
        group.spawn(body([&] { FAILS(cw::errc::closed, channel->recv()); }));
        cw::pause();
        CHECK(channel->try_send(token(1)) && channel->try_send(token(2)));
        channel.reset();
        EQUAL(token::alive, 0);
    });

    cw::thread_channel<int> plain(1);
    cw::borrowed<cw::thread_channel<int>>(plain.native_handle()).send(5);
    EQUAL(plain.recv(), 5);
    FAILS(cw::errc::invalid, cw::borrowed<cw::thread_channel<char>>(plain.native_handle()));
}

TASK_TEST(one_loop_accepts_a_connection_and_another_answers_it) {
    const cw::loop_pool pool(2);
    cw::listener own = cw::tcp_listen("127.0.0.1", 0);
    cw::shared_listener listener = own.share();
    cw::promise<cw::detached_stream> promise;
    cw::future<cw::detached_stream> handed = promise.get_future();
    CHECK(!own);
    in_parallel(pool, [&](cw::parallel_group &group) {
        group.spawn_on(0, body([&] {
                           cw::stream client = listener.accept();
                           CHECK(client.read_line() == "first");
                           promise.complete(client.detach());
                           CHECK(!client);
                           FAILS(cw::errc::closed, listener.accept());
                       }));
        group.spawn_on(1, body([&] {
                           cw::stream client = handed.take().attach();
                           client.writev({*client.read_line(), "\n"});
                       }));
        cw::stream server = cw::tcp_connect("127.0.0.1", listener.port());
        server.write("first\nsecond\n");
        CHECK(server.read_line() == "second" && !server.read_line());
        listener.shutdown();
    });

    auto ends = cw::stream_pair_in_memory(1);
    FAILS(std::errc::operation_not_supported, ends.first.detach());
    ends.first.write("x");
    FAILS(cw::errc::invalid, cw::detached_stream().attach());
}

TASK_TEST(a_task_starts_after_futures_of_any_type_and_after_other_tasks) {
    const cw::loop_pool pool(2);
    cw::promise<token> promise;
    cw::future<token> input = promise.get_future();
    int left = 0, right = 0, sum = 0;
    in_parallel(pool, [&](cw::parallel_group &group) {
        const cw::future<> first =
            group.spawn_after({input}, body([&] { left = input.take().number; }));
        const cw::future<> second =
            group.spawn_after({}, 1, body([&] { right = (int)*cw::loop_index(); }), cw::options());
        cw::future<> last = group.spawn_after(
            {first, second, input}, body([&] { sum = left + right; }), cw::options().name("sum"));
        CHECK(!last.is_complete());
        promise.complete(41);
        last.wait();
        EQUAL(sum, 42);
        FAILS(cw::errc::invalid, group.spawn_after({cw::future<>()}, holder()));
    });
    EQUAL(token::alive, 0);
}

/// Spawns ten tasks after a promise and one after each of those, and lets `end` have the promise.
static void in_graph(const std::function<void(cw::promise<>, cw::parallel_group &)> &end) {
    const cw::loop_pool pool(2);
    cw::promise<> promise;
    const cw::future<> input = promise.get_future();
    in_parallel(pool, [&](cw::parallel_group &group) {
        for (int i = 0; i < 10; i++)
            group.spawn_after({group.spawn_after({input}, holder())}, holder());
        end(std::move(promise), group);
    });
}

TASK_TEST(a_task_fails_as_its_dependency_did_and_its_body_is_destroyed) {
    catch_reports();
    THROWS_OOPS(1, in_graph([](cw::promise<> promise, cw::parallel_group &) {
                    promise.fail(std::make_exception_ptr(oops{1}));
                }));
    FAILS(cw::errc::too_long, in_graph([](cw::promise<> promise, cw::parallel_group &) {
              promise.fail(cw::errc::too_long);
          }));
    FAILS(cw::errc::closed, in_graph([](cw::promise<>, cw::parallel_group &) {}));
    in_graph([](cw::promise<>, cw::parallel_group &group) { group.cancel(); });
    EQUAL(token::alive, 0);
}

TASK_TEST(an_exception_stops_its_dependents_in_an_isolated_group_and_in_another) {
    const cw::loop_pool pool(2);
    cw::future<> thrower;
    catch_reports();
    const auto block = [&](cw::parallel_group &group) {
        thrower = group.spawn_after({}, body([] { throw oops{1}; }));
    };
    in_parallel(pool, block, cw::group_options().isolate());
    EQUAL(reports.count, 1);
    const auto dependent = [&](cw::parallel_group &group) {
        group.spawn_after({thrower}, holder());
    };
    THROWS_OOPS(1, in_parallel(pool, dependent));
    THROWS_OOPS(1, in_parallel(pool, block));
    CATCHES(const std::system_error &e, e.code().value() == CW_EEXCEPTION,
            in_parallel(pool, dependent));
    CHECK(reports.count == 1 && token::alive == 0);
}

#if __cplusplus >= 202002L

static cw::task<> send_loop_index(cw::thread_channel<std::size_t> &to) {
    co_await to.send(*cw::loop_index(), cw::async);
}

static cw::task<std::size_t> add_loop_indices(const cw::loop_pool &pool) {
    cw::thread_channel<std::size_t> indices(4);
    const auto block = [&](cw::parallel_group &group) -> cw::task<std::size_t> {
        std::size_t sum = 0;
        for (std::size_t i = 0; i < 4; i++)
            co_await group.spawn_on(i % 2, send_loop_index(indices), cw::async);
        for (int i = 0; i < 4; i++)
            sum += co_await indices.recv(cw::async);
        co_return sum;
    };
    co_return co_await cw::with_parallel_group(pool, cw::group_options().limit(1), block);
}

TEST(cpp20_tasks_open_parallel_groups_and_run_in_them) {
    const cw::loop_pool pool(2);
    EQUAL(cw::run(add_loop_indices(pool)), 2);
}

static cw::task<> append_after_a_pause(std::string &text, char letter) {
    co_await cw::pause(cw::async);
    text += letter;
}

TEST(cpp20_tasks_spawn_and_run_in_graphs) {
    const cw::loop_pool pool(2);
    std::string text;
    const auto block = [&](cw::parallel_group &group) -> cw::task<> {
        std::vector<cw::dependency> after;
        cw::future<> last;
        for (const char letter : {'a', 'b', 'c'}) {
            last = co_await group.spawn_after(after, append_after_a_pause(text, letter), cw::async);
            after = {last};
        }
    };
    const auto run = [&]() -> cw::task<> {
        co_await cw::with_parallel_group(pool, cw::group_options().limit(2), block);
    };
    cw::run(run());
    CHECK(text == "abc");
}

#endif
