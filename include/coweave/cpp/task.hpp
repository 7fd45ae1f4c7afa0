// C++20 coroutines as stackless tasks.
//
// No coroutine ever resumes another. Each names its successor and returns to one loop, the driver,
// so the stack stays flat even where the compiler does not make symmetric transfer a tail call.
#ifndef COWEAVE_CPP_TASK_HPP
#define COWEAVE_CPP_TASK_HPP

#include "push_macros.hpp"

#include "block.hpp"
#include <coroutine>

#define CW_FORGOT_ASYNC_                                                                           \
    "co_await needs a cw::task, or a wait that is given cw::async: co_await "                      \
    "channel.recv(cw::async)"

namespace cw {
inline namespace CW_DIALECT_ {

namespace detail {

struct driver;

/// A wait of the library that a coroutine is suspended in.
class pending_wait {
  public:
    /// Makes the C call. Returns whether the wait is over.
    virtual bool poll(driver &chain) noexcept = 0;

  protected:
    ~pending_wait() = default;
};

/// What a chain of coroutines does next: finish `wait`, if any, then resume `next`.
struct driver {
    explicit driver(bool stackless) noexcept : is_stackless(stackless) {}

    /// Only a stackless task has to announce its wait. A stackful one parks in the call, and is
    /// sure to be this chain's task only meanwhile.
    void begin_wait() noexcept {
        is_stackless ? cw_pt_await_begin() : void(cw_task_frames_set(&frames));
    }
    void end_wait() noexcept {
        is_stackless ? cw_pt_await_end(0) : cw_task_frames_set(nullptr);
    }

    bool is_stackless;
    pending_wait *wait = nullptr;
    std::coroutine_handle<> next;
    /// For dumps. It is not shown itself, and its `caller` is the innermost coroutine.
    cw_task_frame frames{};
};

/// The awaiter of a call that was given `cw::async`.
template <unsigned M, class Call> class wait_awaiter final : pending_wait {
  public:
    wait_awaiter(Call &call, driver &chain) noexcept : call_(call), driver_(chain) {}

    bool await_ready() const noexcept {
        return false;
    }

    void await_suspend(std::coroutine_handle<> self) noexcept {
        driver_.wait = this;
        driver_.next = self;
    }

    return_type<M, value_of<Call &>> await_resume() {
        return unwrap<M>(ended_->take());
    }

  private:
    bool poll(driver &chain) noexcept override {
        for (;;) {
            chain.begin_wait();
            auto ended = attempt(call_);
            chain.end_wait();
            if (ended.code() != again.code)
                return ended.code() != CW_PENDING && (ended_.put(ended), true);
        }
    }

    Call &call_;
    driver &driver_;
    slot<value_of<Call &>> ended_;
};

/// The awaiter of another task. `Result` is the task's `T`, or an outcome, which does not throw.
template <class T, class Result> class task_awaiter {
  public:
    task_awaiter(task<T> &&child, driver &chain) noexcept
        : task_(std::move(child)), driver_(chain) {}

    bool await_ready() const noexcept {
        return !task_;
    }

    void await_suspend(std::coroutine_handle<> parent) noexcept {
        task_.begin(driver_, parent);
    }

    Result await_resume() {
        if constexpr (std::is_same_v<Result, T>)
            return task_.take();
        else
            return attempt([&] { return task_.take(); });
    }

  private:
    task<T> task_;
    driver &driver_;
};

/// Awaiting it gives the task's outcome.
template <class T> struct outcome_of {
    explicit outcome_of(task<T> &awaited) noexcept : child(awaited) {}

    task<T> &child;
};

/// For the library's own coroutines: awaits `operand`, and leaves the awaiter out of dumps.
template <class Operand> struct unlisted {
    explicit unlisted(Operand &awaited) noexcept : operand(awaited) {}

    Operand &operand;
};

template <unsigned M, class Call>
auto awaiter_for(awaitable<M, Call> &wait, driver &chain) noexcept {
    return wait_awaiter<M, Call>(wait.call, chain);
}

template <class T> auto awaiter_for(task<T> &child, driver &chain) noexcept {
    return task_awaiter<T, T>(std::move(child), chain);
}

/// Stands for an operand that has been refused, so that one message is all that the compiler gives.
template <class Operand> struct refused_awaiter : std::suspend_never {
    Operand await_resume() const noexcept {
        std::terminate();
    }
};

template <class Operand>
concept has_awaiter = requires(Operand operand) {
    operand.await_ready();
}
|| requires(Operand operand) {
    std::move(operand).operator co_await();
}
|| requires(Operand operand) {
    operator co_await(std::move(operand));
};

struct promise_base {
    struct return_to_parent : std::suspend_always {
        template <class Promise> void await_suspend(std::coroutine_handle<Promise> self) noexcept {
            self.promise().leave();
        }
    };

    std::suspend_always initial_suspend() const noexcept {
        return {};
    }
    return_to_parent final_suspend() const noexcept {
        return {};
    }
    void unhandled_exception() noexcept {
        exception = std::current_exception();
    }

    /// The defaults are the place of the `co_await`, for dumps.
    template <class Operand>
    auto await_transform(Operand &&operand, const char *function = __builtin_FUNCTION(),
                         const char *file = __builtin_FILE(),
                         unsigned line = __builtin_LINE()) noexcept {
        using type = std::remove_reference_t<Operand>;
        frame.function = function, frame.file = file, frame.line = line;
        if constexpr (is_task<type> || is_awaitable<type>) {
            static_assert(is_task<type> || !std::is_reference_v<Operand>,
                          "co_await a wait in the expression that makes it: it borrows its "
                          "arguments");
            return awaiter_for(operand, *chain);
        } else if constexpr (has_awaiter<type>) {
            // It would resume the coroutine outside its task.
            static_assert(never<type>,
                          "for another library's awaitable, write co_await cw::foreign(awaitable)");
            return std::suspend_never();
        } else {
            static_assert(never<type>, CW_FORGOT_ASYNC_);
            return refused_awaiter<std::decay_t<type>>();
        }
    }

#ifdef __clang__
    /// Only an operand of type void comes here. GCC refuses one before it looks for a function.
    __attribute__((unavailable(CW_FORGOT_ASYNC_))) std::suspend_never await_transform(...);
#endif

    template <class Operand> auto await_transform(unlisted<Operand> &&wanted) noexcept {
        return awaiter_for(wanted.operand, *chain);
    }

    template <class T> auto await_transform(outcome_of<T> &&wanted) noexcept {
        return task_awaiter<T, outcome<typename success_type<T>::type>>(std::move(wanted.child),
                                                                        *chain);
    }

    /// Makes `self` the innermost coroutine of a chain, and the next to run.
    void enter(driver &into, std::coroutine_handle<> self, std::coroutine_handle<> from) noexcept {
        chain = &into;
        parent = from;
        chain->next = self;
        frame.caller = std::exchange(chain->frames.caller, &frame);
    }

    /// Undoes `enter`. The parent runs next.
    void leave() noexcept {
        chain->next = parent;
        chain->frames.caller = frame.caller;
    }

    driver *chain = nullptr;
    std::coroutine_handle<> parent;
    std::exception_ptr exception;
    cw_task_frame frame{};
};

template <class T> struct returning_promise : promise_base {
    template <class U = T> void return_value(U &&returned) {
        static_assert(std::is_convertible_v<U, T>, "co_return has the wrong type for this task");
        value.emplace(std::forward<U>(returned));
    }

    std::optional<T> value;
};

template <> struct returning_promise<void> : promise_base {
    void return_void() const noexcept {}
};

} // namespace detail

/// A C++20 coroutine that can `co_await` other tasks, and every call that is given `cw::async`.
///
/// It does nothing until it is awaited, waited for or spawned, which uses it up.
///
/// GCC 12.2 destroys twice what a lambda or an aggregate owns, if it is written inside the operand
/// of a `co_await`. Put it in a variable first.
template <class T> class [[nodiscard]] task {
    static_assert(!std::is_reference_v<T>, "use a pointer or std::reference_wrapper");

  public:
    struct promise_type : detail::returning_promise<T> {
        task get_return_object() noexcept {
            return task(std::coroutine_handle<promise_type>::from_promise(*this));
        }
    };

    task(task &&other) noexcept : frame_(std::exchange(other.frame_, nullptr)) {}

    task &operator=(task other) noexcept {
        std::swap(frame_, other.frame_);
        return *this;
    }

    ~task() {
        if (frame_)
            frame_.destroy();
    }

    /// False once it is used up or moved from.
    explicit operator bool() const noexcept {
        return static_cast<bool>(frame_);
    }

    /// Runs it as a part of the calling stackful task, which each of its waits parks.
    T wait() {
        // A stackless caller could open a group in it, and then not wait for that group's tasks.
        if (cw_task_id() != 0 && cw_task_can_wait() != 0) {
            if constexpr (detail::is_result<T>)
                return errc::no_task;
            else
                detail::raise(CW_ENOTASK);
        }
        detail::running<task> run(std::move(*this), false);
        run.step();
        return run.take();
    }

  private:
    template <class, class> friend class detail::task_awaiter;
    friend class detail::running<task>;

    explicit task(std::coroutine_handle<promise_type> frame) noexcept : frame_(frame) {}

    void begin(detail::driver &chain, std::coroutine_handle<> parent) noexcept {
        frame_.promise().enter(chain, frame_, parent);
    }

    T take() {
        if (!frame_)
            detail::raise(CW_ESTATE);
        if (frame_.promise().exception)
            std::rethrow_exception(frame_.promise().exception);
        if constexpr (!std::is_void_v<T>) {
            if (!frame_.promise().value) // It ran off its end without a co_return.
                detail::raise(CW_ESTATE);
            return std::move(*frame_.promise().value);
        }
    }

    std::coroutine_handle<promise_type> frame_;
};

namespace detail {

/// A task that has started, with the driver of all the coroutines that it awaits.
template <class Task> class running {
  public:
    running(Task &&root, bool is_stackless) noexcept
        : task_(std::move(root)), driver_(is_stackless) {
        if (task_)
            task_.begin(driver_, nullptr);
        if (is_stackless)
            cw_task_frames_set(&driver_.frames);
    }

    running(running &&) = delete;

    ~running() {
        if (driver_.is_stackless)
            cw_task_frames_set(nullptr);
    }

    /// Runs until a wait is pending. Returns whether the task has ended instead.
    bool step() noexcept {
        while (driver_.next) {
            if (driver_.wait && !driver_.wait->poll(driver_))
                return false;
            driver_.wait = nullptr;
            std::exchange(driver_.next, nullptr).resume();
        }
        return true;
    }

    auto take() {
        return task_.take();
    }

  private:
    Task task_;
    driver driver_;
};

// GCC takes the frame of a coroutine that holds a caller's lambda for a type that files could
// share.
#if defined(__GNUC__) && !defined(__clang__)
#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wsubobject-linkage"
#endif

template <class Awaitable> task<typename awaited<Awaitable>::type> as_task(Awaitable wait) {
    co_return co_await unlisted(wait);
}

template <unsigned M, class Block, class Body>
task<return_type<M, body_value<Block, Body>>> run_block_as_task(Block block, Body body) {
    using T = body_value<Block, Body>;
    if (const int status = block.enter(false); status < 0)
        co_return unwrap<M>(result<T>(failure{status}));
    slot<T> ended;
    // A function that only returns a task may throw before there is one.
    std::optional<body_result<Block, Body>> inner;
    if (const auto made = attempt([&] { inner.emplace(call_body(body, block.handle)); }); inner) {
        outcome<T> returned = co_await outcome_of(*inner);
        ended.put(returned);
    } else {
        outcome<T> thrown(failure{made.code()}, made.exception);
        ended.put(thrown);
    }
    block.body_ended(ended->code(), ended->exception);
    auto leave = wait(mode<M | async_bit>(), [&] { return block.leave(*ended); });
    co_return co_await unlisted(leave);
}

#if defined(__GNUC__) && !defined(__clang__)
#pragma GCC diagnostic pop
#endif

} // namespace detail

} // namespace CW_DIALECT_
} // namespace cw

#include "pop_macros.hpp"

#endif
