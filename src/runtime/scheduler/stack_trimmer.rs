//! Deciding when the memory of free stacks goes back to the system.

use crate::clock::{self, FOREVER, MILLISECOND};
use crate::coro::Thread;
use std::cell::Cell;

/// How long a free stack keeps its memory, at least and at most twice.
const PERIOD: i64 = 50 * MILLISECOND;

pub(in crate::runtime) struct StackTrimmer {
    /// When to look at the free stacks next: `FOREVER` if there are few, and 0 in the middle of a
    /// trim, which is done a batch at a time between rounds.
    due: Cell<i64>,
}

impl StackTrimmer {
    pub(super) fn new() -> StackTrimmer {
        StackTrimmer {
            due: Cell::new(FOREVER),
        }
    }

    #[inline]
    pub(super) fn due(&self) -> i64 {
        self.due.get()
    }

    /// Called when a stack may have been given back.
    #[inline]
    pub(in crate::runtime) fn schedule(&self, thread: &Thread) {
        if self.due.get() == FOREVER && thread.stacks.borrow().has_surplus() {
            self.due.set(clock::after(PERIOD));
        }
    }

    #[inline]
    pub(super) fn run_if_due(&self, thread: &Thread, now: i64) {
        if now >= self.due.get() {
            self.trim(thread, now);
        }
    }

    #[cold]
    fn trim(&self, thread: &Thread, now: i64) {
        let mut stacks = thread.stacks.borrow_mut();
        if self.due.get() != 0 {
            stacks.age();
        }
        self.due.set(match stacks.trim() {
            true => 0,
            false if stacks.has_surplus() => now + PERIOD,
            false => FOREVER,
        });
    }
}
