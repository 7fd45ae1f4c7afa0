// C++'s exception state belongs to the coroutine or task that has the exception.
#include "support.h"
#include <exception>
#include <mutex>
#include <stdexcept>
#include <string>
#include <thread>

static std::string current_message() {
    try {
        throw;
    } catch (const std::exception &error) {
        return error.what();
    }
}

static void *yield_while_handling(cw_coro *self, void *message) {
    CHECK(!std::current_exception());
    try {
        throw std::runtime_error(static_cast<const char *>(message));
    } catch (...) {
        OK(cw_coro_yield(self, nullptr, nullptr));
        CHECK(current_message() == static_cast<const char *>(message));
    }
    return nullptr;
}

TEST(each_side_keeps_the_exception_that_it_is_handling) {
    char names[2][8] = {"first", "second"};
    cw_coro *co[2];
    try {
        throw std::runtime_error("outer");
    } catch (...) {
        for (int i = 0; i < 2; i++) {
            OK(cw_coro_create(&co[i], yield_while_handling, names[i], nullptr));
            EQUAL(cw_coro_resume(co[i], nullptr, nullptr), CW_YIELDED);
            CHECK(current_message() == "outer");
        }
    }
    for (cw_coro *each : co) {
        CHECK(!std::current_exception());
        EQUAL(cw_coro_resume(each, nullptr, nullptr), CW_DONE);
        OK(cw_coro_destroy(each));
    }
}

struct WaitsWhenDestroyed {
    ~WaitsWhenDestroyed() {
        EQUAL(std::uncaught_exceptions(), 1);
        OK(cw_pause());
        EQUAL(std::uncaught_exceptions(), 1);
    }
};

static int throw_and_wait(void *) {
    EQUAL(std::uncaught_exceptions(), 0);
    try {
        WaitsWhenDestroyed guard;
        note('t');
        throw 1;
    } catch (int) {
        note('c');
    }
    return 0;
}

TASK_TEST(a_task_throws_while_another_waits_in_its_unwinding) {
    cw_group *group = open_group(0, 0);
    OK(cw_spawn(group, throw_and_wait, nullptr, nullptr));
    OK(cw_spawn(group, throw_and_wait, nullptr, nullptr));
    OK(cw_group_join(group));
    HAPPENED("ttcc");
}

static void *hold_a_lock(cw_coro *self, void *mutex) {
    try {
        std::lock_guard<std::mutex> guard(*static_cast<std::mutex *>(mutex));
        if (cw_coro_yield(self, nullptr, nullptr) == CW_ECANCELED)
            throw 1;
    } catch (...) {
        note('c');
    }
    return nullptr;
}

TEST(destroy_releases_a_lock_guard) {
    std::mutex mutex;
    cw_coro *co;
    OK(cw_coro_create(&co, hold_a_lock, &mutex, nullptr));
    EQUAL(cw_coro_resume(co, nullptr, nullptr), CW_YIELDED);
    OK(cw_coro_destroy(co));
    HAPPENED("c");
    CHECK(mutex.try_lock());
    mutex.unlock();
}

TEST(an_exception_that_is_being_handled_moves_to_another_thread_with_its_coroutine) {
    char name[] = "moved";
    cw_coro *co;
    OK(cw_coro_create(&co, yield_while_handling, name, nullptr));
    EQUAL(cw_coro_resume(co, nullptr, nullptr), CW_YIELDED);
    OK(cw_coro_detach(co));
    std::thread([co] {
        OK(cw_coro_attach(co));
        EQUAL(cw_coro_resume(co, nullptr, nullptr), CW_DONE);
        CHECK(!std::current_exception());
        OK(cw_coro_destroy(co));
    }).join();
    CHECK(!std::current_exception());
}
