//! The state of the present turn: which task is running, and how much more it may do.

use super::direct_switch::DirectSwitch;
use crate::pointer::OptionalRef;
use crate::runtime::task::{Task, TaskRef};
use std::cell::Cell;

/// How many waits a task may finish at once before the others get a turn.
pub(super) const BUDGET: u32 = 128;

#[derive(Default)]
pub(crate) struct Turn {
    running: OptionalRef<Task>,
    /// The running task, while it is hidden from a callback.
    hidden: OptionalRef<Task>,
    pub(in crate::runtime) budget: Cell<u32>,
    pub(super) direct_switch: Cell<DirectSwitch>,
    /// Whether a stackless task is inside `CW_PT_AWAIT`, and has not used up its one wait.
    pub(in crate::runtime) awaiting: Cell<bool>,
    /// For a stackless task whose step began in a cancelled scope that it has not left since: the
    /// number of the loop's last cancellation before the step.
    pub(in crate::runtime) cancellation_seen: Cell<Option<u64>>,
}

/// Calls its function when it is dropped, by a panic too.
struct Finally<F: FnMut()>(F);

impl<F: FnMut()> Drop for Finally<F> {
    #[inline]
    fn drop(&mut self) {
        self.0();
    }
}

impl Turn {
    #[inline(always)]
    pub(in crate::runtime) fn running(&self) -> Option<TaskRef<'_>> {
        self.running.get()
    }

    /// The task whose turn it is, even if it is hidden.
    pub(in crate::runtime) fn task(&self) -> Option<TaskRef<'_>> {
        self.running.get().or(self.hidden.get())
    }

    #[cfg(feature = "capi")]
    pub(super) fn budget_used(&self) -> u32 {
        BUDGET - self.budget.get()
    }

    /// Begins a turn of `task`.
    ///
    /// # Safety
    /// The task is not freed before the next call of this or of [`end`](Self::end).
    #[inline(always)]
    pub(super) unsafe fn begin(&self, task: TaskRef<'_>) {
        // SAFETY: by the contract.
        unsafe { self.running.set(Some(task)) };
        self.budget.set(BUDGET);
    }

    /// Ends the present turn, and returns whose it was.
    #[inline(always)]
    pub(super) fn end(&self) -> Option<TaskRef<'_>> {
        self.running.take()
    }

    /// Has the running task give control back to the loop when it parks.
    pub(in crate::runtime) fn return_to_loop(&self) {
        self.direct_switch.set(DirectSwitch::Never);
    }

    /// Runs `body` with a future waiter in the place of the running task, and allows it one wait by
    /// setting `awaiting`, which is the flag of the waiter's own loop.
    pub(in crate::runtime) fn run_as<T>(
        &self,
        waiter: TaskRef<'_>,
        awaiting: &Cell<bool>,
        body: impl FnOnce() -> T,
    ) -> T {
        let host = self.running.get();
        let _restore = Finally(|| {
            awaiting.set(false);
            // SAFETY: the caller runs in that task.
            unsafe { self.running.set(host) };
        });
        // SAFETY: it is replaced before the borrow ends.
        unsafe { self.running.set(Some(waiter)) };
        awaiting.set(true);
        body()
    }

    /// Runs the user's `callback` as if no task were running. A task that is halfway through a wait
    /// must neither be parked nor left by a yield.
    pub(crate) fn outside_task<T>(&self, callback: impl FnOnce() -> T) -> T {
        let Some(task) = self.running.take() else {
            return callback();
        };
        let _in_this_task = task.thread().forbid_yield();
        // SAFETY: the caller runs in that task, and cannot yield.
        let _restore = Finally(|| unsafe { self.running.set(self.hidden.take()) });
        // SAFETY: as above.
        unsafe { self.hidden.set(Some(task)) };
        callback()
    }
}
