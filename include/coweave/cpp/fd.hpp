// Waiting for file descriptors that other code owns.
#ifndef COWEAVE_CPP_FD_HPP
#define COWEAVE_CPP_FD_HPP

#include "push_macros.hpp"

#include "time.hpp"
#include <vector>

namespace cw {
inline namespace CW_DIALECT_ {

enum class sides : std::uint32_t {
    none = 0,
    read = CW_READ,
    write = CW_WRITE,
    both = CW_READ | CW_WRITE,
};

namespace detail {

constexpr std::uint32_t bits(sides which) noexcept {
    return static_cast<std::uint32_t>(which);
}

} // namespace detail

constexpr sides operator|(sides a, sides b) noexcept {
    return static_cast<sides>(detail::bits(a) | detail::bits(b));
}

constexpr sides operator&(sides a, sides b) noexcept {
    return static_cast<sides>(detail::bits(a) & detail::bits(b));
}

/// Waits until a read or a write on `fd` would not block, and returns which.
template <unsigned M = 0> auto fd_wait(int fd, sides events, mode<M> how = mode<M>()) {
    return detail::wait(how, [=] {
        std::uint32_t ready = 0;
        const int status = cw_fd_wait(fd, detail::bits(events), &ready);
        return detail::result_of<sides>(status, static_cast<sides>(ready));
    });
}

/// One descriptor of an `fd_wait_many`.
struct fd_entry {
    int fd;
    sides events;
    sides ready = sides::none;
};

/// Waits until at least one of `entries`, a container of `fd_entry`, is ready. Sets every `ready`.
template <class Entries, unsigned M = 0>
auto fd_wait_many(Entries &entries, mode<M> how = mode<M>()) {
    std::vector<cw_fd_entry> natives;
    for (const fd_entry &entry : entries)
        natives.push_back({entry.fd, detail::bits(entry.events), 0});
    return detail::wait(how, [&entries, natives = std::move(natives)]() mutable {
        const int status = cw_fd_wait_many(natives.data(), natives.size());
        auto native = natives.begin();
        for (fd_entry &entry : entries)
            entry.ready = static_cast<sides>(native++->ready);
        return detail::result_of(status);
    });
}

} // namespace CW_DIALECT_
} // namespace cw

#include "pop_macros.hpp"

#endif
