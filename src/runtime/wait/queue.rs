//! A first-come, first-served queue of waiting tasks.

use super::Cx;
use crate::Result;
use crate::list::{Link, List, Node};
use crate::pointer::{NodeRef, OptionalRef};
use crate::runtime::task::Task;
use std::cell::Cell;

/// A task's place in a [`WaitQueue`]. It lives in a wait's state, and leaves when that is dropped.
#[repr(C)]
#[derive(Default)]
pub(crate) struct Waiter {
    link: Link,
    task: OptionalRef<Task>,
    outcome: Cell<Option<Result<()>>>,
    /// For the queue's owner: where the waiter's item is.
    pub(crate) item: Cell<*mut u8>,
}

// SAFETY: it is `repr(C)`, and starts with its link.
unsafe impl Node for Waiter {}

impl Waiter {
    #[inline]
    pub(crate) fn is_queued(&self) -> bool {
        self.link.is_linked()
    }

    /// What it was woken with, if this waiter is what woke its task.
    #[inline(always)]
    pub(crate) fn outcome(&self) -> Option<Result<()>> {
        self.outcome.get()
    }

    /// Like [`outcome`](Self::outcome), but only once.
    pub(crate) fn take_outcome(&self) -> Option<Result<()>> {
        self.outcome.take()
    }

    /// Gives up its place, for a wait that goes on to something else.
    pub(crate) fn leave(&self) {
        self.link.unlink();
    }
}

/// A first-come, first-served queue of waiters.
#[derive(Default)]
pub(crate) struct WaitQueue {
    waiters: List<Waiter>,
}

impl WaitQueue {
    /// Whether it has no waiter, not even one that will be passed over.
    #[inline(always)]
    pub(crate) fn is_empty(&self) -> bool {
        self.waiters.is_empty()
    }

    /// Joins the queue, or keeps the place that `waiter` has.
    #[inline(always)]
    pub(crate) fn join<'s>(&'s self, waiter: &'s Waiter, cx: Cx<'s>) {
        if !waiter.link.is_linked() {
            waiter.outcome.set(None);
            // SAFETY: both are borrowed from the wait's state, which does not move, and they
            // detach when they are dropped. A task outlives the state of its wait.
            unsafe {
                waiter.task.set(Some(cx.task));
                self.waiters.push_back(NodeRef::new(waiter.into()));
            }
        }
    }

    /// Wakes the first waiter with `outcome`, after `serve` has seen it. Returns whether there was
    /// one. A waiter whose task something else has woken has lost its place, and is passed over.
    #[inline(always)]
    pub(crate) fn serve_first(&self, outcome: Result<()>, serve: impl FnOnce(&Waiter)) -> bool {
        while let Some(waiter) = self.waiters.first() {
            waiter.link.unlink();
            if let Some(task) = waiter.task.get().filter(|task| task.is_waiting()) {
                serve(&waiter);
                waiter.outcome.set(Some(outcome));
                task.make_ready(false);
                return true;
            }
        }
        false
    }

    #[inline(always)]
    pub(crate) fn wake_first(&self, outcome: Result<()>) -> bool {
        self.serve_first(outcome, |_| {})
    }

    #[inline]
    pub(crate) fn wake_all(&self, outcome: Result<()>) {
        while self.wake_first(outcome) {}
    }
}
