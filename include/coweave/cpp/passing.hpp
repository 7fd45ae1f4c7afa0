// Descriptors that have come over a Unix socket.
#ifndef COWEAVE_CPP_PASSING_HPP
#define COWEAVE_CPP_PASSING_HPP

#ifdef _WIN32
// As <winsock2.h> and <windows.h> declare them, which would bring thousands of macros along.
extern "C" __declspec(dllimport) int __stdcall closesocket(unsigned long long);
extern "C" __declspec(dllimport) int __stdcall CloseHandle(void *);
#else
#include <unistd.h>
#endif

#include "push_macros.hpp"

#include "mode.hpp"
#include <algorithm>
#include <vector>

namespace cw {
inline namespace CW_DIALECT_ {

/// Owns a descriptor, and closes it when it is destroyed.
class descriptor {
  public:
    descriptor() = default;
    explicit descriptor(int fd) noexcept : fd_(fd) {}
    descriptor(descriptor &&other) noexcept : fd_(other.release()) {}
    descriptor &operator=(descriptor other) noexcept {
        std::swap(fd_, other.fd_);
        return *this;
    }
    ~descriptor() {
#ifdef _WIN32
        // 0, 1 and 2 only stand for the standard streams.
        const auto handle = static_cast<unsigned long long>(fd_);
        if (fd_ > 2 && ::closesocket(handle) != 0)
            ::CloseHandle(reinterpret_cast<void *>(handle));
#else
        if (fd_ >= 0)
            ::close(fd_);
#endif
    }

    /// The number, which stays this object's. It is -1 if there is none.
    int fd() const noexcept {
        return fd_;
    }

    /// Gives the descriptor up, as `adopt` needs.
    int release() noexcept {
        return std::exchange(fd_, -1);
    }

  private:
    int fd_ = -1;
};

/// What `stream::read_fds` has read.
struct fd_message {
    /// How many bytes. Zero is the end of the stream.
    std::size_t length;
    std::vector<descriptor> fds;
};

namespace detail {

/// The wait of `stream::read_fds`. It allocates first, so that nothing can fail once it has read.
inline auto fd_reader(cw_stream *handle, void *buffer, std::size_t capacity, std::size_t limit) {
    const std::size_t most = std::min<std::size_t>(limit, 253);
    return [=, numbers = std::vector<int>(most),
            read = fd_message{0, std::vector<descriptor>(most)}]() mutable {
        std::size_t count = 0;
        const int status =
            cw_read_fds(handle, buffer, capacity, &read.length, numbers.data(), most, &count);
        if (status == 0) {
            read.fds.resize(count);
            for (std::size_t i = 0; i < count; i++)
                read.fds[i] = descriptor(numbers[i]);
        }
        return result_of<fd_message>(status, std::move(read));
    };
}

} // namespace detail

} // namespace CW_DIALECT_
} // namespace cw

#include "pop_macros.hpp"

#endif
