//! What the threads know of a parallel group: its tasks, how to cancel them, and how they ended.

use crate::coro::Locked;
use crate::runtime::RemoteWaker;
use crate::{Error, Result};
use std::mem::take;

/// How many failures of an isolated group may be on their way to the opener.
const MOST_REPORTS: usize = 1024;

pub(super) type Report = (Error, String);

#[derive(Default)]
struct State {
    /// Those that are queued, too.
    tasks: usize,
    /// Whether the opener has begun to join.
    is_sealed: bool,
    is_cancelled: bool,
    /// What cancels each scope that belongs to the group: the opener's, and the started tasks'.
    seats: Vec<Option<RemoteWaker>>,
    free_seats: Vec<usize>,
    failure: Option<Error>,
    was_cut: bool,
    reports: Vec<Report>,
    /// Wakes the opener's side when there is news.
    watcher: Option<RemoteWaker>,
}

impl State {
    /// Once it is, no task is admitted.
    fn is_over(&self) -> bool {
        self.tasks == 0 && (self.is_sealed || self.is_cancelled)
    }
}

pub(super) struct News {
    pub(super) reports: Vec<Report>,
    pub(super) is_over: bool,
    /// Whether cancellation has cut a task's wait short.
    pub(super) was_cut: bool,
}

#[derive(Default)]
pub(super) struct Roster(Locked<State>);

impl Roster {
    /// Makes a change, and then tells whoever must hear of it.
    #[inline(never)]
    fn change(&self, change: &mut dyn FnMut(&mut State)) {
        let watcher = self.0.with(|state| {
            change(state);
            // Under the lock: a task that finds the group cancelled must find its own scope so too.
            if state.is_cancelled {
                take(&mut state.seats)
                    .iter()
                    .flatten()
                    .for_each(RemoteWaker::post);
            }
            let has_news = state.is_over() || !state.reports.is_empty();
            state.watcher.take_if(|_| has_news)
        });
        watcher.inspect(RemoteWaker::post);
    }

    /// Counts a task, which must then [`end`](Self::end).
    pub(super) fn admit(&self) -> Result<()> {
        self.0.with(|state| {
            if state.is_cancelled {
                return Err(Error::CANCELED);
            } else if state.is_over() {
                return Err(Error::CLOSED);
            }
            state.tasks += 1;
            Ok(())
        })
    }

    /// Has cancellation posted to `cancel`. Returns its seat, unless the group is cancelled already.
    pub(super) fn seat(&self, cancel: &RemoteWaker) -> Option<usize> {
        self.0.with(|state| {
            if state.is_cancelled {
                return None;
            }
            let seat = state.free_seats.pop().unwrap_or_else(|| {
                state.seats.push(None);
                state.seats.len() - 1
            });
            state.seats[seat] = Some(cancel.clone());
            Some(seat)
        })
    }

    pub(super) fn end(&self, seat: Option<usize>, was_cut: bool) {
        self.change(&mut |state| {
            if let Some(seat) = seat.filter(|_| !state.is_cancelled) {
                state.seats[seat] = None;
                state.free_seats.push(seat);
            }
            state.was_cut |= was_cut;
            state.tasks -= 1;
        });
    }

    pub(super) fn is_cancelled(&self) -> bool {
        self.0.with(|state| state.is_cancelled)
    }

    /// Cancels the group, and keeps `failure` if it is the first.
    pub(super) fn cancel(&self, failure: Option<Error>) {
        self.change(&mut |state| {
            state.failure = state.failure.or(failure);
            state.is_cancelled = true;
        });
    }

    /// Like [`cancel`](Self::cancel), and returns whether `failure` was the first.
    #[cfg(feature = "capi")]
    pub(super) fn fail_first(&self, failure: Error) -> bool {
        let mut is_first = false;
        self.change(&mut |state| {
            is_first = state.failure.is_none();
            state.failure.get_or_insert(failure);
            state.is_cancelled = true;
        });
        is_first
    }

    /// Leaves a report for the opener, or gives it back if too many are waiting or it is too late.
    pub(super) fn report(&self, report: Report) -> Option<Report> {
        let mut report = Some(report);
        self.change(&mut |state| {
            let has_room = state.reports.len() < MOST_REPORTS && !state.is_over();
            state.reports.extend(report.take_if(|_| has_room));
        });
        report
    }

    /// From now on, only the group's own tasks keep it open.
    pub(super) fn seal(&self) {
        self.change(&mut |state| state.is_sealed = true);
    }

    /// Takes the news, and has the next posted to `watcher`.
    pub(super) fn watch(&self, watcher: &RemoteWaker) -> News {
        self.0.with(|state| {
            state.watcher = (!state.is_over()).then(|| watcher.clone());
            News {
                reports: take(&mut state.reports),
                is_over: state.is_over(),
                was_cut: state.was_cut,
            }
        })
    }

    pub(super) fn failure(&self) -> Option<Error> {
        self.0.with(|state| state.failure)
    }
}
