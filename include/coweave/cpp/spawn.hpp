// Spawning a C++ task into a group, and passing its failure to that group or the error hook.
#ifndef COWEAVE_CPP_SPAWN_HPP
#define COWEAVE_CPP_SPAWN_HPP

#include "push_macros.hpp"

#include "child.hpp"

namespace cw {
inline namespace CW_DIALECT_ {

namespace detail {

/// What a group shares with its C++ children.
struct group_state {
    enum kind_t {
        /// Its join rethrows.
        joined,
        /// Its tasks' failures go to the error hook.
        isolated,
        /// Its opener is in another language, and can only take a code.
        borrowed,
    };

    group_state(cw_group *opened, kind_t how) noexcept : handle(opened), kind(how) {}
    group_state(const group_state &) = delete;

    ~group_state() {
        if (exception)
            report("a task threw, and its group's join was refused", CW_EEXCEPTION, exception);
    }

    /// Null once it is joined.
    cw_group *handle;
    kind_t kind;
    std::uint64_t opener = 0;
    /// How many C++ tasks it has.
    std::size_t live = 0;
    /// The group's first failure, until the join takes it.
    std::exception_ptr exception;
};

/// Null is the root group.
using group_ptr = std::shared_ptr<group_state>;

/// Makes a child's failure its group's. Returns the task's code.
inline int fail_group(const group_ptr &group, int code,
                      const std::exception_ptr &exception) noexcept {
    if (!exception)
        return code;
    if (group && group->kind == group_state::joined && cw_group_fail(group->handle, code) == 1) {
        group->exception = exception;
        return 0;
    }
    // The library would report the code, but only this side can read the message.
    char label[48];
    std::snprintf(label, sizeof label, "task %llu threw",
                  static_cast<unsigned long long>(cw_task_id()));
    code = report(label, code, exception);
    if (group && group->kind == group_state::borrowed)
        cw_group_fail(group->handle, code);
    return 0;
}

/// A spawn, as a call that can be repeated.
class spawn_call {
  public:
    /// `on_end(group, outcome)` gives the task's code.
    template <class Body, class OnEnd>
    spawn_call(const group_ptr &group, std::optional<options> settings, Body body, OnEnd on_end)
        : group_(group), handle_(group ? group->handle : nullptr), settings_(std::move(settings)),
          child_(make_child(std::move(body), [group, on_end](auto &ended) noexcept {
              if (group)
                  --group->live;
              return on_end(group, ended);
          })) {
        static_assert(!is_awaitable<Body>,
                      "a wait borrows its arguments: spawn a cw::task instead");
    }

    int operator()(cw_task **task = nullptr) noexcept {
        if (!std::exchange(has_begun_, true) && group_ && !group_->handle)
            return CW_ECLOSED;
        const int status = child::launch(child_, handle_, settings_ ? &*settings_ : nullptr, task);
        if (status == 0 && group_)
            ++group_->live;
        return status;
    }

  private:
    group_ptr group_;
    // A repeated call needs the same arguments, though the group may have been joined since.
    cw_group *handle_;
    bool has_begun_ = false;
    std::optional<options> settings_;
    std::unique_ptr<child> child_;
};

template <unsigned M, class Body>
auto spawn(mode<M> how, const group_ptr &group, std::optional<options> settings, Body body) {
    static_assert(std::is_void_v<value_of<function_of<Body> &>>,
                  "no one would get this task's value: use start, or return void or cw::result<>");
    spawn_call launch(group, std::move(settings), std::move(body),
                      [](const group_ptr &group, outcome<void> &ended) noexcept {
                          return fail_group(group, ended.code(), ended.exception);
                      });
    return wait(how, [launch = std::move(launch)]() mutable { return result_of(launch()); });
}

} // namespace detail

/// Queues a task in the loop's root group. That is isolated, and outlives the main task, so `body`
/// must not borrow main's locals.
template <class Body, unsigned M = 0> auto spawn(Body body, mode<M> how = mode<M>()) {
    return detail::spawn(how, nullptr, std::nullopt, std::move(body));
}

template <class Body, unsigned M = 0>
auto spawn(Body body, const options &settings, mode<M> how = mode<M>()) {
    return detail::spawn(how, nullptr, settings, std::move(body));
}

} // namespace CW_DIALECT_
} // namespace cw

#include "pop_macros.hpp"

#endif
