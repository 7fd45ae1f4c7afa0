// Settings for coroutines, tasks and their stacks.
#ifndef COWEAVE_CPP_OPTIONS_HPP
#define COWEAVE_CPP_OPTIONS_HPP

#include "push_macros.hpp"

#include "mode.hpp"
#include <cstddef>

namespace cw {
inline namespace CW_DIALECT_ {

/// Settings for a coroutine or a task: `cw::options().name("parser").stack_size(1 << 20)`. A
/// stackless task takes the name alone.
class options {
  public:
    /// At least this much stack. The default is 256 KiB, reserved and not committed.
    options &stack_size(std::size_t bytes) noexcept {
        native_.stack_size = bytes;
        return *this;
    }

    /// The caller's memory to run in, with no guard.
    options &memory(void *start, std::size_t bytes) noexcept {
        native_.memory = start;
        return stack_size(bytes);
    }

    /// A name for reports, of which 31 bytes are kept.
    options &name(std::string text) noexcept {
        name_ = std::move(text);
        return *this;
    }

    /// Gives it a floating-point environment of its own. Its switches are slower.
    options &own_fp_env() noexcept {
        native_.flags |= CW_OWN_FPENV;
        return *this;
    }

    /// Makes `stack_used` work. It commits the whole stack.
    options &measure_stack() noexcept {
        native_.flags |= CW_MEASURE_STACK;
        return *this;
    }

    /// The C form, which points into this object.
    cw_options native() const noexcept {
        cw_options all = native_;
        all.size = sizeof all;
        all.name = name_.c_str();
        return all;
    }

  private:
    cw_options native_{};
    std::string name_;
};

/// Installs a handler that names the coroutine or task whose stack overflowed, before the
/// process dies. It serves this thread, and those that make their first coroutine or loop later.
inline auto install_overflow_handler() {
    return detail::check_status(cw_overflow_handler_install());
}

/// Has this thread's new stacks come from `resource`, such as a `std::pmr::memory_resource`. It
/// must outlive them, and must not call the library. Any guard is its own business.
template <class Resource> void set_stack_allocator(Resource &resource) noexcept {
    cw_stack_allocator_set(
        [](void *context, std::size_t bytes) noexcept {
            auto &from = *static_cast<Resource *>(context);
            return detail::attempt([&]() -> void * { return from.allocate(bytes, CW_CORO_ALIGN); })
                .value.value_or(nullptr);
        },
        [](void *context, void *memory, std::size_t bytes) noexcept {
            static_cast<Resource *>(context)->deallocate(memory, bytes, CW_CORO_ALIGN);
        },
        std::addressof(resource));
}

/// Has them come from the library's pool again.
inline void set_stack_allocator(std::nullptr_t) noexcept {
    cw_stack_allocator_set(nullptr, nullptr, nullptr);
}

} // namespace CW_DIALECT_
} // namespace cw

#include "pop_macros.hpp"

#endif
