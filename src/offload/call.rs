//! Waiting for a call on a worker thread.

use super::workers::{GENERAL, WorkerSet, Workers};
use crate::locked::Locked;
use crate::runtime::{
    Cx, Progress, Reason, RemoteReporter, RemoteWait, Task, panic_message, report_panics, wait,
};
use crate::{Error, Result, report_error};
use std::cell::RefCell;
use std::panic::{self, AssertUnwindSafe};
use std::rc::Rc;
use std::sync::Arc;
use std::thread;

/// The part of a wait's state that makes blocking calls, one at a time. Dropping it withdraws a
/// call that has not started, and leaves one that has to finish alone and drop its result.
/// What that drop reports goes to the error hook of the loop that made the call.
pub(crate) struct Call<T> {
    set: &'static WorkerSet,
    remote: RemoteWait,
    submitted: RefCell<Option<Submitted<T>>>,
}

struct Submitted<T> {
    workers: &'static Workers,
    key: u64,
    result: Arc<Locked<Option<Result<T>>>>,
    _clock: Option<Rc<()>>,
}

impl<T> Default for Call<T> {
    fn default() -> Self {
        Call::on(&GENERAL)
    }
}

impl<T: Send + 'static> Call<T> {
    /// Submits the work that `prepare` gives, unless some is under way, and is done with its result.
    /// Cancellation ends the wait at once, so the work must own all that it uses.
    pub(crate) fn step<'s, F>(&'s self, cx: Cx<'s>, prepare: impl FnOnce() -> F) -> Progress<T>
    where
        F: FnOnce() -> Result<T> + Send + 'static,
    {
        let mut submitted = self.submitted.borrow_mut();
        if let Some(Submitted {
            workers, result, ..
        }) = &*submitted
        {
            let result = if workers.is_own() {
                result.with(Option::take)
            } else {
                Some(Err(Error::STATE)) // The call is going on in the parent process.
            };
            if let Some(result) = result {
                *submitted = None;
                return Progress::Done(result);
            }
        }
        Progress::park_unless(self.remote.register(cx).and_then(|waker| {
            if submitted.is_none() {
                let _in_this_task = Task::forbid_yield(); // A job that is refused is dropped.
                let (workers, result) = (self.set.get(), Arc::new(Locked::new(None)));
                let reporter = RemoteReporter::of(cx)?;
                let (work, slot, waker) = (prepare(), Arc::clone(&result), waker.clone());
                let key = workers.submit(Box::new(move || {
                    let outcome =
                        panic::catch_unwind(AssertUnwindSafe(work)).unwrap_or(Err(Error::PANIC));
                    slot.with(|slot| *slot = Some(outcome));
                    waker.wake();
                    // The last to let go drops a result that the wait has not taken.
                    let unclaimed = Arc::into_inner(slot).and_then(|slot| slot.with(Option::take));
                    if let Some(result) = unclaimed {
                        let what = "dropping the result of an offloaded call";
                        reporter.forward_during(|| report_panics(what, || drop(result)));
                    }
                }))?;
                *submitted = Some(Submitted {
                    workers,
                    key,
                    result,
                    _clock: cx.hold_clock(),
                });
            }
            Ok(())
        }))
    }

    /// Lets a simulation's clock go on, although the result has not been taken.
    #[cfg(any(feature = "futures-io", feature = "tokio"))]
    pub(crate) fn release_clock(&self) {
        if let Some(submitted) = &mut *self.submitted.borrow_mut() {
            submitted._clock = None;
        }
    }

    /// Like [`step`](Self::step), but once the work has started, the wait outlasts it even if it is
    /// cancelled. So the work may use the caller's memory, and its effect is always reported.
    pub(crate) fn step_to_end<'s, F>(
        &'s self,
        cx: Cx<'s>,
        prepare: impl FnOnce() -> F,
    ) -> Progress<T>
    where
        F: FnOnce() -> Result<T> + Send + 'static,
    {
        if cx.is_cancelled() && self.withdraw() {
            return cx.cut_short();
        }
        match self.step(cx, prepare) {
            Progress::Park if cx.is_cancelled() => Progress::ParkUninterruptible,
            Progress::Park => Progress::ParkWakeOnCancel,
            other => other,
        }
    }
}

impl<T> Call<T> {
    pub(crate) fn on(set: &'static WorkerSet) -> Self {
        Call {
            set,
            remote: RemoteWait::default(),
            submitted: RefCell::new(None),
        }
    }

    /// Returns whether no work is under way or done.
    fn withdraw(&self) -> bool {
        if self.submitted.borrow().is_none() {
            return true;
        }
        let _in_this_task = Task::forbid_yield(); // Dropping the job runs the user's destructors.
        let job = self
            .submitted
            .borrow()
            .as_ref()
            .map(|call| call.workers.withdraw(call.key));
        let is_idle = !matches!(job, Some(None));
        if is_idle {
            self.submitted.take();
        }
        is_idle
    }
}

impl<T> Drop for Call<T> {
    fn drop(&mut self) {
        self.withdraw();
    }
}

/// Makes a blocking call on a worker thread, while the other tasks go on. A panic continues from
/// here.
///
/// Cancellation withdraws a call that has not started. One that has started may be using what it
/// borrows, so it is waited for and its result returned; the task's next wait is then cut short.
///
/// ```
/// let text = String::from("borrowed");
/// assert_eq!(coweave::run(|| coweave::offload(|| text.len())), Ok(8));
/// ```
pub fn offload<T: Send>(work: impl FnOnce() -> T + Send) -> Result<T> {
    type Borrowed<'a> = &'a mut (dyn FnMut() + Send);
    Task::require_stackful()?;
    let (mut work, mut outcome) = (Some(work), None);
    let run: Borrowed<'_> = &mut || {
        outcome = work
            .take()
            .map(|work| panic::catch_unwind(AssertUnwindSafe(work)))
    };
    // SAFETY: only the lifetime changes. A stackful `step_to_end` does not return before the job
    // has been withdrawn or has returned, and the job does not use `run` after that.
    let mut run = Some(unsafe { std::mem::transmute::<Borrowed<'_>, Borrowed<'static>>(run) });
    wait(Reason::Offload, Call::default, |call, cx| {
        call.step_to_end(cx, || {
            let run = run.take();
            move || run.map(|run| run()).ok_or(Error::STATE)
        })
    })?;
    outcome
        .map(|outcome| outcome.unwrap_or_else(|payload| panic::resume_unwind(payload)))
        .ok_or(Error::STATE)
}

/// Like [`offload`], but cancellation ends the wait at once. A call that has started then finishes
/// alone: its result is dropped, and a panic goes to the [error hook](crate::set_error_hook).
pub fn offload_detached<T: Send + 'static>(work: impl FnOnce() -> T + Send + 'static) -> Result<T> {
    Task::require_stackful()?;
    run_detached(&mut Some(work))
}

/// How a detached call ended. A panic that is still in here when this is dropped is reported.
struct Detached<T>(Option<thread::Result<T>>);

impl<T> Drop for Detached<T> {
    fn drop(&mut self) {
        if let Some(Err(payload)) = &self.0 {
            let what = "an offloaded call panicked after its wait was cancelled";
            report_error(
                Error::PANIC,
                &format!("{what}: {:?}", panic_message(&**payload)),
            );
        }
    }
}

/// Takes `work` when it is submitted, so that the call can be repeated.
pub(crate) fn run_detached<T: Send + 'static>(
    work: &mut Option<impl FnOnce() -> T + Send + 'static>,
) -> Result<T> {
    let mut ended = wait(Reason::Offload, Call::default, |call, cx| {
        call.step(cx, || {
            let work = work.take();
            move || {
                Ok(Detached(
                    work.map(|work| panic::catch_unwind(AssertUnwindSafe(work))),
                ))
            }
        })
    })?;
    let outcome = ended.0.take().ok_or(Error::STATE)?;
    Ok(outcome.unwrap_or_else(|payload| panic::resume_unwind(payload)))
}
