// Streams of bytes: connections, pipes and files.
#ifndef COWEAVE_CPP_STREAM_HPP
#define COWEAVE_CPP_STREAM_HPP

#include "push_macros.hpp"

#include "passing.hpp"
#include "socket.hpp"
#include <algorithm>
#include <forward_list>

namespace cw {
inline namespace CW_DIALECT_ {

class writer;

namespace detail {

class transport_adapter;
class tls_handshake;

/// Keeps what a stream's transport has thrown while only `CW_EEXCEPTION` passes through the C
/// library. An exception that no call of the stream rethrows goes to the error hook.
class transport_exception {
  public:
    transport_exception() = default;
    transport_exception(const transport_exception &) = delete;
    ~transport_exception() {
        put(nullptr);
    }

    void put(std::exception_ptr thrown) noexcept {
        if (const std::exception_ptr old = std::exchange(thrown_, std::move(thrown)))
            report("a stream's transport threw", CW_EEXCEPTION, old);
    }

    /// Rethrows it, if it is why a call returned `status`. Otherwise returns `status`.
    static int rethrow_for(const std::shared_ptr<transport_exception> &self, int status) {
        if (status == CW_EEXCEPTION && self && self->thrown_)
            std::rethrow_exception(std::exchange(self->thrown_, nullptr));
        return status;
    }

    /// Like `detail::wait`, and rethrows what a transport has thrown.
    template <unsigned M, class Call>
    static auto wait(mode<M> how, const std::shared_ptr<transport_exception> &self, Call call) {
        return detail::wait(how, [self, call = std::move(call)]() mutable {
            auto value = call();
            if (self)
                rethrow_for(self, value.error().value());
            return value;
        });
    }

  private:
    std::exception_ptr thrown_;
};

} // namespace detail

/// A stream that belongs to no thread, with what it had read ahead. Destroying it closes it.
class detached_stream : public detail::owner<cw_detached_stream, cw_detached_stream_close> {
  public:
    using owner::owner;

    detached_stream() = default;

    /// Returns it as a `stream` of the calling thread, and leaves this object empty.
    template <unsigned M = 0> auto attach(mode<M> how = mode<M>());
};

/// Tasks that use one at once take turns, so their writes do not interleave.
class stream
    : public detail::socket<cw_stream, cw_stream_close, cw_stream_fd, cw_stream_local_address> {
  public:
    using socket::socket;

    stream() = default;

    /// Makes a stream of a socket, a pipe, a terminal, a device or a file. On success it owns `fd`.
    template <unsigned M = 0> static auto adopt(int fd, mode<M> how = mode<M>()) {
        return detail::adopt_fd<stream>(how, cw_stream_adopt, fd);
    }

    /// Closes it before its destructor would. Tasks that wait on it get `errc::closed`. It is
    /// closed even if this fails, as it may for a write that was still on its way.
    auto close() {
        return detail::check_status(
            detail::transport_exception::rethrow_for(thrown_, close_handle()));
    }

    /// Waits for some bytes, and returns how many. Zero is the end of the stream.
    template <unsigned M = 0>
    auto read(void *buffer, std::size_t capacity, mode<M> how = mode<M>()) {
        return transfer(how, [=, handle = handle_] {
            return detail::fetch<std::size_t>(
                [&](std::size_t *count) { return cw_read(handle, buffer, capacity, count); });
        });
    }

    /// Waits for at most `limit` bytes, and returns them as a string. It is empty at the end.
    template <unsigned M = 0> auto read(std::size_t limit, mode<M> how = mode<M>()) {
        std::string room(std::min<std::size_t>(limit, 65536), '\0');
        return transfer(how, [handle = handle_, bytes = std::move(room)]() mutable {
            std::size_t count = 0;
            const int status = cw_read(handle, bytes.data(), bytes.size(), &count);
            return detail::result_of<std::string>(status, bytes.data(), count);
        });
    }

    /// Waits for a line, and returns it without its LF or CRLF, in a `std::optional` that is empty
    /// at the end. One of more than `limit` bytes fails with `errc::too_long`, and stays unread.
    template <unsigned M = 0> auto read_line(std::size_t limit, mode<M> how = mode<M>()) {
        return read_up_to(how, limit,
                          [handle = handle_](char *buffer, std::size_t most, std::size_t *length) {
                              return cw_read_line(handle, buffer, most + 1, length);
                          });
    }

    /// The limit is 64 KiB.
    template <unsigned M = 0> auto read_line(mode<M> how = mode<M>()) {
        return read_line(65536, how);
    }

    /// Waits for `length` bytes, and returns false if the stream ends first. It takes all or
    /// nothing: after an early end, a failure or a cancellation, what has come stays unread.
    template <unsigned M = 0>
    auto read_exact(void *buffer, std::size_t length, mode<M> how = mode<M>()) {
        return transfer(how, [=, handle = handle_] {
            const int status = cw_read_exact(handle, buffer, length, nullptr);
            return detail::result_of<bool>(status, status == 0);
        });
    }

    /// Returns them in a `std::optional`, which is empty if the stream ends first.
    template <unsigned M = 0> auto read_exact(std::size_t length, mode<M> how = mode<M>()) {
        using answer = std::optional<std::string>;
        return transfer(how, [handle = handle_, bytes = std::string(length, '\0')]() mutable {
            const int status = cw_read_exact(handle, bytes.data(), bytes.size(), nullptr);
            return status == 0 ? detail::result_of<answer>(0, std::move(bytes))
                               : detail::result_of<answer>(status);
        });
    }

    /// Waits for `delimiter`, drops it, and returns what came before it, in a `std::optional` that
    /// is empty if the stream ends first. More than `limit` bytes before it fail with
    /// `errc::too_long`. Like `read_exact`, it takes all or nothing.
    template <unsigned M = 0>
    auto read_until(std::string_view delimiter, std::size_t limit, mode<M> how = mode<M>()) {
        return read_up_to(
            how, limit, [=, handle = handle_](char *buffer, std::size_t most, std::size_t *length) {
                return cw_read_until(handle, delimiter.data(), delimiter.size(), buffer, most,
                                     length);
            });
    }

    /// The limit is 64 KiB.
    template <unsigned M = 0> auto read_until(std::string_view delimiter, mode<M> how = mode<M>()) {
        return read_until(delimiter, 65536, how);
    }

    /// Waits until `least` bytes have come, and returns up to `limit` of them, which stay unread.
    /// It returns fewer than `least` only at the end. With 0 it shows what has been read ahead.
    template <unsigned M = 0>
    auto peek(std::size_t limit, std::size_t least = 1, mode<M> how = mode<M>()) {
        return transfer(how, [least, handle = handle_, bytes = std::string(limit, '\0')]() mutable {
            std::size_t count = 0;
            const int status = cw_peek(handle, bytes.data(), bytes.size(), least, &count);
            return detail::result_of<std::string>(status, bytes.data(), count);
        });
    }

    /// Copies this stream to `to` until it ends or `limit` bytes have gone, and returns how many.
    /// Even if it fails or is cancelled, `*count` is what went out, and the rest can still be read.
    template <unsigned M = 0>
    auto copy_to(stream &to, std::uint64_t limit = UINT64_MAX, std::uint64_t *count = nullptr,
                 mode<M> how = mode<M>()) {
        return copy_with(how, cw_stream_copy, to, limit, count);
    }

    template <unsigned M> auto copy_to(stream &to, mode<M> how) {
        return copy_to(to, UINT64_MAX, nullptr, how);
    }

    /// Like `copy_to`, but returns as soon as some bytes have gone out. Zero is the end.
    template <unsigned M = 0>
    auto copy_some_to(stream &to, std::uint64_t limit = UINT64_MAX, std::uint64_t *count = nullptr,
                      mode<M> how = mode<M>()) {
        return copy_with(how, cw_stream_copy_some, to, limit, count);
    }

    template <unsigned M> auto copy_some_to(stream &to, mode<M> how) {
        return copy_some_to(to, UINT64_MAX, nullptr, how);
    }

    /// Waits for room, writes as much of `data` as fits, and returns how much that was.
    template <unsigned M = 0> auto write_some(std::string_view data, mode<M> how = mode<M>()) {
        return write_some(data.data(), data.size(), nullptr, how);
    }

    /// Even if it fails or is cancelled, `*count` is how many bytes went out. It may be null.
    template <unsigned M = 0>
    auto write_some(const void *data, std::size_t length, std::size_t *count = nullptr,
                    mode<M> how = mode<M>()) {
        return transfer(how, [=, handle = handle_] {
            std::size_t sent = 0;
            const int status = cw_write_some(handle, data, length, &sent);
            if (count)
                *count = sent;
            return detail::result_of<std::size_t>(status, sent);
        });
    }

    /// Writes all of `data`.
    template <unsigned M = 0> auto write(std::string_view data, mode<M> how = mode<M>()) {
        return write(data.data(), data.size(), nullptr, how);
    }

    /// Even if it fails or is cancelled, `*count` is how many bytes went out. It may be null.
    template <unsigned M = 0>
    auto write(const void *data, std::size_t length, std::size_t *count = nullptr,
               mode<M> how = mode<M>()) {
        return transfer(how, [=, handle = handle_] {
            return detail::result_of(cw_write(handle, data, length, count));
        });
    }

    /// Writes a container of strings or string views, as one `write` of them joined together would.
    template <class Parts = std::initializer_list<std::string_view>, unsigned M = 0>
    auto writev(const Parts &parts, std::size_t *count = nullptr, mode<M> how = mode<M>()) {
        std::vector<cw_slice> slices;
        std::forward_list<std::string> copies;
        for (auto &&part : parts) {
            std::string_view bytes = part;
            // A string that the range has just made is gone before the write.
            if constexpr (std::is_rvalue_reference_v<decltype(part)> &&
                          !std::is_same_v<std::decay_t<decltype(part)>, std::string_view>)
                bytes = copies.emplace_front(bytes);
            slices.push_back({bytes.data(), bytes.size()});
        }
        return transfer(
            how, [count, handle = handle_, slices = std::move(slices), copies = std::move(copies)] {
                return detail::result_of(cw_writev(handle, slices.data(), slices.size(), count));
            });
    }

    /// Like `write` on a Unix socket, and sends copies of `fds` with the first byte.
    template <unsigned M = 0>
    auto write_fds(std::string_view data, std::vector<int> fds, std::size_t *count = nullptr,
                   mode<M> how = mode<M>()) {
        return detail::wait(how, [=, handle = handle_, fds = std::move(fds)] {
            return detail::result_of(
                cw_write_fds(handle, data.data(), data.size(), fds.data(), fds.size(), count));
        });
    }

    /// Like `read` on a Unix socket, but returns an `fd_message`. More than `fd_limit` descriptors
    /// fail with `errc::too_long`. Any other read discards the descriptors that come with its
    /// bytes.
    template <unsigned M = 0>
    auto read_fds(void *buffer, std::size_t capacity, std::size_t fd_limit,
                  mode<M> how = mode<M>()) {
        return detail::wait(how, detail::fd_reader(handle_, buffer, capacity, fd_limit));
    }

    /// Makes present and future waits on those sides fail with `errc::closed`. Shutting the writing
    /// side shows the peer the end of the stream. It waits only for a transport of your own, and
    /// where it cannot wait fails with `errc::would_block`.
    template <unsigned M = 0> auto shutdown(sides which, mode<M> how = mode<M>()) {
        return transfer(how, [which, handle = handle_] {
            return detail::result_of(cw_stream_shutdown(handle, detail::bits(which)));
        });
    }

    template <unsigned M = 0> auto peer_address(mode<M> how = mode<M>()) const {
        return address_from(how, cw_stream_peer_address);
    }

    /// Returns it as a `detached_stream`, for another thread, and leaves this object empty. It
    /// fails, and the stream stays as it is, while a task waits on it or if it is in memory.
    template <unsigned M = 0> auto detach(mode<M> how = mode<M>()) {
        cw_detached_stream *detached = nullptr;
        const int status = cw_stream_detach(handle_, &detached);
        if (status == 0)
            release_handle();
        return detail::to_caller(how, detail::result_of<detached_stream>(status, detached));
    }

  private:
    friend detail::transport_adapter;
    friend detail::tls_handshake;
    friend writer;

    /// Like `detail::wait`, and rethrows what a transport has thrown.
    template <unsigned M, class Call> auto transfer(mode<M> how, Call call) {
        return detail::transport_exception::wait(how, thrown_, std::move(call));
    }

    /// Waits for `read(buffer, most, &length)`, with a buffer that grows up to `limit` for as long
    /// as the answer is too long. It has room for `most` bytes and a NUL.
    template <unsigned M, class Read> auto read_up_to(mode<M> how, std::size_t limit, Read read) {
        using answer = std::optional<std::string>;
        std::string room(std::min<std::size_t>(limit, 120), '\0');
        return transfer(how, [limit, read, text = std::move(room)]() mutable -> result<answer> {
            std::size_t length = 0;
            const int status = read(text.data(), text.size(), &length);
            if (status == CW_ETOOLONG && text.size() < limit) {
                text.resize(std::min(limit, text.size() * 4));
                return detail::again;
            }
            if (status != 0)
                return detail::result_of<answer>(status);
            text.resize(length);
            return answer(std::move(text));
        });
    }

    template <unsigned M, class Copy>
    auto copy_with(mode<M> how, Copy copy, stream &to, std::uint64_t limit, std::uint64_t *count) {
        return transfer(how, [=, from = handle_, into = to.handle_, other = to.thrown_] {
            std::uint64_t sent = 0;
            const int status = copy(from, into, limit, &sent);
            if (count)
                *count = sent;
            detail::transport_exception::rethrow_for(other, status);
            return detail::result_of<std::uint64_t>(status, sent);
        });
    }

    /// Null unless it has a transport that is written in C++.
    std::shared_ptr<detail::transport_exception> thrown_;
};

template <unsigned M> auto detached_stream::attach(mode<M> how) {
    cw_stream *attached = nullptr;
    const int status = cw_stream_attach(&attached, handle_);
    if (status == 0)
        release_handle();
    return detail::to_caller(how, detail::result_of<stream>(status, attached));
}

namespace detail {

template <unsigned M, class Open, class... Args>
auto open_two(mode<M> how, Open open, Args... args) {
    cw_stream *first = nullptr, *second = nullptr;
    const int status = open(&first, &second, args...);
    return to_caller(how,
                     result_of<std::pair<stream, stream>>(status, stream(first), stream(second)));
}

} // namespace detail

/// Returns a pipe's reader and its writer.
template <unsigned M = 0> auto pipe(mode<M> how = mode<M>()) {
    return detail::open_two(how, cw_pipe_open);
}

/// Returns two Unix sockets that are connected to each other.
template <unsigned M = 0> auto stream_pair(mode<M> how = mode<M>()) {
    return detail::open_two(how, cw_stream_pair);
}

} // namespace CW_DIALECT_
} // namespace cw

#include "pop_macros.hpp"

#endif
