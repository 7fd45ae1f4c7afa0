// Awaiting another library's awaitable.
//
// That library may resume its awaiter on any thread, outside any task. So a coroutine of no task
// awaits it, and completes a future for which the task waits.
#ifndef COWEAVE_CPP_FOREIGN_HPP
#define COWEAVE_CPP_FOREIGN_HPP

#include "push_macros.hpp"

#include "future.hpp"
#include "scope.hpp"
#include "task.hpp"

namespace cw {
inline namespace CW_DIALECT_ {

namespace detail {

/// The right to end an `await_outside`, once, from any thread. Destroying it first gives
/// `errc::closed`.
template <class T> class completion {
  public:
    completion(slot<T> &ended, promise<> &&done) noexcept
        : ended_(&ended), done_(std::move(done)) {}

    /// The task may be gone by the time that this returns.
    void operator()(outcome<T> &&ended) {
        ended_->put(ended);
        done_.complete();
    }

  private:
    slot<T> *ended_;
    promise<> done_;
};

/// Stands for the `cancel` of an operation that has none.
struct cannot_cancel {};

/// Whether another library has thrown `exception` to say that its operation was cancelled.
inline bool means_cancelled([[maybe_unused]] const std::exception_ptr &exception) noexcept {
#ifdef __cpp_exceptions
    try {
        if (exception)
            std::rethrow_exception(exception);
    } catch (const std::system_error &error) {
        return error.code() == std::errc::operation_canceled;
    } catch (...) {
    }
#endif
    return false;
}

#if defined(__GNUC__) && !defined(__clang__)
#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wsubobject-linkage"
#endif

/// Calls `start(completion<T>)`, and waits for that completion whatever is cancelled, since the
/// operation may borrow from the task. A cancellation only calls `cancel()`.
template <unsigned M, class T, class Start, class Cancel>
task<return_type<M, T>> await_outside(Start start, Cancel cancel) {
    if (cw_task_id() == 0 || cw_task_cancelled()) {
        auto refusal = wait_on(async | codes, cw_sleep, 1);
        const result<> refused = co_await unlisted(refusal);
        co_return unwrap<M>(result<T>(refused.error()));
    }
    slot<T> ended;
    promise<> done;
    if (!done)
        co_return unwrap<M>(result<T>(done.error()));
    future<> is_done = done.get_future();
    start(completion<T>(ended, std::move(done)));

    bool was_asked_to_stop = false;
    if constexpr (!std::is_same_v<Cancel, cannot_cancel>) {
        auto until_cancelled = is_done.wait(async | codes);
        (void)co_await unlisted(until_cancelled);
        was_asked_to_stop = !is_done.is_complete();
        if (was_asked_to_stop) {
            if (const auto asked = attempt(cancel); asked.code() < 0)
                report("an operation could not be cancelled", asked.code(), asked.exception);
        }
    }
    do {
        const scope to_the_end(forever, shielded);
        auto until_done = is_done.wait(async | codes);
        (void)co_await unlisted(until_done);
    } while (!is_done.is_complete());

    if (!ended)
        co_return unwrap<M>(result<T>(errc::closed));
    if (was_asked_to_stop && means_cancelled(ended->exception))
        co_return unwrap<M>(result<T>(errc::cancelled));
    co_return unwrap<M>(ended->take());
}

/// The type of a coroutine that starts at once, and frees itself.
struct unowned {
    struct promise_type {
        unowned get_return_object() const noexcept {
            return {};
        }
        std::suspend_never initial_suspend() const noexcept {
            return {};
        }
        std::suspend_never final_suspend() const noexcept {
            return {};
        }
        void return_void() const noexcept {}
        void unhandled_exception() const noexcept {
            std::terminate();
        }
    };
};

/// Only for its type, which is that of the awaiter that `co_await` finds.
template <class Awaitable> decltype(auto) awaiter_of(Awaitable &&awaitable) {
    if constexpr (requires { std::forward<Awaitable>(awaitable).operator co_await(); })
        return std::forward<Awaitable>(awaitable).operator co_await();
    else if constexpr (requires { operator co_await(std::forward<Awaitable>(awaitable)); })
        return operator co_await(std::forward<Awaitable>(awaitable));
    else
        return (awaitable);
}

template <class Awaitable>
using foreign_value = std::decay_t<decltype(awaiter_of(std::declval<Awaitable>()).await_resume())>;

template <class T, class Awaitable> unowned relay(Awaitable &&awaitable, completion<T> complete) {
    // The awaiter is destroyed before the completion, which lets the task free the awaitable.
    std::optional<outcome<T>> ended;
#ifdef __cpp_exceptions
    try {
#endif
        if constexpr (std::is_void_v<T>) {
            co_await static_cast<Awaitable &&>(awaitable);
            ended.emplace(result<>());
        } else {
            T value = co_await static_cast<Awaitable &&>(awaitable);
            ended.emplace(result<T>(std::in_place, std::move(value)));
        }
#ifdef __cpp_exceptions
    } catch (...) {
        ended.emplace(failure{CW_EEXCEPTION}, std::current_exception());
    }
#endif
    complete(std::move(*ended));
}

/// The `start` of an awaitable, which it owns unless `Awaitable` is a reference.
template <class Awaitable> struct start_relay {
    explicit start_relay(Awaitable &&given) : awaitable(std::forward<Awaitable>(given)) {}

    template <class T> void operator()(completion<T> complete) {
        relay(std::forward<Awaitable>(awaitable), std::move(complete));
    }

    Awaitable awaitable;
};

#if defined(__GNUC__) && !defined(__clang__)
#pragma GCC diagnostic pop
#endif

} // namespace detail

/// Returns a `cw::task` that awaits another library's `awaitable`, and gives its value or rethrows
/// its exception. That library may resume on any thread; the task goes on in its own.
///
/// An operation that has begun is always waited for, so it may borrow. A cancellation calls
/// `cancel()`, which should make it end soon. If it then throws a `std::system_error` that equals
/// `std::errc::operation_canceled`, the wait counts as cancelled.
template <class Awaitable, class Cancel, unsigned M = 0,
          std::enable_if_t<!detail::is_mode<Cancel>, int> = 0>
auto foreign(Awaitable &&awaitable, Cancel cancel, mode<M> = mode<M>()) {
    return detail::await_outside<M, detail::foreign_value<Awaitable>>(
        detail::start_relay<Awaitable>(std::forward<Awaitable>(awaitable)), std::move(cancel));
}

/// For an operation that cannot be cancelled. It runs to its end, and the next wait is cut short.
template <class Awaitable, unsigned M = 0>
auto foreign(Awaitable &&awaitable, mode<M> how = mode<M>()) {
    return foreign(std::forward<Awaitable>(awaitable), detail::cannot_cancel(), how);
}

} // namespace CW_DIALECT_
} // namespace cw

#include "pop_macros.hpp"

#endif
