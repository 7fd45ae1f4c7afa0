//! A pointer or an error that arrives once, from any thread.
//!
//! The value is the future's until a wait claims it. Whichever of `complete` and `close` comes second
//! returns a value that no one claimed, for its caller to dispose of.

use crate::coro::Locked;
use crate::runtime::{Cx, Progress, Reason, RemoteWait, RemoteWaker, wait};
use crate::{Error, Result};
use std::cell::Cell;
use std::collections::VecDeque;
use std::ffi::c_void;
use std::sync::Arc;

/// What a future was completed with.
#[derive(Clone, Copy)]
pub(crate) struct Value {
    pub(crate) pointer: *mut c_void,
    /// Whether no wait before this one has claimed it.
    pub(crate) is_unclaimed: bool,
}

// SAFETY: the pointer is only passed on. C hands it over on purpose, and the Rust handles are `Send`
// only if what it points to is.
unsafe impl Send for Value {}

#[derive(Default)]
struct State {
    outcome: Option<Result<Value>>,
    /// By order of arrival.
    waiters: VecDeque<(u64, RemoteWaker)>,
    arrivals: u64,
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
        future.state.publish();
        future
    }

    /// Lets `change` set the outcome, wakes the waiters, and returns the value that `change` left over.
    fn settle(
        &self,
        change: impl FnOnce(&mut Option<Result<Value>>) -> Option<Result<Value>>,
    ) -> Option<*mut c_void> {
        let (left_over, waiters) = self.state.with(|state| {
            (
                change(&mut state.outcome),
                std::mem::take(&mut state.waiters),
            )
        });
        waiters.iter().for_each(|(_, waker)| waker.wake());
        let value = left_over?.ok()?;
        value.is_unclaimed.then_some(value.pointer)
    }

    /// The promise's side. It is called once.
    #[must_use]
    pub(crate) fn complete(&self, result: Result<*mut c_void>) -> Option<*mut c_void> {
        let result = result.map(|pointer| Value {
            pointer,
            is_unclaimed: true,
        });
        self.settle(|outcome| match outcome {
            Some(_closed) => Some(result),
            None => outcome.replace(result),
        })
    }

    /// Makes present and future waits fail.
    #[must_use]
    pub(crate) fn close(&self) -> Option<*mut c_void> {
        self.settle(|outcome| outcome.replace(Err(Error::CLOSED)))
    }

    /// The outcome, if there is one yet.
    pub(crate) fn poll(&self, claim: bool) -> Option<Result<Value>> {
        self.state.with(|state| {
            let seen = state.outcome;
            if let Some(Ok(value)) = &mut state.outcome {
                value.is_unclaimed &= !claim;
            }
            seen
        })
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

/// One future's part of a wait's state.
pub(crate) struct FutureWait {
    pub(super) future: Arc<RawFuture>,
    remote: RemoteWait,
    arrival: Cell<Option<u64>>,
}

impl FutureWait {
    pub(crate) fn new(future: &Arc<RawFuture>) -> FutureWait {
        FutureWait {
            future: Arc::clone(future),
            remote: RemoteWait::default(),
            arrival: Cell::new(None),
        }
    }

    /// Has the task woken by the outcome. Returns false if another thread has just set it.
    pub(crate) fn join<'s>(&'s self, cx: Cx<'s>) -> Result<bool> {
        let waker = self.remote.listen(cx)?;
        Ok(self.future.state.with(|state| {
            if self.arrival.get().is_none() {
                state.arrivals += 1;
                state.waiters.push_back((state.arrivals, waker.clone()));
                self.arrival.set(Some(state.arrivals));
            }
            state.outcome.is_none()
        }))
    }
}

impl Drop for FutureWait {
    fn drop(&mut self) {
        if let Some(arrival) = self.arrival.get() {
            self.future.state.with(|state| {
                let index = state
                    .waiters
                    .binary_search_by_key(&arrival, |waiter| waiter.0);
                state.waiters.remove(index.ok()?)
            });
        }
    }
}
