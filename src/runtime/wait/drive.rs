//! Taking a wait from step to step. Only a thin shell knows the wait's types, so that the rules here
//! are compiled once, and each step once.

use super::{Cx, Phase, Progress, Reason};
use crate::coro::Coro;
use crate::runtime::task::{State, Suspended, Task, TaskRef, protothread};
use crate::{Error, Result};
use std::any::{Any, TypeId};
use std::marker::PhantomData;
use std::ptr;

/// Waits, unless the task is cancelled. `reason` is what reports say that it waits for.
#[inline(always)]
pub(crate) fn wait<S: 'static, T>(
    reason: Reason,
    state: impl FnOnce() -> S,
    step: impl for<'s> FnMut(&'s S, Cx<'s>) -> Progress<T>,
) -> Result<T> {
    drive(true, reason, state, step)
}

/// Like [`wait`], but takes the first step even if the task is cancelled.
#[inline(always)]
pub(crate) fn wait_always<S: 'static, T>(
    reason: Reason,
    state: impl FnOnce() -> S,
    step: impl for<'s> FnMut(&'s S, Cx<'s>) -> Progress<T>,
) -> Result<T> {
    drive(false, reason, state, step)
}

#[inline(always)]
fn drive<S: 'static, T>(
    refuse_cancelled: bool,
    reason: Reason,
    state: impl FnOnce() -> S,
    mut step: impl for<'s> FnMut(&'s S, Cx<'s>) -> Progress<T>,
) -> Result<T> {
    let mut value = None;
    let step: &mut dyn Step = &mut as_step(|state, cx| {
        // SAFETY: the state was made below, or `take_wait` has checked its type.
        let state = unsafe { &*ptr::from_ref(state).cast::<S>() };
        step(state, cx).map(|done| value = Some(done))
    });
    Task::with_current(
        #[inline(always)]
        |task| {
            let mut wait = Wait {
                task,
                refuse_cancelled,
                reason,
                step,
            };
            let stack = task.coro();
            if stack.is_none()
                && let Some(kept) = protothread::take_wait(&task, TypeId::of::<S>())?
            {
                return wait.take_one_step(kept);
            }
            let state = state();
            match stack {
                Some(stack) => wait.run_to_end(stack, &state),
                None => wait.take_one_step(Suspended::new(Box::new(state))),
            }
        },
    )??;
    // A wait succeeds only by its step.
    value.ok_or(Error::STATE)
}

/// A step with its types erased. A `dyn FnMut` would bring a second copy of each, for `FnOnce`.
trait Step {
    fn take<'s>(&mut self, state: &'s dyn Any, cx: Cx<'s>) -> Progress<()>;
}

impl<F: for<'s> FnMut(&'s dyn Any, Cx<'s>) -> Progress<()>> Step for F {
    fn take<'s>(&mut self, state: &'s dyn Any, cx: Cx<'s>) -> Progress<()> {
        self(state, cx)
    }
}

/// Gives a closure the signature of a step.
#[inline(always)]
fn as_step<F: for<'s> FnMut(&'s dyn Any, Cx<'s>) -> Progress<()>>(step: F) -> F {
    step
}

/// One call of a wait.
struct Wait<'a> {
    task: TaskRef<'a>,
    refuse_cancelled: bool,
    reason: Reason,
    step: &'a mut dyn Step,
}

impl Wait<'_> {
    /// For a stackful task, whose coroutine `stack` is.
    #[inline(never)]
    fn run_to_end(&mut self, stack: &Coro, state: &dyn Any) -> Result<()> {
        let mut phase = Phase::Starting;
        loop {
            if let Some(result) = self.advance(state, &mut phase) {
                return result;
            }
            // SAFETY: the caller runs in the task.
            unsafe { self.task.scheduler().park(stack) };
        }
    }

    /// For a stackless task, which keeps the wait if it is not over.
    #[inline(never)]
    fn take_one_step(&mut self, mut wait: Suspended) -> Result<()> {
        self.advance(&*wait.state, &mut wait.phase)
            .unwrap_or_else(|| {
                protothread::keep_wait(&self.task, wait);
                Err(Error::PENDING)
            })
    }

    /// Takes the wait as far as it can go. `None` means that the task must now give up control.
    #[inline(always)]
    fn advance(&mut self, state: &dyn Any, phase: &mut Phase) -> Option<Result<()>> {
        let (task, is_first) = (self.task, *phase == Phase::Starting);
        let is_cut = if is_first {
            let scheduler = task.scheduler();
            let Some(budget) = scheduler.turn.budget.get().checked_sub(1) else {
                task.reason.set(self.reason); // A host's step must not take this for a pause.
                scheduler.enqueue(task);
                return None;
            };
            scheduler.turn.budget.set(budget);
            task.is_cancelled() && self.refuse_cancelled
        } else {
            *phase == Phase::Cancellable && task.interrupted.get()
        };
        if is_cut {
            return Some(Err(task.scope().charge()));
        }
        let cx = Cx {
            task,
            is_first,
            invariant: PhantomData,
        };
        let (state, next) = match self.step.take(state, cx) {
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
                task.reason.set(self.reason);
                task.scheduler().enqueue(task);
                *phase = Phase::Persistent;
                return None;
            }
        };
        task.state.set(state);
        task.note_wait(self.reason);
        *phase = next;
        None
    }
}

/// Gives up control outside any wait.
///
/// # Safety
/// The caller runs in `task`, whose coroutine `stack` is.
#[cold]
#[inline(never)]
pub(in crate::runtime) unsafe fn park(task: TaskRef<'_>, stack: &Coro) {
    // SAFETY: by the contract.
    unsafe { task.scheduler().park(stack) }
}
