// Child processes.
#ifndef COWEAVE_CPP_PROCESS_HPP
#define COWEAVE_CPP_PROCESS_HPP

#include "push_macros.hpp"

#include "stream.hpp"
#include <csignal>

namespace cw {
inline namespace CW_DIALECT_ {

/// What a child gets as its standard input, output or error.
class stdio {
  public:
    /// The parent's own.
    static stdio inherit() noexcept {
        return {CW_STDIO_INHERIT, 0};
    }
    /// A new pipe, whose other end is a member of the `process`.
    static stdio pipe() noexcept {
        return {CW_STDIO_PIPE, 0};
    }
    static stdio null() noexcept {
        return {CW_STDIO_NULL, 0};
    }
    /// A copy of `descriptor`, which stays the caller's.
    static stdio fd(int descriptor) noexcept {
        return {CW_STDIO_FD, descriptor};
    }
    /// For standard error alone: wherever standard output goes.
    static stdio output() noexcept {
        return {CW_STDIO_OUTPUT, 0};
    }

  private:
    friend class process;
    stdio(std::uint32_t kind, int descriptor) noexcept : kind_(kind), fd_(descriptor) {}

    cw_stdio native(cw_stream **end) const noexcept {
        return {kind_, fd_, kind_ == CW_STDIO_PIPE ? end : nullptr};
    }

    std::uint32_t kind_;
    int fd_;
};

struct process_options {
    stdio input = stdio::inherit();
    stdio output = stdio::inherit();
    stdio error = stdio::inherit();
    /// The child's working directory.
    std::optional<std::string> directory = std::nullopt;
    /// The child's whole environment, as "NAME=value", in place of the parent's.
    std::optional<std::vector<std::string>> environment = std::nullopt;
    /// It gets a process group of its own, all of which `kill` and the destructor reach.
    bool own_group = false;
    /// Further descriptors, each as the number that it has in the child and the caller's own.
    std::vector<cw_child_fd> fds = {};
};

struct exit_status {
    /// If a signal ended the child, it is 128 plus that signal, as in a shell.
    int code;
    /// 0 if the child exited.
    int signal;
};

/// The destructor kills the child if it still runs, and reaps it.
class process : public detail::owner<cw_process, cw_process_close> {
  public:
    using owner::owner;

    process() = default;

    /// Starts the program `arguments[0]`, which is looked for in `PATH`. No shell is involved.
    template <unsigned M = 0>
    static auto spawn(const std::vector<std::string> &arguments,
                      const process_options &settings = {}, mode<M> how = mode<M>()) {
        process child;
        const int status = child.start(arguments, settings);
        return detail::to_caller(how, detail::result_of<process>(status, std::move(child)));
    }

    /// Fails unless a child could have `directory` as its working directory. After a failed `spawn`
    /// it tells a missing directory from a missing program, which have the same error.
    template <unsigned M = 0>
    static auto check_directory(const std::string &directory, mode<M> how = mode<M>()) {
        return detail::to_caller(
            how, detail::result_of(cw_process_directory_check(detail::c_string(directory))));
    }

    template <unsigned M = 0> auto id(mode<M> how = mode<M>()) const {
        return detail::to_caller(how, detail::count_of<int>(cw_process_id(handle_)));
    }

    /// Waits for the child to end, and returns its `exit_status`. A cancelled wait leaves it
    /// running.
    template <unsigned M = 0> auto wait(mode<M> how = mode<M>()) {
        return detail::wait(how, [handle = handle_] {
            return detail::fetch<exit_status>([&](exit_status *out) {
                return cw_process_wait(handle, &out->code, &out->signal);
            });
        });
    }

    /// The default is `SIGKILL`, which Windows' headers lack. If the child has ended, that is no
    /// error.
    template <unsigned M = 0> auto kill(int signal_number = 9, mode<M> how = mode<M>()) {
        return detail::to_caller(how, detail::result_of(cw_process_kill(handle_, signal_number)));
    }

    /// Lets the child outlive this object, which keeps only its pipes. It is reaped when it ends.
    template <unsigned M = 0> auto detach(mode<M> how = mode<M>()) {
        const int status = cw_process_detach(handle_);
        if (status == 0)
            release_handle();
        return detail::to_caller(how, detail::result_of(status));
    }

    /// The parent's ends of the pipes that were asked for. The others are empty.
    stream input, output, error_output;

  private:
    int start(const std::vector<std::string> &arguments, const process_options &settings) {
        bool has_nul = false;
        const auto text = [&](const std::string &given) {
            has_nul |= !detail::c_string(given);
            return given.c_str();
        };
        const auto list = [&](const std::vector<std::string> &texts) {
            std::vector<const char *> all(texts.size() + 1);
            std::transform(texts.begin(), texts.end(), all.begin(), text);
            return all;
        };
        const auto argv = list(arguments);
        const auto environment =
            settings.environment ? list(*settings.environment) : decltype(argv)();
        cw_stream *ends[3] = {};
        cw_process_options native{};
        native.size = sizeof native;
        native.directory = settings.directory ? text(*settings.directory) : nullptr;
        native.environment = settings.environment ? environment.data() : nullptr;
        native.input = settings.input.native(&ends[0]);
        native.output = settings.output.native(&ends[1]);
        native.error = settings.error.native(&ends[2]);
        native.flags = settings.own_group ? CW_PROCESS_OWN_GROUP : 0;
        const int status =
            has_nul ? CW_EINVAL
                    : cw_process_spawn_with_fds(&handle_, argv.data(), &native, settings.fds.data(),
                                                settings.fds.size());
        input = stream(ends[0]);
        output = stream(ends[1]);
        error_output = stream(ends[2]);
        return status;
    }
};

} // namespace CW_DIALECT_
} // namespace cw

#include "pop_macros.hpp"

#endif
