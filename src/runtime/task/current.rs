//! Finding the task that the caller runs in.

use super::{Body, Task, TaskRef};
use crate::coro::Coro;
use crate::runtime::Scheduler;
use crate::{Error, Result};
use std::ptr;

impl Task {
    /// Lends the calling task to `body`, or fails with `NOTASK`.
    ///
    /// A task outlives the frames that run in it. The exception is a plain coroutine that yields and
    /// is resumed from elsewhere, so a `body` that calls the user's code holds [`Task::forbid_yield`].
    #[inline(always)]
    pub(crate) fn with_current<T>(body: impl FnOnce(TaskRef<'_>) -> T) -> Result<T> {
        // SAFETY: the scheduler is used only if a task of its is running, which keeps it open.
        let scheduler = unsafe { Scheduler::current_uncounted() }.ok_or(Error::NOTASK)?;
        Ok(body(scheduler.turn.running().ok_or(Error::NOTASK)?))
    }

    /// Fails with `NOTASK` unless the caller is a task with a stack to wait on.
    #[inline]
    pub(crate) fn require_stackful() -> Result<()> {
        Task::with_current(|task| task.coro().map(drop))?.ok_or(Error::NOTASK)
    }

    /// Refuses a protothread, which may repeat a wait on another handle than it began it on. A
    /// future's wait is always repeated as it was.
    pub(crate) fn refuse_protothread() -> Result<()> {
        match Task::with_current(|task| task.body.get())? {
            Body::Stackless { .. } => Err(Error::NOTASK),
            _ => Ok(()),
        }
    }

    /// While the result is kept, the caller cannot yield its way out of its task. A wait needs this
    /// around anyone else's code, a hook or a destructor: any can yield, by a transfer.
    pub(crate) fn forbid_yield() -> Option<impl Drop> {
        let thread = Task::with_current(|task| task.scheduler().thread).ok()?;
        Some(thread.forbid_yield())
    }
}

/// Runs the user's `callback` as if no task were running, so that it can neither wait nor yield.
pub(crate) fn outside_task<T>(callback: impl FnOnce() -> T) -> T {
    // A count, since a host's callback may close the loop.
    match Scheduler::current() {
        Ok(scheduler) => scheduler.turn.outside_task(callback),
        Err(_) => callback(),
    }
}

/// The running task's number and name, if `coro` is its own stack.
pub(in crate::runtime) fn task_on(coro: &Coro) -> Option<(u64, &str)> {
    let is_its = |task: TaskRef<'_>| task.coro().is_some_and(|own| ptr::eq(own, coro));
    let task = Task::with_current(|task| is_its(task).then(|| task.pointer())).ok()??;
    // SAFETY: a task is freed after its own coroutine, which is borrowed.
    let task = unsafe { task.as_ref() };
    Some((task.id, task.name()))
}
