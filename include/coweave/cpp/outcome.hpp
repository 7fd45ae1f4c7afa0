// Running a user's function and keeping its value, error code or exception; reporting failures to
// the error hook. Exceptions are caught here, so that none reaches a frame of the C library.
#ifndef COWEAVE_CPP_OUTCOME_HPP
#define COWEAVE_CPP_OUTCOME_HPP

#include "push_macros.hpp"

#include "result.hpp"
#include <exception>
#include <functional>
#include <memory>

namespace cw {
inline namespace CW_DIALECT_ {

/// Under C++17 it is only declared.
template <class T = void> class task;

namespace detail {

/// For a `static_assert` that fails only if its template is used.
template <class> inline constexpr bool never = false;

template <class R> struct success_type { using type = R; };
template <class T> struct success_type<result<T>> { using type = T; };
template <class T> struct success_type<task<T>> : success_type<T> {};

/// What `F` succeeds with: the `T` of a `T`, a `result<T>`, a `task<T>` or a `task<result<T>>`.
template <class F, class... Args>
using value_of = typename success_type<std::decay_t<std::invoke_result_t<F, Args...>>>::type;

template <class T> inline constexpr bool is_task = false;
template <class T> inline constexpr bool is_task<task<T>> = true;

template <class F, class... Args>
inline constexpr bool gives_task = is_task<std::decay_t<std::invoke_result_t<F, Args...>>>;

/// How a user's function ended. An exception has the code `CW_EEXCEPTION`.
template <class T> struct outcome {
    outcome(result<T> &&returned) : value(std::move(returned)) {}
    outcome(failure error, std::exception_ptr thrown = nullptr) noexcept
        : value(error), exception(std::move(thrown)) {}

    int code() const noexcept {
        return code_;
    }

    /// Throws the exception, if there was one.
    result<T> take() {
        if (exception)
            std::rethrow_exception(exception);
        return std::move(value);
    }

    result<T> value;
    std::exception_ptr exception;

  private:
    int code_ = value ? 0 : value.error().value();
};

template <class F> result<value_of<F>> as_result(F &&body) {
    using returned = std::decay_t<std::invoke_result_t<F>>;
    if constexpr (std::is_void_v<returned>)
        return body(), result<>();
    else if constexpr (is_result<returned>)
        return body();
    else
        return result<returned>(std::in_place, body());
}

/// Calls `body`, and catches whatever it throws.
template <class F> outcome<value_of<F>> attempt(F &&body) noexcept {
#ifdef __cpp_exceptions
    try {
        return as_result(body);
    } catch (const cancelled &) {
        return failure{CW_ECANCELED};
    } catch (...) {
        return {failure{CW_EEXCEPTION}, std::current_exception()};
    }
#else
    return as_result(body);
#endif
}

/// Describes a failure to `hook(code, message)`. Returns the code that it gave.
template <class Hook>
int report_to(Hook hook, const char *what, int code,
              [[maybe_unused]] const std::exception_ptr &exception) noexcept {
    char message[512];
    const auto describe = [&](const char *cause) {
        std::snprintf(message, sizeof message, "%s: %s", what, cause);
    };
    describe(cw_strerror(code));
#ifdef __cpp_exceptions
    try {
        if (exception)
            std::rethrow_exception(exception);
    } catch (const std::system_error &error) {
        describe(error.what());
        if (error.code().category() == category() && error.code().value() < 0)
            code = error.code().value();
    } catch (const std::exception &error) {
        describe(error.what());
    } catch (...) {
        describe("an exception that is no std::exception");
    }
#endif
    hook(code, message);
    return code;
}

/// Tells the error hook of a failure that no caller can receive. Returns the code that it gave.
inline int report(const char *what, int code,
                  const std::exception_ptr &exception = nullptr) noexcept {
    return report_to(cw_error_report, what, code, exception);
}

/// For destructors, which have no one to return a code to.
inline void report_if_failed(const char *what, int status) noexcept {
    if (status < 0)
        report(what, status);
}

} // namespace detail

} // namespace CW_DIALECT_
} // namespace cw

#include "pop_macros.hpp"

#endif
