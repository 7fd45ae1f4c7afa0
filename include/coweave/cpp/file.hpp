// Files, whose calls are made on worker threads.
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
