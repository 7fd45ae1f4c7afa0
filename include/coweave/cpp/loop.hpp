// Running an event loop or embedding one in a host's, and the error hook.
#ifndef COWEAVE_CPP_LOOP_HPP
#define COWEAVE_CPP_LOOP_HPP

#include "push_macros.hpp"

#include "gather.hpp"
#include "hook.hpp"
#include "time.hpp"
#include <string_view>

namespace cw {
inline namespace CW_DIALECT_ {

namespace detail {

/// `run_loop(main_task, arg)` is `cw_run` or its like.
template <unsigned M, class RunLoop, class Body>
auto run_main(mode<M> how, RunLoop run_loop, Body body) {
    using T = value_of<function_of<Body> &>;
    slot<T> ended;
    auto main_task = [&]() noexcept {
        auto returned = attempt([&] {
            auto function = as_function(std::move(body));
            if constexpr (gives_task<decltype(function) &>)
                return run_alone(codes, std::move(function));
            else
                return function();
        });
        ended.put(returned);
    };
    const int status = run_loop(
        [](void *state) noexcept { return (*static_cast<decltype(main_task) *>(state))(), 0; },
        &main_task);
    if (status < 0 && ended && ended->exception) {
        // The loop has reported a deadlock itself.
        if (status != CW_EDEADLOCK)
            report("the main task threw, and also failed", status);
    } else if (status < 0) {
        if (ended && ended->code() < 0 && ended->code() != CW_ECANCELED && ended->code() != status)
            report("the main task failed, and so did its loop", ended->code());
        return to_caller(how, result<T>(failure{status}));
    }
    return to_caller(how, ended->take());
}

inline void clear_error_hook() noexcept {
    cw_error_hook_set(nullptr, nullptr);
}

} // namespace detail

/// Runs a loop on this thread until `body` has ended, and returns what it returned or rethrows what
/// it threw. `body` is a function, a `task<T>`, or a function that returns one.
template <class Body, unsigned M = 0> auto run(Body body, mode<M> how = mode<M>()) {
    return detail::run_main(how, cw_run, std::move(body));
}

/// This thread's loop, driven by a host that has a loop of its own. Tasks enter by `cw::spawn`.
/// The destructor cancels those that are left, and runs them to their ends.
class loop : public detail::owner<cw_loop, cw_loop_destroy> {
  public:
    using owner::owner;

    loop() {
        construct(cw_loop_create);
    }

    /// A descriptor that is readable whenever a step has something to do. Only poll it.
    template <unsigned M = 0> auto fd(mode<M> how = mode<M>()) const {
        return detail::to_caller(how, detail::count_of<int>(cw_loop_fd(handle_)));
    }

    /// How long the host may go without a step if the descriptor stays quiet. It may be `forever`.
    template <unsigned M = 0> auto timeout(mode<M> how = mode<M>()) const {
        return detail::to_caller(how, detail::fetch<std::int64_t, clock::duration>([&](auto *out) {
                                     return cw_loop_timeout(handle_, out);
                                 }));
    }

    /// Runs each task that is ready, once, and never blocks. Returns whether any task is left.
    template <unsigned M = 0> auto step(mode<M> how = mode<M>()) {
        return detail::to_caller(how, detail::count_of<bool>(cw_loop_step(handle_)));
    }

    /// Moves the tasks' clock on by `time`. From the first call, nothing else moves it.
    template <unsigned M = 0> auto advance(interval time, mode<M> how = mode<M>()) {
        return detail::to_caller(how,
                                 detail::result_of(cw_loop_advance(handle_, time.nanoseconds())));
    }
};

/// Waits for the host's next `loop::step`. Fails with `errc::state` if no host steps the loop.
template <unsigned M = 0> auto step_wait(mode<M> how = mode<M>()) {
    return detail::wait_on(how, cw_step_wait);
}

using error_hook = std::function<void(std::error_code, std::string_view message)>;

/// Sets this thread's hook for failures that no caller can receive. It cannot wait, and must not
/// throw. An empty one restores the default, which writes to standard error.
inline void set_error_hook(error_hook hook) {
    using held = detail::thread_hook<error_hook, detail::clear_error_hook>;
    const cw_error_hook call = [](void *, int code, const char *message) noexcept {
        held::call(std::error_code(code, category()), message);
    };
    held::set(std::move(hook), [&] { return cw_error_hook_set(call, nullptr); });
}

/// Hands a failure of the caller's own to the hook.
inline auto report_error(std::error_code error, const std::string &message) {
    return detail::check_status(cw_error_report(detail::code_of(error), message.c_str()));
}

/// For a plug-in to call when it is loaded. Fails with `errc::state` if the process already holds
/// another copy of the library.
template <unsigned M = 0> auto check_library(mode<M> how = mode<M>()) {
    return detail::to_caller(how, detail::result_of(cw_library_check()));
}

} // namespace CW_DIALECT_
} // namespace cw

#include "pop_macros.hpp"

#endif
