// Mutexes, conditions, semaphores and events, for the tasks of one thread.
#ifndef COWEAVE_CPP_LOCKS_HPP
#define COWEAVE_CPP_LOCKS_HPP

#include "push_macros.hpp"

#include "owner.hpp"
#include <mutex>

namespace cw {
inline namespace CW_DIALECT_ {

/// A lock that may be held across waits. It works with `std::lock_guard` and `std::unique_lock`.
class mutex : public detail::owner<cw_mutex, cw_mutex_destroy> {
  public:
    using owner::owner;

    mutex() {
        construct(cw_mutex_create);
    }

    template <unsigned M = 0> auto lock(mode<M> how = mode<M>()) {
        return detail::wait_on(how, cw_mutex_lock, handle_);
    }

    /// Locks, and returns a `std::unique_lock`. Unlike that one's constructor, it can be awaited
    /// and can fail by a code.
    template <unsigned M = 0> auto guard(mode<M> how = mode<M>()) {
        return detail::wait(how, [this, handle = handle_] {
            return detail::result_of<std::unique_lock<mutex>>(cw_mutex_lock(handle), *this,
                                                              std::adopt_lock);
        });
    }

    bool try_lock() noexcept {
        return cw_mutex_try_lock(handle_) == 0;
    }

    /// Guards call it in their destructors, so misuse goes to the error hook.
    void unlock() noexcept {
        detail::report_if_failed("a mutex could not be unlocked", cw_mutex_unlock(handle_));
    }
};

/// Lets tasks wait for a change to what a mutex guards.
class condition : public detail::owner<cw_condition, cw_condition_destroy> {
  public:
    using owner::owner;

    condition() {
        construct(cw_condition_create);
    }

    /// Unlocks, waits for a signal, and locks again, even if it is cancelled.
    template <unsigned M = 0> auto wait(std::unique_lock<mutex> &lock, mode<M> how = mode<M>()) {
        return detail::wait(how, once(lock));
    }

    /// Waits until `is_ready()`.
    template <class Predicate, unsigned M = 0,
              std::enable_if_t<std::is_invocable_v<Predicate &>, int> = 0>
    auto wait(std::unique_lock<mutex> &lock, Predicate is_ready, mode<M> how = mode<M>()) {
        return detail::wait(how,
                            [is_ready = std::move(is_ready), step = once(lock),
                             is_pending = false]() mutable -> result<> {
                                if (!is_pending && is_ready())
                                    return {};
                                const result<> woken = step();
                                is_pending = detail::fails_with(woken, CW_PENDING);
                                return woken ? detail::again : woken;
                            });
    }

    /// Wakes the task that has waited longest.
    auto signal() {
        return detail::check_status(cw_condition_signal(handle_));
    }

    auto broadcast() {
        return detail::check_status(cw_condition_broadcast(handle_));
    }

  private:
    struct one_wait {
        cw_condition *condition;
        cw_mutex *held;
        std::unique_lock<mutex> *lock;

        result<> operator()() const noexcept {
            const int status = cw_condition_wait(condition, held);
            if (status == CW_EDEADLOCK) // It could not get the mutex back.
                lock->release();
            return detail::result_of(status);
        }
    };

    one_wait once(std::unique_lock<mutex> &lock) const noexcept {
        return {handle_, lock ? lock.mutex()->native_handle() : nullptr, &lock};
    }
};

/// A count of permits.
class semaphore : public detail::owner<cw_semaphore, cw_semaphore_destroy> {
  public:
    /// Gives its permit back when it is destroyed. The semaphore must outlive it.
    class permit : public detail::owner<cw_semaphore, cw_semaphore_release> {
      public:
        using owner::owner;
    };

    explicit semaphore(std::size_t permits) {
        construct(cw_semaphore_create, permits);
    }

    /// Takes over a handle from the C API. It is a template so that 0 permits is no null pointer.
    template <class Handle, std::enable_if_t<std::is_same_v<Handle, cw_semaphore>, int> = 0>
    explicit semaphore(Handle *handle) noexcept : owner(handle) {}

    template <unsigned M = 0> auto acquire(mode<M> how = mode<M>()) {
        return detail::wait_on(how, cw_semaphore_acquire, handle_);
    }

    /// Acquires, and returns a `permit`.
    template <unsigned M = 0> auto guard(mode<M> how = mode<M>()) {
        return detail::wait(how, [handle = handle_] {
            return detail::result_of<permit>(cw_semaphore_acquire(handle), handle);
        });
    }

    /// Returns false rather than wait.
    template <unsigned M = 0> auto try_acquire(mode<M> how = mode<M>()) {
        return detail::to_caller(how, detail::try_result(cw_semaphore_try_acquire(handle_)));
    }

    auto release() {
        return detail::check_status(cw_semaphore_release(handle_));
    }
};

/// A flag to wait for. It starts clear.
class event : public detail::owner<cw_event, cw_event_destroy> {
  public:
    using owner::owner;

    event() {
        construct(cw_event_create);
    }

    template <unsigned M = 0> auto wait(mode<M> how = mode<M>()) {
        return detail::wait_on(how, cw_event_wait, handle_);
    }

    /// The waits under way succeed, even if it is cleared before their tasks run.
    auto set() {
        return detail::check_status(cw_event_set(handle_));
    }

    auto clear() {
        return detail::check_status(cw_event_clear(handle_));
    }

    bool is_set() const noexcept {
        return cw_event_is_set(handle_) == 1;
    }
};

} // namespace CW_DIALECT_
} // namespace cw

#include "pop_macros.hpp"

#endif
