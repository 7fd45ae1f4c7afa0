// Threads that each run a loop.
#ifndef COWEAVE_CPP_LOOP_POOL_HPP
#define COWEAVE_CPP_LOOP_POOL_HPP

#include "push_macros.hpp"

#include "owner.hpp"

namespace cw {
inline namespace CW_DIALECT_ {

/// Tasks get there through `with_parallel_group`. Any thread may use it.
///
/// The destructor cancels what is left in the loops' root groups, and blocks until the threads have
/// ended. While a group is open, or on one of those threads, it tells the error hook and leaks
/// instead.
class loop_pool : public detail::owner<cw_loop_pool, cw_loop_pool_destroy> {
  public:
    /// Starts `size` threads, up to 1024, or with 0 one for each core that the process may use.
    explicit loop_pool(std::size_t size = 0) {
        construct(cw_loop_pool_create, size);
    }

    /// Takes over a handle from the C API. It is a template so that a size of 0 is no null pointer.
    template <class Handle, std::enable_if_t<std::is_same_v<Handle, cw_loop_pool>, int> = 0>
    explicit loop_pool(Handle *handle) noexcept : owner(handle) {}

    /// How many loops it has.
    std::size_t size() const noexcept {
        return handle_ ? static_cast<std::size_t>(cw_loop_pool_size(handle_)) : 0;
    }
};

/// The number of the calling thread's loop in its pool, counted from 0.
inline std::optional<std::size_t> loop_index() noexcept {
    const int index = cw_loop_index();
    return index < 0 ? std::nullopt : std::optional(static_cast<std::size_t>(index));
}

} // namespace CW_DIALECT_
} // namespace cw

#include "pop_macros.hpp"

#endif
