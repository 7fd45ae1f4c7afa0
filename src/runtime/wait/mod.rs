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
mod drive;
mod fd_wait;
mod io_registration;
mod permits;
mod queue;
mod quick;
mod reason;
mod sleep;

pub(crate) use budget::{charge_for_bytes, has_budget};
pub(super) use drive::park;
pub(crate) use drive::{wait, wait_always};
pub(crate) use fd_wait::FdWait;
pub use fd_wait::Sides;
pub(crate) use io_registration::IoRegistration;
pub(crate) use permits::{Permits, Ticket};
pub(crate) use queue::{WaitQueue, Waiter};
pub(crate) use quick::{finish_at_once, wait_in_queue};
pub(crate) use reason::Reason;
pub(crate) use sleep::sleep_for;

use super::task::TaskRef;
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
