// What the C++ tests share, on top of the C tests' harness.
#ifndef SUPPORT_HPP
#define SUPPORT_HPP

#include "../c/support.h"
#include <atomic>
#include <coweave.hpp>
#include <stdexcept>
#include <thread>

// The files are included into one, and GCC mistakes them for headers that several would share.
#ifndef __clang__
#pragma GCC diagnostic ignored "-Wsubobject-linkage"
#endif

using namespace std::chrono_literals;

// Every body has this type, so that each of the header's templates is compiled once.
using body = std::function<void()>;

/// Notes its letter when it is destroyed.
struct noted {
    explicit noted(char given) : letter(given) {}
    noted(const noted &) = delete;
    ~noted() {
        note(letter);
    }

    char letter;
};

/// A move-only value that counts how many of its kind exist.
struct token {
    explicit token(int given) : number(given) {
        alive++;
    }
    token(token &&other) noexcept : number(std::exchange(other.number, -1)) {
        alive++;
    }
    token &operator=(token &&other) noexcept {
        number = std::exchange(other.number, -1);
        return *this;
    }
    ~token() {
        alive--;
    }

    static inline std::atomic<int> alive{0};
    int number;
};

/// No `std::exception`, so only its own type catches it.
struct oops {
    int number;
};

inline bool contains(const std::string &text, const std::string &part) {
    return text.find(part) != std::string::npos;
}

#ifdef __cpp_exceptions

#define CATCHES(handler, condition, ...)                                                           \
    do {                                                                                           \
        try {                                                                                      \
            (void)(__VA_ARGS__);                                                                   \
            CHECK(!"it throws");                                                                   \
        } catch (handler) {                                                                        \
            CHECK(condition);                                                                      \
        }                                                                                          \
    } while (0)

#define THROWS_OOPS(expected, ...) CATCHES(const oops &e, e.number == (expected), __VA_ARGS__)
#define FAILS(error, ...) CATCHES(const std::system_error &e, e.code() == (error), __VA_ARGS__)

inline void in_group(const std::function<void(cw::group &)> &block,
                     const cw::group_options &settings = {}) {
    cw::with_group(settings, block);
}

inline void within(cw::interval time, const body &block) {
    cw::timeout(time, block);
}

/// Like TASK_TEST, on a virtual clock, for a test that counts on what happens before a deadline.
#define SIMULATED_TEST(test)                                                                       \
    static void test##_body();                                                                     \
    TEST(test) {                                                                                   \
        cw::simulation().run(body(test##_body));                                                   \
    }                                                                                              \
    static void test##_body()

#define CUT_SHORT(...) FAILS(cw::errc::timed_out, within(2ms, [&] { (void)(__VA_ARGS__); }))

#endif

#endif
