//! Running several jobs at once, for all their results or for the first.

use super::batch::{Batch, Outcome};
use crate::fallible;
use crate::runtime::{Summary, code_of};
use crate::{Error, Failure, GroupOptions, Options, Result};
use std::cell::{OnceCell, RefCell};

/// Runs each job as a task, and returns their results in the jobs' order. The first to fail cancels
/// the rest, and its error is the result. Later failures go to the
/// [error hook](crate::set_error_hook).
///
/// ```
/// let squares = coweave::run(|| coweave::gather((1..=3).map(|n| move || Ok(n * n))))?;
/// assert_eq!(squares, [1, 4, 9]);
/// # Ok::<(), coweave::Error>(())
/// ```
pub fn gather<T>(jobs: impl IntoIterator<Item = impl FnOnce() -> Result<T>>) -> Result<Vec<T>> {
    gather_limited(0, jobs)
}

/// Like [`gather`], with at most `limit` jobs under way at a time. Zero is no limit.
pub fn gather_limited<T>(
    limit: usize,
    jobs: impl IntoIterator<Item = impl FnOnce() -> Result<T>>,
) -> Result<Vec<T>> {
    try_gather_limited(limit, jobs)
}

/// Like [`gather`], with your own error type: see [`Failure`].
pub fn try_gather<T, E: Failure<K>, K>(
    jobs: impl IntoIterator<Item = impl FnOnce() -> Result<T, E>>,
) -> Result<Vec<T>, E> {
    try_gather_limited(0, jobs)
}

/// Like [`gather_limited`], with your own error type.
pub fn try_gather_limited<T, E: Failure<K>, K>(
    limit: usize,
    jobs: impl IntoIterator<Item = impl FnOnce() -> Result<T, E>>,
) -> Result<Vec<T>, E> {
    let (results, mut all) = (RefCell::new(Vec::new()), Vec::new());
    // The room is taken first, so that no job is done in vain.
    let reserve = |index: usize| {
        all.try_reserve(index + 1)?;
        fallible::push(&mut results.borrow_mut(), None)
    };
    let keep = |index: usize, value| results.borrow_mut()[index] = Some(value);
    run_jobs(false, limit, jobs, reserve, keep).result?;
    all.extend(results.into_inner().into_iter().flatten());
    Ok(all)
}

/// Runs each job as a task until one ends, then cancels the others and waits for them. Returns the
/// winner's index and value, or its error. The losers' values are dropped, and their failures go to
/// the [error hook](crate::set_error_hook).
///
/// Fails with [`Error::INVAL`] if there are no jobs.
///
/// ```
/// use std::time::Duration;
///
/// let nap = |seconds| move || coweave::sleep(Duration::from_secs(seconds));
/// assert_eq!(coweave::run(|| coweave::race([nap(3600), nap(0)])), Ok((1, ())));
/// ```
pub fn race<T>(jobs: impl IntoIterator<Item = impl FnOnce() -> Result<T>>) -> Result<(usize, T)> {
    try_race(jobs)
}

/// Like [`race`], with your own error type: see [`Failure`].
pub fn try_race<T, E: Failure<K>, K>(
    jobs: impl IntoIterator<Item = impl FnOnce() -> Result<T, E>>,
) -> Result<(usize, T), E> {
    let winner = OnceCell::new();
    let keep = |index, value| drop(winner.set((index, value)));
    run_jobs(true, 0, jobs, |_| Ok(()), keep).result?;
    Ok(winner.into_inner().ok_or(Error::STATE)?)
}

/// Runs a gather or a race of stackful jobs. `prepare` is called before each job is spawned, and `keep`
/// gets the value of each that succeeds.
pub(crate) fn run_jobs<T, E: Failure<K>, K>(
    is_race: bool,
    limit: usize,
    jobs: impl IntoIterator<Item = impl FnOnce() -> Result<T, E>>,
    mut prepare: impl FnMut(usize) -> Result<()>,
    keep: impl Fn(usize, T),
) -> Outcome<E> {
    let (batch, keep) = (&Batch::new(is_race), &keep);
    let joined = GroupOptions::new().limit(limit).try_run(|group| {
        let mut jobs = jobs.into_iter();
        let spawn = |index| {
            let job = jobs.next()?;
            let task = move || {
                let result = job();
                let status = result.as_ref().map(drop).map_err(code_of);
                let returned = batch.end_job(index, status, || group.cancel());
                match result {
                    Ok(value) => keep(index, value),
                    Err(late) if returned.is_ok() => {
                        report_late(index, is_race, Summary::of(&late))
                    }
                    Err(failure) => return group.keep_failure(failure),
                }
                Ok(())
            };
            Some(prepare(index).and_then(|()| group.spawn_plain(Options::new(), task)))
        };
        Ok::<(), E>(batch.spawn_all(spawn, || group.cancel())?)
    });
    let status = joined.as_ref().copied().map_err(code_of);
    let Outcome { job, result } = batch.outcome(status);
    // The group has the failure itself, of which the batch knows only the code.
    let result = match result == status {
        true => joined,
        false => result.map_err(E::from),
    };
    Outcome { job, result }
}

fn report_late(index: usize, is_race: bool, failure: Summary) {
    let call = if is_race { "race" } else { "gather" };
    failure.report(&format!("job {index} failed after its {call} was decided"));
}
