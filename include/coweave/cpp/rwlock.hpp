// A reader-writer lock for the tasks of one thread.
#ifndef COWEAVE_CPP_RWLOCK_HPP
#define COWEAVE_CPP_RWLOCK_HPP

#include "push_macros.hpp"

#include "owner.hpp"
#include <mutex>
#include <shared_mutex>

namespace cw {
inline namespace CW_DIALECT_ {

/// Many tasks may hold it to read, or one to write, across waits. It is first come, first served,
/// and not recursive. It works with `std::unique_lock` and `std::shared_lock`.
class rwlock : public detail::owner<cw_rwlock, cw_rwlock_destroy> {
  public:
    using owner::owner;

    rwlock() {
        construct(cw_rwlock_create);
    }

    /// Locks, and returns a `std::shared_lock`. Unlike that one's constructor, it can be awaited
    /// and can fail by a code.
    template <unsigned M = 0> auto read(mode<M> how = mode<M>()) {
        return guard<std::shared_lock<rwlock>>(how, cw_rwlock_read);
    }

    /// Likewise for a `std::unique_lock`.
    template <unsigned M = 0> auto write(mode<M> how = mode<M>()) {
        return guard<std::unique_lock<rwlock>>(how, cw_rwlock_write);
    }

    template <unsigned M = 0> auto lock(mode<M> how = mode<M>()) {
        return detail::wait_on(how, cw_rwlock_write, handle_);
    }

    template <unsigned M = 0> auto lock_shared(mode<M> how = mode<M>()) {
        return detail::wait_on(how, cw_rwlock_read, handle_);
    }

    bool try_lock() noexcept {
        return cw_rwlock_try_write(handle_) == 0;
    }

    bool try_lock_shared() noexcept {
        return cw_rwlock_try_read(handle_) == 0;
    }

    /// Guards call it in their destructors, so misuse goes to the error hook.
    void unlock() noexcept {
        detail::report_if_failed("an rwlock could not be unlocked", cw_rwlock_unlock(handle_));
    }

    void unlock_shared() noexcept {
        unlock();
    }

  private:
    template <class Guard, unsigned M> auto guard(mode<M> how, int (*take)(cw_rwlock *)) {
        return detail::wait(how, [this, take, handle = handle_] {
            return detail::result_of<Guard>(take(handle), *this, std::adopt_lock);
        });
    }
};

} // namespace CW_DIALECT_
} // namespace cw

#include "pop_macros.hpp"

#endif
