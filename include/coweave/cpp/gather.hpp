// Running several jobs at once, as one wait.
//
// cw_batch_run spawns the jobs and decides the result. This file keeps their values and exceptions.
#ifndef COWEAVE_CPP_GATHER_HPP
#define COWEAVE_CPP_GATHER_HPP

#include "push_macros.hpp"

#include "child.hpp"
#include <tuple>
#include <vector>

namespace cw {
inline namespace CW_DIALECT_ {

namespace detail {

/// The jobs of one gather or race, as a call that can be repeated.
class batch {
  public:
    batch(std::size_t limit, std::uint32_t flags) noexcept : limit_(limit), flags_(flags) {}

    /// `ended` stays in place until the batch is over.
    template <class T, class Job> void add(slot<T> &ended, Job job) {
        const auto on_end = [&ended, &state = *state_,
                             index = jobs_.size()](outcome<T> &got) noexcept {
            const int code = ended.put(got);
            const int returned = cw_batch_job_end(state.handle, index, code);
            if (code < 0 && returned == 0)
                report("a job failed after its gather or race was decided", code, ended->exception);
            else if (ended->exception)
                state.exception = ended->exception;
            return returned;
        };
        jobs_.push_back(make_child(std::move(job), on_end));
    }

    /// Gives 0 once the race has a winner or every job has a value. Throws the first exception.
    int step(bool will_block) {
        if (will_block && cw_task_can_wait() != 0)
            return CW_ENOTASK;
        const int status =
            cw_batch_run(&state_->handle, jobs_.size(), limit_, flags_, spawn, this, &first_);
        if (status != CW_PENDING && state_->exception) {
            if (status == CW_EEXCEPTION)
                std::rethrow_exception(state_->exception);
            report("a job threw, and its task failed too", CW_EEXCEPTION, state_->exception);
        }
        return status;
    }

    /// The position of a race's winner.
    std::size_t first() const noexcept {
        return first_;
    }

  private:
    /// What the jobs point to. It stays in place when the batch moves.
    struct shared {
        cw_batch *handle = nullptr;
        std::exception_ptr exception;
    };

    static int spawn(void *self, cw_group *group, std::size_t index) noexcept {
        return child::launch(static_cast<batch *>(self)->jobs_[index], group, nullptr);
    }

    std::unique_ptr<shared> state_ = std::make_unique<shared>();
    std::vector<std::unique_ptr<child>> jobs_;
    std::size_t limit_, first_ = 0;
    std::uint32_t flags_;
};

template <class Job> using job_value = value_of<function_of<Job> &>;

/// The wait for `jobs`, whose value is `finish(*results, jobs)`.
template <unsigned M, class Results, class Finish>
auto wait_for_batch(mode<M> how, batch jobs, std::unique_ptr<Results> results, Finish finish) {
    using T = value_of<Finish &, Results &, batch &>;
    return wait(how, [finish, jobs = std::move(jobs), results = std::move(results)]() mutable {
        const int status = jobs.step(!(M & async_bit));
        return status != 0 ? result<T>(failure{status})
                           : as_result([&] { return finish(*results, jobs); });
    });
}

template <unsigned M, class Finish, class... Jobs>
auto run_each(mode<M> how, std::uint32_t flags, Finish finish, Jobs... jobs) {
    auto results = std::make_unique<std::tuple<slot<job_value<Jobs>>...>>();
    batch all(0, flags);
    std::apply([&](auto &...each) { (all.add(each, std::move(jobs)), ...); }, *results);
    return wait_for_batch(how, std::move(all), std::move(results), finish);
}

template <unsigned M, class Finish, class Job>
auto run_vector(mode<M> how, batch all, Finish finish, std::vector<Job> jobs) {
    auto results = std::make_unique<std::vector<slot<job_value<Job>>>>(jobs.size());
    for (std::size_t i = 0; i < jobs.size(); i++)
        all.add((*results)[i], std::move(jobs[i]));
    return wait_for_batch(how, std::move(all), std::move(results), finish);
}

/// Runs one job in a task of its own, and gives its value.
template <unsigned M, class Job> auto run_alone(mode<M> how, Job job) {
    const auto finish = [](auto &ended, batch &) { return std::get<0>(ended)->take(); };
    return run_each(how, 0, finish, std::move(job));
}

/// The variant whose alternative `index` is `make(that index, as a constant)`.
template <class Variant, std::size_t I = 0, class Make>
Variant variant_at(std::size_t index, Make make) {
    if constexpr (I + 1 < std::variant_size_v<Variant>) {
        if (index != I)
            return variant_at<Variant, I + 1>(index, make);
    }
    return Variant(std::in_place_index<I>, make(std::integral_constant<std::size_t, I>()));
}

} // namespace detail

/// Runs each job as a task, and returns a tuple of their values, with `std::monostate` for `void`.
/// The first to fail cancels the rest, and its failure is rethrown once they have ended. Later
/// failures go to the error hook.
///
/// A job is what `group::start` takes, or a wait.
template <unsigned M, class... Jobs> auto gather(mode<M> how, Jobs... jobs) {
    const auto finish = [](auto &ended, detail::batch &) {
        using values = std::tuple<detail::stored<detail::job_value<Jobs>>...>;
        return std::apply([](auto &...each) { return values(std::move(*each->value)...); }, ended);
    };
    return detail::run_each(how, 0, finish, std::move(jobs)...);
}

template <class... Jobs> auto gather(Jobs... jobs) {
    return gather(mode<>(), std::move(jobs)...);
}

/// Like `gather`, for any number of jobs, at most `limit` at a time (0: no limit). Returns a
/// vector.
template <class Job, unsigned M = 0>
auto gather_all(std::vector<Job> jobs, std::size_t limit = 0, mode<M> how = mode<M>()) {
    const auto finish = [](auto &ended, detail::batch &) {
        std::vector<detail::stored<detail::job_value<Job>>> values;
        values.reserve(ended.size());
        for (auto &each : ended)
            values.push_back(std::move(*each->value));
        // With no jobs it is still a wait, which a cancelled task is refused.
        const int status = ended.empty() && cw_task_cancelled() ? CW_ECANCELED : 0;
        return detail::result_of<decltype(values)>(status, std::move(values));
    };
    return detail::run_vector(how, detail::batch(limit, 0), finish, std::move(jobs));
}

/// Runs each job as a task until one ends, then cancels the others and waits for them. Returns a
/// variant whose index is the winner's position, or rethrows the winner's failure. A loser's
/// failure goes to the error hook.
template <unsigned M, class... Jobs> auto race(mode<M> how, Jobs... jobs) {
    static_assert(sizeof...(Jobs) > 0, "a race needs a job");
    const auto finish = [](auto &ended, detail::batch &all) {
        return detail::variant_at<std::variant<detail::stored<detail::job_value<Jobs>>...>>(
            all.first(), [&](auto index) { return std::move(*std::get<index>(ended)->value); });
    };
    return detail::run_each(how, CW_BATCH_RACE, finish, std::move(jobs)...);
}

template <class... Jobs> auto race(Jobs... jobs) {
    return race(mode<>(), std::move(jobs)...);
}

/// Like `race`, for any number of jobs but none. Returns the winner's position and its value.
template <class Job, unsigned M = 0> auto race_all(std::vector<Job> jobs, mode<M> how = mode<M>()) {
    const auto finish = [](auto &ended, detail::batch &all) {
        return std::pair<std::size_t, detail::stored<detail::job_value<Job>>>(
            all.first(), std::move(*ended[all.first()]->value));
    };
    return detail::run_vector(how, detail::batch(0, CW_BATCH_RACE), finish, std::move(jobs));
}

/// For a `task<T>` to `co_await`: runs blocking code on a stack of its own, in the same scopes.
template <class Body, unsigned M = 0> auto stackful(Body body, mode<M> how = mode<M>()) {
    return detail::run_alone(how | async, std::move(body));
}

} // namespace CW_DIALECT_
} // namespace cw

#include "pop_macros.hpp"

#endif
