// Streams over a transport of the user's own.
#include "support.hpp"

namespace low = cw::lowlevel;

/// Flips bits in both directions, and writes at most three bytes at a time.
class scrambler : public low::transport {
    low::poll_result<std::size_t> read(low::waiter &self, void *buffer, std::size_t size) override {
        auto count = low::poll_read(inner(), self, buffer, size);
        if (!count)
            return count.propagate();
        flip(static_cast<char *>(buffer), *count);
        return *count;
    }

    low::poll_result<std::size_t> write(low::waiter &self, const void *data,
                                        std::size_t length) override {
        std::string part(static_cast<const char *>(data), std::min<std::size_t>(length, 3));
        flip(part.data(), part.size());
        return low::poll_write(inner(), self, part.data(), part.size());
    }

    static void flip(char *bytes, std::size_t count) {
        for (std::size_t i = 0; i < count; i++)
            bytes[i] ^= 0x20;
    }

    token alive_{0};
};

/// Throws once, from the function whose name it is given.
class thrower : public low::transport {
  public:
    explicit thrower(std::string name) : name_(std::move(name)) {}

  private:
    low::poll_result<std::size_t> read(low::waiter &, void *, std::size_t) override {
        return throw_in("read"), 0;
    }
    low::poll_result<std::size_t> write(low::waiter &, const void *, std::size_t size) override {
        return throw_in("write"), size;
    }
    low::poll_result<> flush(low::waiter &) override {
        return throw_in("flush"), cw::result<>();
    }
    low::poll_result<> shutdown(low::waiter &) override {
        return throw_in("shutdown"), cw::result<>();
    }
    low::poll_result<> close(low::waiter &) override {
        return throw_in("close"), cw::result<>();
    }

    void throw_in(const std::string &function) {
        if (function == name_)
            throw std::logic_error("from " + std::exchange(name_, ""));
    }

    std::string name_;
};

static cw::stream scrambled(cw::stream inner) {
    return low::make_stream(std::make_unique<scrambler>(), std::move(inner));
}

static cw::stream throwing_in(const char *function) {
    return low::make_stream(std::make_unique<thrower>(function));
}

#define THROWN_FROM(function, ...)                                                                 \
    CATCHES(const std::logic_error &e, contains(e.what(), "from " function), __VA_ARGS__)

TASK_TEST(a_layered_stream_changes_the_bytes_and_owns_its_inner_stream) {
    auto ends = cw::stream_pair();
    const int fd = ends.first.fd();
    cw::stream near = scrambled(std::move(ends.first));
    EQUAL(near.fd(), fd);
    near.writev({"hel", "lo"});
    near.shutdown(cw::sides::write);
    CHECK(ends.second.read_line() == "HELLO" && !ends.second.read_line());
    CUT_SHORT(near.read(8));
    cw::spawn(body([&] { ends.second.write("BACK*"); }));
    CHECK(near.read_line() == "back");
    near.close();
    EQUAL(token::alive, 0);
    CHECK(fcntl(fd, F_GETFD) < 0);
}

TASK_TEST(what_a_transport_does_not_override_passes_through_or_is_refused) {
    auto ends = cw::stream_pair_in_memory();
    cw::stream same = low::make_stream(std::make_unique<low::transport>(), std::move(ends.first));
    same.write("out");
    ends.second.write("in");
    CHECK(!ends.first && ends.second.read(8) == "out" && same.read(8) == "in");
    cw::stream nothing = low::make_stream(std::make_unique<low::transport>());
    FAILS(std::errc::bad_file_descriptor, nothing.read(1));
    FAILS(std::errc::bad_file_descriptor, nothing.write("x"));
}

TEST(a_refused_transport_is_destroyed_and_leaves_the_inner_stream) {
    auto ends = cw::stream_pair();
    FAILS(cw::errc::invalid, low::make_stream(nullptr, std::move(ends.first)));
    FAILS(cw::errc::invalid, scrambled(cw::stream()));
    std::thread([&] {
        FAILS(cw::errc::thread,
              low::make_stream(std::make_unique<scrambler>(), std::move(ends.first)));
    }).join();
    CHECK(ends.first && token::alive == 0);
}

TASK_TEST(a_transports_exception_is_rethrown_by_the_streams_call_through_any_layers) {
    catch_reports();
    THROWN_FROM("read", throwing_in("read").read(1));
    THROWN_FROM("read", scrambled(throwing_in("read")).read_line());
    THROWN_FROM("write", scrambled(throwing_in("write")).write("x"));
    THROWN_FROM("flush", throwing_in("flush").writev({"x"}));
    THROWN_FROM("shutdown", throwing_in("shutdown").shutdown(cw::sides::write));
    THROWN_FROM("close", scrambled(throwing_in("close")).close());
    EQUAL(reports.count, 0);
}

TASK_TEST(a_transports_exception_that_no_call_rethrows_goes_to_the_hook) {
    catch_reports();
    cw_stream *const theirs = throwing_in("write").release_handle();
    EQUAL(cw_write(theirs, "x", 1, nullptr), CW_EEXCEPTION);
    OK(cw_stream_close(theirs));
    CHECK(reports.count == 1 && contains(reports.message, "from write"));
    std::string all;
    cw::set_error_hook([&](std::error_code, std::string_view message) { all += message; });
    throwing_in("close");
    CHECK(contains(all, "from close"));
    cw::set_error_hook(nullptr);
}

TASK_TEST(a_streams_poll_is_a_case_of_a_select) {
    auto ends = cw::stream_pair_in_memory();
    const cw::stream near = scrambled(std::move(ends.first));
    char byte = 0;
    const auto next = [&](low::waiter &self) {
        auto count = low::poll_read(near, self, &byte, 1);
        CHECK(count.is_pending() == !count && !count.error());
        return count;
    };
    cw::channel<int> idle;
    cw::spawn(body([&] { ends.second.write("a"); }));
    CHECK(*std::get<1>(cw::select(cw::on_recv(idle), cw::on_wait(next))) == 1 && byte == 'A');
}

#if __cplusplus >= 202002L

static cw::task<> await_own_streams() {
    auto ends = cw::stream_pair_in_memory(4);
    cw::stream near = scrambled(std::move(ends.first)), far = scrambled(std::move(ends.second));
    const std::string line(1000, 'x');
    cw::spawn([&]() -> cw::task<> {
        co_await far.write(line, cw::async);
        co_await far.shutdown(cw::sides::write, cw::async);
    });
    CHECK(co_await near.read_line(cw::async) == line);
    cw::stream broken = throwing_in("read");
    THROWN_FROM("read", co_await broken.read(1, cw::async));
}

TEST(a_stream_of_ones_own_can_be_awaited) {
    cw::run(await_own_streams());
}

#endif
