//! Running several jobs at once, for all their results or for the first.

use super::batch::{Batch, Outcome};
use crate::fallible;
use crate::{Error, GroupOptions, Result, report_error};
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
    let winner = OnceCell::new();
    let keep = |index, value| drop(winner.set((index, value)));
    run_jobs(true, 0, jobs, |_| Ok(()), keep).result?;
    winner.into_inner().ok_or(Error::STATE)
}

/// Runs a gather or a race of stackful jobs. `prepare` is called before each job is spawned, and `keep`
/// gets the value of each that succeeds.
pub(crate) fn run_jobs<T>(
    is_race: bool,
    limit: usize,
    jobs: impl IntoIterator<Item = impl FnOnce() -> Result<T>>,
    mut prepare: impl FnMut(usize) -> Result<()>,
    keep: impl Fn(usize, T),
) -> Outcome {
    let (batch, keep) = (&Batch::new(is_race), &keep);
    let joined = GroupOptions::new().limit(limit).run(|group| {
        let mut jobs = jobs.into_iter();
        let spawn = |index| {
            let job = jobs.next()?;
            let task = move || {
                let result = job();
                let status = result.as_ref().map(drop).map_err(|&error| error);
                let returned = batch.end_job(index, status, || group.cancel());
                match result {
                    Ok(value) => keep(index, value),
                    Err(error) if returned.is_ok() => report_late(index, is_race, error),
                    Err(_) => {}
                }
                returned
            };
            Some(prepare(index).and_then(|()| group.spawn(task)))
        };
        batch.spawn_all(spawn, || group.cancel())
    });
    batch.outcome(joined)
}

fn report_late(index: usize, is_race: bool, error: Error) {
    let (call, code) = (if is_race { "race" } else { "gather" }, error.code());
    let message = format!("job {index} failed after its {call} was decided: {error} ({code})");
    report_error(error, &message);
}
