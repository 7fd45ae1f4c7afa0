// Common mistakes. After "any:", or the compiler's name, is a text that it must give for the next
// line.
#include <coweave.hpp>

using namespace std::chrono_literals;

cw::task<int> forgotten_async(cw::channel<int> &channel) {
    // any: a wait that is given cw::async
    co_return co_await channel.recv();
}

// GCC refuses an operand of type void before it asks the library.
#ifdef __clang__
cw::task<> forgotten_async_with_no_value() {
    // clang: a wait that is given cw::async
    co_await cw::sleep(1s);
}
#endif

cw::task<> awaited_later(cw::channel<int> &channel) {
    auto wait = channel.recv(cw::async);
    // any: in the expression that makes it
    co_await wait;
}

cw::task<> foreign_awaitable() {
    // any: write co_await cw::foreign(awaitable)
    co_await std::suspend_always();
}

struct other_coroutine {
    using promise_type = struct other_promise;
};
struct other_promise {
    other_coroutine get_return_object();
    std::suspend_never initial_suspend();
    std::suspend_never final_suspend() noexcept;
    void return_void();
    void unhandled_exception();
};

other_coroutine awaited_outside_a_task() {
    // any: declare this coroutine as -> cw::task<>
    co_await cw::pause(cw::async);
}

long misplaced_async(cw::channel<int> &channel, cw::channel<long> &other) {
    // any: in a cw::task write co_await before it
    cw::sleep(1s, cw::async);
    // any: the mode comes last
    cw::sleep(cw::codes, 1s).value();
    // any: come first in gather and race
    cw::gather([] {}, cw::async);
    // any: come first in select
    cw::select(cw::on_recv(channel), cw::async);
    // any: this call never waits
    (void)channel.try_recv(cw::async);
    // any: declare its body as -> cw::task<>
    cw::with_group([](cw::group &) {}, cw::async);
    // any: in a cw::task write co_await before it
    return other.recv(cw::async);
}

void wrong_parameters() {
    // any: a task's function takes no parameters
    cw::spawn([](int) {});
    // any: a task's function takes no parameters
    cw::run([](int) {});
    // any: [&](cw::group &group)
    cw::with_group([](cw::group) {});
    // any: [&](cw::scope &scope)
    cw::timeout(1s, [](int) {});
    // any: an offloaded function takes no parameters
    cw::offload([](int) {});
    // any: a generator's body is [](auto &yield)
    cw::generator<int> numbers([] {});
    // any: [](auto &yield, In first)
    cw::coroutine<int, int> sums([](auto &) {});
}
