//! Parking a task until a descriptor that someone else owns is ready.
//!
//! Its owner may close it, and its number may be reused, at any time between waits. So each wait
//! registers it anew, as one of the reactor's borrowers.

use super::io_registration::{IoRegistration, Queues};
use super::{Cx, Waiter};
use crate::reactor::{Borrowers, READ, Reactor, WRITE};
use crate::sys::handle::RawSource;
use crate::sys::poller::{self, Probe};
use crate::{Error, Result};
use std::cell::{Cell, RefCell};
use std::ops::BitOr;
use std::rc::{Rc, Weak};

/// Reading, writing or both.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Sides(pub(crate) u32);

impl Sides {
    /// The reading side.
    pub const READ: Sides = Sides(READ);
    /// The writing side.
    pub const WRITE: Sides = Sides(WRITE);

    /// Whether all of `other` is in this.
    pub fn contains(self, other: Sides) -> bool {
        self.0 & other.0 == other.0
    }

    #[cfg(feature = "capi")]
    pub(crate) fn from_bits(bits: u32) -> Result<Sides> {
        if (1..=READ | WRITE).contains(&bits) {
            Ok(Sides(bits))
        } else {
            Err(Error::INVAL)
        }
    }
}

impl BitOr for Sides {
    type Output = Sides;

    fn bitor(self, other: Sides) -> Sides {
        Sides(self.0 | other.0)
    }
}

/// What all of a loop's [`FdWait`]s on one source share.
#[derive(Default)]
pub(crate) struct SharedWatch {
    queues: Queues,
    /// How often reading and writing have been reported ready.
    reports: Cell<[u64; 2]>,
    failure: Cell<Option<Error>>,
}

impl Borrowers for SharedWatch {
    fn notify(&self, events: u32) {
        let [reads, writes] = self.reports.get();
        let count = |direction| u64::from(events & direction != 0);
        self.reports
            .set([reads + count(READ), writes + count(WRITE)]);
        self.queues.wake(events);
    }

    fn fail(&self, error: Error) {
        self.failure.set(Some(error));
        self.queues.wake(READ | WRITE);
    }
}

/// Where a wait's news of its descriptor comes from.
enum Watch {
    NotStarted,
    /// With the counts of reports when it began.
    Started(Rc<SharedWatch>, [u64; 2]),
    /// The reactor refuses it because no call on it ever says `EAGAIN`, as with a regular file.
    AlwaysReady,
}

/// One descriptor's part of a wait's state. Dropping it ends the watch.
pub(crate) struct FdWait {
    source: RawSource,
    events: u32,
    reader: Waiter,
    writer: Waiter,
    watch: RefCell<Watch>,
    /// Whether the end of the wait leaves the descriptor in the kernel's queue.
    stays_registered: bool,
    /// The loop to take it out of otherwise.
    reactor: Cell<Weak<RefCell<Reactor<IoRegistration>>>>,
}

impl FdWait {
    pub(crate) fn new(source: impl Into<RawSource>, sides: Sides) -> FdWait {
        FdWait {
            source: source.into(),
            events: sides.0,
            reader: Waiter::default(),
            writer: Waiter::default(),
            watch: RefCell::new(Watch::NotStarted),
            stays_registered: false,
            reactor: Cell::default(),
        }
    }

    /// For a descriptor that is likely to be waited on again soon. The spent registration is left for
    /// the next wait to renew, so each makes one system call and not two.
    pub(crate) fn recurring(source: RawSource, sides: Sides) -> FdWait {
        let mut wait = FdWait::new(source, sides);
        wait.stays_registered = true;
        wait
    }

    /// The question of which events are ready now.
    pub(crate) fn probe(&self) -> Probe {
        Probe::new(self.source, self.events)
    }

    /// The events that have been reported since the last [`watch`](Self::watch). It fails if the
    /// descriptor is known to have been closed.
    pub(crate) fn reported(&self) -> Result<u32> {
        match &*self.watch.borrow() {
            Watch::NotStarted => Ok(0),
            Watch::AlwaysReady => Ok(self.events),
            Watch::Started(shared, before) => {
                let now = shared.reports.get();
                let bit = |at: usize, direction| u32::from(now[at] != before[at]) * direction;
                let events = (bit(0, READ) | bit(1, WRITE)) & self.events;
                shared.failure.get().map_or(Ok(events), Err)
            }
        }
    }

    /// The events that are ready: the kernel is asked at a wait's first step, and tells after that.
    pub(crate) fn ready(&self, is_first: bool) -> Result<u32> {
        if is_first {
            poller::probe(self.source, self.events)
        } else {
            self.reported()
        }
    }

    /// Has the task woken once any of the events is ready, even if it is already. Returns false, and
    /// wakes nothing, for a descriptor that is always ready.
    pub(crate) fn watch<'s>(&'s self, cx: Cx<'s>) -> Result<bool> {
        if self.events == 0 {
            return Ok(true);
        }
        // The number may have come to stand for something else, which must not fail this wait.
        self.reader.leave();
        self.writer.leave();
        self.watch.replace(Watch::NotStarted);
        let reactor = &cx.task.scheduler().io.reactor;
        let shared = match reactor.borrow_mut().add_borrower(self.source, self.events) {
            Err(Error::EPERM) => {
                self.watch.replace(Watch::AlwaysReady);
                return Ok(false);
            }
            other => other?,
        };
        for (direction, waiter) in [(READ, &self.reader), (WRITE, &self.writer)] {
            if self.events & direction != 0 {
                shared.queues.join(direction, waiter, cx);
            }
        }
        cx.expect_outside();
        if !self.stays_registered {
            self.reactor.set(Rc::downgrade(reactor));
        }
        let reports = shared.reports.get();
        self.watch.replace(Watch::Started(shared, reports));
        Ok(true)
    }

    /// Like [`watch`](Self::watch), for a descriptor that has just been found not ready.
    pub(crate) fn join<'s>(&'s self, cx: Cx<'s>) -> Result<()> {
        // If it has become a regular file, the one that we were waiting for was closed.
        self.watch(cx)?.then_some(()).ok_or(Error::EBADF)
    }
}

impl Drop for FdWait {
    fn drop(&mut self) {
        if let Some(reactor) = self.reactor.take().upgrade() {
            self.watch.replace(Watch::NotStarted); // This wait no longer counts as a borrower.
            reactor.borrow_mut().deregister_if_unwatched(self.source);
        }
    }
}
