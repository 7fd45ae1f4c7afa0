//! What mutexes and resource pools share: numbered slots that tasks take, first come, first served. A
//! pool has one for each resource, and a mutex has one.
//!
//! In Rust a [`SlotGuard`] holds a slot, and may move from task to task. C has no destructors, so there
//! the task holds it: see `raw_resource_pool`.

use crate::fallible;
use crate::runtime::{Cx, LockNode, Permits, Progress, Reason, Task, Ticket, WaitEdge, wait};
use crate::{Error, Result};
use std::alloc::{Layout, handle_alloc_error};
use std::cell::{Cell, RefCell};
use std::rc::Rc;

#[repr(C)]
pub(crate) struct Slots {
    /// First, so that reports give the address of a C handle.
    pub(super) node: LockNode,
    /// One for each free slot that is not promised to a waiter.
    permits: Permits,
    /// Last in, first out, so that a pool under light load keeps to a few warm resources.
    free: RefCell<Vec<usize>>,
    /// The free slots that go out only when there is no other.
    spare: RefCell<Vec<usize>>,
    /// How many slots have not been retired.
    count: Cell<usize>,
}

/// The state of a wait for a slot.
#[derive(Default)]
pub(super) struct SlotWait {
    ticket: Ticket,
    edge: WaitEdge,
}

impl Slots {
    /// It must be put in an `Rc` before it is used.
    pub(super) fn new(reason: Reason, count: usize, is_held_by_taker: bool) -> Result<Slots> {
        Ok(Slots {
            node: LockNode::new(reason, count, is_held_by_taker)?,
            permits: Permits::new(count),
            free: RefCell::new(fallible::collect((0..count).rev())?),
            spare: RefCell::default(),
            count: Cell::new(count),
        })
    }

    /// A mutex's. Like any small allocation, it aborts if there is no memory.
    pub(super) fn one(is_held_by_taker: bool) -> Slots {
        Slots::new(Reason::Mutex, 1, is_held_by_taker)
            .unwrap_or_else(|_| handle_alloc_error(Layout::new::<usize>()))
    }

    fn pop(&self, taker: Option<&Task>) -> usize {
        let slot = self.free.borrow_mut().pop();
        let slot = slot.or_else(|| self.spare.borrow_mut().pop());
        let slot = slot.expect("each permit stands for a free slot");
        // SAFETY: slots are in an `Rc`, and are never moved out of it.
        unsafe { self.node.note_taken(slot, taker) };
        slot
    }

    /// A wait's step: done with a slot, which the caller must give back.
    pub(super) fn step<'s>(&'s self, state: &'s SlotWait, cx: Cx<'s>) -> Progress<usize> {
        let SlotWait { ticket, edge } = state;
        if self.permits.would_queue(ticket)
            && let Err(error) = self.node.enter(edge, cx)
        {
            return Progress::Done(Err(error));
        }
        ticket.claim(&self.permits, cx).map(|()| {
            ticket.keep();
            self.pop(Some(&cx.task))
        })
    }

    pub(super) fn try_take(&self) -> Result<usize> {
        if !self.permits.try_take() {
            return Err(match self.count.get() {
                0 => Error::CLOSED,
                _ => Error::WOULDBLOCK,
            });
        }
        Ok(Task::with_current(|task| self.pop(Some(&task))).unwrap_or_else(|_| self.pop(None)))
    }

    pub(super) fn give_back(&self, slot: usize) {
        self.node.note_given(slot);
        self.free.borrow_mut().push(slot);
        self.permits.give();
    }

    /// Like [`give_back`](Self::give_back), for a slot that is to go out last.
    pub(super) fn give_back_as_spare(&self, slot: usize) {
        self.node.note_given(slot);
        self.spare.borrow_mut().push(slot);
        self.permits.give();
    }

    /// Takes a slot that is out away for good. With the last, waits fail rather than last for ever.
    pub(super) fn retire(&self, slot: usize) {
        self.node.note_given(slot);
        if self.count.replace(self.count.get() - 1) == 1 {
            self.close();
        }
    }

    pub(super) fn close(&self) {
        self.permits.close();
    }
}

/// A slot, which goes back when this is dropped.
pub(super) struct SlotGuard<'a> {
    pub(super) slots: &'a Slots,
    pub(super) slot: usize,
}

impl SlotGuard<'_> {
    pub(super) fn take(slots: &Rc<Slots>) -> Result<SlotGuard<'_>> {
        Task::refuse_protothread()?;
        let slot = wait(
            slots.node.reason,
            || (SlotWait::default(), Rc::clone(slots)),
            |(state, slots), cx| slots.step(state, cx),
        )?;
        Ok(SlotGuard { slots, slot })
    }

    pub(super) fn retire(self) {
        self.slots.retire(self.slot);
        std::mem::forget(self);
    }

    pub(super) fn try_take(slots: &Slots) -> Result<SlotGuard<'_>> {
        slots.try_take().map(|slot| SlotGuard { slots, slot })
    }
}

impl Drop for SlotGuard<'_> {
    fn drop(&mut self) {
        self.slots.give_back(self.slot);
    }
}
