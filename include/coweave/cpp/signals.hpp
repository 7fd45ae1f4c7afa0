// Signals as waits.
#ifndef COWEAVE_CPP_SIGNALS_HPP
#define COWEAVE_CPP_SIGNALS_HPP

#include "push_macros.hpp"

#include "owner.hpp"
#include <vector>

namespace cw {
inline namespace CW_DIALECT_ {

/// Catches its signals for as long as it lives. One that arrives while no task waits is kept.
class signals : public detail::owner<cw_signals, cw_signals_close> {
  public:
    using owner::owner;

    explicit signals(const std::vector<int> &numbers) {
        construct(cw_signals_open, numbers.data(), numbers.size());
    }

    explicit signals(std::initializer_list<int> numbers) : signals(std::vector<int>(numbers)) {}

    /// Waits for one of them, and returns its number.
    template <unsigned M = 0> auto wait(mode<M> how = mode<M>()) {
        return detail::wait_for<int>(how, cw_signals_wait, handle_);
    }

    /// Makes present and future waits fail with `errc::closed`. The signals stay caught.
    auto shutdown() {
        return detail::check_status(cw_signals_shutdown(handle_));
    }
};

/// The same class, for programs in which `signals` is a macro, as it is under Qt.
using signal_set = signals;

} // namespace CW_DIALECT_
} // namespace cw

#include "pop_macros.hpp"

#endif
