// A value or a failure that arrives later, from any thread.
#ifndef COWEAVE_CPP_FUTURE_HPP
#define COWEAVE_CPP_FUTURE_HPP

#include "push_macros.hpp"

#include "child.hpp"
#include "owner.hpp"
#include <atomic>

namespace cw {
inline namespace CW_DIALECT_ {

template <class T = void> class promise;
class dependency;

namespace detail {

class dependent_child;

/// How a promise ended. Unlike the value, which a wait may take, this does not change afterwards.
struct future_status {
    int code = 0;
    std::exception_ptr exception;
    std::atomic<bool> was_received{false};
};

/// What a promise leaves for its future. The last of the two to let go reports a failure that no
/// wait has received.
template <class T> struct future_state : slot<T>, future_status {
    ~future_state() {
        if (!*this || was_received)
            return;
        // A promise may pass on a cancellation, as a code or an exception, and that is no failure.
        const int cause =
            exception ? attempt([&] { std::rethrow_exception(exception); }).code() : code;
        if (cause < 0 && cause != CW_ECANCELED && cause != CW_ECLOSED)
            report("a future failed and was never waited for", cause, exception);
    }

    void settle(outcome<T> &ended) noexcept {
        code = this->put(ended);
        exception = (*this)->exception;
    }
};

} // namespace detail

/// The waiting end. It and its promise may be destroyed in either order.
template <class T = void> class future : public detail::owner<cw_future, cw_future_destroy> {
  public:
    future() = default;

    /// Waits until it is complete, and returns a copy of the value or rethrows the failure. Every
    /// wait gets the same answer.
    template <unsigned M = 0> auto wait(mode<M> how = mode<M>()) {
        static_assert(std::is_copy_constructible_v<detail::stored<T>>,
                      "a move-only value has one receiver: use take");
        return when_complete(
            how, [](detail::slot<T> &ended) { return detail::outcome<T>(*ended).take(); });
    }

    /// Like `wait`, but moves the value out. Later waits fail with `errc::state`.
    template <unsigned M = 0> auto take(mode<M> how = mode<M>()) {
        return when_complete(how, [](detail::slot<T> &ended) {
            result<T> value = ended->take();
            if (value)
                ended.reset();
            return value;
        });
    }

    /// Whether a wait would end at once.
    bool is_complete() const noexcept {
        return handle_ && cw_future_try_wait(handle_, nullptr) != CW_EWOULDBLOCK;
    }

  private:
    friend promise<T>;
    friend dependency;
    friend detail::dependent_child;

    template <unsigned M, class Get> auto when_complete(mode<M> how, Get get) {
        return detail::wait(how, [get, handle = handle_, ended = ended_]() -> result<T> {
            const int status = cw_future_wait(handle, nullptr);
            if (status != 0 || !*ended)
                return detail::failure{status != 0 ? status : CW_ESTATE};
            ended->was_received = true;
            return get(*ended);
        });
    }

    // The C future carries nothing. It orders the promise's write of this before any read.
    std::shared_ptr<detail::future_state<T>> ended_;
};

namespace detail {

inline int break_promise(cw_promise *handle) noexcept {
    return cw_promise_fail(handle, CW_ECLOSED);
}

} // namespace detail

/// The right to complete a future, once, from any thread. If it is destroyed first, the future
/// fails with `errc::closed`.
template <class T> class promise : public detail::owner<cw_promise, detail::break_promise> {
  public:
    promise() : ended_(std::make_shared<detail::future_state<T>>()) {
        future_.ended_ = ended_;
        construct(
            [&](cw_promise **out) { return cw_future_create(&future_.handle_, out, nullptr); });
    }

    /// The second call gives an empty future.
    future<T> get_future() noexcept {
        return std::move(future_);
    }

    /// Makes the value of `args`, and wakes the waiters.
    template <class... Args> auto complete(Args &&...args) {
        return finish(result<T>(std::in_place, std::forward<Args>(args)...));
    }

    /// A failure that no wait receives goes to the error hook, unless it is `cancelled` or
    /// `closed`.
    auto fail(std::error_code error) {
        const int code = detail::code_of(error);
        return code < 0 ? finish(detail::failure{code}) : detail::check_status(CW_EINVAL);
    }

    auto fail(std::exception_ptr exception) {
        return exception ? finish({detail::failure{CW_EEXCEPTION}, std::move(exception)})
                         : detail::check_status(CW_EINVAL);
    }

  private:
    decltype(detail::check_status(0)) finish(detail::outcome<T> ended) {
        if (!handle_)
            return detail::check_status(CW_ESTATE);
        // Let go of first, so that the value is destroyed with the future if that is still there.
        std::exchange(ended_, nullptr)->settle(ended);
        return detail::check_status(cw_promise_complete(release_handle(), nullptr));
    }

    std::shared_ptr<detail::future_state<T>> ended_;
    future<T> future_;
};

} // namespace CW_DIALECT_
} // namespace cw

#include "pop_macros.hpp"

#endif
