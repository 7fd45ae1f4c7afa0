//! A count of permits, handed out first come, first served: the base of locks and limits.
//!
//! A permit that is given back goes straight to the first waiter. If it were only put back, a task
//! that keeps taking it again would starve the queue.

use super::{Cx, Progress, WaitQueue, Waiter};
use crate::Error;
use std::cell::Cell;
use std::rc::Rc;

#[derive(Default)]
struct Shared {
    free: Cell<usize>,
    closed: Cell<bool>,
    queue: WaitQueue,
}

impl Shared {
    #[inline]
    fn give(&self) {
        if !self.queue.wake_first(Ok(())) {
            self.free.set(self.free.get().saturating_add(1));
        }
    }
}

pub(crate) struct Permits(Rc<Shared>);

impl Permits {
    pub(crate) fn new(count: usize) -> Permits {
        Permits(Rc::new(Shared {
            free: Cell::new(count),
            ..Shared::default()
        }))
    }

    /// Whether [`try_take`](Self::try_take) would succeed.
    #[inline]
    pub(crate) fn is_free(&self) -> bool {
        self.0.free.get() > 0 && !self.0.closed.get()
    }

    #[cfg(any(feature = "futures-io", feature = "tokio"))]
    pub(crate) fn has_waiters(&self) -> bool {
        !self.0.queue.is_empty()
    }

    #[inline]
    pub(crate) fn try_take(&self) -> bool {
        let is_free = self.is_free();
        if is_free {
            self.0.free.set(self.0.free.get() - 1);
        }
        is_free
    }

    /// Whether a claim with this ticket would have to wait.
    #[inline]
    pub(crate) fn would_queue(&self, ticket: &Ticket) -> bool {
        self.0.free.get() == 0 && !self.0.closed.get() && !ticket.is_held()
    }

    #[inline]
    pub(crate) fn give(&self) {
        self.0.give();
    }

    /// Makes present and future claims fail with `CLOSED`.
    pub(crate) fn close(&self) {
        self.0.closed.set(true);
        self.0.queue.wake_all(Err(Error::CLOSED));
    }
}

/// A wait's claim on one permit. The permit goes back when the wait ends, unless it is kept.
#[derive(Default)]
pub(crate) struct Ticket {
    waiter: Waiter,
    /// Where the permit is owed, once it is held or queued for.
    source: Cell<Option<Rc<Shared>>>,
    taken: Cell<bool>,
}

impl Ticket {
    #[inline]
    pub(crate) fn is_held(&self) -> bool {
        self.taken.get() || self.waiter.outcome() == Some(Ok(()))
    }

    /// Done once the ticket holds a permit. It may be called at every step.
    #[inline]
    pub(crate) fn claim<'s>(&'s self, permits: &'s Permits, cx: Cx<'s>) -> Progress<()> {
        if permits.0.closed.get() {
            return Progress::Done(Err(Error::CLOSED));
        }
        if self.is_held() {
            return Progress::Done(Ok(()));
        }
        self.source.set(Some(Rc::clone(&permits.0)));
        if permits.try_take() {
            self.taken.set(true);
            return Progress::Done(Ok(()));
        }
        permits.0.queue.join(&self.waiter, cx);
        Progress::Park
    }

    /// Makes the permit the caller's, to give back later.
    #[inline]
    pub(crate) fn keep(&self) {
        self.source.take();
    }
}

impl Drop for Ticket {
    #[inline]
    fn drop(&mut self) {
        if let Some(source) = self.source.take().filter(|_| self.is_held()) {
            source.give();
        }
    }
}
