// A group whose tasks run on the loops of a pool.
#ifndef COWEAVE_CPP_PARALLEL_HPP
#define COWEAVE_CPP_PARALLEL_HPP

#include "push_macros.hpp"

#include "dependency.hpp"
#include "group.hpp"
#include "loop_pool.hpp"
#include <algorithm>
#include <climits>
#include <list>
#include <mutex>

namespace cw {
inline namespace CW_DIALECT_ {

namespace detail {

/// What a parallel group shares with its C++ children, on any thread.
struct parallel_state {
    using child_list = std::list<child *>;

    /// Frees the children that never ran, because their loop could get no stack for them.
    ~parallel_state() {
        for (child *unstarted : children)
            delete unstarted;
    }

    void remove_child(child_list::iterator place) noexcept {
        const std::lock_guard<std::mutex> hold(lock);
        children.erase(place);
    }

    /// Makes a child's failure the group's. Returns the task's code.
    int fail(int code, const std::exception_ptr &thrown) noexcept {
        if (!thrown)
            return code;
        if (cw_parallel_fail(handle, code) == 1) {
            const std::lock_guard<std::mutex> hold(lock);
            exception = thrown;
            return 0;
        }
        char label[64];
        std::snprintf(label, sizeof label, "task %llu on loop %d threw",
                      static_cast<unsigned long long>(cw_task_id()), cw_loop_index());
        const auto to_opener = [&](int error, const char *text) {
            cw_parallel_report(handle, error, text);
        };
        report_to(to_opener, label, code, thrown);
        return 0;
    }

    cw_parallel *handle = nullptr;
    bool is_isolated = false;

    /// Guards the rest.
    std::mutex lock;
    child_list children;
    /// The group's first failure, until the join takes it.
    std::exception_ptr exception;
};

/// A spawn, as a call that can be repeated.
class parallel_spawn_call {
  public:
    template <class Body>
    parallel_spawn_call(std::shared_ptr<parallel_state> group, int index, const options *settings,
                        Body body)
        : parallel_spawn_call(std::move(group), index, settings) {
        adopt([&](auto on_end) { return make_body(std::move(body), on_end); });
    }

    parallel_spawn_call(parallel_spawn_call &&) noexcept = default;

    ~parallel_spawn_call() {
        if (child_)
            group_->remove_child(place_);
    }

    result<> operator()() noexcept {
        return result_of(child::launch(child_, group_->handle, index_, settings_.get()));
    }

  protected:
    parallel_spawn_call(std::shared_ptr<parallel_state> group, int index, const options *settings)
        : group_(std::move(group)), index_(index),
          settings_(settings ? new options(*settings) : nullptr) {}

    template <class Body, class OnEnd>
    static std::unique_ptr<child> make_body(Body body, OnEnd on_end) {
        static_assert(!is_awaitable<Body>,
                      "a wait borrows its arguments: spawn a cw::task instead");
        static_assert(std::is_void_v<value_of<function_of<Body> &>>,
                      "no one would get this task's value: return void or cw::result<>");
        return make_child(std::move(body), std::move(on_end));
    }

    /// Puts the child that `make(on_end)` returns on the group's list, until it calls `on_end`.
    template <class Make> void adopt(Make make) {
        parallel_state::child_list entry(1);
        place_ = entry.begin();
        // The block keeps the state until it has joined the child.
        child_ = make([state = group_.get(), place = place_](outcome<void> &ended) noexcept {
            const int code = state->fail(ended.code(), ended.exception);
            // Last: once it is off the list, the state may go.
            state->remove_child(place);
            return code;
        });
        *place_ = child_.get();
        const std::lock_guard<std::mutex> hold(group_->lock);
        group_->children.splice(group_->children.end(), entry);
    }

    std::shared_ptr<parallel_state> group_;
    int index_;
    std::unique_ptr<options> settings_;
    std::unique_ptr<child> child_;
    parallel_state::child_list::iterator place_;
};

/// The same for a task with dependencies.
class dependent_spawn_call : parallel_spawn_call {
  public:
    template <class Body>
    dependent_spawn_call(std::shared_ptr<parallel_state> group, std::vector<dependency> after,
                         int index, const options *settings, Body body)
        : parallel_spawn_call(std::move(group), index, settings) {
        ended_->was_received = true; // By the group.
        adopt([&](auto tell_group) {
            const auto on_end = [tell_group, own = ended_](outcome<void> &ended) noexcept {
                outcome<void> copy = ended;
                own->settle(copy);
                return tell_group(ended);
            };
            const auto on_unmet = [on_end](const future_status *failed) noexcept {
                outcome<void> ended = failure{CW_ECANCELED};
                if (failed)
                    ended = {failure{failed->code}, failed->exception};
                return on_end(ended);
            };
            return std::make_unique<dependent_child>(std::move(after),
                                                     make_body(std::move(body), on_end), on_unmet);
        });
    }

    result<future<>> operator()() noexcept {
        return dependent_child::launch(child_, group_->handle, index_, settings_.get(), ended_);
    }

  private:
    std::shared_ptr<future_state<void>> ended_ = std::make_shared<future_state<void>>();
};

} // namespace detail

/// What `with_parallel_group` gives its body. Any thread may use it until the block ends.
class parallel_group {
  public:
    /// Queues a task for whichever loop gets to it first, where it then stays. The body is one that
    /// `group::spawn` takes, and is run and destroyed on that thread. Waits only if the group is
    /// full, and fails if it is cancelled.
    template <class Body, unsigned M = 0> auto spawn(Body body, mode<M> how = mode<M>()) {
        return launch(how, CW_ANY_LOOP, nullptr, std::move(body));
    }

    template <class Body, unsigned M = 0>
    auto spawn(Body body, const options &settings, mode<M> how = mode<M>()) {
        return launch(how, CW_ANY_LOOP, &settings, std::move(body));
    }

    /// Like `spawn`, for the loop with this `loop_index`.
    template <class Body, unsigned M = 0>
    auto spawn_on(std::size_t index, Body body, mode<M> how = mode<M>()) {
        return launch(how, narrow(index), nullptr, std::move(body));
    }

    template <class Body, unsigned M = 0>
    auto spawn_on(std::size_t index, Body body, const options &settings, mode<M> how = mode<M>()) {
        return launch(how, narrow(index), &settings, std::move(body));
    }

    /// Like `spawn`, but the task is queued only once all the futures in `after` are complete, and
    /// has no stack or loop until then. Returns a future of the task's own end.
    ///
    /// If one of them has failed, the task fails in the same way. Then `body` is destroyed without
    /// running, as it is if the group is cancelled first, and perhaps outside any task.
    template <class Body, unsigned M = 0>
    auto spawn_after(std::vector<dependency> after, Body body, mode<M> how = mode<M>()) {
        return launch_after(how, std::move(after), CW_ANY_LOOP, nullptr, std::move(body));
    }

    template <class Body, unsigned M = 0>
    auto spawn_after(std::vector<dependency> after, Body body, const options &settings,
                     mode<M> how = mode<M>()) {
        return launch_after(how, std::move(after), CW_ANY_LOOP, &settings, std::move(body));
    }

    /// The same, for the loop with this `loop_index`.
    template <class Body, unsigned M = 0>
    auto spawn_after(std::vector<dependency> after, std::size_t index, Body body,
                     const options &settings, mode<M> how = mode<M>()) {
        return launch_after(how, std::move(after), narrow(index), &settings, std::move(body));
    }

    /// Cancels the tasks, and the waits of the block's body.
    auto cancel() {
        return detail::check_status(cw_parallel_cancel(native_handle()));
    }

    /// Like `group::wait`, on the thread that opened the group.
    template <unsigned M = 0> auto wait(mode<M> how = mode<M>()) {
        return detail::wait_on(how, cw_parallel_wait, native_handle());
    }

    /// For `cw_parallel_spawn`: tasks of any language can share a group.
    cw_parallel *native_handle() const noexcept {
        return state_->handle;
    }

  private:
    friend detail::parallel_block;
    parallel_group() = default;
    parallel_group(parallel_group &&) noexcept = default;

    /// An index that is too large must stay so, and not become `CW_ANY_LOOP`.
    static int narrow(std::size_t index) noexcept {
        return static_cast<int>(std::min<std::size_t>(index, INT_MAX));
    }

    template <unsigned M, class Body>
    auto launch(mode<M> how, int index, const options *settings, Body body) {
        return detail::wait(how,
                            detail::parallel_spawn_call(state_, index, settings, std::move(body)));
    }

    template <unsigned M, class Body>
    auto launch_after(mode<M> how, std::vector<dependency> after, int index,
                      const options *settings, Body body) {
        return detail::wait(how, detail::dependent_spawn_call(state_, std::move(after), index,
                                                              settings, std::move(body)));
    }

    std::shared_ptr<detail::parallel_state> state_ = std::make_shared<detail::parallel_state>();
};

namespace detail {

/// The `Block` of `with_parallel_group`.
class parallel_block {
  public:
    parallel_block(const loop_pool &pool, const group_options &settings)
        : pool_(pool.native_handle()), settings_(settings) {}

    int enter(bool will_block) {
        if (will_block && cw_task_can_wait() != 0)
            return CW_ENOTASK;
        state().is_isolated = settings_.flags_ & CW_ISOLATE;
        return cw_parallel_open(&state().handle, pool_, settings_.limit_, settings_.flags_);
    }

    void body_ended(int code, const std::exception_ptr &exception) noexcept {
        if (code == 0)
            return;
        if (!is_cut_short(code)) {
            body_failed_first_ = state().is_isolated || cw_parallel_fail(state().handle, code) == 1;
            if (!body_failed_first_)
                report("a group's body failed after one of its tasks", code, exception);
        }
        cw_parallel_cancel(state().handle);
    }

    template <class T> result<T> leave(outcome<T> &body) {
        const int status = cw_parallel_join(state().handle);
        if (status == CW_PENDING)
            return failure{status};
        if (const std::exception_ptr exception = take_exception(status)) {
            if (status == CW_EEXCEPTION)
                std::rethrow_exception(exception);
            report("a task threw, and its group's join was refused", CW_EEXCEPTION, exception);
        }
        if (status < 0 && !body_failed_first_)
            return failure{status};
        // The group's own cancellation ends with it.
        if constexpr (std::is_void_v<T>) {
            if (body.code() == CW_ECANCELED && !body_failed_first_)
                return {};
        }
        return body.take();
    }

    parallel_group handle;

  private:
    parallel_state &state() const noexcept {
        return *handle.state_;
    }

    std::exception_ptr take_exception(int status) noexcept {
        const std::lock_guard<std::mutex> hold(state().lock);
        // The body left a scope open, so the join was refused. The tasks would go on to use the
        // variables that are about to be destroyed.
        if (status == CW_ESCOPE && !state().children.empty())
            std::terminate();
        return std::exchange(state().exception, nullptr);
    }

    cw_loop_pool *pool_;
    group_options settings_;
    bool body_failed_first_ = false;
};

} // namespace detail

/// Like `with_group`, but `body` gets a `cw::parallel_group &`, whose tasks run on `pool`. The body
/// itself stays on the calling thread, and so does the error hook of an isolated group.
template <class Body, unsigned M = 0>
auto with_parallel_group(const loop_pool &pool, const group_options &settings, Body body,
                         mode<M> how = mode<M>()) {
    return detail::run_block(how, detail::parallel_block(pool, settings), std::move(body));
}

template <class Body, unsigned M = 0,
          std::enable_if_t<std::is_invocable_v<Body &, parallel_group &>, int> = 0>
auto with_parallel_group(const loop_pool &pool, Body body, mode<M> how = mode<M>()) {
    return with_parallel_group(pool, group_options(), std::move(body), how);
}

} // namespace CW_DIALECT_
} // namespace cw

#include "pop_macros.hpp"

#endif
