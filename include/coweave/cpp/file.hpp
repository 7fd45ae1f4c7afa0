// Files. Whatever may block for the disk is done on worker threads.
#ifndef COWEAVE_CPP_FILE_HPP
#define COWEAVE_CPP_FILE_HPP

#include "push_macros.hpp"

#include "stream.hpp"
#include <fcntl.h>

namespace cw {
inline namespace CW_DIALECT_ {

class file : public stream {
  public:
    using stream::stream;

    /// `flags` and `permissions` are those of `open(2)`.
    template <unsigned M = 0>
    static auto open(std::string path, int flags, std::uint32_t permissions,
                     mode<M> how = mode<M>()) {
        return detail::open_by_name<file>(how, cw_file_open, std::move(path), flags, permissions);
    }

    /// Opens it for reading.
    template <unsigned M = 0> static auto open(std::string path, mode<M> how = mode<M>()) {
        return open(std::move(path), O_RDONLY, 0, how);
    }

    /// Opens it for writing, new or emptied.
    template <unsigned M = 0> static auto create(std::string path, mode<M> how = mode<M>()) {
        return open(std::move(path), O_WRONLY | O_CREAT | O_TRUNC, 0666, how);
    }

    /// Moves to `offset` from `SEEK_SET`, `SEEK_CUR` or `SEEK_END`, and returns the new position.
    template <unsigned M = 0>
    auto seek(std::int64_t offset, int whence = SEEK_SET, mode<M> how = mode<M>()) {
        return detail::wait_for<std::uint64_t>(how, cw_file_seek, handle_, offset, whence);
    }

    /// Fills `buffer` from `offset`, and returns the count, which is less only at the end. The
    /// position stays as it is.
    template <unsigned M = 0>
    auto read_at(void *buffer, std::size_t capacity, std::uint64_t offset,
                 mode<M> how = mode<M>()) {
        return detail::wait_for<std::size_t>(how, cw_file_read_at, handle_, buffer, capacity,
                                             offset);
    }

    /// Returns up to `length` bytes as a string.
    template <unsigned M = 0>
    auto read_at(std::size_t length, std::uint64_t offset, mode<M> how = mode<M>()) {
        return detail::wait(how, [offset, handle = handle_,
                                  bytes = std::string(length, '\0')]() mutable {
            std::size_t count = 0;
            const int status = cw_file_read_at(handle, bytes.data(), bytes.size(), offset, &count);
            return detail::result_of<std::string>(status, bytes.data(), count);
        });
    }

    /// Writes all of `data` at `offset`. The position stays as it is.
    template <unsigned M = 0>
    auto write_at(std::string_view data, std::uint64_t offset, mode<M> how = mode<M>()) {
        return write_at(data.data(), data.size(), offset, nullptr, how);
    }

    /// Even if it fails or is cancelled, `*count` is how many bytes were written. It may be null.
    template <unsigned M = 0>
    auto write_at(const void *data, std::size_t length, std::uint64_t offset, std::size_t *count,
                  mode<M> how = mode<M>()) {
        return detail::wait_on(how, cw_file_write_at, handle_, data, length, offset, count);
    }

    template <unsigned M = 0> auto size(mode<M> how = mode<M>()) {
        return detail::wait_for<std::uint64_t>(how, cw_file_size, handle_);
    }

    /// Waits until what was written is on the disk.
    template <unsigned M = 0> auto sync(mode<M> how = mode<M>()) {
        return detail::wait_on(how, cw_file_sync, handle_);
    }
};

} // namespace CW_DIALECT_
} // namespace cw

#include "pop_macros.hpp"

#endif
