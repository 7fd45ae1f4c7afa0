// Keeping a C++ function alive while it is a hook of the C library.
#ifndef COWEAVE_CPP_HOOK_HPP
#define COWEAVE_CPP_HOOK_HPP

#include "push_macros.hpp"

#include "error.hpp"
#include <memory>

namespace cw {
inline namespace CW_DIALECT_ {

namespace detail {

/// This thread's `Function`. `Clear` takes the hook out of the library before the function goes.
template <class Function, void (*Clear)()> class thread_hook {
  public:
    /// `install()` has the library call `call`, and returns its code. An empty `hook` clears it.
    template <class Install> static int set(Function hook, Install install) {
        auto next = hook ? std::make_shared<Function>(std::move(hook)) : nullptr;
        const int status = next ? install() : (Clear(), 0);
        if (status == 0)
            current().function_.swap(next);
        return status;
    }

    template <class... Args> static void call(const Args &...args) {
        // The hook may replace itself.
        const auto kept = current().function_;
        (*kept)(args...);
    }

  private:
    ~thread_hook() {
        Clear();
    }

    static thread_hook &current() noexcept {
        static thread_local thread_hook only;
        return only;
    }

    std::shared_ptr<Function> function_;
};

} // namespace detail

} // namespace CW_DIALECT_
} // namespace cw

#include "pop_macros.hpp"

#endif
