// Cancellation scopes.
#ifndef COWEAVE_CPP_SCOPE_HPP
#define COWEAVE_CPP_SCOPE_HPP

#include "push_macros.hpp"

#include "block.hpp"
#include "time.hpp"

namespace cw {
inline namespace CW_DIALECT_ {

namespace detail {

struct scope_block;

/// Exits a scope for a destructor, to which a timeout or a cancellation is no error.
inline int free_scope(cw_scope *scope) noexcept {
    const int status = cw_scope_exit(scope);
    return status == CW_ETIMEDOUT || status == CW_ECANCELED ? 0 : status;
}

} // namespace detail

/// Makes a `scope` ignore the deadlines and cancellations of the scopes outside it.
inline constexpr struct shielded_t { explicit shielded_t() = default; } shielded{};

/// A part of a task in which waits can be cancelled together.
///
/// The blocks `with_scope`, `timeout` and `shield` also stop the `cw::cancelled` that their scope
/// causes. Whoever declares a scope as a variable has to catch it, or use codes.
class scope : public detail::owner<cw_scope, detail::free_scope> {
  public:
    explicit scope(interval timeout = forever) {
        construct(cw_scope_enter, timeout.nanoseconds(), 0u);
    }

    scope(interval timeout, shielded_t) {
        construct(cw_scope_enter, timeout.nanoseconds(), unsigned{CW_SHIELD});
    }

    /// Cancels the waits in it. Any code on its thread may call this.
    auto cancel() {
        return detail::check_status(cw_scope_cancel(handle_));
    }

    /// Moves the deadline, unless it has passed.
    auto set_timeout(interval timeout) {
        return detail::check_status(cw_scope_set_timeout(handle_, timeout.nanoseconds()));
    }

    /// Leaves it before its destructor would. If a wait in it was cut short, this fails with
    /// `errc::timed_out` or `errc::cancelled`.
    template <unsigned M = 0> auto exit(mode<M> how = mode<M>()) {
        return detail::to_caller(how, detail::result_of(leave()));
    }

  private:
    friend detail::scope_block;
    explicit scope(std::nullptr_t) noexcept {}

    int leave() noexcept {
        const int status = cw_scope_exit(handle_);
        if (status == 0 || status == CW_ETIMEDOUT || status == CW_ECANCELED)
            handle_ = nullptr;
        return status;
    }
};

namespace detail {

/// The `Block` of `timeout`, `shield` and `with_scope`.
struct scope_block {
    scope_block(interval time, std::uint32_t kind) noexcept : timeout(time), flags(kind) {}

    int enter(bool) noexcept {
        return cw_scope_enter(&handle.handle_, timeout.nanoseconds(), flags);
    }

    void body_ended(int, const std::exception_ptr &) noexcept {}

    template <class T> result<T> leave(outcome<T> &body) {
        const int status = handle ? handle.leave() : 0;
        // A value or an error is returned as it is. A body that was cancelled, or returns nothing,
        // gets the scope's result, which says whether it timed out.
        const bool needs_cause = body.code() == CW_ECANCELED || (body.value && std::is_void_v<T>);
        return status < 0 && needs_cause ? failure{status} : body.take();
    }

    interval timeout;
    std::uint32_t flags;
    scope handle{nullptr};
};

} // namespace detail

/// Runs `body()` or `body(cw::scope &)`, and returns what it returns. If the deadline cuts it
/// short, this fails with `errc::timed_out`.
///
/// If `body` is a task or a wait, or returns a task, this returns a task. So do all blocks.
template <class Body, unsigned M = 0>
auto timeout(interval time, Body body, mode<M> how = mode<M>()) {
    return detail::run_block(how, detail::scope_block(time, 0), std::move(body));
}

/// Like `timeout`, but ignores the scopes outside it, so that clean-up can wait.
template <class Body, unsigned M = 0>
auto shield(interval time, Body body, mode<M> how = mode<M>()) {
    return detail::run_block(how, detail::scope_block(time, CW_SHIELD), std::move(body));
}

/// Like `timeout`, with no deadline yet. If `scope::cancel` cuts it short, this fails with
/// `errc::cancelled`.
template <class Body, unsigned M = 0> auto with_scope(Body body, mode<M> how = mode<M>()) {
    return timeout(forever, std::move(body), how);
}

} // namespace CW_DIALECT_
} // namespace cw

#include "pop_macros.hpp"

#endif
