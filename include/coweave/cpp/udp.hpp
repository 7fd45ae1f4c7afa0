// UDP sockets.
#ifndef COWEAVE_CPP_UDP_HPP
#define COWEAVE_CPP_UDP_HPP

#include "push_macros.hpp"

#include "socket.hpp"

namespace cw {
inline namespace CW_DIALECT_ {

/// What `udp::recv` stored.
struct datagram {
    std::size_t length;
    address sender;
    /// It was longer than the buffer, and the rest is lost. Any datagram fits in 65,536 bytes.
    bool is_truncated;
};

class udp : public detail::socket<cw_udp, cw_udp_close, cw_udp_fd, cw_udp_local_address> {
  public:
    using socket::socket;

    udp() = default;

    /// Port 0 is any free one. It waits only to resolve a name.
    template <unsigned M = 0>
    static auto bind(std::string host, std::uint16_t port, mode<M> how = mode<M>()) {
        return detail::open_by_name<udp>(how, cw_udp_bind, std::move(host), port);
    }

    /// Opens one that sends to `host` and `port`, and receives only from there.
    template <unsigned M = 0>
    static auto connect(std::string host, std::uint16_t port, mode<M> how = mode<M>()) {
        return detail::open_by_name<udp>(how, cw_udp_connect, std::move(host), port);
    }

    /// Takes over a socket that was opened elsewhere. On success it owns `fd`.
    template <unsigned M = 0> static auto adopt(int fd, mode<M> how = mode<M>()) {
        return detail::adopt_fd<udp>(how, cw_udp_adopt, fd);
    }

    /// Sends one datagram to where the socket is connected.
    template <unsigned M = 0> auto send(std::string_view data, mode<M> how = mode<M>()) {
        return detail::wait_on(how, cw_udp_send, handle_, data.data(), data.size(), nullptr);
    }

    template <unsigned M = 0>
    auto send(std::string_view data, const address &to, mode<M> how = mode<M>()) {
        return detail::wait(how, [=, handle = handle_, native = detail::native_address(to)] {
            return detail::result_of(cw_udp_send(handle, data.data(), data.size(), &native));
        });
    }

    /// Waits for a datagram, stores its bytes, and returns a `datagram`.
    template <unsigned M = 0>
    auto recv(void *buffer, std::size_t capacity, mode<M> how = mode<M>()) {
        return detail::wait(how, [=, handle = handle_]() -> result<datagram> {
            std::size_t length = 0;
            cw_address sender{};
            const int status = cw_udp_recv(handle, buffer, capacity, &length, &sender);
            if (status != 0 && status != CW_ETOOLONG)
                return detail::failure{status};
            return datagram{status == 0 ? length : capacity, address(sender), status != 0};
        });
    }

    /// Makes present and future waits on those sides fail with `errc::closed`.
    auto shutdown(sides which) {
        return detail::check_status(cw_udp_shutdown(handle_, detail::bits(which)));
    }
};

} // namespace CW_DIALECT_
} // namespace cw

#include "pop_macros.hpp"

#endif
