// What streams, listeners and UDP sockets share.
#ifndef COWEAVE_CPP_SOCKET_HPP
#define COWEAVE_CPP_SOCKET_HPP

#include "push_macros.hpp"

#include "fd.hpp"
#include <string_view>

namespace cw {
inline namespace CW_DIALECT_ {

/// An IPv4 or IPv6 address and a port.
struct address {
    address() = default;
    address(std::string text, std::uint16_t number) : host(std::move(text)), port(number) {}
    explicit address(const cw_address &native) : host(native.host), port(native.port) {}

    friend bool operator==(const address &a, const address &b) noexcept {
        return a.port == b.port && a.host == b.host;
    }
    friend bool operator!=(const address &a, const address &b) noexcept {
        return !(a == b);
    }

    /// Such as "127.0.0.1" or "::1". Never a name.
    std::string host;
    std::uint16_t port = 0;
};

enum class socket_option : std::uint32_t {
    /// TCP sends small writes at once. It starts as true.
    no_delay = CW_SOCKET_NO_DELAY,
    /// The nanoseconds of silence after which TCP probes the peer; 0 for never.
    keep_alive = CW_SOCKET_KEEP_ALIVE,
    send_buffer = CW_SOCKET_SEND_BUFFER,
    recv_buffer = CW_SOCKET_RECV_BUFFER,
    /// Closing resets the TCP connection, and drops what has not been sent.
    reset_on_close = CW_SOCKET_RESET_ON_CLOSE,
    broadcast = CW_SOCKET_BROADCAST,
};

namespace detail {

/// A NUL would make C see a shorter name, so such a text becomes the null pointer, which is
/// refused.
inline const char *c_string(const std::string &text) noexcept {
    return text.find('\0') == std::string::npos ? text.c_str() : nullptr;
}

/// The C form. A host that has a NUL or does not fit becomes the empty one, which is refused.
inline cw_address native_address(const address &given) noexcept {
    cw_address native{};
    native.port = given.port;
    if (c_string(given.host) && given.host.size() < sizeof native.host)
        given.host.copy(native.host, sizeof native.host);
    return native;
}

/// A wait that is `open(&handle, name, args...)`, and gives the handle's owner.
template <class Owner, unsigned M, class Handle, class... Params, class... Args>
auto open_by_name(mode<M> how, int (*open)(Handle **, const char *, Params...), std::string name,
                  Args... args) {
    return wait(how, [=, name = std::move(name)] {
        return fetch<Handle *, Owner>([&](Handle **out) {
            return c_string(name) ? open(out, name.c_str(), args...) : CW_EINVAL;
        });
    });
}

template <class Owner, unsigned M, class Handle>
auto adopt_fd(mode<M> how, int (*adopt)(Handle **, int), int fd) {
    return to_caller(how, fetch<Handle *, Owner>([&](Handle **out) { return adopt(out, fd); }));
}

template <class Handle, int (*Close)(Handle *), int (*Fd)(const Handle *),
          int (*Address)(const Handle *, cw_address *)>
class socket : public owner<Handle, Close> {
  public:
    using owner<Handle, Close>::owner;

    /// Closes it before its destructor would. Tasks that wait on it get `errc::closed`.
    auto close() {
        return check_status(close_handle());
    }

    /// The descriptor, which stays this object's.
    template <unsigned M = 0> auto fd(mode<M> how = mode<M>()) const {
        return to_caller(how, count_of<int>(Fd(this->handle_)));
    }

    template <unsigned M = 0> auto local_address(mode<M> how = mode<M>()) const {
        return address_from(how, Address);
    }

    template <unsigned M = 0>
    auto set_option(socket_option which, std::int64_t value, mode<M> how = mode<M>()) {
        const int fd = Fd(this->handle_);
        return to_caller(
            how, result_of(fd < 0 ? fd : cw_socket_option_set(fd, std::uint32_t(which), value)));
    }

    template <unsigned M = 0>
    auto set_option(socket_option which, interval value, mode<M> how = mode<M>()) {
        return set_option(which, value.nanoseconds(), how);
    }

    template <unsigned M = 0> auto option(socket_option which, mode<M> how = mode<M>()) const {
        const int fd = Fd(this->handle_);
        return to_caller(how, fetch<std::int64_t>([&](std::int64_t *value) {
                             return fd < 0 ? fd
                                           : cw_socket_option_get(fd, std::uint32_t(which), value);
                         }));
    }

  protected:
    int close_handle() noexcept {
        const int status = this->handle_ ? Close(this->handle_) : 0;
        if (status != CW_ETHREAD)
            this->handle_ = nullptr;
        return status;
    }

    template <unsigned M>
    auto address_from(mode<M> how, int (*get)(const Handle *, cw_address *)) const {
        return to_caller(how, fetch<cw_address, address>(
                                  [&](cw_address *out) { return get(this->handle_, out); }));
    }
};

} // namespace detail

/// Waits for the first 64 addresses of `host`, in the system's order of preference.
template <unsigned M = 0>
auto resolve(std::string host, std::uint16_t port, mode<M> how = mode<M>()) {
    return detail::wait(how, [port, host = std::move(host),
                              found = std::vector<cw_address>(64)]() mutable {
        std::size_t count = 0;
        const int status =
            cw_host_resolve(detail::c_string(host), port, found.data(), found.size(), &count);
        return detail::result_of<std::vector<address>>(status, found.data(), found.data() + count);
    });
}

} // namespace CW_DIALECT_
} // namespace cw

#include "pop_macros.hpp"

#endif
