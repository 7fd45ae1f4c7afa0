// TCP and Unix sockets.
#ifndef COWEAVE_CPP_NET_HPP
#define COWEAVE_CPP_NET_HPP

#include "push_macros.hpp"

#include "stream.hpp"

namespace cw {
inline namespace CW_DIALECT_ {

/// A listener that the tasks of any thread may accept from. It must outlive the other threads'
/// calls.
class shared_listener : public detail::owner<cw_shared_listener, cw_shared_listener_close> {
  public:
    using owner::owner;

    shared_listener() = default;

    /// Waits for a connection, and returns a `stream` of the calling thread.
    template <unsigned M = 0> auto accept(mode<M> how = mode<M>()) {
        return detail::wait_for<cw_stream *, stream>(how, cw_shared_listener_accept, handle_);
    }

    /// It is 0 for a Unix socket.
    template <unsigned M = 0> auto port(mode<M> how = mode<M>()) const {
        return detail::to_caller(how,
                                 detail::count_of<std::uint16_t>(cw_shared_listener_port(handle_)));
    }

    /// The descriptor, which stays this object's.
    template <unsigned M = 0> auto fd(mode<M> how = mode<M>()) const {
        return detail::to_caller(how, detail::count_of<int>(cw_shared_listener_fd(handle_)));
    }

    /// Like `listener::set_unlink_on_close`.
    template <unsigned M = 0> auto set_unlink_on_close(bool unlink, mode<M> how = mode<M>()) {
        return detail::to_caller(
            how, detail::result_of(cw_shared_listener_unlink_on_close_set(handle_, unlink)));
    }

    /// Makes present and future accepts, on every thread, fail with `errc::closed`.
    auto shutdown() {
        return detail::check_status(cw_shared_listener_shutdown(handle_));
    }
};

/// A socket that accepts connections. They inherit its options.
class listener : public detail::socket<cw_listener, cw_listener_close, cw_listener_fd,
                                       cw_listener_local_address> {
  public:
    using socket::socket;

    listener() = default;

    /// Makes a listener of a socket that listens already. On success it owns `fd`.
    template <unsigned M = 0> static auto adopt(int fd, mode<M> how = mode<M>()) {
        return detail::adopt_fd<listener>(how, cw_listener_adopt, fd);
    }

    /// Waits for a connection, and returns its `stream`.
    template <unsigned M = 0> auto accept(mode<M> how = mode<M>()) {
        return detail::wait_for<cw_stream *, stream>(how, cw_listener_accept, handle_);
    }

    /// It is 0 for a Unix socket.
    template <unsigned M = 0> auto port(mode<M> how = mode<M>()) const {
        return detail::to_caller(how, detail::count_of<std::uint16_t>(cw_listener_port(handle_)));
    }

    /// Says whether closing it removes the path of its Unix socket. That starts as true, and for
    /// one that was adopted as false. Turn it off to leave the path to a successor.
    template <unsigned M = 0> auto set_unlink_on_close(bool unlink, mode<M> how = mode<M>()) {
        return detail::to_caller(
            how, detail::result_of(cw_listener_unlink_on_close_set(handle_, unlink)));
    }

    /// Makes present and future accepts fail with `errc::closed`.
    auto shutdown() {
        return detail::check_status(cw_listener_shutdown(handle_));
    }

    /// Returns it as a `shared_listener`, and leaves this object empty.
    template <unsigned M = 0> auto share(mode<M> how = mode<M>()) {
        cw_shared_listener *shared = nullptr;
        const int status = cw_listener_share(handle_, &shared);
        if (status == 0)
            release_handle();
        return detail::to_caller(how, detail::result_of<shared_listener>(status, shared));
    }
};

/// Settings for a new listener.
struct listen_options {
    /// About how many connections may wait to be accepted. With 0, as many as the system allows.
    std::size_t backlog = 0;
    /// This user's other listeners may have the same TCP port, if they all ask for that.
    bool reuse_port = false;
};

namespace detail {

inline std::uint32_t flags_of(const listen_options &settings) noexcept {
    return settings.reuse_port ? CW_LISTEN_REUSE_PORT : 0;
}

} // namespace detail

/// Returns a `listener`. Port 0 is any free one, and "0.0.0.0" and "::" are every address. It waits
/// only to resolve a name.
template <unsigned M = 0>
auto tcp_listen(std::string host, std::uint16_t port, mode<M> how = mode<M>()) {
    return detail::open_by_name<listener>(how, cw_tcp_listen, std::move(host), port);
}

template <unsigned M = 0>
auto tcp_listen(std::string host, std::uint16_t port, const listen_options &settings,
                mode<M> how = mode<M>()) {
    return detail::open_by_name<listener>(how, cw_tcp_listen_with, std::move(host), port,
                                          settings.backlog, detail::flags_of(settings));
}

/// Returns a `stream`. `host` is an address, or a name whose addresses are tried in turn.
template <unsigned M = 0>
auto tcp_connect(std::string host, std::uint16_t port, mode<M> how = mode<M>()) {
    return detail::open_by_name<stream>(how, cw_tcp_connect, std::move(host), port);
}

/// Like `tcp_connect`, from the local address `source`. With port 0, the system chooses the port.
template <unsigned M = 0>
auto tcp_connect_from(std::string host, std::uint16_t port, const address &source,
                      mode<M> how = mode<M>()) {
    return detail::wait(how, [port, host = std::move(host), from = detail::native_address(source)] {
        return detail::fetch<cw_stream *, stream>([&](cw_stream **out) {
            return cw_tcp_connect_from(out, detail::c_string(host), port, &from);
        });
    });
}

/// Returns a `listener`. `path` must not exist yet, and closing the listener removes it.
template <unsigned M = 0> auto unix_listen(std::string path, mode<M> how = mode<M>()) {
    return detail::open_by_name<listener>(how, cw_unix_listen, std::move(path));
}

template <unsigned M = 0>
auto unix_listen(std::string path, const listen_options &settings, mode<M> how = mode<M>()) {
    return detail::open_by_name<listener>(how, cw_unix_listen_with, std::move(path),
                                          settings.backlog, detail::flags_of(settings));
}

/// Returns a `stream`.
template <unsigned M = 0> auto unix_connect(std::string path, mode<M> how = mode<M>()) {
    return detail::open_by_name<stream>(how, cw_unix_connect, std::move(path));
}

} // namespace CW_DIALECT_
} // namespace cw

#include "pop_macros.hpp"

#endif
