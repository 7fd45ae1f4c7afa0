//! A dump whenever a signal arrives.
//!
//! No task waits for the signal: one would keep the loop from ending, and hide a deadlock. The
//! signal only wakes the loop, which looks for an arrival between its rounds.

use super::dump::{Format, dump};
use super::observer::{self, OBSERVING};
use crate::Result;
use crate::runtime::{IoRegistration, Scheduler};
use crate::signal::Subscription;
use crate::sys::{handle::OwnedSource, signal::Wakeups, stderr};
use std::rc::Rc;

pub(super) struct DumpSignal {
    subscription: Subscription,
    format: Format,
    registration: Rc<IoRegistration>,
    wakeups: Wakeups,
    _source: OwnedSource,
}

impl Drop for DumpSignal {
    fn drop(&mut self) {
        self.registration.unregister();
        self.wakeups.end();
    }
}

/// Has this thread's loop write a [`dump`] to standard error whenever the signal `number` arrives, in
/// place of any signal that was chosen before. The loop does so between two rounds, so not while a
/// task holds it.
///
/// Fails as [`Signals::open`](crate::Signals::open) does.
pub fn set_dump_signal(number: i32, format: Format) -> Result<()> {
    let subscription = Subscription::new(number)?;
    let (wakeups, source) = subscription.open_source()?;
    let source = OwnedSource::from(source);
    let signal = DumpSignal {
        subscription,
        format,
        registration: IoRegistration::new(source.borrowed().raw(), 0),
        wakeups,
        _source: source,
    };
    if let Ok(scheduler) = Scheduler::current() {
        signal.registration.register_with(&scheduler)?;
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
        let _ = signal.registration.register_with(scheduler);
        signal.wakeups.acknowledge();
        // One dump answers all that have arrived.
        signal.subscription.take_all().then_some(signal.format)
    });
    if let Ok(Some(Ok(text))) = due.map(|format| format.map(dump)) {
        stderr::write(&text);
    }
}
