//! The loop's reactor, and the decision when a busy loop asks it for events.

use super::fd_hook::FdHook;
use crate::Result;
use crate::reactor::Reactor;
use crate::runtime::IoRegistration;
use std::cell::{Cell, RefCell};
use std::rc::Rc;

/// How many nanoseconds a busy loop goes without polling.
const POLL_INTERVAL: i64 = 50_000;

pub(crate) struct IoDriver {
    pub(crate) reactor: Rc<RefCell<Reactor<IoRegistration>>>,
    /// How many waits a descriptor or another thread may end. With none, polling is of no use, and
    /// a loop that has no timer either is deadlocked.
    outside_waits: Cell<usize>,
    last_poll: Cell<i64>,
    pub(super) hook: RefCell<Option<FdHook>>,
}

impl IoDriver {
    pub(super) fn new() -> Result<IoDriver> {
        Ok(IoDriver {
            reactor: Rc::new(RefCell::new(Reactor::new()?)),
            outside_waits: Cell::new(0),
            last_poll: Cell::new(0),
            hook: RefCell::new(None),
        })
    }

    #[inline]
    pub(in crate::runtime) fn add_outside_wait(&self) {
        self.outside_waits.set(self.outside_waits.get() + 1);
    }

    #[inline]
    pub(in crate::runtime) fn remove_outside_wait(&self) {
        self.outside_waits.set(self.outside_waits.get() - 1);
    }

    #[inline]
    pub(super) fn has_outside_waits(&self) -> bool {
        self.outside_waits.get() > 0
    }

    pub(super) fn is_poll_due(&self, now: i64) -> bool {
        self.has_outside_waits() && now - self.last_poll.get() >= POLL_INTERVAL
    }

    pub(super) fn note_poll(&self, now: i64) {
        self.last_poll.set(now);
    }

    /// Makes sure that a poll has an event by `deadline`, which is in real time.
    pub(in crate::runtime) fn wake_by(&self, deadline: i64) -> Result<()> {
        self.reactor.borrow_mut().wake_by(deadline)
    }

    /// Makes the loop's descriptor readable.
    pub(super) fn wake_now(&self) {
        // A failure shows again in the next step, and `next_step` tells the truth meanwhile.
        if let Ok(mut reactor) = self.reactor.try_borrow_mut() {
            let _ = reactor.wake_by(0);
        }
    }

    /// Wakes the tasks whose descriptors are ready, and passes each key that another thread has
    /// posted to `on_key`. With a `deadline`, it first waits for an event until then.
    pub(super) fn poll(&self, deadline: Option<i64>, on_key: impl FnMut(u64)) -> Result<()> {
        deadline.map_or(Ok(()), |deadline| self.wake_by(deadline))?;
        self.reactor.borrow_mut().poll(deadline.is_some(), on_key)?;
        self.call_hook_if_ready();
        Ok(())
    }
}
