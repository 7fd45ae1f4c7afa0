//! The rules of gather and race, for every language: when to stop spawning jobs, which job decides
//! the result, and which failures come too late to be returned.
//!
//! The caller opens a group, calls [`Batch::spawn_all`] in it, joins it and passes the join's result
//! to [`Batch::outcome`]. Each job's task calls [`Batch::end_job`] last. Values stay with the caller.

use crate::{Error, Result, is_cancelled, report_error};
use std::cell::Cell;

/// How a gather or a race ended.
#[derive(Clone, Copy)]
pub(crate) struct Outcome<E = Error> {
    /// The job that won or failed, if the result is one job's.
    pub(crate) job: Option<usize>,
    pub(crate) result: Result<(), E>,
}

#[derive(Clone, Copy, Default, PartialEq)]
enum Stage {
    #[default]
    Spawning,
    /// A stackless caller has to repeat this spawn, whatever has happened since.
    SpawnPending,
    AllSpawned,
    Stopped,
}

/// The progress of one gather or race.
#[derive(Default)]
pub(crate) struct Batch {
    is_race: bool,
    stage: Cell<Stage>,
    spawned: Cell<usize>,
    succeeded: Cell<usize>,
    /// The first failure, or a race's first job to end.
    decided: Cell<Option<Outcome>>,
}

impl Batch {
    pub(crate) fn new(is_race: bool) -> Batch {
        Batch {
            is_race,
            ..Batch::default()
        }
    }

    /// Calls `spawn` with each index in turn, until it has no more jobs, fails, or the result is
    /// decided. `cancel` cancels the group. Fails only with [`Error::PENDING`], and then goes on from
    /// the same job when it is called again.
    pub(crate) fn spawn_all(
        &self,
        mut spawn: impl FnMut(usize) -> Option<Result<()>>,
        cancel: impl Fn(),
    ) -> Result<()> {
        loop {
            match self.stage.get() {
                Stage::Spawning if self.decided.get().is_none() => {}
                Stage::SpawnPending => {}
                _ => return Ok(()),
            }
            self.stage.set(match spawn(self.spawned.get()) {
                None => Stage::AllSpawned,
                Some(Ok(())) => {
                    self.spawned.set(self.spawned.get() + 1);
                    Stage::Spawning
                }
                Some(Err(Error::PENDING)) => Stage::SpawnPending,
                Some(Err(error)) => {
                    if !is_cut_short(Err(error)) && !self.decide(None, Err(error)) {
                        report_error(error, &format!("a job could not be spawned: {error}"));
                    }
                    cancel();
                    Stage::Stopped
                }
            });
            if self.stage.get() == Stage::SpawnPending {
                return Err(Error::PENDING);
            }
        }
    }

    /// Records a job's result, and returns what its task is to return to the group. A failure that
    /// becomes `Ok` came after the result was decided: the caller must send it to the error hook.
    pub(crate) fn end_job(
        &self,
        index: usize,
        result: Result<()>,
        cancel: impl FnOnce(),
    ) -> Result<()> {
        if is_cut_short(result) {
            return result;
        }
        if result.is_ok() && !self.is_race {
            self.succeeded.set(self.succeeded.get() + 1);
            return result;
        }
        if !self.decide(Some(index), result) {
            return Ok(());
        }
        // A failure is left for the group to act on, so that it is ranked with the failures that only
        // the group sees, such as a panic.
        result.map(|()| cancel())
    }

    /// Returns false if the result was decided already.
    fn decide(&self, job: Option<usize>, result: Result<()>) -> bool {
        let is_first = self.decided.get().is_none();
        if is_first {
            self.decided.set(Some(Outcome { job, result }));
        }
        is_first
    }

    /// The result of the whole, given that of the group's join.
    pub(crate) fn outcome(&self, joined: Result<()>) -> Outcome {
        let whole = |result| Outcome { job: None, result };
        let group_failure = joined.err().filter(|&error| error != Error::CANCELED);
        let is_complete =
            self.stage.get() == Stage::AllSpawned && self.succeeded.get() == self.spawned.get();
        match (self.decided.get(), group_failure) {
            (Some(decided), None) => decided,
            (Some(decided), Some(error)) if decided.result == Err(error) => decided,
            (Some(decided @ Outcome { job: None, .. }), Some(error)) => {
                report_error(error, &format!("a job failed: {error}"));
                decided
            }
            (_, Some(error)) => whole(Err(error)),
            // Only a race with no jobs is complete without a winner.
            (None, None) if is_complete && self.is_race => whole(Err(Error::INVAL)),
            // Work that was all done is not thrown away for a cancellation that came too late.
            (None, None) if is_complete => whole(Ok(())),
            (None, None) => whole(Err(Error::CANCELED)),
        }
    }
}

/// Whether `result` is only the calling task's own cancellation.
fn is_cut_short(result: Result<()>) -> bool {
    result == Err(Error::CANCELED) && is_cancelled()
}
