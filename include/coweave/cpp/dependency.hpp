// What a task of a parallel group can be spawned to start after.
#ifndef COWEAVE_CPP_DEPENDENCY_HPP
#define COWEAVE_CPP_DEPENDENCY_HPP

#include "push_macros.hpp"

#include "future.hpp"
#include <vector>

namespace cw {
inline namespace CW_DIALECT_ {

/// A view of a future of any type, for `parallel_group::spawn_after`. The future must last until
/// that has returned.
class dependency {
  public:
    template <class T>
    dependency(const future<T> &of) noexcept : handle_(of.native_handle()), status_(of.ended_) {}

  private:
    friend detail::dependent_child;
    cw_future *handle_;
    std::shared_ptr<detail::future_status> status_;
};

namespace detail {

/// A child that runs another, unless one of its dependencies has failed. The C library sees every
/// promise of C++ succeed, since only this side can pass on an exception.
class dependent_child final : public child {
  public:
    /// Ends the child in place of its body. It gets null if there is no failure to pass on.
    using on_unmet = std::function<int(const future_status *)>;

    dependent_child(std::vector<dependency> after, std::unique_ptr<child> body, on_unmet unmet)
        : child(body->is_stackless_), after_(std::move(after)), body_(std::move(body)),
          unmet_(std::move(unmet)) {
        for (const dependency &each : after_)
            futures_.push_back(each.handle_);
    }

    /// `cw_parallel_spawn_after`, for a `self` of this class. `ended` is where it leaves its
    /// outcome.
    static result<future<>> launch(std::unique_ptr<child> &self, cw_parallel *group, int index,
                                   const options *settings,
                                   std::shared_ptr<future_state<void>> ended) noexcept {
        future<> done;
        done.ended_ = std::move(ended);
        const int status = spawn_with(self, settings, [&](child *state, const cw_options *given) {
            const auto &after = static_cast<dependent_child *>(state)->futures_;
            return state->is_stackless_
                       ? cw_parallel_spawn_after_pt(group, index, after.data(), after.size(), enter,
                                                    state, release, &done.handle_)
                       : cw_parallel_spawn_after(group, index, after.data(), after.size(), enter,
                                                 state, release, given, &done.handle_);
        });
        if (status != 0)
            return failure{status};
        return result<future<>>(std::in_place, std::move(done));
    }

  private:
    int step() noexcept override {
        for (const dependency &each : std::exchange(after_, {})) {
            if (each.status_->code < 0) {
                // However many tasks depend on a failure, the first has cancelled the rest.
                if (cw_task_cancelled() > 0)
                    return end_unmet(nullptr);
                each.status_->was_received = true;
                return end_unmet(each.status_.get());
            }
        }
        return body_->step();
    }

    int end_unmet(const future_status *failed) noexcept {
        body_.reset();
        return unmet_(failed);
    }

    static void release(void *state) noexcept {
        auto *self = static_cast<dependent_child *>(static_cast<child *>(state));
        self->end_unmet(nullptr);
        delete self;
    }

    std::vector<dependency> after_;
    std::vector<cw_future *> futures_;
    std::unique_ptr<child> body_;
    on_unmet unmet_;
};

} // namespace detail

} // namespace CW_DIALECT_
} // namespace cw

#include "pop_macros.hpp"

#endif
