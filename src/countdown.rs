//! Holding back a job until the things that it depends on have happened, on any threads.
//!
//! Each of those things keeps a list of [`Dependents`] under its own lock. The job goes on exactly once:
//! when the last has succeeded, or when the first has failed.

use crate::Result;
use crate::locked::Locked;
use std::sync::Arc;

/// What a countdown holds back.
pub(crate) trait Blocked: Send {
    /// It is called under a lock, so it must neither block nor run the user's code.
    fn unblock(self: Box<Self>, outcome: Result<()>);
}

struct State {
    /// How many more successes it needs.
    missing: usize,
    blocked: Option<Box<dyn Blocked>>,
}

pub(crate) struct Countdown(Locked<State>);

impl Countdown {
    /// `missing` is above 0.
    pub(crate) fn new(missing: usize, blocked: Box<dyn Blocked>) -> Arc<Countdown> {
        let blocked = Some(blocked);
        Arc::new(Countdown(Locked::new(State { missing, blocked })))
    }

    /// Counts one outcome. Returns whether that has ended the countdown.
    pub(crate) fn count(&self, outcome: Result<()>) -> bool {
        let blocked = self.0.with(|state| {
            state.missing -= usize::from(outcome.is_ok());
            (state.blocked).take_if(|_| outcome.is_err() || state.missing == 0)
        });
        blocked.map(|it| it.unblock(outcome)).is_some()
    }

    fn is_running(&self) -> bool {
        self.0.with(|state| state.blocked.is_some())
    }
}

/// The countdowns that one outcome counts towards, oldest first.
#[derive(Default)]
pub(crate) struct Dependents(Vec<Arc<Countdown>>);

impl Dependents {
    /// A countdown that something else ends stays in the list. Those are swept out before it grows, so
    /// its size is in proportion to the most that have been running at once.
    pub(crate) fn add(&mut self, countdown: &Arc<Countdown>) {
        if self.0.len() == self.0.capacity() {
            self.0.retain(|it| it.is_running());
            self.0.reserve(self.0.len());
        }
        self.0.push(Arc::clone(countdown));
    }

    /// Counts `outcome` towards each, and empties the list. Returns whether it has ended any.
    pub(crate) fn count(&mut self, outcome: Result<()>) -> bool {
        let mut has_ended_any = false;
        for countdown in std::mem::take(&mut self.0) {
            has_ended_any |= countdown.count(outcome);
        }
        has_ended_any
    }

    pub(crate) fn running(&self) -> usize {
        self.0.iter().filter(|it| it.is_running()).count()
    }
}
