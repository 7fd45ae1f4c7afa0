// A scope that owns tasks, and is not left before they end.
#ifndef COWEAVE_CPP_GROUP_HPP
#define COWEAVE_CPP_GROUP_HPP

#include "push_macros.hpp"

#include "block.hpp"
#include "task_handle.hpp"
#include <cstdint>

namespace cw {
inline namespace CW_DIALECT_ {

namespace detail {
struct group_block;
class parallel_block;
} // namespace detail

/// Settings for a group: `cw::group_options().limit(8).isolate()`.
class group_options {
  public:
    /// Makes spawning wait while the group has this many tasks. Zero is no limit.
    group_options &limit(std::size_t tasks) noexcept {
        limit_ = tasks;
        return *this;
    }

    /// Sends the tasks' failures to the error hook, and cancels nothing.
    group_options &isolate() noexcept {
        flags_ |= CW_ISOLATE;
        return *this;
    }

  private:
    friend class group;
    friend detail::parallel_block;
    std::size_t limit_ = 0;
    std::uint32_t flags_ = 0;
};

/// Prefer the block `with_group`. A group that is a variable needs a stackful task, since its
/// destructor waits, and a child's failure reaches only an explicit `join`.
class group {
  public:
    explicit group(const group_options &settings = {}) {
        code_ = open(settings, true);
        detail::check_status(code_);
    }

    /// Lets C++ tasks into a group that other code opened and will join. Their exceptions go to the
    /// error hook, and fail the group with a code.
    static group borrow(cw_group *handle) {
        group view(nullptr);
        view.state_ = std::make_shared<detail::group_state>(handle, detail::group_state::borrowed);
        return view;
    }

    group(group &&) noexcept = default;
    // It could only join the old group from inside the new one.
    group &operator=(group &&) = delete;

    /// Unless it was joined, cancels the tasks and waits for them. A failure goes to the hook.
    ~group() {
        if (!*this || state_->kind == detail::group_state::borrowed)
            return;
        cw_group_cancel(state_->handle);
        const int status = leave(*state_, true);
        if (status < 0 && status != CW_ECANCELED)
            detail::report("a group was destroyed without a join", status,
                           std::exchange(state_->exception, nullptr));
        // Its tasks would go on to use the variables that are about to be destroyed.
        if (*this && state_->live > 0)
            std::terminate();
    }

    /// False once it is joined or moved from, or if its constructor failed without exceptions.
    explicit operator bool() const noexcept {
        return native_handle() != nullptr;
    }

    /// Why its constructor failed, without exceptions.
    std::error_code error() const noexcept {
        return {code_, category()};
    }

    /// Queues a task, and waits only if the group is full. A function runs on a stack of its own. A
    /// `task<>`, or a function that returns one, runs stackless. The function lives as long.
    template <class Body, unsigned M = 0> auto spawn(Body body, mode<M> how = mode<M>()) {
        return detail::spawn(how, shared_state(), std::nullopt, std::move(body));
    }

    template <class Body, unsigned M = 0>
    auto spawn(Body body, const options &settings, mode<M> how = mode<M>()) {
        return detail::spawn(how, shared_state(), settings, std::move(body));
    }

    /// Like `spawn`, and returns a `task_handle`. The task's failure goes to whoever joins that,
    /// and does not cancel the group.
    template <class Body, unsigned M = 0> auto start(Body body, mode<M> how = mode<M>()) {
        return detail::start(how, shared_state(), std::nullopt, std::move(body));
    }

    template <class Body, unsigned M = 0>
    auto start(Body body, const options &settings, mode<M> how = mode<M>()) {
        return detail::start(how, shared_state(), settings, std::move(body));
    }

    /// Cancels the tasks, and the opener's waits until the join.
    auto cancel() {
        return detail::check_status(cw_group_cancel(native_handle()));
    }

    /// Waits until the group has no tasks, and leaves it open. A timeout around this call cancels
    /// none of them. Their failures are left for the join.
    template <unsigned M = 0> auto wait(mode<M> how = mode<M>()) {
        return detail::wait_on(how, cw_group_wait, native_handle());
    }

    /// Waits for every task, whatever is cancelled, and rethrows the first failure. The later
    /// ones have gone to the error hook.
    template <unsigned M = 0> auto join(mode<M> how = mode<M>()) {
        return detail::wait(how, [state = shared_state()] {
            return join_result(*state, leave(*state, !(M & detail::async_bit)));
        });
    }

    /// For `cw_spawn` and the like: tasks of any language can share a group.
    cw_group *native_handle() const noexcept {
        return state_ ? state_->handle : nullptr;
    }

  private:
    friend detail::group_block;
    explicit group(std::nullptr_t) noexcept {}

    /// A null pointer would mean the root group.
    detail::group_ptr shared_state() const {
        return state_ ? state_
                      : std::make_shared<detail::group_state>(nullptr, detail::group_state::joined);
    }

    int open(const group_options &settings, bool will_block) {
        if (will_block && cw_task_can_wait() != 0)
            return CW_ENOTASK;
        state_ = std::make_shared<detail::group_state>(nullptr, settings.flags_ & CW_ISOLATE
                                                                    ? detail::group_state::isolated
                                                                    : detail::group_state::joined);
        state_->opener = cw_task_id();
        return cw_group_open(&state_->handle, settings.limit_, settings.flags_);
    }

    /// A child can fail with any code that a refused join has, so refusals are detected beforehand.
    static int leave(detail::group_state &state, bool will_block) noexcept {
        if (!state.handle)
            return CW_EINVAL;
        if (state.kind == detail::group_state::borrowed || state.opener != cw_task_id())
            return CW_ESCOPE;
        if (will_block && cw_task_can_wait() != 0)
            return CW_ENOTASK;
        const int status = cw_group_join(state.handle);
        if (status != CW_PENDING && state.live == 0)
            state.handle = nullptr;
        return status;
    }

    static result<> join_result(detail::group_state &state, int status) {
        if (status == CW_EEXCEPTION && state.exception)
            std::rethrow_exception(std::exchange(state.exception, nullptr));
        return detail::result_of(status);
    }

    detail::group_ptr state_;
    int code_ = 0;
};

namespace detail {

/// The `Block` of `with_group`.
struct group_block {
    explicit group_block(const group_options &given) noexcept : settings(given) {}

    int enter(bool will_block) {
        return handle.open(settings, will_block);
    }

    void body_ended(int code, const std::exception_ptr &exception) noexcept {
        if (code == 0 || !handle)
            return;
        if (!is_cut_short(code)) {
            body_failed_first = handle.state_->kind == group_state::isolated ||
                                cw_group_fail(handle.native_handle(), code) == 1;
            if (!body_failed_first)
                report("a group's body failed after one of its tasks", code, exception);
        }
        cw_group_cancel(handle.native_handle());
    }

    template <class T> result<T> leave(outcome<T> &body) {
        if (!handle)
            return body.take();
        const int status = group::leave(*handle.state_, false);
        if (status == CW_PENDING || (status < 0 && !body_failed_first))
            return failure{group::join_result(*handle.state_, status).error().value()};
        // The group's own cancellation ends with it.
        if constexpr (std::is_void_v<T>) {
            if (body.code() == CW_ECANCELED && !body_failed_first)
                return {};
        }
        return body.take();
    }

    group_options settings;
    group handle{nullptr};
    bool body_failed_first = false;
};

} // namespace detail

/// Runs `body(cw::group &)`, waits for the group's tasks, and returns what `body` returned. The
/// first failure, the body's or a task's, cancels the rest and is rethrown once they have ended.
/// Later failures go to the error hook.
///
/// The tasks outlive the body's own variables. They may borrow whatever is declared outside it.
template <class Body, unsigned M = 0>
auto with_group(const group_options &settings, Body body, mode<M> how = mode<M>()) {
    return detail::run_block(how, detail::group_block(settings), std::move(body));
}

template <class Body, unsigned M = 0,
          std::enable_if_t<!std::is_same_v<Body, group_options>, int> = 0>
auto with_group(Body body, mode<M> how = mode<M>()) {
    return with_group(group_options(), std::move(body), how);
}

} // namespace CW_DIALECT_
} // namespace cw

#include "pop_macros.hpp"

#endif
