// A task that can be joined for its value, or cancelled alone.
#ifndef COWEAVE_CPP_TASK_HANDLE_HPP
#define COWEAVE_CPP_TASK_HANDLE_HPP

#include "push_macros.hpp"

#include "spawn.hpp"

namespace cw {
inline namespace CW_DIALECT_ {

namespace detail {

template <class T> struct task_state {
    /// Null once it is joined or detached.
    cw_task *handle = nullptr;
    slot<T> ended;
};

} // namespace detail

/// What `start` returns. Destroying it detaches the task, which its group still waits for.
template <class T = void> class task_handle {
  public:
    task_handle() = default;
    explicit task_handle(std::shared_ptr<detail::task_state<T>> state) noexcept
        : state_(std::move(state)) {}
    task_handle(task_handle &&) noexcept = default;

    task_handle &operator=(task_handle &&other) noexcept {
        auto state = std::move(other.state_);
        detach();
        state_ = std::move(state);
        return *this;
    }

    ~task_handle() {
        detach();
    }

    /// False once it is joined, detached or moved from.
    explicit operator bool() const noexcept {
        return native_handle() != nullptr;
    }

    /// Waits for the task to end, and returns what it returned or rethrows what it threw. If this
    /// wait is cancelled, the task is unaffected and can still be joined.
    template <unsigned M = 0> auto join(mode<M> how = mode<M>()) {
        return detail::wait(how, [state = state_, handle = native_handle()]() -> result<T> {
            int code = 0;
            if (const int status = cw_task_join(handle, &code); status != 0)
                return detail::failure{status};
            state->handle = nullptr;
            // The loop has failures of its own for a task, such as leaving a scope open.
            if (code < 0 && (!state->ended || state->ended->value))
                return detail::failure{code};
            if (code < 0 && state->ended->exception)
                detail::report("a task that threw also failed", code);
            return state->ended->take();
        });
    }

    /// Cancels this task alone. Its join then fails with `errc::cancelled`, if it was cut short.
    auto cancel() {
        return detail::check_status(cw_task_cancel(native_handle()));
    }

    bool has_ended() const noexcept {
        return !*this || cw_task_has_ended(native_handle()) == 1;
    }

    /// Makes the task an ordinary one of its group. If it has failed already, the hook is told.
    void detach() noexcept {
        if (*this) {
            detail::report_if_failed("a task could not be detached",
                                     cw_task_detach(std::exchange(state_->handle, nullptr)));
            if (auto &ended = state_->ended; ended && ended->exception)
                detail::report("a task threw and was never joined", ended->code(),
                               ended->exception);
        }
        state_.reset();
    }

    cw_task *native_handle() const noexcept {
        return state_ ? state_->handle : nullptr;
    }

  private:
    std::shared_ptr<detail::task_state<T>> state_;
};

namespace detail {

template <unsigned M, class Body>
auto start(mode<M> how, const group_ptr &group, std::optional<options> settings, Body body) {
    using T = value_of<function_of<Body> &>;
    auto state = std::make_shared<task_state<T>>();
    spawn_call launch(group, std::move(settings), std::move(body),
                      [state](const group_ptr &group, outcome<T> &ended) noexcept {
                          if (!state->handle)
                              return fail_group(group, ended.code(), ended.exception);
                          // The handle rethrows or reports an exception, so the loop must not.
                          const int code = state->ended.put(ended);
                          return state->ended->exception ? 0 : code;
                      });
    return wait(how, [state, launch = std::move(launch)]() mutable {
        return result_of<task_handle<T>>(launch(&state->handle), state);
    });
}

} // namespace detail

/// Like `cw::spawn`, and returns a `task_handle`.
template <class Body, unsigned M = 0> auto start(Body body, mode<M> how = mode<M>()) {
    return detail::start(how, nullptr, std::nullopt, std::move(body));
}

template <class Body, unsigned M = 0>
auto start(Body body, const options &settings, mode<M> how = mode<M>()) {
    return detail::start(how, nullptr, settings, std::move(body));
}

} // namespace CW_DIALECT_
} // namespace cw

#include "pop_macros.hpp"

#endif
