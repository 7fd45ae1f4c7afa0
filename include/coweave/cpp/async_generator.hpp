// A C++20 coroutine that yields values, and may wait between them.
#ifndef COWEAVE_CPP_ASYNC_GENERATOR_HPP
#define COWEAVE_CPP_ASYNC_GENERATOR_HPP

#include "push_macros.hpp"

#include "task.hpp"

namespace cw {
inline namespace CW_DIALECT_ {

template <class T> class async_generator;

namespace detail {

template <class T> struct generator_promise : promise_base {
    /// Holds the value until the consumer has taken it.
    struct yield_awaiter {
        bool await_ready() const noexcept {
            return is_refused;
        }
        void await_suspend(std::coroutine_handle<generator_promise> self) noexcept {
            self.promise().yielded = std::addressof(value);
            self.promise().leave();
        }
        void await_resume() const {
            if (is_refused)
                raise(CW_ESCOPE);
        }

        yield_awaiter(T &&given, bool refused) : value(std::move(given)), is_refused(refused) {}

        T value;
        bool is_refused;
    };

    /// A body that uses codes returns when it is cancelled, so a return in a cancelled task fails
    /// the consumer's wait. The driver makes that wait, since even a refusal may end the turn.
    struct return_to_consumer : std::suspend_always {
        void await_suspend(std::coroutine_handle<generator_promise> self) noexcept {
            generator_promise &body = self.promise();
            body.leave();
            if (!body.exception && cw_task_cancelled())
                body.chain->wait = body.refusal;
        }
    };

    async_generator<T> get_return_object() noexcept {
        return async_generator<T>(std::coroutine_handle<generator_promise>::from_promise(*this));
    }

    /// A scope that stayed open across the yield would cancel the consumer.
    yield_awaiter yield_value(T value) {
        return yield_awaiter(std::move(value), cw_task_scope_stamp() != consumers_scope);
    }

    void return_void() const noexcept {}
    return_to_consumer final_suspend() const noexcept {
        return {};
    }

    T *yielded = nullptr;
    /// The consumer's awaiter, while the body runs.
    pending_wait *refusal = nullptr;
    std::uint64_t consumers_scope = 0;
    bool is_running = false;
    bool was_cancelled = false;
};

/// A request for a generator's next value that has not begun.
template <unsigned M, class T> struct [[nodiscard(CW_NOT_AWAITED_)]] next_value {
    explicit next_value(std::coroutine_handle<generator_promise<T>> from) noexcept : frame(from) {}

    std::coroutine_handle<generator_promise<T>> frame;
};

template <unsigned M, class T> inline constexpr bool is_awaitable<next_value<M, T>> = true;

template <unsigned M, class T> struct awaited<next_value<M, T>> {
    using type = return_type<M, std::optional<T>>;
};

/// Runs a generator to its next yield, as a part of the consumer's chain of coroutines.
template <unsigned M, class T> class next_awaiter final : pending_wait {
  public:
    next_awaiter(next_value<M, T> &wanted, driver &chain) noexcept
        : frame_(wanted.frame), driver_(chain) {}

    bool await_ready() noexcept {
        if (!frame_ || frame_.promise().is_running)
            code_ = CW_ESTATE;
        else if (frame_.promise().was_cancelled)
            code_ = CW_ECANCELED;
        return code_ < 0 || frame_.done();
    }

    void await_suspend(std::coroutine_handle<> consumer) noexcept {
        if (cw_task_cancelled()) {
            driver_.wait = this;
            driver_.next = consumer;
            return;
        }
        auto &body = frame_.promise();
        body.is_running = has_run_ = true;
        body.consumers_scope = cw_task_scope_stamp();
        body.refusal = this;
        body.enter(driver_, frame_, consumer);
    }

    return_type<M, std::optional<T>> await_resume() {
        return unwrap<M>(has_run_ ? take() : result_of<std::optional<T>>(code_));
    }

  private:
    /// In a cancelled task any wait is refused, and tells the scope that it cut something short.
    bool poll(driver &chain) noexcept override {
        chain.begin_wait();
        code_ = cw_sleep(1);
        chain.end_wait();
        return code_ != CW_PENDING;
    }

    result<std::optional<T>> take() {
        auto &body = frame_.promise();
        body.is_running = false;
        if (!frame_.done())
            return std::optional<T>(std::move(*body.yielded));
        auto ended = attempt([&]() -> result<> {
            if (body.exception)
                std::rethrow_exception(std::exchange(body.exception, nullptr));
            return result_of(code_);
        });
        body.was_cancelled = ended.code() == CW_ECANCELED;
        return result_of<std::optional<T>>(ended.take().error().value());
    }

    std::coroutine_handle<generator_promise<T>> frame_;
    driver &driver_;
    int code_ = 0;
    bool has_run_ = false;
};

template <unsigned M, class T> auto awaiter_for(next_value<M, T> &wanted, driver &chain) noexcept {
    return next_awaiter<M, T>(wanted, chain);
}

} // namespace detail

/// A C++20 coroutine that can `co_yield` a `T`, and `co_await` whatever a `cw::task` can. It runs
/// only when a value is asked for, as a part of the task that asks and inside that task's scopes.
///
/// Destroying it destroys its variables. A `co_yield` fails with `errc::scope` while a `cw::scope`
/// of the body is open.
///
/// GCC 12.2 destroys twice what an aggregate owns, if it is written inside the operand of a
/// `co_yield`. Put it in a variable first.
template <class T> class [[nodiscard]] async_generator {
    static_assert(std::is_object_v<T>, "use a pointer or std::reference_wrapper");

  public:
    using promise_type = detail::generator_promise<T>;

    async_generator(async_generator &&other) noexcept
        : frame_(std::exchange(other.frame_, nullptr)) {}

    async_generator &operator=(async_generator other) noexcept {
        std::swap(frame_, other.frame_);
        return *this;
    }

    ~async_generator() {
        if (frame_ && frame_.promise().is_running)
            detail::report("a generator was destroyed while it ran, and is leaked", CW_ESTATE);
        else if (frame_)
            frame_.destroy();
    }

    /// False once it is moved from.
    explicit operator bool() const noexcept {
        return static_cast<bool>(frame_);
    }

    /// Waits for the next value, as a `std::optional` that is empty at the end. An exception that
    /// leaves the body is rethrown here. Fails with `errc::state` while another task is waiting.
    ///
    /// If a cancellation ends the body, every later call fails with `errc::cancelled`: the values
    /// that it had left are lost, and that must not look like the end.
    template <unsigned M = 0> auto next(mode<M> = mode<M>()) {
        if constexpr ((M & detail::async_bit) != 0)
            return detail::next_value<M, T>(frame_);
        else
            return detail::as_task(detail::next_value<M, T>(frame_)).wait();
    }

  private:
    friend promise_type;

    explicit async_generator(std::coroutine_handle<promise_type> frame) noexcept : frame_(frame) {}

    std::coroutine_handle<promise_type> frame_;
};

} // namespace CW_DIALECT_
} // namespace cw

#include "pop_macros.hpp"

#endif
