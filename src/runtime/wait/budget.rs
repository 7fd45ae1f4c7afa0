//! Counting moved bytes against the budget of waits that a task has for one turn.

use crate::runtime::{Scheduler, Task};

/// Counts bytes that a wait has moved against the running task's budget, so that a task gives way
/// after about 1 MiB even if its waits all succeed at once.
#[inline(always)]
pub(crate) fn charge_for_bytes(count: usize) {
    const BYTES_PER_WAIT: usize = 8 * 1024;
    if count >= BYTES_PER_WAIT {
        charge(u32::try_from(count / BYTES_PER_WAIT).unwrap_or(u32::MAX));
    }
}

/// Whether the running task may make another wait in this turn.
pub(crate) fn has_budget() -> bool {
    Task::with_current(|task| task.scheduler().turn.budget.get() > 0) == Ok(true)
}

#[inline(never)]
fn charge(waits: u32) {
    if let Ok(scheduler) = Scheduler::current() {
        let budget = &scheduler.turn.budget;
        budget.set(budget.get().saturating_sub(waits));
    }
}
