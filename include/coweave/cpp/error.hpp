// The library's codes as std::error_code, and the exception that cancellation unwinds with.
#ifndef COWEAVE_CPP_ERROR_HPP
#define COWEAVE_CPP_ERROR_HPP

#include "push_macros.hpp"

// MSVC's __cplusplus names C++98, unless it is given /Zc:__cplusplus.
#ifdef _MSVC_LANG
#define CW_STANDARD_ _MSVC_LANG
#else
#define CW_STANDARD_ __cplusplus
#endif

#if CW_STANDARD_ < 201703L
#error "<coweave.hpp> needs C++17 or later"
#endif

#include "../../coweave.h"
#include <string>
#include <system_error>

// The same call has another type without exceptions. A namespace for each dialect keeps the linker
// from mixing them up in a program that has files of both.
#ifdef __cpp_exceptions
#define CW_DIALECT_ with_exceptions
#else
#define CW_DIALECT_ without_exceptions
#endif

// Has all shared libraries agree on one definition of a type. Windows has no such thing.
#ifdef _WIN32
#define CW_SHARED_TYPE_
#else
#define CW_SHARED_TYPE_ __attribute__((visibility("default")))
#endif

namespace cw {

/// The library's own errors. Each has the value of its `CW_E*` code.
enum class errc {
    cancelled = CW_ECANCELED,
    timed_out = CW_ETIMEDOUT,
    closed = CW_ECLOSED,
    invalid = CW_EINVAL,
    state = CW_ESTATE,
    thread = CW_ETHREAD,
    no_task = CW_ENOTASK,
    scope = CW_ESCOPE,
    deadlock = CW_EDEADLOCK,
    lua = CW_ELUA,
    too_long = CW_ETOOLONG,
    map_limit = CW_EMAPLIMIT,
    panic = CW_EPANIC,
    resolve = CW_ERESOLVE,
    would_block = CW_EWOULDBLOCK,
    protothread = CW_EPROTOTHREAD,
    exception = CW_EEXCEPTION,
    not_replaced = CW_ENOTREPLACED,
    failed = CW_EFAILED,
    tls_expired = CW_TLS_EEXPIRED,
    tls_not_yet_valid = CW_TLS_ENOTYETVALID,
    tls_wrong_name = CW_TLS_EWRONGNAME,
    tls_untrusted = CW_TLS_EUNTRUSTED,
    tls_certificate = CW_TLS_ECERTIFICATE,
    tls_no_certificate = CW_TLS_ENOCERTIFICATE,
    tls_refused = CW_TLS_EREFUSED,
    tls_incompatible = CW_TLS_EINCOMPATIBLE,
    tls_protocol = CW_TLS_EPROTOCOL,
    tls_truncated = CW_TLS_ETRUNCATED,
    tls_config = CW_TLS_ECONFIG,
    tls_no_roots = CW_TLS_ENOROOTS,
};

namespace errors_ {

// Categories compare by address, so shared libraries have to agree on one.
class CW_SHARED_TYPE_ category final : public std::error_category {
  public:
    static const category &instance() noexcept {
        static const category only;
        return only;
    }

    const char *name() const noexcept override {
        return "coweave";
    }

    std::string message(int code) const override {
        return cw_strerror(code);
    }

    std::error_condition default_error_condition(int code) const noexcept override {
        switch (code) {
        case CW_ECANCELED:
            return std::errc::operation_canceled;
        case CW_ETIMEDOUT:
            return std::errc::timed_out;
        case CW_EINVAL:
            return std::errc::invalid_argument;
        case CW_EWOULDBLOCK:
            return std::errc::operation_would_block;
        default:
            if (code <= 0 && code >= -4095)
                return {-code, std::generic_category()};
            return {code, *this};
        }
    }
};

} // namespace errors_

/// The category of every error from the library. Its values are the codes of the C API, so a system
/// error is `-errno`, and compares equal to its `std::errc`.
inline const std::error_category &category() noexcept {
    return errors_::category::instance();
}

inline std::error_code make_error_code(errc code) noexcept {
    return {static_cast<int>(code), category()};
}

/// Thrown by a wait in a cancelled scope, and by a yield in a coroutine that is being destroyed.
///
/// It is no `std::exception`: cancellation is sticky, so a loop that caught those and tried again
/// would never end.
struct CW_SHARED_TYPE_ cancelled {};

} // namespace cw

template <> struct std::is_error_code_enum<cw::errc> : std::true_type {};

#include "pop_macros.hpp"

#endif
