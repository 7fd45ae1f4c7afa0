//! Numbered places that are lent out first come, first served. A resource pool has one for each
//! resource, and a mutex has one.
//!
//! In Rust a [`Lease`] holds a slot, and may move from task to task. C has no destructors, so there
//! the task holds it: see `holding`.

use crate::Result;
use crate::fallible;
use crate::runtime::{Cx, Ledger, Permits, Progress, Reason, Task, Ticket, Want, wait};
use std::alloc::{Layout, handle_alloc_error};
use std::cell::RefCell;
use std::rc::Rc;

#[repr(C)]
pub(crate) struct Slots {
    /// First, so that reports give the address of a C handle.
    pub(super) ledger: Ledger,
    /// One for each free slot that is not promised to a waiter.
    permits: Permits,
    /// Last in, first out, so that a pool under light load keeps to a few warm resources.
    free: RefCell<Vec<usize>>,
}

/// A wait's claim on a slot.
#[derive(Default)]
pub(super) struct Claim {
    ticket: Ticket,
    want: Want,
}

impl Slots {
    /// It must be put in an `Rc` before it is used.
    pub(super) fn new(reason: Reason, count: usize, is_held_by_taker: bool) -> Result<Slots> {
        Ok(Slots {
            ledger: Ledger::new(reason, count, is_held_by_taker)?,
            permits: Permits::new(count),
            free: RefCell::new(fallible::collect((0..count).rev())?),
        })
    }

    /// A mutex's. Like any small allocation, it aborts if there is no memory.
    pub(super) fn one(is_held_by_taker: bool) -> Slots {
        Slots::new(Reason::Mutex, 1, is_held_by_taker)
            .unwrap_or_else(|_| handle_alloc_error(Layout::new::<usize>()))
    }

    fn pop(&self, taker: Option<&Task>) -> usize {
        let slot = self.free.borrow_mut().pop();
        let slot = slot.expect("each permit stands for a free slot");
        // SAFETY: slots are in an `Rc`, and are never moved out of it.
        unsafe { self.ledger.note_taken(slot, taker) };
        slot
    }

    /// A wait's step: done with a slot, which the caller must give back.
    pub(super) fn claim<'s>(&'s self, claim: &'s Claim, cx: Cx<'s>) -> Progress<usize> {
        let Claim { ticket, want } = claim;
        if self.permits.would_queue(ticket)
            && let Err(error) = self.ledger.enter(want, cx)
        {
            return Progress::Done(Err(error));
        }
        ticket.claim(&self.permits, cx).map(|()| {
            ticket.keep();
            self.pop(Some(&cx.task))
        })
    }

    pub(super) fn try_take(&self) -> Result<usize> {
        let taken = self
            .permits
            .try_take()
            .then(|| self.pop(Task::current().ok()));
        taken.ok_or(crate::Error::WOULDBLOCK)
    }

    pub(super) fn give(&self, slot: usize) {
        self.ledger.note_given(slot);
        self.free.borrow_mut().push(slot);
        self.permits.give();
    }

    pub(super) fn close(&self) {
        self.permits.close();
    }
}

/// A slot, which goes back when this is dropped.
pub(super) struct Lease<'a> {
    pub(super) slots: &'a Slots,
    pub(super) slot: usize,
}

impl Lease<'_> {
    pub(super) fn take(slots: &Rc<Slots>) -> Result<Lease<'_>> {
        Task::refuse_protothread()?;
        let slot = wait(
            slots.ledger.reason,
            || (Claim::default(), Rc::clone(slots)),
            |(claim, slots), cx| slots.claim(claim, cx),
        )?;
        Ok(Lease { slots, slot })
    }

    pub(super) fn try_take(slots: &Slots) -> Result<Lease<'_>> {
        slots.try_take().map(|slot| Lease { slots, slot })
    }
}

impl Drop for Lease<'_> {
    fn drop(&mut self) {
        self.slots.give(self.slot);
    }
}
