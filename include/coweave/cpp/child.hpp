// Running a C++ function or a cw::task as a task of the C library, and keeping its outcome.
#ifndef COWEAVE_CPP_CHILD_HPP
#define COWEAVE_CPP_CHILD_HPP

#include "push_macros.hpp"

#include "mode.hpp"
#include "options.hpp"

namespace cw {
inline namespace CW_DIALECT_ {

namespace detail {

/// A `task<T>` that is under way. It is defined under C++20.
template <class Task> class running;

template <class Awaitable> struct awaited;
template <unsigned M, class Call> struct awaited<awaitable<M, Call>> {
    using type = return_type<M, value_of<Call &>>;
};

template <class Awaitable> task<typename awaited<Awaitable>::type> as_task(Awaitable wait);

/// Makes a function of a task or a wait, so that every body is called. One that is refused gets a
/// stand-in, so that one message is all that the compiler gives.
template <class Body> auto as_function([[maybe_unused]] Body body) {
    if constexpr (is_awaitable<Body>) {
        return as_function(as_task(std::move(body)));
    } else if constexpr (is_task<Body>) {
        return [body = std::move(body)]() mutable { return std::move(body); };
    } else if constexpr (std::is_invocable_v<Body &>) {
        return body;
    } else if constexpr (is_mode<Body>) {
        static_assert(never<Body>, "cw::async and cw::codes come first in gather and race, as in "
                                   "cw::gather(cw::async, one, other), and elsewhere last");
        return [] {};
    } else {
        static_assert(never<Body>, "a task's function takes no parameters: capture what it needs, "
                                   "as in [=] { return work(argument); }");
        return [] {};
    }
}

template <class Body> using function_of = decltype(as_function(std::declval<Body>()));

/// A body that is to run as a task, with its type erased. The loop owns it from a successful spawn
/// to its last step.
class child {
  public:
    explicit child(bool stackless) noexcept : is_stackless_(stackless) {}
    child(const child &) = delete;
    child &operator=(const child &) = delete;
    virtual ~child() = default;

    /// With `handle`, it is `cw_task_start`, and without, `cw_spawn`. Either may wait.
    static int launch(std::unique_ptr<child> &self, cw_group *group, const options *settings,
                      cw_task **handle = nullptr) noexcept {
        return spawn_with(self, settings, [&](child *state, const cw_options *given) {
            if (state->is_stackless_)
                return handle ? cw_task_start_pt(handle, group, enter, state)
                              : cw_spawn_pt(group, enter, state);
            return handle ? cw_task_start(handle, group, enter, state, given)
                          : cw_spawn(group, enter, state, given);
        });
    }

    /// The same for `cw_parallel_spawn`. The child may have ended by the time that it returns.
    static int launch(std::unique_ptr<child> &self, cw_parallel *group, int index,
                      const options *settings) noexcept {
        return spawn_with(self, settings, [&](child *state, const cw_options *given) {
            return state->is_stackless_ ? cw_parallel_spawn_pt(group, index, enter, state)
                                        : cw_parallel_spawn(group, index, enter, state, given);
        });
    }

  private:
    friend class dependent_child;

    template <class Spawn>
    static int spawn_with(std::unique_ptr<child> &self, const options *settings,
                          Spawn spawn) noexcept {
        const cw_options native = settings ? settings->native() : cw_options();
        if (self->is_stackless_ && settings)
            std::snprintf(self->name_, sizeof self->name_, "%s", native.name);
        const int status = spawn(self.get(), settings ? &native : nullptr);
        if (status == 0)
            (void)self.release();
        return status;
    }

    virtual int step() noexcept = 0;

    static int enter(void *state) noexcept {
        auto *self = static_cast<child *>(state);
        if (self->name_[0]) {
            cw_task_name_set(self->name_);
            self->name_[0] = '\0';
        }
        const int status = self->step();
        if (status != CW_PT_WAITING)
            delete self;
        return status;
    }

    bool is_stackless_;
    /// A stackless spawn takes no options, so the task names itself in its first step.
    char name_[32] = "";
};

/// `on_end` takes the body's outcome, and returns the task's code.
template <class Body, class OnEnd> class child_of final : public child {
    static constexpr bool is_stackless = gives_task<Body &>;
    using returned = std::decay_t<std::invoke_result_t<Body &>>;

  public:
    child_of(Body &&body, OnEnd &&on_end)
        : child(is_stackless), body_(std::move(body)), on_end_(std::move(on_end)) {}

  private:
    int step() noexcept override {
        if constexpr (is_stackless) {
            if (!task_) {
                const auto made = attempt([&] { task_.emplace((*body_)(), true); });
                if (made.code() < 0)
                    return end({failure{made.code()}, made.exception});
            }
            if (!task_->step())
                return CW_PT_WAITING;
            return end(attempt([&] { return task_->take(); }));
        } else {
            return end(attempt(*body_));
        }
    }

    /// The captures go while the task still runs: their destructors may unlock or wait.
    int end(outcome<value_of<Body &>> &&ended) noexcept {
        task_.reset();
        body_.reset();
        return on_end_(ended);
    }

    // A lambda's captures are not in its coroutine's frame, so it is kept for as long.
    std::optional<Body> body_;
    std::optional<std::conditional_t<is_stackless, running<returned>, std::monostate>> task_;
    OnEnd on_end_;
};

template <class Body, class OnEnd> std::unique_ptr<child> make_child(Body body, OnEnd on_end) {
    static_assert(!is_awaitable<std::invoke_result_t<function_of<Body> &>>,
                  "a body must co_await a wait, not return it: declare it as -> cw::task<>, or "
                  "leave cw::async out");
    return std::unique_ptr<child>(
        new child_of<function_of<Body>, OnEnd>(as_function(std::move(body)), std::move(on_end)));
}

/// Where one task leaves its outcome for another.
template <class T> class slot {
  public:
    /// Returns the outcome's code, which a move constructor that throws makes a failure.
    int put(outcome<T> &ended) noexcept {
        const auto moved = attempt([&] { outcome_.emplace(std::move(ended)); });
        if (moved.code() < 0)
            outcome_.emplace(failure{moved.code()}, moved.exception);
        return outcome_->code();
    }

    explicit operator bool() const noexcept {
        return outcome_.has_value();
    }
    outcome<T> *operator->() noexcept {
        return &*outcome_;
    }
    outcome<T> &operator*() noexcept {
        return *outcome_;
    }
    void reset() noexcept {
        outcome_.reset();
    }

  private:
    std::optional<outcome<T>> outcome_;
};

} // namespace detail

} // namespace CW_DIALECT_
} // namespace cw

#include "pop_macros.hpp"

#endif
