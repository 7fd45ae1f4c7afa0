// cw::result: a value or an error code.
#ifndef COWEAVE_CPP_RESULT_HPP
#define COWEAVE_CPP_RESULT_HPP

#include "push_macros.hpp"

#include "error.hpp"
#include <cstdio>
#include <cstdlib>
#include <optional>
#include <type_traits>
#include <utility>
#include <variant>

namespace cw {
inline namespace CW_DIALECT_ {

template <class T = void> class result;

namespace detail {

/// What stands for a `T` where `void` cannot.
template <class T> using stored = std::conditional_t<std::is_void_v<T>, std::monostate, T>;

/// A negative code of the C API.
struct failure {
    int code;
};

template <class T> inline constexpr bool is_result = false;
template <class T> inline constexpr bool is_result<result<T>> = true;

template <class T>
inline constexpr bool is_error = std::is_same_v<T, errc> || std::is_same_v<T, std::errc> ||
                                 std::is_same_v<T, std::error_code> || std::is_same_v<T, failure>;

/// The C code of an error. One of a foreign category keeps only its portable meaning.
inline int code_of(std::error_code error) noexcept {
    if (!error || error.category() == category())
        return error.value();
    const std::error_condition meaning = error.default_error_condition();
    return meaning.category() == std::generic_category() ? -meaning.value() : CW_EINVAL;
}

inline constexpr char no_task_advice[] =
    "in a cw::task write co_await call(..., cw::async), and outside any task use cw::run";

[[noreturn]] inline void raise(int code) {
#ifdef __cpp_exceptions
    // Someone else's cancellation, such as that of a joined task, is an ordinary error.
    if (code == CW_ECANCELED && cw_task_cancelled())
        throw cancelled();
    if (code == CW_ENOTASK)
        throw std::system_error(code, category(), no_task_advice);
    throw std::system_error(code, category());
#else
    std::fprintf(stderr, "coweave: no value: %s\n", cw_strerror(code));
    if (code == CW_ENOTASK)
        std::fprintf(stderr, "coweave: %s\n", no_task_advice);
    std::abort();
#endif
}

} // namespace detail

/// A `T`, or the error that came in its place. Calls return one when they are given `cw::codes`,
/// and always under `-fno-exceptions`. A body may return one to fail without throwing.
template <class T> class [[nodiscard]] result {
    static_assert(!std::is_reference_v<T>, "use a pointer or std::reference_wrapper");
    using stored = detail::stored<T>;

  public:
    using value_type = T;

    template <class U = T, std::enable_if_t<std::is_void_v<U>, int> = 0>
    result() noexcept : value_(std::in_place) {}

    template <class U = stored,
              std::enable_if_t<
                  std::conjunction_v<std::bool_constant<!std::is_same_v<std::decay_t<U>, result> &&
                                                        !detail::is_error<std::decay_t<U>>>,
                                     std::is_convertible<U, stored>>,
                  int> = 0>
    result(U &&value) : value_(std::in_place, std::forward<U>(value)) {}

    template <class... Args>
    explicit result(std::in_place_t, Args &&...args)
        : value_(std::in_place, std::forward<Args>(args)...) {}

    result(errc error) noexcept : result(make_error_code(error)) {}
    result(std::errc error) noexcept : result(std::make_error_code(error)) {}
    result(detail::failure error) noexcept : code_(error.code) {}

    /// An empty code makes a `result<void>` succeed, and is `errc::invalid` for any other.
    result(std::error_code error) noexcept : code_(detail::code_of(error)) {
        if constexpr (std::is_void_v<T>) {
            if (!error)
                value_.emplace();
        }
        if (!value_ && code_ >= 0)
            code_ = CW_EINVAL;
    }

    bool has_value() const noexcept {
        return value_.has_value();
    }
    explicit operator bool() const noexcept {
        return has_value();
    }

    /// Empty if there is a value.
    std::error_code error() const noexcept {
        return {code_, category()};
    }

    /// With no value, these throw what the call would have thrown, or without exceptions abort.
    stored &value() & {
        return require(), *value_;
    }
    const stored &value() const & {
        return require(), *value_;
    }
    T value() && {
        return require(), static_cast<T>(std::move(*value_));
    }
    stored &operator*() & {
        return value();
    }
    const stored &operator*() const & {
        return value();
    }
    T operator*() && {
        return std::move(*this).value();
    }
    stored *operator->() {
        return std::addressof(value());
    }
    const stored *operator->() const {
        return std::addressof(value());
    }

    stored value_or(stored other) const & {
        return value_.value_or(std::move(other));
    }
    stored value_or(stored other) && {
        return std::move(value_).value_or(std::move(other));
    }

  private:
    void require() const {
        if (!value_)
            detail::raise(code_);
    }

    std::optional<stored> value_;
    int code_ = 0;
};

namespace detail {

/// The result of a C call that returned `status`: a `T` made of `args`, unless it is over without
/// one, or is not over.
template <class T = void, class... Args> result<T> result_of(int status, Args &&...args) {
    if (status < 0 || status == CW_PENDING)
        return failure{status};
    return result<T>(std::in_place, std::forward<Args>(args)...);
}

/// The result of a C call that stores an `Out`, which becomes a `T`.
template <class Out, class T = Out, class Call> result<T> fetch(Call call) {
    Out out{};
    const int status = call(&out);
    return result_of<T>(status, out);
}

/// The result of a C call that returns a count or a code.
template <class T> result<T> count_of(int status) {
    return status < 0 ? result<T>(failure{status}) : result<T>(static_cast<T>(status));
}

} // namespace detail

} // namespace CW_DIALECT_
} // namespace cw

#include "pop_macros.hpp"

#endif
