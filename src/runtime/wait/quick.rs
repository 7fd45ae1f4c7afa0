//! Short cuts past the [wait function](super::wait), for the usual case of a hot wait: a stackful task
//! that is not cancelled and has budget left. Every other case is left to the wait function.

use super::{Cx, Reason, WaitQueue, Waiter};
use crate::Result;
use crate::runtime::task::{State, Task};
use std::marker::PhantomData;

/// Lets a wait `attempt` to finish before it makes its state. Returns whether it finished, which
/// counts against the task's budget. After an attempt that did not, the wait function takes its first
/// step at once.
#[inline(always)]
pub(crate) fn finish_at_once(attempt: impl FnOnce() -> bool) -> bool {
    Task::with_current(
        #[inline(always)]
        |task| {
            let budget = &task.scheduler().turn.budget;
            let left = budget.get();
            if task.coro().is_none() || left == 0 || !task.scope().is_undisturbed() {
                return false;
            }
            // Before the attempt, so that its system calls have a wait stamp of their own.
            budget.set(left - 1);
            let has_finished = attempt();
            if !has_finished {
                budget.set(left);
            }
            has_finished
        },
    )
    .unwrap_or(false)
}

/// The whole of a wait that can only be ended by whoever serves `queue`, who finds `item` in the waiter.
/// `None` means that it has had no effect, and that the wait function must take over.
#[inline(always)]
pub(crate) fn wait_in_queue(
    reason: Reason,
    queue: &WaitQueue,
    item: *mut u8,
) -> Option<Result<()>> {
    Task::with_current(
        #[inline(always)]
        |task| {
            let (scheduler, stack) = (task.scheduler(), task.coro()?);
            if scheduler.turn.budget.get() == 0 || task.is_cancelled() {
                return None;
            }
            let waiter = Waiter::default();
            waiter.item.set(item);
            let cx = Cx {
                task,
                is_first: true,
                invariant: PhantomData,
            };
            queue.join(&waiter, cx);
            task.state.set(State::Parked);
            task.note_wait(reason);
            // SAFETY: the caller runs in the task.
            unsafe { scheduler.park(stack) };
            match waiter.outcome() {
                None if task.interrupted.get() => Some(Err(task.charge())),
                outcome => outcome,
            }
        },
    )
    .ok()?
}
