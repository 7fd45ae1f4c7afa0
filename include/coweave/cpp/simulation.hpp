// For tests: a loop on a virtual clock, and streams in memory.
#ifndef COWEAVE_CPP_SIMULATION_HPP
#define COWEAVE_CPP_SIMULATION_HPP

#include "push_macros.hpp"

#include "loop.hpp"
#include "stream.hpp"

namespace cw {
inline namespace CW_DIALECT_ {

/// Settings for a simulated loop: `cw::simulation().seed(7).run(body)`.
class simulation {
  public:
    /// Shuffles the ready tasks, in the same way for the same seed. Zero shuffles nothing.
    simulation &seed(std::uint64_t number) noexcept {
        native_.seed = number;
        return *this;
    }

    /// The real time that a descriptor or another thread gets to wake a task before the clock
    /// jumps.
    simulation &patience(interval time) noexcept {
        native_.patience = time.nanoseconds();
        return *this;
    }

    /// Like `cw::run`, but `cw::clock` starts at 0, and jumps to the next deadline whenever no task
    /// is ready.
    template <class Body, unsigned M = 0> auto run(Body body, mode<M> how = mode<M>()) const {
        cw_simulation settings = native_;
        settings.size = sizeof settings;
        const auto simulate = [&](cw_task_fn main_task, void *arg) {
            return cw_simulate(main_task, arg, &settings);
        };
        return detail::run_main(how, simulate, std::move(body));
    }

  private:
    cw_simulation native_{};
};

/// Returns two streams that are connected through memory, with room for `capacity` bytes each way.
/// Zero is 64 KiB.
template <unsigned M = 0>
auto stream_pair_in_memory(std::size_t capacity = 0, mode<M> how = mode<M>()) {
    return detail::open_two(how, cw_stream_pair_in_memory, capacity);
}

} // namespace CW_DIALECT_
} // namespace cw

#include "pop_macros.hpp"

#endif
