// The calling task's id, name and state, and task-local variables.
#ifndef COWEAVE_CPP_THIS_TASK_HPP
#define COWEAVE_CPP_THIS_TASK_HPP

#include "push_macros.hpp"

#include "mode.hpp"
#include <cstdint>

namespace cw {
inline namespace CW_DIALECT_ {

namespace this_task {

/// Unique in its thread, and 0 outside a task.
inline std::uint64_t id() noexcept {
    return cw_task_id();
}

/// Names it in reports, dumps and traces. 31 bytes are kept.
inline auto set_name(const std::string &name) {
    return detail::check_status(cw_task_name_set(name.c_str()));
}

/// Whether its waits are being cut short. Long computations should ask.
inline bool is_cancelled() noexcept {
    return cw_task_cancelled() != 0;
}

/// Whether a wait works here without `cw::async`: in a stackful task, however many coroutines deep.
inline bool can_wait() noexcept {
    return cw_task_can_wait() == 0;
}

/// The most bytes of its stack that it has used. It needs `options::measure_stack`.
template <unsigned M = 0> auto stack_used(mode<M> how = mode<M>()) {
    return detail::to_caller(how, detail::fetch<std::size_t>(cw_task_stack_used));
}

} // namespace this_task

/// A variable of which each task has its own, at first with no value. Its address is the key, so
/// make it static.
///
/// A value is destroyed when it is replaced, or else after its task has ended, where it cannot
/// wait.
template <class T> class task_local {
  public:
    constexpr task_local() noexcept = default;
    task_local(const task_local &) = delete;
    task_local &operator=(const task_local &) = delete;

    /// Null if the calling task has no value, or there is no task.
    T *get() const noexcept {
        return static_cast<T *>(cw_task_local_get(this));
    }
    T &operator*() const noexcept {
        return *get();
    }
    T *operator->() const noexcept {
        return get();
    }

    template <unsigned M = 0> auto set(T value, mode<M> how = mode<M>()) const {
        auto box = std::make_unique<T>(std::move(value));
        const int status = cw_task_local_set(
            this, box.get(), [](void *old) noexcept { delete static_cast<T *>(old); });
        if (status == 0)
            (void)box.release();
        return detail::to_caller(how, detail::result_of(status));
    }

    void reset() const noexcept {
        cw_task_local_set(this, nullptr, nullptr);
    }
};

} // namespace CW_DIALECT_
} // namespace cw

#include "pop_macros.hpp"

#endif
