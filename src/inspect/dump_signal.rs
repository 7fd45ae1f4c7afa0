//! A dump whenever a signal arrives.
//!
//! No task waits for the signal: one would keep the loop from ending, and hide a deadlock. The
//! signal's bell only wakes the loop, which looks for an arrival between its rounds.

use super::dump::{Format, dump};
use super::observer::{self, OBSERVING};
use crate::Result;
use crate::runtime::{IoRegistration, Scheduler, write_to_stderr};
use crate::sys::signal::Catch;
use std::os::fd::{AsRawFd, OwnedFd};
use std::rc::Rc;

pub(super) struct DumpSignal {
    catch: Catch,
    format: Format,
    watch: Rc<IoRegistration>,
    _bell: OwnedFd,
}

impl Drop for DumpSignal {
    fn drop(&mut self) {
        self.watch.unregister();
    }
}

/// Has this thread's loop write a [`dump`] to standard error whenever the signal `number` arrives, in
/// place of any signal that was chosen before. The loop does so between two rounds, so not while a
/// task holds it.
///
/// Fails as [`Signals::open`](crate::Signals::open) does.
pub fn set_dump_signal(number: i32, format: Format) -> Result<()> {
    let catch = Catch::new(number)?;
    let bell = catch.bell()?;
    let signal = DumpSignal {
        catch,
        format,
        watch: IoRegistration::new(bell.as_raw_fd(), 0),
        _bell: bell,
    };
    if let Ok(scheduler) = Scheduler::current() {
        signal.watch.register_with(scheduler)?;
    }
    observer::change(|observing| observing.signal.replace(Some(signal)))
}

/// Undoes [`set_dump_signal`], and brings the signal's old action back.
pub fn clear_dump_signal() {
    let _ = observer::change(|observing| observing.signal.take());
}

pub(super) fn dump_if_signalled(scheduler: &Scheduler) {
    let due = OBSERVING.try_with(|observing| {
        let mut signal = observing.signal.borrow_mut();
        let signal = signal.as_mut()?;
        // If this fails, the signal is still seen once anything else wakes the loop.
        let _ = signal.watch.register_with(scheduler);
        // One dump answers all that have arrived.
        let arrivals = std::iter::from_fn(|| signal.catch.take().then_some(())).count();
        (arrivals > 0).then_some(signal.format)
    });
    if let Ok(Some(Ok(text))) = due.map(|format| format.map(dump)) {
        write_to_stderr(&text);
    }
}
