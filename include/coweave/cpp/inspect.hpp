// Looking into this thread's loop: the dump, metrics, the stall hook and the trace.
#ifndef COWEAVE_CPP_INSPECT_HPP
#define COWEAVE_CPP_INSPECT_HPP

#include "push_macros.hpp"

#include "hook.hpp"
#include "time.hpp"
#include <string_view>
#include <vector>

namespace cw {
inline namespace CW_DIALECT_ {

namespace inspect {

enum class format : std::uint32_t {
    text = 0,
    /// One line.
    json = CW_JSON,
};

/// The state of one thread's loop. `cw_metrics` describes each field.
struct loop_metrics {
    loop_metrics() = default;
    explicit loop_metrics(const cw_metrics &from) noexcept
        : tasks(from.tasks), ready(from.ready), waiting_to_send(from.waiting_to_send),
          waiting_to_recv(from.waiting_to_recv), waiting_to_acquire(from.waiting_to_acquire),
          waiting_outside(from.waiting_outside), timers(from.timers),
          offload_queue(from.offload_queue), lag(from.lag), lag_max(from.lag_max), busy(from.busy),
          stacks(from.stacks), stack_reserved(from.stack_reserved),
          stack_resident(from.stack_resident), blocking_calls(from.blocking_calls) {}

    std::size_t tasks = 0, ready = 0;
    std::size_t waiting_to_send = 0, waiting_to_recv = 0, waiting_to_acquire = 0;
    std::size_t waiting_outside = 0, timers = 0, offload_queue = 0;
    clock::duration lag{}, lag_max{}, busy{};
    std::size_t stacks = 0, stack_reserved = 0, stack_resident = 0;
    std::uint64_t blocking_calls = 0;
};

/// A turn in which a task kept the others waiting.
struct stall {
    std::uint64_t task;
    /// It may be empty, and is valid during the hook's call.
    std::string_view name;
    clock::duration duration;
};

using stall_hook = std::function<void(const stall &)>;

/// Returns where the task with this number is in a script, a frame to each line, or else nothing.
using traceback_hook = std::function<std::string(std::uint64_t task)>;

} // namespace inspect

namespace detail {

/// The result of a C call that stores a text from `malloc`.
template <class Call> result<std::string> fetch_text(Call call) {
    char *text = nullptr;
    const int status = call(&text);
    const auto release = [](char *owned) { std::free(owned); };
    const std::unique_ptr<char, decltype(release)> owner(text, release);
    return result_of<std::string>(status, text);
}

inline void clear_stall_hook() noexcept {
    cw_stall_hook_set(0, nullptr, nullptr);
}

/// This thread's traceback hooks. The C library cannot remove a hook, so it is given only `ask`,
/// which does nothing once they are destroyed.
class tracebacks {
  public:
    static int add(inspect::traceback_hook hook) {
        static thread_local tracebacks all;
        if (!hook)
            return CW_EINVAL;
        all.hooks_.push_back({std::move(hook), nullptr});
        alive_ = &all;
        return cw_traceback_hook_add(ask, nullptr);
    }

    /// The error hook must not run during a dump, so what the hooks threw is reported afterwards.
    static void report_exceptions() noexcept {
        // By index, since the error hook may add a hook.
        for (std::size_t i = 0; alive_ && i < alive_->hooks_.size(); i++) {
            if (const auto thrown = std::exchange(alive_->hooks_[i].thrown, nullptr))
                report("a traceback hook threw", CW_EEXCEPTION, thrown);
        }
    }

  private:
    struct entry {
        inspect::traceback_hook function;
        /// Its first exception since the last report.
        std::exception_ptr thrown;
    };

    ~tracebacks() {
        report_exceptions();
        alive_ = nullptr;
    }

    static const char *ask(void *, std::uint64_t task) noexcept {
        if (!alive_)
            return nullptr;
        std::string &lines = alive_->lines_;
        lines.clear();
        for (entry &hook : alive_->hooks_) {
            // A dump is wanted most when things are broken, so it goes on past a hook that throws.
            const auto ended = attempt([&] {
                lines += hook.function(task);
                if (!lines.empty() && lines.back() != '\n')
                    lines += '\n';
            });
            if (!hook.thrown)
                hook.thrown = ended.exception;
        }
        return lines.c_str();
    }

    static inline thread_local tracebacks *alive_ = nullptr;
    std::vector<entry> hooks_;
    std::string lines_;
};

} // namespace detail

namespace inspect {

/// Describes this thread's groups and tasks: what each waits for and since when, its deadline, its
/// locks, and where it is. It does not wait, so a hook or a host may call it, but no signal
/// handler. Fails with `errc::no_task` if the thread has no loop.
template <unsigned M = 0> auto dump(format as = format::text, mode<M> how = mode<M>()) {
    auto text = detail::fetch_text(
        [&](char **out) { return cw_dump(out, static_cast<std::uint32_t>(as)); });
    detail::tracebacks::report_exceptions();
    return detail::to_caller(how, std::move(text));
}

template <unsigned M> auto dump(mode<M> how) {
    return dump(format::text, how);
}

/// Has this thread's loop, present or future, write a dump to standard error whenever the signal
/// arrives. It does so between two rounds, so not while a task holds it.
template <unsigned M = 0>
auto set_dump_signal(int number, format as = format::text, mode<M> how = mode<M>()) {
    return detail::to_caller(
        how, detail::result_of(cw_dump_signal_set(number, static_cast<std::uint32_t>(as))));
}

/// Brings the signal's old action back.
inline void clear_dump_signal() noexcept {
    cw_dump_signal_set(0, 0);
}

/// For an interpreter: has dumps ask `hook` about each task, for as long as this thread lives. It
/// must not call the library. If it throws, it adds nothing, and the error hook is told when
/// `dump` next returns or the thread ends.
inline auto add_traceback_hook(traceback_hook hook) {
    return detail::check_status(detail::tracebacks::add(std::move(hook)));
}

/// Returns the `loop_metrics`, in a time that grows with the number of tasks. Fails with
/// `errc::no_task` if the thread has no loop.
template <unsigned M = 0> auto metrics(mode<M> how = mode<M>()) {
    return detail::to_caller(how, detail::fetch<cw_metrics, loop_metrics>([](cw_metrics *out) {
                                 out->size = sizeof *out;
                                 return cw_metrics_get(out);
                             }));
}

/// Has `hook` called after each turn of a task of this thread that lasted longer than `limit`. It
/// runs outside any task, and what it throws goes to the error hook. An empty one sets none.
inline auto set_stall_hook(interval limit, stall_hook hook) {
    using held = detail::thread_hook<stall_hook, detail::clear_stall_hook>;
    const cw_stall_hook call = [](void *, std::uint64_t task, const char *name,
                                  std::int64_t duration) noexcept {
        const stall turn{task, name, clock::duration(duration)};
        if (const auto ended = detail::attempt([&] { held::call(turn); }); ended.code() < 0)
            detail::report("the stall hook threw", ended.code(), ended.exception);
    };
    return detail::check_status(held::set(
        std::move(hook), [&] { return cw_stall_hook_set(limit.nanoseconds(), call, nullptr); }));
}

inline void clear_stall_hook() {
    set_stall_hook(forever, nullptr);
}

/// Starts a trace of this thread's tasks, in place of any earlier one. It keeps the latest
/// `capacity` turns, and outlasts a loop.
template <unsigned M = 0> auto trace_start(std::size_t capacity, mode<M> how = mode<M>()) {
    return detail::to_caller(how, detail::result_of(cw_trace_start(capacity)));
}

/// Returns the trace so far, as JSON for Perfetto. Fails with `errc::state` if none is running.
template <unsigned M = 0> auto trace_export(mode<M> how = mode<M>()) {
    return detail::to_caller(how, detail::fetch_text(cw_trace_export));
}

/// Ends this thread's trace, if there is one, and frees it.
inline void trace_stop() noexcept {
    cw_trace_stop();
}

} // namespace inspect

} // namespace CW_DIALECT_
} // namespace cw

#include "pop_macros.hpp"

#endif
