// The last argument of a call says how it waits and how it fails.
//
// A wait is written once, as a function that makes the C call and returns a result. A stackful task
// calls it and is parked inside. A task<T> calls it again for as long as it returns CW_PENDING.
#ifndef COWEAVE_CPP_MODE_HPP
#define COWEAVE_CPP_MODE_HPP

#include "push_macros.hpp"

#include "outcome.hpp"

#define CW_NOT_AWAITED_                                                                            \
    "a call with cw::async does nothing until it is awaited: in a cw::task write co_await before " \
    "it, and elsewhere leave cw::async out"

namespace cw {
inline namespace CW_DIALECT_ {

/// The type of `cw::codes`, `cw::async` and `cw::in_order`, which combine with `|`.
template <unsigned Bits = 0> struct mode {
    explicit mode() = default;

    template <unsigned Other> constexpr auto operator|(mode<Other>) const noexcept {
        return mode<Bits | Other>();
    }
};

namespace detail {

inline constexpr unsigned codes_bit = 1, async_bit = 2, in_order_bit = 4;

template <class T> inline constexpr bool is_mode = false;
template <unsigned M> inline constexpr bool is_mode<mode<M>> = true;

} // namespace detail

/// The call returns a `cw::result`, and does not throw the library's errors.
inline constexpr mode<detail::codes_bit> codes{};

/// The call returns something for a `cw::task` to `co_await`, in the same expression: it borrows
/// the call's arguments.
inline constexpr mode<detail::async_bit> async{};

namespace detail {

#ifdef __cpp_exceptions
template <unsigned M> inline constexpr bool wants_codes = (M & codes_bit) != 0;
#else
template <unsigned M> inline constexpr bool wants_codes = true;
#endif

/// What a call in mode `M` gives for a `T`.
template <unsigned M, class T> using return_type = std::conditional_t<wants_codes<M>, result<T>, T>;

template <unsigned M, class T> return_type<M, T> unwrap(result<T> &&value) {
    if constexpr (wants_codes<M>)
        return std::move(value);
    else
        return std::move(value).value();
}

/// Returns or throws the result of a call that never waits, as its mode asks.
template <unsigned M, class T> auto to_caller(mode<M>, result<T> &&value) {
    static_assert(!(M & async_bit), "this call never waits, so it takes no cw::async");
    return unwrap<M>(std::move(value));
}

/// Throws the error of a call that fails only when it is misused. Without exceptions it returns a
/// code, which unlike a result may be ignored.
#ifdef __cpp_exceptions
inline void check_status(int status) {
    if (status < 0)
        raise(status);
}
#else
inline std::error_code check_status(int status) noexcept {
    return {status < 0 ? status : 0, category()};
}
#endif

/// Asks for a wait's function to be called again at once. A wait made of several C waits returns it
/// between them, since a stackless task is allowed one C wait for each call.
inline constexpr failure again{CW_PT_YIELDED};

template <class T> bool fails_with(const result<T> &value, int code) noexcept {
    return !value && value.error().value() == code;
}

/// A wait that has not begun.
#if CW_STANDARD_ > 201703L
template <unsigned M, class Call> struct [[nodiscard(CW_NOT_AWAITED_)]] awaitable {
#else
template <unsigned M, class Call> struct [[nodiscard]] awaitable {
#endif
    explicit awaitable(Call && wait) : call(std::move(wait)) {}

    // The rest only gives messages.

    template <class T,
              std::enable_if_t<std::is_same_v<T, return_type<M, value_of<Call &>>>, int> = 0>
    operator T() const {
        static_assert(never<T>, CW_NOT_AWAITED_);
        std::terminate();
    }

    bool await_ready() const noexcept {
        static_assert(never<Call>, "only a cw::task or a cw::async_generator can co_await a wait: "
                                   "declare this coroutine as -> cw::task<>");
        return true;
    }
    template <class Handle> void await_suspend(Handle) const noexcept {}
    return_type<M, value_of<Call &>> await_resume() const noexcept {
        std::terminate();
    }

    Call call;
};

template <class T> inline constexpr bool is_awaitable = false;
template <unsigned M, class Call> inline constexpr bool is_awaitable<awaitable<M, Call>> = true;

/// Runs the wait `call`, or with `cw::async` returns it as an awaitable. It does not move between
/// its first run and its last.
template <unsigned M, class Call> auto wait(mode<M>, Call call) {
    if constexpr ((M & async_bit) != 0) {
        return awaitable<M, Call>(std::move(call));
    } else {
        for (;;) {
            auto value = call();
            if (!fails_with(value, again.code))
                return unwrap<M>(std::move(value));
        }
    }
}

/// A wait that is `function(args...)`, and has no value.
template <unsigned M, class Function, class... Args>
auto wait_on(mode<M> how, Function function, Args... args) {
    return wait(how, [=] { return result_of(function(args...)); });
}

/// A wait that is `function(args..., &out)`.
template <class Out, class T = Out, unsigned M, class Function, class... Args>
auto wait_for(mode<M> how, Function function, Args... args) {
    return wait(how,
                [=] { return fetch<Out, T>([&](Out *out) { return function(args..., out); }); });
}

/// Whether a `try_` call had its effect: having to wait is no error.
inline result<bool> try_result(int status) {
    return result_of<bool>(status == CW_EWOULDBLOCK ? 0 : status, status == 0);
}

/// Makes the error `code` an empty value.
template <class T> result<std::optional<T>> absent_if(int code, result<T> &&value) {
    if (value)
        return result<std::optional<T>>(std::in_place, std::in_place, std::move(*value));
    return result_of<std::optional<T>>(fails_with(value, code) ? 0 : value.error().value());
}

} // namespace detail

} // namespace CW_DIALECT_
} // namespace cw

#include "pop_macros.hpp"

#endif
