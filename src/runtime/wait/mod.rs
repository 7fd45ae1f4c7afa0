//! The wait function, which every call that can park a task goes through.
//!
//! A wait is some *state* and a *step*. The step either finishes, or registers the task to be woken
//! and says how to park. A stackful task keeps the state on its stack and parks in place. A
//! stackless task keeps it in its record and gets `CW_PENDING`; when it repeats the call, the new
//! call's step continues with the old state. Therefore:
//!
//! - the state owns an `Rc` of every handle involved, and dropping it undoes the registration;
//! - the step reaches handles through the state, and the caller's buffers through its captures;
//! - the state points to the caller's buffers only if [`Cx::has_stack`].

mod budget;
mod fd_wait;
mod io_registration;
mod permits;
mod queue;
mod reason;
mod sleep;

pub(crate) use budget::charge_for_bytes;
pub(crate) use fd_wait::FdWait;
pub use fd_wait::Sides;
pub(crate) use io_registration::IoRegistration;
pub(crate) use permits::{Permits, Ticket};
pub(crate) use queue::{WaitQueue, Waiter};
pub(crate) use reason::Reason;
pub(crate) use sleep::sleep_for;

use super::task::{State, Task, TaskRef, protothread};
use crate::Result;
use std::cell::Cell;
use std::marker::PhantomData;
use std::rc::Rc;

/// How far a wait has come.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Phase {
    /// It has done nothing yet.
    Starting,
    /// It ends if cancellation is what wakes the task.
    Cancellable,
    /// It takes another step whatever wakes the task.
    Persistent,
}

/// What a step has come to.
#[must_use]
pub(crate) enum Progress<T> {
    Done(Result<T>),
    /// Step again when woken. Cancellation ends the wait with no further step.
    Park,
    /// Step again when woken or cancelled. The step must see to [`Cx::is_cancelled`] itself.
    ParkWakeOnCancel,
    /// Step again when woken, whatever is cancelled.
    ParkUninterruptible,
    /// Step again once the other ready tasks have run.
    Again,
}

impl<T> Progress<T> {
    /// Parks, unless registering failed.
    #[inline(always)]
    pub(crate) fn park_unless(registered: Result<()>) -> Progress<T> {
        registered.map_or_else(|error| Progress::Done(Err(error)), |()| Progress::Park)
    }

    /// Changes what this succeeds with.
    #[inline(always)]
    pub(crate) fn map<U>(self, change: impl FnOnce(T) -> U) -> Progress<U> {
        self.and_then(|value| Progress::Done(Ok(change(value))))
    }

    /// Goes on to `next` once this part has succeeded.
    #[inline(always)]
    pub(crate) fn and_then<U>(self, next: impl FnOnce(T) -> Progress<U>) -> Progress<U> {
        match self {
            Progress::Done(Ok(value)) => next(value),
            Progress::Done(Err(error)) => Progress::Done(Err(error)),
            Progress::Park => Progress::Park,
            Progress::ParkWakeOnCancel => Progress::ParkWakeOnCancel,
            Progress::ParkUninterruptible => Progress::ParkUninterruptible,
            Progress::Again => Progress::Again,
        }
    }
}

/// A step's view of its task. `'s` is the borrow of the wait's state: what has that lifetime stays
/// in place until the wait ends, and so can be registered.
#[derive(Clone, Copy)]
pub(crate) struct Cx<'s> {
    pub(crate) task: TaskRef<'s>,
    is_first: bool,
    invariant: PhantomData<Cell<&'s ()>>,
}

impl<'s> Cx<'s> {
    /// The same view, for registering a part of the wait's state that may be dropped before the rest.
    ///
    /// # Safety
    /// What is registered with the result stays in place until it is dropped, at the latest with the
    /// wait's state.
    pub(crate) unsafe fn for_part<'part>(self) -> Cx<'part>
    where
        's: 'part,
    {
        Cx {
            task: self.task,
            is_first: self.is_first,
            invariant: PhantomData,
        }
    }

    /// Whether this is the wait's first step.
    #[inline(always)]
    pub(crate) fn is_first(self) -> bool {
        self.is_first
    }

    /// Whether the caller's frame stays alive while the task is parked.
    #[inline(always)]
    pub(crate) fn has_stack(self) -> bool {
        self.task.coro().is_some()
    }

    #[inline(always)]
    pub(crate) fn is_cancelled(self) -> bool {
        self.task.scope().is_cancelled()
    }

    /// Whether the loop is deadlocked although everything is cancelled. A wait that outlasts
    /// cancellation for the sake of another task must then give up.
    pub(crate) fn is_stuck(self) -> bool {
        self.task.scheduler().outcome.is_stuck()
    }

    /// Ends a wait that [`is_cancelled`](Self::is_cancelled), and has had no effect.
    pub(crate) fn cut_short<T>(self) -> Progress<T> {
        Progress::Done(Err(self.task.scope().charge()))
    }

    /// Parks until `deadline`, if nothing wakes the task sooner.
    #[inline]
    pub(crate) fn park_until<T>(self, deadline: i64) -> Progress<T> {
        Progress::park_unless(self.wake_at(deadline))
    }

    /// Has the task woken at `deadline`, or at an earlier one that this step has given.
    #[inline]
    pub(crate) fn wake_at(self, deadline: i64) -> Result<()> {
        let timers = &self.task.scheduler().timers;
        timers
            .reserve()
            .map(|()| timers.wake_at(self.task, deadline))
    }

    /// While the result is kept, a simulation's time goes no faster than real time.
    pub(crate) fn hold_clock(self) -> Option<Rc<()>> {
        let simulator = self.task.scheduler().simulator.get()?;
        Some(Rc::clone(&simulator.calls))
    }

    /// Says that something outside the loop may wake the task, which is then no deadlock.
    #[inline]
    pub(crate) fn expect_outside(self) {
        if !self.task.external.replace(true) {
            self.task.scheduler().io.add_outside_wait();
        }
    }
}

/// Lets a wait `attempt` to finish before it makes its state, if the caller is a stackful task with
/// nothing for [`wait`] to refuse or look into. Returns whether it finished, which counts against
/// the task's budget. After an attempt that did not, [`wait`] takes its first step at once.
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

/// Waits, unless the task is cancelled. `reason` is what reports say that it waits for.
#[inline(always)]
pub(crate) fn wait<S: 'static, T>(
    reason: Reason,
    state: impl FnOnce() -> S,
    step: impl for<'s> FnMut(&'s S, Cx<'s>) -> Progress<T>,
) -> Result<T> {
    Task::with_current(
        #[inline(always)]
        |task| drive(task, true, reason, state, step),
    )?
}

/// Like [`wait`], but takes the first step even if the task is cancelled.
#[inline(always)]
pub(crate) fn wait_always<S: 'static, T>(
    reason: Reason,
    state: impl FnOnce() -> S,
    step: impl for<'s> FnMut(&'s S, Cx<'s>) -> Progress<T>,
) -> Result<T> {
    Task::with_current(
        #[inline(always)]
        |task| drive(task, false, reason, state, step),
    )?
}

#[inline(always)]
fn drive<S: 'static, T>(
    task: TaskRef<'_>,
    refuse_cancelled: bool,
    reason: Reason,
    state: impl FnOnce() -> S,
    mut step: impl for<'s> FnMut(&'s S, Cx<'s>) -> Progress<T>,
) -> Result<T> {
    let Some(stack) = task.coro() else {
        return protothread::drive(&task, state, |state, phase| {
            advance(task, refuse_cancelled, reason, state, phase, &mut step)
        });
    };
    let (state, mut phase) = (state(), Phase::Starting);
    loop {
        if let Some(result) = advance(
            task,
            refuse_cancelled,
            reason,
            &state,
            &mut phase,
            &mut step,
        ) {
            return result;
        }
        // SAFETY: the caller runs in the task.
        unsafe { stack.park() };
    }
}

/// Takes the wait as far as it can go. `None` means that the task must now give up control.
#[inline(always)]
fn advance<S, T>(
    task: TaskRef<'_>,
    refuse_cancelled: bool,
    reason: Reason,
    state: &S,
    phase: &mut Phase,
    step: &mut impl for<'s> FnMut(&'s S, Cx<'s>) -> Progress<T>,
) -> Option<Result<T>> {
    let is_first = *phase == Phase::Starting;
    let is_cut = if is_first {
        let scheduler = task.scheduler();
        let Some(budget) = scheduler.turn.budget.get().checked_sub(1) else {
            queue_over_budget(task);
            return None;
        };
        scheduler.turn.budget.set(budget);
        task.is_cancelled() && refuse_cancelled
    } else {
        *phase == Phase::Cancellable && task.interrupted.get()
    };
    if is_cut {
        return Some(Err(task.scope().charge()));
    }
    let (state, next) = match step(
        state,
        Cx {
            task,
            is_first,
            invariant: PhantomData,
        },
    ) {
        Progress::Done(result) => {
            task.disarm();
            return Some(result);
        }
        Progress::Park if task.scope().is_cancelled() => {
            task.disarm();
            return Some(Err(task.scope().charge()));
        }
        Progress::Park => (State::Parked, Phase::Cancellable),
        Progress::ParkWakeOnCancel => (State::Parked, Phase::Persistent),
        Progress::ParkUninterruptible => (State::Uninterruptible, Phase::Persistent),
        Progress::Again => {
            task.scheduler().enqueue(task);
            *phase = Phase::Persistent;
            return None;
        }
    };
    task.state.set(state);
    task.note_wait(reason);
    *phase = next;
    None
}

#[cold]
#[inline(never)]
fn queue_over_budget(task: TaskRef<'_>) {
    task.scheduler().enqueue(task);
}
