//! The public wait queue, and one wait's place in it.

use crate::runtime::{self, Cx, Waiter};
use crate::{Error, Result};
use std::cell::Cell;
use std::fmt;
use std::rc::Rc;

/// The outcomes that tell a waiter how it was woken. Only a wake-up of the first kind is passed on.
const WOKEN_ALONE: Result<()> = Ok(());
const WOKEN_WITH_ALL: Result<()> = Err(Error::PENDING);

#[derive(Default)]
pub(super) struct Shared {
    waiters: runtime::WaitQueue,
    is_closed: Cell<bool>,
    unclaimed: Cell<usize>,
}

/// Tasks of one thread that wait for something, in the order in which they
/// [joined](super::Context::enqueue). Dropping it [closes](Self::close) it.
#[derive(Default)]
pub struct WaitQueue(pub(super) Rc<Shared>);

impl WaitQueue {
    /// An empty queue. It needs no loop yet.
    pub fn new() -> WaitQueue {
        WaitQueue::default()
    }

    /// Has the first waiter polled again, and returns whether there was one.
    ///
    /// This can hand something over, which the waiter learns from
    /// [`woken_by`](super::Context::woken_by): a cancellation that comes later does not stop
    /// that poll. If the wait ends without it all the same, as a dropped future's does, the next waiter
    /// is woken instead, and with none the wake-up is [unclaimed](Self::take_unclaimed).
    pub fn wake_one(&self) -> bool {
        self.0.waiters.wake_first(WOKEN_ALONE)
    }

    /// Has every waiter polled again.
    pub fn wake_all(&self) {
        self.0.waiters.wake_all(WOKEN_WITH_ALL);
    }

    /// How many calls of [`wake_one`](Self::wake_one), since this was last asked, returned true and
    /// yet reached no poll. What they handed over is the caller's again.
    pub fn take_unclaimed(&self) -> usize {
        self.0.unclaimed.take()
    }

    /// Makes the waits that are in the queue, have just been woken from it or join it later fail with
    /// [`Error::CLOSED`], with no further poll.
    pub fn close(&self) {
        self.0.is_closed.set(true);
        self.wake_all();
    }
}

impl Drop for WaitQueue {
    fn drop(&mut self) {
        self.close();
    }
}

impl fmt::Debug for WaitQueue {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("WaitQueue").finish_non_exhaustive()
    }
}

/// One wait's place in a queue.
pub(super) struct Place {
    waiter: Waiter,
    /// Whether the queue is why the present poll is being made.
    pub(super) was_woken: Cell<bool>,
    queue: Rc<Shared>,
}

impl Place {
    pub(super) fn new(queue: &WaitQueue) -> Place {
        Place {
            waiter: Waiter::default(),
            was_woken: Cell::new(false),
            queue: Rc::clone(&queue.0),
        }
    }

    pub(super) fn join<'s>(&'s self, cx: Cx<'s>) {
        self.queue.waiters.join(&self.waiter, cx);
    }

    /// Takes in any wake-up, for the poll that is about to be made.
    pub(super) fn begin_poll(&self) {
        self.was_woken.set(self.waiter.take_outcome().is_some());
    }

    pub(super) fn has_wake(&self) -> bool {
        self.waiter.outcome().is_some()
    }

    pub(super) fn is_queued(&self) -> bool {
        self.waiter.is_queued()
    }

    pub(super) fn is_closed(&self) -> bool {
        self.queue.is_closed.get()
    }
}

impl Drop for Place {
    fn drop(&mut self) {
        let queue = &self.queue;
        if self.waiter.outcome() == Some(WOKEN_ALONE) && !queue.waiters.wake_first(WOKEN_ALONE) {
            queue.unclaimed.set(queue.unclaimed.get() + 1);
        }
    }
}
