//! The untyped future: a pointer or an error that arrives once, from any thread.
//!
//! The outcome is the future's until a wait receives it. Whichever of `complete` and `close` comes
//! second deals with one that no wait received: it returns a value for its caller to dispose of, and
//! hands an error to the error hook.

use super::AnyWaker;
use crate::countdown::{Countdown, Dependents};
use crate::locked::Locked;
use crate::number_map::NumberMap;
use crate::runtime::{Cx, Progress, Reason, RemoteWait, wait};
use crate::{Error, Result, report_error};
use std::cell::Cell;
use std::ffi::c_void;
use std::sync::Arc;

/// What a wait gets from a future that was completed.
#[derive(Clone, Copy)]
pub(crate) struct Value {
    pub(crate) pointer: *mut c_void,
    /// Whether no wait before this one has claimed it.
    pub(crate) is_unclaimed: bool,
}

#[derive(Clone, Copy)]
struct Outcome {
    result: Result<*mut c_void>,
    is_received: bool,
}

// SAFETY: the pointer is only passed on. C hands it over on purpose, and the Rust handles are `Send`
// only if what it points to is.
unsafe impl Send for Outcome {}

impl Outcome {
    fn new(result: Result<*mut c_void>) -> Outcome {
        let is_received = false;
        Outcome {
            result,
            is_received,
        }
    }
}

#[derive(Default)]
struct State {
    outcome: Option<Outcome>,
    /// By ticket, which is the order of arrival.
    waiters: NumberMap<AnyWaker>,
    last_ticket: u64,
    /// How the promise ended, which closing the future does not change, and the jobs that wait for that.
    promised: Option<Result<()>>,
    dependents: Dependents,
}

pub(crate) struct RawFuture {
    state: Locked<State>,
    /// How C disposes of a value.
    pub(crate) release: Option<unsafe extern "C" fn(*mut c_void)>,
}

impl RawFuture {
    pub(crate) fn new(release: Option<unsafe extern "C" fn(*mut c_void)>) -> Arc<RawFuture> {
        let state = Locked::default();
        let future = Arc::new(RawFuture { state, release });
        future.state.tsan_release();
        future
    }

    /// Lets `change` set the outcome, wakes the waiters, and deals with the one that it left over.
    fn settle(&self, change: impl FnOnce(&mut State) -> Option<Outcome>) -> Option<*mut c_void> {
        let (left_over, waiters) = self.state.with(|state| {
            let waiters = std::mem::take(&mut state.waiters);
            (change(state), waiters)
        });
        waiters.values().for_each(AnyWaker::wake);
        let result = left_over.filter(|outcome| !outcome.is_received)?.result;
        result.inspect_err(|&error| report_unreceived(error)).ok()
    }

    /// The promise's side. It is called once.
    #[must_use]
    pub(crate) fn complete(&self, result: Result<*mut c_void>) -> Option<*mut c_void> {
        self.complete_with(Outcome::new(result))
    }

    /// The same, for the future of a job's end. The job's group receives any failure.
    pub(crate) fn complete_for_job(&self, result: Result<()>) {
        self.complete_with(Outcome {
            result: result.map(|()| std::ptr::null_mut()),
            is_received: result.is_err(),
        });
    }

    fn complete_with(&self, mut outcome: Outcome) -> Option<*mut c_void> {
        self.settle(|state| {
            let promised = *state.promised.insert(outcome.result.map(drop));
            outcome.is_received |= state.dependents.count(promised) && promised.is_err();
            match state.outcome {
                Some(_closed) => Some(outcome),
                None => state.outcome.replace(outcome),
            }
        })
    }

    /// Has the promise's outcome count towards `countdown`. A failure that ends it has been received.
    pub(crate) fn add_dependent(&self, countdown: &Arc<Countdown>) {
        self.state.with(|state| {
            let Some(promised) = state.promised else {
                return state.dependents.add(countdown);
            };
            let is_received = countdown.count(promised) && promised.is_err();
            (state.outcome.iter_mut()).for_each(|it| it.is_received |= is_received);
        });
    }

    /// Makes present and future waits fail.
    #[must_use]
    pub(crate) fn close(&self) -> Option<*mut c_void> {
        self.settle(|state| state.outcome.replace(Outcome::new(Err(Error::CLOSED))))
    }

    /// The outcome, if there is one yet. A value counts as received only with `claim`.
    pub(crate) fn poll(&self, claim: bool) -> Option<Result<Value>> {
        self.state.with(|state| {
            let outcome = state.outcome.as_mut()?;
            let is_unclaimed = !outcome.is_received;
            outcome.is_received |= claim || outcome.result.is_err();
            Some(outcome.result.map(|pointer| Value {
                pointer,
                is_unclaimed,
            }))
        })
    }

    /// Has the outcome wake `waker`, in place of the last one that came with `ticket`. Returns false if
    /// there is an outcome already.
    pub(super) fn add_waiter(&self, ticket: &mut Option<u64>, waker: AnyWaker) -> bool {
        self.state.with(|state| {
            state.last_ticket += 1;
            (state.waiters).insert(*ticket.get_or_insert(state.last_ticket), waker);
            state.outcome.is_none()
        })
    }

    pub(super) fn remove_waiter(&self, ticket: Option<u64>) {
        ticket.inspect(|&ticket| _ = self.state.with(|state| state.waiters.remove(ticket)));
    }

    pub(crate) fn wait(self: &Arc<Self>, claim: bool) -> Result<Value> {
        wait(
            Reason::Future,
            || FutureWait::new(self),
            |state, cx| match state.future.poll(claim) {
                Some(outcome) => Progress::Done(outcome),
                None => match state.join(cx) {
                    Ok(false) => Progress::Again,
                    joined => Progress::park_unless(joined.map(drop)),
                },
            },
        )
    }
}

/// A promise that was dropped or cancelled has not failed.
#[cold]
fn report_unreceived(error: Error) {
    if error != Error::CLOSED && error != Error::CANCELED {
        let code = error.code();
        let message = format!("a promise failed, and no wait received it: {error} ({code})");
        report_error(error, &message);
    }
}

/// One future's part of a wait's state.
pub(crate) struct FutureWait {
    pub(super) future: Arc<RawFuture>,
    remote: RemoteWait,
    ticket: Cell<Option<u64>>,
}

impl FutureWait {
    pub(crate) fn new(future: &Arc<RawFuture>) -> FutureWait {
        FutureWait {
            future: Arc::clone(future),
            remote: RemoteWait::default(),
            ticket: Cell::new(None),
        }
    }

    /// Has the task woken by the outcome. Returns false if another thread has just set it.
    pub(crate) fn join<'s>(&'s self, cx: Cx<'s>) -> Result<bool> {
        let waker = AnyWaker::Task(self.remote.register(cx)?.clone());
        let mut ticket = self.ticket.get();
        let is_pending = self.future.add_waiter(&mut ticket, waker);
        self.ticket.set(ticket);
        Ok(is_pending)
    }
}

impl Drop for FutureWait {
    fn drop(&mut self) {
        self.future.remove_waiter(self.ticket.get());
    }
}
