// A buffer in front of a stream.
#ifndef COWEAVE_CPP_WRITER_HPP
#define COWEAVE_CPP_WRITER_HPP

#include "push_macros.hpp"

#include "stream.hpp"

namespace cw {
inline namespace CW_DIALECT_ {

/// Gathers small writes until it is full or flushed. Destroying it cannot wait, and so discards
/// what has not been flushed. Once the stream is closed, its calls fail with `errc::closed`.
class writer : public detail::owner<cw_writer, cw_writer_destroy> {
  public:
    using owner::owner;

    /// A `capacity` of 0 means 16 KiB.
    explicit writer(stream &to, std::size_t capacity = 0) : thrown_(to.thrown_) {
        construct(cw_writer_create, to.native_handle(), capacity);
    }

    /// Takes all of `data`, and writes to the stream only if it does not fit.
    template <unsigned M = 0> auto write(std::string_view data, mode<M> how = mode<M>()) {
        return write(data.data(), data.size(), nullptr, how);
    }

    /// Even if it fails or is cancelled, `*count` is how many bytes it took. It may be null.
    template <unsigned M = 0>
    auto write(const void *data, std::size_t length, std::size_t *count = nullptr,
               mode<M> how = mode<M>()) {
        return detail::transport_exception::wait(how, thrown_, [=, handle = handle_] {
            return detail::result_of(cw_writer_write(handle, data, length, count));
        });
    }

    /// Waits until all that it took has gone out. If it is cut short, the rest stays in the buffer.
    template <unsigned M = 0> auto flush(mode<M> how = mode<M>()) {
        return detail::transport_exception::wait(how, thrown_, [handle = handle_] {
            return detail::result_of(cw_writer_flush(handle));
        });
    }

  private:
    std::shared_ptr<detail::transport_exception> thrown_;
};

} // namespace CW_DIALECT_
} // namespace cw

#include "pop_macros.hpp"

#endif
