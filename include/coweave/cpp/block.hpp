// The common part of timeout, shield, with_group and the like, which are called blocks. A block
// enters a scope or a group, runs a body, and leaves however the body ended.
//
// Leaving a group is a wait, which the destructors of a C++20 coroutine cannot make. That is why a
// block takes its body as an argument.
#ifndef COWEAVE_CPP_BLOCK_HPP
#define COWEAVE_CPP_BLOCK_HPP

#include "push_macros.hpp"

#include "child.hpp"

namespace cw {
inline namespace CW_DIALECT_ {

namespace detail {

/// Whether a body's `code` is only the calling task's own cancellation, and so no failure.
inline bool is_cut_short(int code) noexcept {
    return code == CW_ECANCELED && cw_task_cancelled();
}

/// Lets a body leave out the parameter for the scope or group.
template <class Body, class Handle> auto call_body(Body &body, Handle &handle) {
    if constexpr (std::is_invocable_v<Body &, Handle &>)
        return body(handle);
    else
        return body();
}

/// Like `as_function`, for a body that may take a `Handle &`.
template <class Handle, class Body> auto as_body([[maybe_unused]] Body body) {
    if constexpr (std::is_invocable_v<Body &, Handle &>) {
        return body;
    } else if constexpr (std::is_invocable_v<Body &> || is_task<Body> || is_awaitable<Body>) {
        return as_function(std::move(body));
    } else {
        static_assert(never<Body>, "a block's body takes nothing, or its group or scope by "
                                   "reference: [&](cw::group &group) or [&](cw::scope &scope)");
        return [] {};
    }
}

template <class Block, class Body>
using body_result = decltype(call_body(std::declval<Body &>(), std::declval<Block &>().handle));

template <class Block, class Body>
using body_value = typename success_type<body_result<Block, Body>>::type;

/// It is defined under C++20.
template <unsigned M, class Block, class Body>
task<return_type<M, body_value<Block, Body>>> run_block_as_task(Block block, Body body);

/// A `Block` has a `handle` for the body, `enter`, `body_ended`, and `leave`, which may be a wait.
template <unsigned M, class Block, class Given> auto run_block(mode<M>, Block block, Given given) {
    auto body = as_body<decltype(block.handle)>(std::move(given));
    using returned = body_result<Block, decltype(body)>;
    static_assert(!is_awaitable<returned>, "a body must co_await a wait, not return it: declare it "
                                           "as -> cw::task<>, or leave cw::async out");
    if constexpr (is_task<returned>) {
        return run_block_as_task<M>(std::move(block), std::move(body));
    } else {
        static_assert(
            !(M & async_bit),
            "a block takes no cw::async: to co_await it, declare its body as -> cw::task<>");
        if (const int status = block.enter(true); status < 0)
            return unwrap<M>(result<body_value<Block, decltype(body)>>(failure{status}));
        auto ended = attempt([&] { return call_body(body, block.handle); });
        block.body_ended(ended.code(), ended.exception);
        return unwrap<M>(block.leave(ended));
    }
}

} // namespace detail

} // namespace CW_DIALECT_
} // namespace cw

#include "pop_macros.hpp"

#endif
