// The example of docs/asio.md.
#include <coweave/asio.hpp>

#include <boost/asio/co_spawn.hpp>
#include <boost/asio/steady_timer.hpp>
#include <boost/asio/use_awaitable.hpp>

namespace asio = boost::asio;
using namespace std::chrono_literals;

// A task awaits Asio. Its timeout cancels the timer.
static cw::task<bool> times_out(asio::io_context &io) {
    asio::steady_timer timer(io, 1h);
    const auto waited = co_await cw::timeout(5ms, timer.async_wait(cw::use_task(timer)), cw::codes);
    co_return waited.error() == cw::errc::timed_out;
}

// Asio awaits a task.
static asio::awaitable<bool> ask(cw::asio_loop &loop, asio::io_context &io) {
    co_return co_await loop.async_spawn(times_out(io), asio::use_awaitable);
}

int main() {
    asio::io_context io;
    cw::asio_loop loop(io);
    bool answer = false;
    asio::co_spawn(io, ask(loop, io), [&](std::exception_ptr, bool given) { answer = given; });
    io.run();
    return answer ? 0 : 1;
}
