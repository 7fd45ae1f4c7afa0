// Runs code that was written for blocking calls in tasks, concurrently and unchanged. It needs
// libcoweave-cooperate, so <coweave.hpp> does not include it.
#ifndef COWEAVE_COOPERATE_HPP
#define COWEAVE_COOPERATE_HPP

#include "../coweave.hpp"
#include "cooperate.h"
#include "cpp/push_macros.hpp"
#include <optional>

namespace cw {
inline namespace CW_DIALECT_ {

/// Calls `function` in the calling stackful task, with the C library's blocking calls turned into
/// waits. Returns what it returns, or rethrows what it throws.
///
/// A cancelled call fails with `ECANCELED`, which is for `function` to handle like any other error.
template <class Function, unsigned M = 0>
auto cooperate(Function &&function, mode<M> how = mode<M>()) {
    static_assert(!(M & detail::async_bit) && !detail::gives_task<Function &>,
                  "blocking calls need a stackful task, and cannot be awaited");
    using value = detail::value_of<Function &>;
    std::optional<detail::outcome<value>> ended;
    auto run = [&] { ended.emplace(detail::attempt(function)); };
    const int status = cw_cooperate(
        [](void *state) noexcept { return (*static_cast<decltype(run) *>(state))(), 0; }, &run);
    const bool has_thrown = ended && ended->exception;
    return detail::to_caller(how, status < 0 && !has_thrown ? result<value>(detail::failure{status})
                                                            : ended->take());
}

} // namespace CW_DIALECT_
} // namespace cw

#include "cpp/pop_macros.hpp"

#endif
