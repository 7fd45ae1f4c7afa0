// A program that aborts with chains of awaits for gdb to show. The test knows its line numbers.
#include <coweave.hpp>

static cw::task<> read_request() {
    co_await cw::sleep(std::chrono::hours(1), cw::async);
}

static cw::task<> serve() {
    co_await cw::timeout(std::chrono::hours(2), read_request());
}

static cw::task<> crash() {
    co_return std::abort();
}

static cw::task<> crash_later() {
    co_await crash();
}

int main() {
    cw::run([] {
        cw::spawn(serve());
        cw::spawn(crash_later());
        cw::pause();
    });
}
