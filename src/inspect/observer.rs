//! The loop's observer: it times turns for the trace and the stall hook, and looks for the dump signal.
//! While none of these is switched on in a thread, its loop never calls in here.

use super::dump_signal::{DumpSignal, dump_if_signalled};
use super::stall::StallHook;
use super::trace::Trace;
use crate::runtime::{Observer, Task, set_observer};
use crate::{Error, Result, clock};
use std::cell::RefCell;

#[derive(Default)]
pub(super) struct Observing {
    pub(super) signal: RefCell<Option<DumpSignal>>,
    pub(super) stall: RefCell<Option<StallHook>>,
    pub(super) trace: RefCell<Option<Trace>>,
}

thread_local! {
    pub(super) static OBSERVING: Observing = Observing::default();
}

static TIMING_TURNS: Observer = Observer {
    turn: Some(timed_turn),
    between_rounds: dump_if_signalled,
};

static AWAITING_SIGNAL: Observer = Observer {
    turn: None,
    between_rounds: dump_if_signalled,
};

/// Changes a setting. What `change` returns, the old one, is dropped when all is in order again.
pub(super) fn change<T>(change: impl FnOnce(&Observing) -> T) -> Result<()> {
    let changed = OBSERVING.try_with(|observing| {
        let old = change(observing);
        let is_timing = observing.stall.borrow().is_some() || observing.trace.borrow().is_some();
        let has_signal = observing.signal.borrow().is_some();
        let untimed = has_signal.then_some(&AWAITING_SIGNAL);
        set_observer(is_timing.then_some(&TIMING_TURNS).or(untimed));
        old
    });
    changed.map(drop).map_err(|_| Error::STATE)
}

fn timed_turn(task: &Task, run: &dyn Fn() -> bool) -> bool {
    let start = clock::real();
    let has_returned = run();
    let duration = clock::real() - start;
    let _ = OBSERVING.try_with(|observing| {
        if let Some(trace) = &mut *observing.trace.borrow_mut() {
            trace.record(task, start, duration);
        }
        let stall = observing.stall.borrow();
        if let Some(hook) = stall.as_ref().filter(|hook| duration > hook.limit).cloned() {
            drop(stall); // The hook may replace itself.
            hook.call(task, duration);
        }
    });
    has_returned
}
