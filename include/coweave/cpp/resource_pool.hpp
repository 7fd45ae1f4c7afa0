// A fixed set of resources, each lent to one task at a time.
#ifndef COWEAVE_CPP_RESOURCE_POOL_HPP
#define COWEAVE_CPP_RESOURCE_POOL_HPP

#include "push_macros.hpp"

#include "owner.hpp"
#include <vector>

namespace cw {
inline namespace CW_DIALECT_ {

/// It owns its resources, which live until the pool and every lease are gone. A resource goes back
/// as it is, however its user has fared. For connections, use a `connection_pool`.
template <class T>
class resource_pool : public detail::owner<cw_resource_pool, cw_resource_pool_destroy> {
    struct shared {
        std::vector<T> resources;
        /// Null once the pool is destroyed.
        cw_resource_pool *handle;
    };

    struct releaser {
        std::shared_ptr<shared> pool;

        void operator()(T *resource) const noexcept {
            if (pool->handle)
                detail::report_if_failed("a resource could not be given back",
                                         cw_resource_pool_release(pool->handle, resource));
        }
    };

  public:
    /// Points to a resource, and gives it back when it is reset or destroyed. That must be in the
    /// task that acquired it.
    using lease = std::unique_ptr<T, releaser>;

    /// There must be at least one.
    explicit resource_pool(std::vector<T> resources)
        : state_(new shared{std::move(resources), nullptr}) {
        std::vector<void *> addresses;
        for (T &resource : state_->resources)
            addresses.push_back(std::addressof(resource));
        construct(cw_resource_pool_create, addresses.data(), addresses.size());
        state_->handle = handle_;
    }

    resource_pool(resource_pool &&) noexcept = default;

    resource_pool &operator=(resource_pool other) noexcept {
        std::swap(handle_, other.handle_);
        std::swap(state_, other.state_);
        return *this;
    }

    ~resource_pool() {
        if (state_)
            state_->handle = nullptr;
    }

    /// Waits for a free resource, and returns its `lease`.
    template <unsigned M = 0> auto acquire(mode<M> how = mode<M>()) {
        return detail::wait(how, [handle = handle_, state = state_] {
            return acquire_with(cw_resource_pool_acquire, handle, state);
        });
    }

    /// Returns an empty lease rather than wait.
    template <unsigned M = 0> auto try_acquire(mode<M> how = mode<M>()) {
        result<lease> got = acquire_with(cw_resource_pool_try_acquire, handle_, state_);
        return detail::to_caller(
            how, detail::fails_with(got, CW_EWOULDBLOCK) ? result<lease>(lease()) : std::move(got));
    }

    /// Takes a lease's resource out of the pool for good, and returns it. Once none is left,
    /// acquires fail with `errc::closed`. To replace a resource instead, assign to it.
    static T discard(lease broken) {
        if (!broken)
            detail::raise(CW_EINVAL);
        T *const resource = broken.release();
        if (cw_resource_pool *const handle = broken.get_deleter().pool->handle)
            if (const int status = cw_resource_pool_discard(handle, resource, nullptr); status < 0)
                detail::raise(status);
        return std::move(*resource);
    }

  private:
    static result<lease> acquire_with(int (*take)(cw_resource_pool *, void **),
                                      cw_resource_pool *handle,
                                      const std::shared_ptr<shared> &state) {
        void *resource = nullptr;
        const int status = take(handle, &resource);
        return detail::result_of<lease>(status, static_cast<T *>(resource), releaser{state});
    }

    std::shared_ptr<shared> state_;
};

} // namespace CW_DIALECT_
} // namespace cw

#include "pop_macros.hpp"

#endif
