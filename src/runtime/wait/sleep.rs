//! The simplest waits: sleeping, and letting the other tasks run.

use super::{Progress, Reason, wait, wait_always};
use crate::runtime::task::{Task, TaskRef};
use crate::{Result, clock};

/// Lets the other ready tasks run. The loop fires what is due meanwhile, so this reads no clock.
#[inline(always)]
fn give_way(task: TaskRef<'_>) -> Result<()> {
    let Some(stack) = task.coro() else {
        return give_way_stackless();
    };
    let scheduler = task.scheduler();
    scheduler.enqueue(task);
    // SAFETY: the caller runs in the task.
    unsafe { scheduler.park(stack) };
    if task.scope().is_cancelled() {
        return Err(task.charge());
    }
    Ok(())
}

#[inline(never)]
fn give_way_stackless() -> Result<()> {
    wait_always(
        Reason::Pause,
        || (),
        |(), cx| match (cx.is_first(), cx.is_cancelled()) {
            (true, _) => Progress::Again,
            (false, true) => cx.cut_short(),
            (false, false) => Progress::Done(Ok(())),
        },
    )
}

/// Sleeps for `duration` nanoseconds. Zero or less lets the other ready tasks run.
#[inline(always)]
#[allow(
    clippy::redundant_closure,
    reason = "only a closure can be forced inline"
)]
pub(crate) fn sleep_for(duration: i64) -> Result<()> {
    if duration <= 0 {
        return Task::with_current(
            #[inline(always)]
            |task| give_way(task),
        )?;
    }
    wait(
        Reason::Sleep,
        || (),
        |(), cx| {
            if !cx.is_first() {
                return Progress::Done(Ok(()));
            }
            cx.park_until(clock::after(duration))
        },
    )
}
