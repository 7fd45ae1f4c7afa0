//! The pthread locks that a thread holds, and which of its tasks took each.
//!
//! A task must not be parked while it holds one: the next task to want it would hang the thread, or be
//! let into a recursive one. A lock may be taken before `cw_cooperate`, so all are recorded. The record
//! has a fixed size, since `malloc` itself may take locks.

use crate::abi;
use std::cell::Cell;

const CAPACITY: usize = 16;

#[derive(Clone, Copy)]
struct Entry {
    address: usize,
    /// 0 if it was taken outside any task, as by a host around its whole loop.
    task: u64,
}

/// All zeros is empty.
pub(crate) struct HeldLocks {
    count: Cell<usize>,
    /// How many did not fit. They count as every task's.
    unrecorded: Cell<usize>,
    entries: [Cell<Entry>; CAPACITY],
}

impl HeldLocks {
    fn recorded(&self) -> &[Cell<Entry>] {
        &self.entries[..self.count.get().min(CAPACITY)]
    }

    #[inline(always)]
    pub(crate) fn add(&self, address: usize) {
        let count = self.count.get();
        let Some(entry) = self.entries.get(count) else {
            return self.unrecorded.set(self.unrecorded.get() + 1);
        };
        // Counted first, because the core may allocate its thread-locals, and so come back here.
        self.count.set(count + 1);
        let task = abi::cw_task_id();
        entry.set(Entry { address, task });
    }

    #[inline(always)]
    pub(crate) fn remove(&self, address: usize) {
        let recorded = self.recorded();
        match recorded.iter().rfind(|it| it.get().address == address) {
            Some(entry) => {
                let last = recorded.len() - 1;
                entry.set(recorded[last].get());
                self.count.set(last);
            }
            None => self.unrecorded.set(self.unrecorded.get().saturating_sub(1)),
        }
    }

    pub(crate) fn has_any_of(&self, task: u64) -> bool {
        self.unrecorded.get() > 0 || self.recorded().iter().any(|it| it.get().task == task)
    }
}
