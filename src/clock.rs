//! Time, in nanoseconds on the monotonic clock.

use std::cell::Cell;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::time::Duration;

/// A timeout or deadline that never comes.
pub(crate) const FOREVER: i64 = i64::MAX;
pub(crate) const MILLISECOND: i64 = 1_000_000;

/// Whether any thread has had a virtual clock. It spares other programs a look at a thread-local,
/// which in a shared library is a call.
static EVER_VIRTUAL: AtomicBool = AtomicBool::new(false);

thread_local! {
    static VIRTUAL: Cell<Option<i64>> = const { Cell::new(None) };
}

/// Stops this thread's clock at `time`, or gives it the real one back.
pub(crate) fn set_virtual(time: Option<i64>) {
    if VIRTUAL.replace(time).is_none() && time.is_some() {
        EVER_VIRTUAL.store(true, Relaxed);
    }
}

/// The time that tasks see, which in a simulation is virtual.
#[inline]
pub(crate) fn now() -> i64 {
    if EVER_VIRTUAL.load(Relaxed) {
        maybe_virtual()
    } else {
        real()
    }
}

#[cold]
fn maybe_virtual() -> i64 {
    VIRTUAL.get().unwrap_or_else(real)
}

/// How far [`coarse`] is taken to be behind at most. It is ten of the slowest kernel's ticks.
pub(crate) const COARSE_LAG: i64 = 100 * MILLISECOND;

/// A time that [`now`] has reached, for a third of the cost. It can show that a deadline is far off.
#[inline]
pub(crate) fn coarse() -> i64 {
    if EVER_VIRTUAL.load(Relaxed) {
        maybe_virtual()
    } else {
        crate::sys::clock::coarse()
    }
}

/// For what blocks the thread, or measures it.
#[inline]
pub(crate) fn real() -> i64 {
    crate::sys::clock::monotonic()
}

/// The deadline that is `timeout` from now.
#[inline]
pub(crate) fn after(timeout: i64) -> i64 {
    if timeout == FOREVER {
        FOREVER
    } else {
        now().saturating_add(timeout)
    }
}

/// A duration too long to count means [`FOREVER`].
#[inline]
pub(crate) fn nanoseconds(duration: Duration) -> i64 {
    duration.as_nanos().try_into().unwrap_or(FOREVER)
}
