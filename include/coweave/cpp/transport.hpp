// Streams of your own, over cw_stream_create.
#ifndef COWEAVE_CPP_TRANSPORT_HPP
#define COWEAVE_CPP_TRANSPORT_HPP

#include "push_macros.hpp"

#include "lowlevel.hpp"
#include "stream.hpp"
#include <cerrno>

namespace cw {
inline namespace CW_DIALECT_ {

namespace lowlevel {

/// The poll form of `stream::read`, for a transport or a wait of your own. If it is pending, it has
/// told `self` what to wait for.
inline poll_result<std::size_t> poll_read(const stream &from, waiter &self, void *buffer,
                                          std::size_t capacity) noexcept {
    return detail::fetch<std::size_t>([&](std::size_t *count) {
        return cw_stream_poll_read(from.native_handle(), self.native_handle(), buffer, capacity,
                                   count);
    });
}

/// Takes some of `data`, and gives how much. The stream may keep it until `poll_flush`.
inline poll_result<std::size_t> poll_write(const stream &to, waiter &self, const void *data,
                                           std::size_t length) noexcept {
    return detail::fetch<std::size_t>([&](std::size_t *count) {
        return cw_stream_poll_write(to.native_handle(), self.native_handle(), data, length, count);
    });
}

/// Pending until all that `poll_write` took has gone out.
inline poll_result<> poll_flush(const stream &to, waiter &self) noexcept {
    return detail::result_of(cw_stream_poll_flush(to.native_handle(), self.native_handle()));
}

/// Like `poll_flush`, and then shuts the writing side.
inline poll_result<> poll_shutdown(const stream &to, waiter &self) noexcept {
    return detail::result_of(cw_stream_poll_shutdown(to.native_handle(), self.native_handle()));
}

/// What moves the bytes of a stream from `make_stream`. Each function is a poll. One that is
/// pending has taken and given none of the caller's bytes, and may never be repeated. What one
/// throws is rethrown by the call on the stream.
///
/// A function that is not overridden passes through to the inner stream. If there is none, `read`
/// and `write` fail with `std::errc::bad_file_descriptor`, and the others succeed.
class transport {
  public:
    transport() = default;
    transport(const transport &) = delete;
    transport &operator=(const transport &) = delete;
    virtual ~transport() = default;

    /// Puts up to `capacity` bytes in `buffer`, and gives how many. Zero is the end.
    virtual poll_result<std::size_t> read(waiter &self, void *buffer, std::size_t capacity) {
        return inner_ ? poll_read(inner_, self, buffer, capacity) : detail::failure{-EBADF};
    }

    /// Takes from 1 to `length` bytes, and gives how many. It may keep them until a flush.
    virtual poll_result<std::size_t> write(waiter &self, const void *data, std::size_t length) {
        return inner_ ? poll_write(inner_, self, data, length) : detail::failure{-EBADF};
    }

    /// Sends all that was taken. Every write on the stream ends with this.
    virtual poll_result<> flush(waiter &self) {
        return inner_ ? poll_flush(inner_, self) : poll_result<>();
    }

    /// Shows the peer the end of the stream, after a flush.
    virtual poll_result<> shutdown(waiter &self) {
        return inner_ ? poll_shutdown(inner_, self) : poll_result<>();
    }

    /// The last call before the destructor, after which the inner stream is closed. Closing does
    /// not wait, so `pending` counts as success.
    virtual poll_result<> close(waiter &) {
        return {};
    }

  protected:
    /// The stream that this one is layered on, or an empty one. It is set by `make_stream`.
    const stream &inner() const noexcept {
        return inner_;
    }

  private:
    friend detail::transport_adapter;
    borrowed<stream> inner_{nullptr};
};

} // namespace lowlevel

namespace detail {

/// The `state` of a `cw_transport` whose functions call those of a C++ transport.
class transport_adapter {
  public:
    static result<stream> make(std::unique_ptr<lowlevel::transport> own, stream *inner) {
        if (!own || (inner && !*inner))
            return errc::invalid;
        static constexpr cw_transport table{sizeof table, read, write, flush, shutdown, close};
        // The layers share one place for an exception, so that the outermost rethrows any of
        // theirs.
        const auto thrown =
            inner && inner->thrown_ ? inner->thrown_ : std::make_shared<transport_exception>();
        std::unique_ptr<transport_adapter> self(new transport_adapter(std::move(own), thrown));
        cw_stream *const below = inner ? inner->native_handle() : nullptr;
        stream made;
        if (const int status = cw_stream_create(&made.handle_, &table, self.get(), below))
            return failure{status};
        self.release()->own_->inner_.handle_ = below;
        made.thrown_ = thrown;
        if (inner) {
            inner->release_handle();
            inner->thrown_.reset();
        }
        return made;
    }

  private:
    transport_adapter(std::unique_ptr<lowlevel::transport> own,
                      std::shared_ptr<transport_exception> thrown) noexcept
        : thrown_(std::move(thrown)), own_(std::move(own)) {}

    /// Returns the code of `poll(transport, waiter)` for C, and stores any count.
    template <class Poll>
    static int call(void *state, cw_waiter *handle, [[maybe_unused]] std::size_t *count,
                    Poll poll) noexcept {
        auto &self = *static_cast<transport_adapter *>(state);
        lowlevel::waiter waiter(handle);
        auto polled = attempt([&] { return poll(*self.own_, waiter).result_; });
        if (polled.exception)
            self.thrown_->put(polled.exception);
        if constexpr (std::is_same_v<decltype(polled), outcome<std::size_t>>)
            *count = polled.value.value_or(0);
        return polled.code();
    }

    static int read(void *state, cw_waiter *handle, void *buffer, std::size_t capacity,
                    std::size_t *count) noexcept {
        return call(state, handle, count,
                    [&](auto &own, auto &waiter) { return own.read(waiter, buffer, capacity); });
    }

    static int write(void *state, cw_waiter *handle, const void *data, std::size_t length,
                     std::size_t *count) noexcept {
        return call(state, handle, count,
                    [&](auto &own, auto &waiter) { return own.write(waiter, data, length); });
    }

    static int flush(void *state, cw_waiter *handle) noexcept {
        return call(state, handle, nullptr, std::mem_fn(&lowlevel::transport::flush));
    }

    static int shutdown(void *state, cw_waiter *handle) noexcept {
        return call(state, handle, nullptr, std::mem_fn(&lowlevel::transport::shutdown));
    }

    static int close(void *state, cw_waiter *handle) noexcept {
        const std::unique_ptr<transport_adapter> self(static_cast<transport_adapter *>(state));
        return call(state, handle, nullptr, std::mem_fn(&lowlevel::transport::close));
    }

    std::shared_ptr<transport_exception> thrown_;
    std::unique_ptr<lowlevel::transport> own_;
};

} // namespace detail

namespace lowlevel {

/// Returns a `stream` whose bytes are moved by `own`. It needs no task.
template <unsigned M = 0>
auto make_stream(std::unique_ptr<transport> own, mode<M> how = mode<M>()) {
    return detail::to_caller(how, detail::transport_adapter::make(std::move(own), nullptr));
}

/// The same, layered on `inner`, whose descriptor and addresses it has. If it fails, `inner` stays
/// as it was.
template <unsigned M = 0>
auto make_stream(std::unique_ptr<transport> own, stream &&inner, mode<M> how = mode<M>()) {
    return detail::to_caller(how, detail::transport_adapter::make(std::move(own), &inner));
}

} // namespace lowlevel

} // namespace CW_DIALECT_
} // namespace cw

#include "pop_macros.hpp"

#endif
