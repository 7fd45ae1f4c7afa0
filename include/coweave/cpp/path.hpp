// The calls that take a path and open nothing. They are made on worker threads.
#ifndef COWEAVE_CPP_PATH_HPP
#define COWEAVE_CPP_PATH_HPP

#include "push_macros.hpp"

#include "socket.hpp"
#include <chrono>
#include <cstdlib>

namespace cw {
inline namespace CW_DIALECT_ {

enum class path_kind : std::uint32_t {
    file = CW_PATH_FILE,
    directory = CW_PATH_DIRECTORY,
    link = CW_PATH_LINK,
    other = CW_PATH_OTHER
};

struct path_info {
    explicit path_info(const cw_path_info &info)
        : kind(static_cast<path_kind>(info.kind)), permissions(info.permissions), size(info.size),
          modified(std::chrono::duration_cast<std::chrono::system_clock::duration>(
              std::chrono::nanoseconds(info.modified))) {}

    path_kind kind;
    std::uint32_t permissions;
    std::uint64_t size;
    std::chrono::system_clock::time_point modified;
};

struct directory_entry {
    std::string name;
    /// A link is not followed.
    path_kind kind;
};

namespace detail {

/// A wait that is `call(path)`, which returns a `result<T>`.
template <class T, unsigned M, class Call>
auto wait_on_path(mode<M> how, std::string path, Call call) {
    return wait(how, [path = std::move(path), call = std::move(call)]() -> result<T> {
        if (!c_string(path))
            return failure{CW_EINVAL};
        return call(path.c_str());
    });
}

template <unsigned M, class Stat> auto stat_with(mode<M> how, std::string path, Stat call) {
    return wait_on_path<path_info>(how, std::move(path), [call](const char *name) {
        return fetch<cw_path_info, path_info>([&](cw_path_info *out) { return call(name, out); });
    });
}

} // namespace detail

/// Finds out what is at `path`, after following any symbolic link.
template <unsigned M = 0> auto path_stat(std::string path, mode<M> how = mode<M>()) {
    return detail::stat_with(how, std::move(path), cw_path_stat);
}

/// Describes a symbolic link itself.
template <unsigned M = 0> auto path_lstat(std::string path, mode<M> how = mode<M>()) {
    return detail::stat_with(how, std::move(path), cw_path_lstat);
}

/// Gives a file or a directory a new path, in place of any file that is there.
template <unsigned M = 0>
auto path_rename(std::string from, std::string to, mode<M> how = mode<M>()) {
    return detail::wait_on_path<void>(how, std::move(from), [to = std::move(to)](const char *name) {
        return detail::result_of(detail::c_string(to) ? cw_path_rename(name, to.c_str())
                                                      : CW_EINVAL);
    });
}

/// Removes a file, a symbolic link or an empty directory.
template <unsigned M = 0> auto path_remove(std::string path, mode<M> how = mode<M>()) {
    return detail::wait_on_path<void>(how, std::move(path), [](const char *name) {
        return detail::result_of(cw_path_remove(name));
    });
}

/// Makes a directory, whose parent must exist. `permissions` are those of `mkdir(2)`.
template <unsigned M = 0>
auto directory_create(std::string path, std::uint32_t permissions, mode<M> how = mode<M>()) {
    return detail::wait_on_path<void>(how, std::move(path), [permissions](const char *name) {
        return detail::result_of(cw_directory_create(name, permissions));
    });
}

template <unsigned M = 0> auto directory_create(std::string path, mode<M> how = mode<M>()) {
    return directory_create(std::move(path), 0777, how);
}

/// Returns a vector of a directory's entries, without `.` and `..`, in no particular order.
template <unsigned M = 0> auto directory_list(std::string path, mode<M> how = mode<M>()) {
    using entries = std::vector<directory_entry>;
    return detail::wait_on_path<entries>(how, std::move(path), [](const char *name) {
        cw_directory_entry *first = nullptr;
        std::size_t count = 0;
        const int status = cw_directory_list(name, &first, &count);
        const std::unique_ptr<void, void (*)(void *)> block(first, [](void *it) { std::free(it); });
        entries all;
        for (std::size_t i = 0; i < count; i++)
            all.push_back({first[i].name, static_cast<path_kind>(first[i].kind)});
        return detail::result_of<entries>(status, std::move(all));
    });
}

} // namespace CW_DIALECT_
} // namespace cw

#include "pop_macros.hpp"

#endif
