// TLS as a stream. It needs libcoweave-tls, so <coweave.hpp> does not include it.
#ifndef COWEAVE_TLS_HPP
#define COWEAVE_TLS_HPP

#include "cpp/push_macros.hpp"

#include "../coweave.hpp"
#include "tls.h"
#include <optional>
#include <string>
#include <vector>

namespace cw {
inline namespace CW_DIALECT_ {

/// A chain of certificates, our own first, and its private key if that is not with them.
struct tls_identity {
    std::string certificate;
    std::optional<std::string> key = std::nullopt;
};

/// The settings of a `tls_config`. By default it is a client's, which trusts the system's roots.
struct tls_options {
    /// The certificates to trust, in place of the system's.
    std::optional<std::string> roots = std::nullopt;
    /// A server shows the first that is valid for the name that the client asks for (SNI), or else
    /// the first of all. A client shows the first, if it is asked.
    std::vector<tls_identity> identities = {};
    /// The application protocols to offer or accept (ALPN), best first.
    std::vector<std::string> protocols = {};
    /// Any of the `CW_TLS_` flags. Without `CW_TLS_PEM_TEXT`, certificates and keys are paths.
    std::uint64_t flags = 0;
};

/// What connections are made with. Any thread may use it, and its streams may outlive it.
class tls_config : public detail::owner<cw_tls_config, cw_tls_config_destroy> {
  public:
    using owner::owner;

    /// Reads the files, which blocks the thread. The text of what it throws names the file and the
    /// cause. With `cw::codes`, or without exceptions, a failure leaves it empty: see `message`.
    template <unsigned M = 0> explicit tls_config(const tls_options &options, mode<M> = mode<M>()) {
        static_assert(!(M & detail::async_bit), "this call never waits, so it takes no cw::async");
        status_ = create(options);
#ifdef __cpp_exceptions
        if (status_ < 0 && !detail::wants_codes<M>)
            throw std::system_error(error(), message_);
#endif
    }

    /// Why its constructor failed.
    std::error_code error() const noexcept {
        return {status_, category()};
    }

    /// The file and the cause, if its constructor failed.
    const std::string &message() const noexcept {
        return message_;
    }

  private:
    int create(const tls_options &options) {
        bool has_nul = false;
        const auto text = [&](const std::string &it) {
            return has_nul |= it.find('\0') != std::string::npos, it.c_str();
        };
        std::vector<cw_tls_identity> identities;
        for (const tls_identity &it : options.identities)
            identities.push_back({text(it.certificate), it.key ? text(*it.key) : nullptr});
        identities.push_back({});
        std::vector<const char *> protocols;
        for (const std::string &it : options.protocols)
            protocols.push_back(text(it));
        protocols.push_back(nullptr);

        cw_tls_options given{};
        given.size = sizeof given;
        given.flags = options.flags;
        given.roots = options.roots ? text(*options.roots) : nullptr;
        given.certificate = identities[0].certificate;
        given.key = identities[0].key;
        given.other_identities = given.certificate ? &identities[1] : nullptr;
        given.protocols = protocols.data();
        char why[1024] = "a text of the options has a NUL";
        const int status =
            has_nul ? CW_EINVAL : cw_tls_config_create(&handle_, &given, why, sizeof why);
        message_ = why;
        return status;
    }

    int status_ = 0;
    std::string message_;
};

/// What a handshake has settled. What it has not is empty.
struct tls_info {
    /// "TLSv1.2" or "TLSv1.3".
    std::string version;
    /// The application protocol (ALPN).
    std::string protocol;
    /// On a server, the name that the client asked for (SNI).
    std::string server_name;
    /// The peer's own certificate in DER form.
    std::vector<unsigned char> peer_certificate;
};

namespace detail {

class tls_handshake {
  public:
    /// The wait `call(&secured, plain)`, which has `plain` until the secured stream does.
    template <unsigned M, class Call> static auto run(mode<M> how, stream plain, Call call) {
        return wait(how, [plain = std::move(plain), call = std::move(call)]() mutable {
            const int status = call(&plain.handle_, plain.handle_);
            if (status == CW_PENDING)
                return result<stream>(failure{status});
            stream ended = std::move(plain); // After a failure, this closes it.
            transport_exception::rethrow_for(ended.thrown_, status);
            return result_of<stream>(status, std::move(ended));
        });
    }

    /// `config` is null for the default one. An empty one must not be taken for that.
    template <unsigned M>
    static auto connect(mode<M> how, stream plain, std::string host, const tls_config *config) {
        const bool is_valid = host.find('\0') == std::string::npos && (!config || *config);
        const cw_tls_config *handle = config ? config->native_handle() : nullptr;
        return run(how, std::move(plain), [=](cw_stream **secured, cw_stream *below) {
            return is_valid ? cw_tls_connect(secured, below, host.c_str(), handle) : CW_EINVAL;
        });
    }
};

} // namespace detail

/// Makes a client's handshake, verifies that the server is `host`, and returns the secured
/// `stream`. On failure `plain` is closed.
template <unsigned M = 0>
auto tls_connect(stream plain, std::string host, const tls_config &config,
                 mode<M> how = mode<M>()) {
    return detail::tls_handshake::connect(how, std::move(plain), std::move(host), &config);
}

/// The same, trusting the system's roots or those of `SSL_CERT_FILE`.
template <unsigned M = 0>
auto tls_connect(stream plain, std::string host, mode<M> how = mode<M>()) {
    return detail::tls_handshake::connect(how, std::move(plain), std::move(host), nullptr);
}

/// Like `tls_connect`, for a server.
template <unsigned M = 0>
auto tls_accept(stream plain, const tls_config &config, mode<M> how = mode<M>()) {
    return detail::tls_handshake::run(
        how, std::move(plain),
        [handle = config.native_handle()](cw_stream **secured, cw_stream *below) {
            return cw_tls_accept(secured, below, handle);
        });
}

/// Returns a `tls_info`. It fails with `errc::state` if the stream is not a secured one.
template <unsigned M = 0> auto tls_info_of(const stream &secured, mode<M> how = mode<M>()) {
    cw_tls_info it{};
    it.size = sizeof it;
    const int status = cw_tls_info_get(secured.native_handle(), &it);
    const auto text = [](const char *given) { return std::string(given ? given : ""); };
    tls_info info{text(it.version), text(it.protocol), text(it.server_name),
                  std::vector<unsigned char>(it.peer_certificate,
                                             it.peer_certificate + it.peer_certificate_size)};
    return detail::to_caller(how, detail::result_of<tls_info>(status, std::move(info)));
}

} // namespace CW_DIALECT_
} // namespace cw

#include "cpp/pop_macros.hpp"

#endif
