// Times, and the waits for them.
#ifndef COWEAVE_CPP_TIME_HPP
#define COWEAVE_CPP_TIME_HPP

#include "push_macros.hpp"

#include "owner.hpp"
#include <chrono>
#include <cstdint>

namespace cw {
inline namespace CW_DIALECT_ {

/// The loop's monotonic clock.
struct clock {
    using duration = std::chrono::nanoseconds;
    using rep = duration::rep;
    using period = duration::period;
    using time_point = std::chrono::time_point<clock>;
    static constexpr bool is_steady = true;

    static time_point now() noexcept {
        return time_point(duration(cw_now()));
    }
};

/// A timeout that never passes.
inline constexpr clock::duration forever{CW_FOREVER};

/// The type of every parameter that is a time: any `std::chrono` duration, or a time point of any
/// clock. A duration counts from when the wait or the scope begins, and a time point stays the same
/// however late that is. It rounds up, and what is too long for it is `forever`.
class interval {
  public:
    template <class Rep, class Period>
    constexpr interval(std::chrono::duration<Rep, Period> length) noexcept {
        const double seconds = std::chrono::duration<double>(length).count();
        if (seconds >= longest)
            count_ = CW_FOREVER;
        else if (seconds > 0)
            count_ = std::chrono::ceil<clock::duration>(length).count();
    }

    template <class Clock, class Duration>
    interval(std::chrono::time_point<Clock, Duration> deadline) {
        // The exact count would overflow for a time point's min() or max().
        const double seconds = std::chrono::duration<double>(deadline.time_since_epoch()).count();
        if (seconds >= longest) {
            count_ = CW_FOREVER;
        } else if (seconds > -longest) {
            count_ = std::chrono::ceil<clock::duration>(deadline.time_since_epoch()).count();
            now_ = []() -> std::int64_t {
                return std::chrono::floor<clock::duration>(Clock::now().time_since_epoch()).count();
            };
        }
    }

    /// For a time point, what is left of the time until it.
    constexpr std::int64_t nanoseconds() const noexcept {
        if (!now_)
            return count_;
        const std::int64_t now = now_();
        if (count_ <= now)
            return 0;
        return now < 0 && count_ > CW_FOREVER + now ? CW_FOREVER : count_ - now;
    }

  private:
    static constexpr double longest = 9.2e9;
    std::int64_t count_ = 0;
    /// For a time point, reads its clock. `count_` is then from that clock's epoch.
    std::int64_t (*now_)() = nullptr;
};

/// Waits for at least `time`, or until it. Zero or less is `pause`.
template <unsigned M = 0> auto sleep(interval time, mode<M> how = mode<M>()) {
    // The time is read when the wait begins, and a repeated call needs the same argument.
    return detail::wait(how, [time, length = std::int64_t{-1}]() mutable {
        if (length < 0)
            length = time.nanoseconds();
        return detail::result_of(cw_sleep(length));
    });
}

template <unsigned M> auto sleep(mode<M> how, interval time) {
    static_assert(detail::never<mode<M>>, "the mode comes last: cw::sleep(time, cw::async)");
    return sleep(time, how);
}

/// Lets the other ready tasks run.
template <unsigned M = 0> auto pause(mode<M> how = mode<M>()) {
    return detail::wait_on(how, cw_pause);
}

/// A periodic timer that does not drift.
class ticker : public detail::owner<cw_ticker, cw_ticker_destroy> {
  public:
    using owner::owner;

    explicit ticker(interval period) {
        construct(cw_ticker_create, period.nanoseconds());
    }

    /// Waits for the next tick. Returns how many have fallen since the last wait.
    template <unsigned M = 0> auto wait(mode<M> how = mode<M>()) {
        return detail::wait_for<std::uint64_t>(how, cw_ticker_wait, handle_);
    }
};

} // namespace CW_DIALECT_
} // namespace cw

#include "pop_macros.hpp"

#endif
