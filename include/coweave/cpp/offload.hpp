// Blocking calls, on worker threads.
#ifndef COWEAVE_CPP_OFFLOAD_HPP
#define COWEAVE_CPP_OFFLOAD_HPP

#include "push_macros.hpp"

#include "child.hpp"

namespace cw {
inline namespace CW_DIALECT_ {

namespace detail {

template <class Function> struct offload_job {
    static_assert(std::is_invocable_v<Function &>,
                  "an offloaded function takes no parameters: capture what it needs");

    explicit offload_job(Function &&given) : function(std::move(given)) {}

    static int run(void *state) noexcept {
        auto &self = *static_cast<offload_job *>(state);
        auto returned = attempt(self.function);
        self.ended.put(returned);
        return 0;
    }

    /// Frees a detached call whose wait is over without its result.
    static void release(void *state) noexcept {
        const std::unique_ptr<offload_job> self(static_cast<offload_job *>(state));
        if (self->ended && self->ended->code() < 0 && self->ended->code() != CW_ECANCELED)
            report("an offloaded call failed after its wait was cancelled", self->ended->code(),
                   self->ended->exception);
    }

    Function function;
    slot<value_of<Function &>> ended;
};

} // namespace detail

/// Calls `function` on a worker thread while the other tasks go on, and returns what it returns or
/// rethrows what it throws.
///
/// Cancellation withdraws a call that has not started. One that has is waited for, so `function`
/// may borrow.
template <class Function, unsigned M = 0> auto offload(Function function, mode<M> how = mode<M>()) {
    using job = detail::offload_job<Function>;
    return detail::wait(how, [call = job(std::move(function))]() mutable {
        const int status = cw_offload(job::run, &call, nullptr);
        return status != 0 ? detail::failure{status} : call.ended->take();
    });
}

/// Like `offload`, but cancellation ends the wait at once, and a call that has started finishes
/// alone. So `function` must own all that it uses, and may be destroyed on the worker. If it
/// then fails, the error hook is told.
template <class Function, unsigned M = 0>
auto offload_detached(Function function, mode<M> how = mode<M>()) {
    using job = detail::offload_job<Function>;
    auto owned = std::make_unique<job>(std::move(function));
    job *const call = owned.get();
    return detail::wait(how, [call, owned = std::move(owned)]() mutable {
        // It is the library's from the first call, and comes back only with success.
        (void)owned.release();
        const int status = cw_offload_detached(job::run, call, job::release, nullptr);
        return status != 0 ? detail::failure{status} : std::unique_ptr<job>(call)->ended->take();
    });
}

/// Sets how many threads the process may use for blocking calls, name look-ups and files.
inline auto set_offload_limit(std::size_t threads) {
    return detail::check_status(cw_offload_limit_set(threads));
}

} // namespace CW_DIALECT_
} // namespace cw

#include "pop_macros.hpp"

#endif
