//! What the threads share of a parallel group: how many tasks it has, who waits for room in it, how
//! to cancel it, and its failures.
//!
//! A task that ends passes its place straight to the first waiting spawner, and starts that spawner's
//! job for it. So no one overtakes a spawner, and one whose loop is busy holds up no other.
//!
//! In a group with no limit, a task that is neither the first to come nor the last to go changes the
//! count without the lock. So whether the group has any task changes only under the lock.

use crate::countdown::{Countdown, Dependents};
use crate::locked::Locked;
use crate::number_map::NumberMap;
use crate::runtime::RemoteWaker;
use crate::sync::AnyWaker;
use crate::{Error, Result};
#[cfg(loom)]
use loom::sync::atomic::{AtomicBool, AtomicUsize};
use std::mem::take;
use std::sync::Arc;
use std::sync::atomic::Ordering::{AcqRel, Relaxed, Release};
#[cfg(not(loom))]
use std::sync::atomic::{AtomicBool, AtomicUsize};

/// How many failures may be on their way to the opener's error hook.
const MAX_REPORTS: usize = 1024;
const NO_LIMIT: usize = usize::MAX;

pub(super) type Report = (Error, String);

/// A waiting spawner's number. Later ones have greater numbers.
pub(super) type Ticket = u64;

struct State<J> {
    /// Whether [`GroupState::tasks`] is above 0.
    has_tasks: bool,
    /// Each has the job that it wants to spawn, unless it will submit that itself.
    spawners: NumberMap<(RemoteWaker, Option<J>)>,
    next_ticket: Ticket,
    is_joining: bool,
    is_cancelled: bool,
    /// What cancels each scope that belongs to the group: the opener's, and the started tasks'.
    scopes: Vec<Option<RemoteWaker>>,
    free_slots: Vec<usize>,
    /// The jobs that wait for their dependencies.
    blocked: Dependents,
    failure: Option<Error>,
    was_cut_short: bool,
    reports: Vec<Report>,
    /// Wakes the opener's side when there is a new [`Status`].
    opener: Option<RemoteWaker>,
    /// The waits for it to have no tasks.
    watchers: NumberMap<AnyWaker>,
}

impl<J> State<J> {
    /// Once it is, no task is admitted.
    fn is_finished(&self) -> bool {
        !self.has_tasks && (self.is_joining || self.is_cancelled)
    }

    /// Posts under the lock: a task that finds the group cancelled must find its own scope so too.
    fn cancel(&mut self) {
        if !std::mem::replace(&mut self.is_cancelled, true) {
            self.blocked.count(Err(Error::CANCELED));
            let spawners = self.spawners.values().map(|(waker, _)| waker);
            let scopes = take(&mut self.scopes);
            (scopes.iter().flatten().chain(spawners)).for_each(RemoteWaker::post);
        }
    }
}

pub(super) struct Status {
    pub(super) reports: Vec<Report>,
    pub(super) is_finished: bool,
    /// Whether cancellation has cut a task's wait short.
    pub(super) was_cut_short: bool,
}

/// `J` is a job: a task that has not started.
pub(super) struct GroupState<J> {
    state: Locked<State<J>>,
    /// Those that are queued, too. While there are `spawners` it is at the limit, unless the group is
    /// cancelled.
    tasks: AtomicUsize,
    limit: usize,
    /// Set under the lock, before anyone is told of the cancellation.
    may_be_cancelled: AtomicBool,
}

impl<J> GroupState<J> {
    /// A `limit` of 0 is none.
    pub(super) fn new(limit: usize) -> Self {
        let state = Locked::new(State {
            has_tasks: false,
            spawners: NumberMap::default(),
            next_ticket: 0,
            is_joining: false,
            is_cancelled: false,
            scopes: Vec::new(),
            free_slots: Vec::new(),
            blocked: Dependents::default(),
            failure: None,
            was_cut_short: false,
            reports: Vec::new(),
            opener: None,
            watchers: NumberMap::default(),
        });
        GroupState {
            state,
            tasks: AtomicUsize::new(0),
            limit: if limit == 0 { NO_LIMIT } else { limit },
            may_be_cancelled: AtomicBool::new(false),
        }
    }

    /// Makes a change, and then wakes the opener's side if that has something to do.
    fn change<R>(&self, change: impl FnOnce(&mut State<J>) -> R) -> R {
        let (result, opener, watchers) = self.state.with(|state| {
            let result = change(state);
            let is_news = state.is_finished() || !state.reports.is_empty();
            let is_watched = !state.has_tasks && !state.watchers.is_empty();
            let watchers = is_watched.then(|| take(&mut state.watchers));
            (result, state.opener.take_if(|_| is_news), watchers)
        });
        watchers.inspect(|all| all.values().for_each(AnyWaker::wake));
        opener.inspect(RemoteWaker::post);
        result
    }

    /// Counts a task, which must then [`end`](Self::end). Fails with `WOULDBLOCK` at the limit.
    pub(super) fn admit(&self) -> Result<()> {
        let add_to_others = |tasks: usize| (tasks > 0).then(|| tasks + 1);
        if self.limit == NO_LIMIT
            && !self.may_be_cancelled()
            && (self.tasks.fetch_update(Relaxed, Relaxed, add_to_others)).is_ok()
        {
            return Ok(());
        }
        self.state.with(|state| self.admit_under_lock(state))
    }

    fn admit_under_lock(&self, state: &mut State<J>) -> Result<()> {
        if state.is_cancelled {
            return Err(Error::CANCELED);
        } else if state.is_finished() {
            return Err(Error::CLOSED);
        } else if self.tasks.load(Relaxed) == self.limit {
            return Err(Error::WOULDBLOCK);
        }
        self.tasks.fetch_add(1, Relaxed);
        state.has_tasks = true;
        Ok(())
    }

    /// Like [`admit`](Self::admit), but at the limit it takes `job` and returns a ticket for
    /// [`poll_admission`](Self::poll_admission).
    pub(super) fn admit_or_wait(
        &self,
        job: &mut Option<J>,
        waker: &RemoteWaker,
    ) -> Result<Option<Ticket>> {
        self.state.with(|state| match self.admit_under_lock(state) {
            Err(Error::WOULDBLOCK) => {
                state.next_ticket += 1;
                (state.spawners).insert(state.next_ticket, (waker.clone(), job.take()));
                Ok(Some(state.next_ticket))
            }
            admitted => admitted.map(|()| None),
        })
    }

    /// Succeeds once the spawner's task has been admitted, and until then fails with `WOULDBLOCK`. If
    /// it `gives_up` first, or the group is cancelled, it leaves the queue with `CANCELED`.
    pub(super) fn poll_admission(&self, ticket: Ticket, gives_up: bool) -> Result<()> {
        let withdrawn = self
            .state
            .with(|state| match gives_up || state.is_cancelled {
                false if state.spawners.get(ticket).is_some() => Err(Error::WOULDBLOCK),
                _ => Ok(state.spawners.remove(ticket)),
            })?;
        withdrawn.map_or(Ok(()), |_| Err(Error::CANCELED))
    }

    /// Has the group's cancellation posted to `cancel`. Returns the slot to pass to
    /// [`end`](Self::end), unless the group is cancelled already.
    pub(super) fn add_scope(&self, cancel: &RemoteWaker) -> Option<usize> {
        self.state.with(|state| {
            if state.is_cancelled {
                return None;
            }
            let slot = state.free_slots.pop().unwrap_or_else(|| {
                state.scopes.push(None);
                state.scopes.len() - 1
            });
            state.scopes[slot] = Some(cancel.clone());
            Some(slot)
        })
    }

    /// Has the group's cancellation end an admitted job's countdown. Returns false if it just has.
    pub(super) fn add_blocked(&self, countdown: &Arc<Countdown>) -> bool {
        self.state.with(|state| {
            match state.is_cancelled {
                true => _ = countdown.count(Err(Error::CANCELED)),
                false => state.blocked.add(countdown),
            }
            !state.is_cancelled
        })
    }

    pub(super) fn blocked_jobs(&self) -> usize {
        self.state.with(|state| state.blocked.running())
    }

    /// Orders what this thread has done before the group's drop, for ThreadSanitizer.
    pub(super) fn tsan_release(&self) {
        self.state.tsan_release();
    }

    /// Notes that a task has ended, and has `submit` queue the job that takes its place. That happens
    /// under the lock, or the spawner's next job could get ahead of it.
    pub(super) fn end(&self, slot: Option<usize>, was_cut_short: bool, submit: impl FnOnce(J)) {
        if self.limit == NO_LIMIT && slot.is_none() && !was_cut_short {
            self.tsan_release();
            let leave_others = |tasks: usize| (tasks > 1).then(|| tasks - 1);
            if (self.tasks.fetch_update(Release, Relaxed, leave_others)).is_ok() {
                return;
            }
        }
        let spawner = self.change(|state| {
            state.was_cut_short |= was_cut_short;
            if !state.is_cancelled {
                if let Some(slot) = slot {
                    state.scopes[slot] = None;
                    state.free_slots.push(slot);
                }
                if let Some((spawner, job)) = state.spawners.pop_first() {
                    job.map(submit);
                    return Some(spawner);
                }
            }
            state.has_tasks = self.tasks.fetch_sub(1, AcqRel) > 1;
            None
        });
        spawner.inspect(RemoteWaker::post);
    }

    pub(super) fn is_cancelled(&self) -> bool {
        self.state.with(|state| state.is_cancelled)
    }

    /// Without the lock. It is true for any caller whom the cancellation has reached.
    pub(super) fn may_be_cancelled(&self) -> bool {
        self.may_be_cancelled.load(Relaxed)
    }

    pub(super) fn cancel(&self) {
        self.change(|state| {
            self.may_be_cancelled.store(true, Relaxed);
            state.cancel();
        });
    }

    /// Makes `error` the group's failure and cancels it, unless it has one. Returns whether it did.
    pub(super) fn fail_first(&self, error: Error) -> bool {
        self.change(|state| {
            let is_first = state.failure.is_none();
            state.failure.get_or_insert(error);
            self.may_be_cancelled.store(true, Relaxed);
            state.cancel();
            is_first
        })
    }

    pub(super) fn failure(&self) -> Option<Error> {
        self.state.with(|state| state.failure)
    }

    /// Leaves a report for the opener, or gives it back if too many are waiting or it is too late.
    pub(super) fn report(&self, report: Report) -> Option<Report> {
        self.change(|state| {
            if state.reports.len() == MAX_REPORTS || state.is_finished() {
                return Some(report);
            }
            state.reports.push(report);
            None
        })
    }

    /// Has `waker` woken when no task is left, and returns a ticket for that, unless none is left now.
    /// `ticket` is what the same wait got last time.
    pub(super) fn watch_empty(&self, ticket: Option<Ticket>, waker: AnyWaker) -> Option<Ticket> {
        self.state.with(|state| {
            state.next_ticket += 1;
            let ticket = state
                .has_tasks
                .then_some(ticket.unwrap_or(state.next_ticket))?;
            state.watchers.insert(ticket, waker);
            Some(ticket)
        })
    }

    pub(super) fn stop_watching(&self, ticket: Ticket) {
        self.state.with(|state| state.watchers.remove(ticket));
    }

    /// From now on, only the group's own tasks keep it open.
    pub(super) fn begin_join(&self) {
        self.change(|state| state.is_joining = true);
    }

    /// Whether it is finished, with nothing else for [`poll_status`](Self::poll_status) to tell.
    pub(super) fn has_simply_succeeded(&self) -> bool {
        self.tasks.load(Relaxed) == 0
            && self.state.with(|state| {
                let is_plain = !state.is_cancelled && !state.was_cut_short;
                state.is_finished() && is_plain && state.reports.is_empty()
            })
    }

    /// Takes the reports, and has `waker` posted to when there is more to tell.
    pub(super) fn poll_status(&self, waker: &RemoteWaker) -> Status {
        self.state.with(|state| {
            state.opener = (!state.is_finished()).then(|| waker.clone());
            Status {
                reports: take(&mut state.reports),
                is_finished: state.is_finished(),
                was_cut_short: state.was_cut_short,
            }
        })
    }
}
