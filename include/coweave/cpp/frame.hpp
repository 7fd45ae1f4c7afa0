// The state and the base class of cw::coroutine and cw::generator. Both run a function on a stack
// of its own, and pass values by address.
#ifndef COWEAVE_CPP_FRAME_HPP
#define COWEAVE_CPP_FRAME_HPP

#include "push_macros.hpp"

#include "mode.hpp"
#include "options.hpp"
#include <string_view>

namespace cw {
inline namespace CW_DIALECT_ {

/// Where a coroutine is in its life.
enum class status {
    not_started = CW_CORO_NEW,
    suspended = CW_CORO_SUSPENDED,
    /// It is running, has resumed another coroutine, or is parked in a wait.
    running = CW_CORO_RUNNING,
    finished = CW_CORO_FINISHED,
};

namespace detail {

/// A coroutine's state. It is on the heap so that its owner can move.
struct frame {
    frame() = default;
    frame(const frame &) = delete;
    frame &operator=(const frame &) = delete;
    virtual ~frame() = default;

    /// Runs the body, and notes how it ended.
    virtual void run() noexcept = 0;

    template <class F> auto guard(F body) noexcept {
        auto ended = attempt(body);
        code = ended.code();
        exception = std::move(ended.exception);
        return std::move(ended.value);
    }

    /// What a yield or a transfer that returned `status` gives its caller.
    template <class In, unsigned M> return_type<M, In> resumed(mode<M> how, int status) {
#ifdef __cpp_exceptions
        if (status < 0 && exception)
            std::rethrow_exception(std::exchange(exception, nullptr));
        // `raise` throws `cancelled` only in a cancelled task, and a coroutine needs no task.
        if (status == CW_ECANCELED && !wants_codes<M>)
            throw cancelled();
#endif
        if (status < 0)
            return to_caller(how, result<In>(failure{status}));
        if constexpr (std::is_void_v<In>)
            return to_caller(how, result<>());
        else
            return to_caller(how, result<In>(std::in_place, std::move(*static_cast<In *>(input))));
    }

    template <class In, unsigned M> return_type<M, In> yield(mode<M> how, const void *value) {
        yielded = const_cast<void *>(value);
        return resumed<In>(how, cw_coro_yield(handle, this, nullptr));
    }

    cw_coro *handle = nullptr;
    /// These point into the stack of the side that is not running.
    void *input = nullptr, *yielded = nullptr;
    int code = 0;
    /// Thrown by the body for the resumer, or given to `raise` for the body.
    std::exception_ptr exception;
};

/// Destroys the stack before the frame, since its destructors may use the body's captures.
struct destroy_frame {
    void operator()(frame *state) const noexcept {
        int status = state->handle ? cw_coro_destroy(state->handle) : 0;
        if (status == CW_ETHREAD && cw_coro_attach(state->handle) == 0)
            status = cw_coro_destroy(state->handle);
        if (status == CW_ESTATE || status == CW_ETHREAD) {
            report("a coroutine could not be destroyed, and is leaked", status);
            return;
        }
        if (state->code < 0 && state->code != CW_ECANCELED)
            report("a coroutine failed while it was destroyed", state->code, state->exception);
        delete state;
    }
};

class coroutine_base {
  public:
    /// False once it is moved from, or if its constructor failed without exceptions.
    explicit operator bool() const noexcept {
        return native_handle() != nullptr;
    }

    /// `errc::cancelled` for a generator that was cut short. Without exceptions, also why its
    /// constructor failed or a loop over it ended early.
    std::error_code error() const noexcept {
        return {code_, category()};
    }

    /// An empty one counts as finished, and another thread's as running.
    cw::status status() const noexcept {
        const int state = *this ? cw_coro_status(native_handle()) : CW_CORO_FINISHED;
        return state < 0 ? cw::status::running : static_cast<cw::status>(state);
    }

    bool done() const noexcept {
        return status() == cw::status::finished;
    }

    std::string_view name() const noexcept {
        const char *text = cw_coro_name(native_handle());
        return text ? text : "";
    }

    /// The most bytes of stack that it has used. It needs `options::measure_stack`.
    template <unsigned M = 0> auto stack_used(mode<M> how = mode<M>()) const {
        return to_caller(how, fetch<std::size_t>([&](std::size_t *bytes) {
                             return cw_coro_stack_used(native_handle(), bytes);
                         }));
    }

    /// Takes it from this thread, for another to `attach` or destroy. No function that is under way
    /// in it may use `errno` or a thread-local both before and after its yield.
    template <unsigned M = 0> auto detach(mode<M> how = mode<M>()) {
        return to_caller(how, result_of(cw_coro_detach(native_handle())));
    }

    /// Makes a detached one the calling thread's.
    template <unsigned M = 0> auto attach(mode<M> how = mode<M>()) {
        return to_caller(how, result_of(cw_coro_attach(native_handle())));
    }

    /// The C handle, for queries only: resuming it from C would bypass the types.
    cw_coro *native_handle() const noexcept {
        return frame_ ? frame_->handle : nullptr;
    }

  protected:
    coroutine_base(frame *state, const options &settings) : frame_(state) {
        const cw_options native = settings.native();
        code_ = cw_coro_create(&state->handle, enter, state, &native);
        check_status(code_);
    }

    /// Hands the stack over to `next`, unless the present body is under way.
    int restart(std::unique_ptr<frame> next) noexcept {
        const int status = cw_coro_reset(native_handle(), enter, next.get());
        if (status == 0) {
            next->handle = std::exchange(frame_->handle, nullptr);
            frame_.reset(next.release());
        }
        return status;
    }

    /// Whether the caller may resume it. Its frame may be another thread's, so check before writing
    /// to it.
    int check_resumable() const noexcept {
        const int state = cw_coro_status(native_handle());
        return state == CW_CORO_RUNNING || state == CW_CORO_FINISHED ? CW_ESTATE : state;
    }

    /// Gives the address of what is yielded next, or null once the body has returned.
    result<void *> advance(void *input) {
        // A generator has nothing to store, and so saves the call.
        if (input) {
            if (const int state = check_resumable(); state < 0)
                return failure{state};
            frame_->input = input;
        }
        void *from = nullptr;
        const int status = cw_coro_resume(native_handle(), nullptr, &from);
        return collect(status, from);
    }

    /// After a transfer, `from` is another coroutine's frame.
    static result<void *> collect(int status, void *from) {
        if (status < 0)
            return failure{status};
        frame &state = *static_cast<frame *>(from);
        if (status == CW_YIELDED)
            return state.yielded;
        const int code = std::exchange(state.code, 0);
        if (state.exception)
            std::rethrow_exception(std::exchange(state.exception, nullptr));
        return result_of<void *>(code, nullptr);
    }

    template <class T>
    static result<std::optional<std::remove_cv_t<T>>> take_item(result<void *> at) {
        using item = std::optional<std::remove_cv_t<T>>;
        if (at && *at)
            return result<item>(std::in_place, std::in_place, std::move(*static_cast<T *>(*at)));
        return result_of<item>(at.error().value());
    }

    std::unique_ptr<frame, destroy_frame> frame_;
    int code_ = 0;

  private:
    static void *enter(cw_coro *, void *state) noexcept {
        static_cast<frame *>(state)->run();
        return state;
    }
};

} // namespace detail

} // namespace CW_DIALECT_
} // namespace cw

#include "pop_macros.hpp"

#endif
