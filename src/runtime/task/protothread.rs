//! Running a protothread as a task, and keeping its wait between two steps.

use super::{Body, State, Suspended, Task, TaskRef};
use crate::clock::{self, MILLISECOND};
use crate::runtime::wait::Reason;
use crate::{Error, Result};
use std::any::TypeId;
use std::ffi::c_char;

// The same values as in `include/coweave/pt.h`.
pub(crate) const PT_WAITING: i32 = 32753;
const PT_YIELDED: i32 = 32754;

/// Whether a step that returns `status` is to be called again.
pub(crate) fn is_suspension(status: i32) -> bool {
    status == PT_WAITING || status == PT_YIELDED
}

/// Marks the start or the end of the call in a `CW_PT_AWAIT`.
pub(crate) fn set_awaiting(awaiting: bool) {
    let _ = Task::with_current(|task| {
        // A stackful task parks inside the call, and would leave the mark for other tasks to find.
        if task.coro().is_none() {
            task.scheduler().turn.awaiting.set(awaiting);
        }
    });
}

/// Like `set_awaiting(true)`, and notes for reports where the `CW_PT_AWAIT` stands.
///
/// # Safety
/// `file` is null, or a string that lasts until the task's next step.
pub(crate) unsafe fn await_at(file: *const c_char, line: u32) {
    let _ = Task::with_current(|task| {
        if let Body::Stackless { .. } = task.body.get() {
            task.scheduler().turn.awaiting.set(true);
            task.body.set(Body::Stackless {
                has_frames: false,
                line,
                place: file,
            });
        }
    });
}

/// Whether the caller is a stackless task with a wait under way, which this call must continue
/// rather than take a short cut.
pub(crate) fn is_repeating_a_wait() -> bool {
    Ok(true)
        == Task::with_current(|task| {
            let suspended = task.suspended.take();
            let is_repeating = suspended.is_some();
            task.suspended.set(suspended);
            is_repeating
        })
}

/// The wait that is under way, if any, whose state must be of this type. Fails unless this step may
/// make a wait.
#[inline(never)]
pub(in crate::runtime) fn take_wait(task: &Task, state: TypeId) -> Result<Option<Suspended>> {
    let may_wait = (task.is_future_waiter() || task.thread().current.get().is_null())
        && task.state.get() == State::Running
        && task.scheduler().turn.awaiting.take();
    if !may_wait {
        return Err(Error::NOTASK);
    }
    match task.suspended.take() {
        Some(other) if (*other.state).type_id() != state => {
            abandon(task, other);
            Err(Error::STATE)
        }
        wait => Ok(wait),
    }
}

/// Keeps a wait for the task's next step.
pub(in crate::runtime) fn keep_wait(task: &Task, wait: Suspended) {
    drop(task.suspended.replace(Some(wait)));
}

/// Ends a wait that will take no further step. One that left the task ready rather than parked may
/// still have its timer set, which must not outlive the task.
#[cold]
#[inline(never)]
fn abandon(task: &Task, wait: Suspended) {
    task.disarm();
    drop(wait);
}

/// Calls the task's step, and parks or queues the task as it asks. Returns whether it has ended.
pub(super) fn step(task: TaskRef<'_>) -> bool {
    let scheduler = task.scheduler();
    let seen = task.is_cancelled().then(|| scheduler.cancellations.get());
    scheduler.turn.cancellation_seen.set(seen);
    // SAFETY: whoever spawned the task vouched for its function and argument.
    let status = unsafe { (task.function)(task.argument) };
    let has_registered = task.state.get() != State::Running;
    if has_registered && status == PT_WAITING {
        return false;
    }
    let was_polling = task.reason.get() == Reason::Poll;
    task.body.set(Body::STACKLESS);
    if let Some(wait) = task.suspended.take() {
        abandon(&task, wait);
    }
    task.wake();
    let is_queued = has_registered;

    let has_ended = if !is_suspension(status) {
        task.result.set(status);
        true
    } else if scheduler.turn.cancellation_seen.get().is_some() && task.scope().is_cancelled() {
        // It has had its step to notice. The scopes that it leaves open are not its fault.
        task.result.set(task.charge().code());
        task.returned.set(true);
        true
    } else {
        false
    };
    if is_queued {
        // It must come out of the queue before it can end.
        task.returned.set(has_ended);
        return false;
    }
    if has_ended {
        return true;
    }
    if status == PT_WAITING && !task.scope().is_cancelled() {
        scheduler.timers.wake_at(task, clock::after(MILLISECOND));
        task.state.set(State::Parked);
        if !was_polling {
            task.note_wait(Reason::Poll);
        }
    } else {
        scheduler.enqueue(task);
    }
    false
}
