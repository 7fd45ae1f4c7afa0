//! `cw_gather` and `cw_race`.

use super::task::cw_task_fn;
use super::{boundary, put, range};
use crate::sync::run_jobs;
use crate::{Error, Result};
use std::ffi::{c_int, c_void};

/// One job of a `cw_gather` or a `cw_race`.
#[repr(C)]
pub struct cw_job {
    /// What its task runs.
    pub function: cw_task_fn,
    /// The function's argument.
    pub arg: *mut c_void,
    /// Set to what the function returned, or to `CW_ECANCELED` if it never ran.
    pub result: c_int,
}

unsafe fn bodies(
    jobs: *mut cw_job,
    count: usize,
) -> Result<impl Iterator<Item = impl FnOnce() -> Result<()>>> {
    // SAFETY: the module's contract.
    let all = unsafe { &mut *range(jobs, count)? };
    if all.iter().any(|job| job.function.is_none()) {
        return Err(Error::INVAL);
    }
    all.iter_mut()
        .for_each(|job| job.result = Error::CANCELED.code());
    Ok((0..count).map(move |index| {
        // SAFETY: the call outlasts its tasks, and its caller vouches for each function.
        move || unsafe {
            let job = jobs.add(index);
            let result = (*job).function.ok_or(Error::INVAL)?((*job).arg);
            (*job).result = result;
            Error::from_code(result).map_or(Ok(()), Err)
        }
    }))
}

/// Runs each job as a task, at most `limit` at a time (0: no limit), and waits for them all. The first to
/// fail cancels the rest, and its code is returned. Later failures go to the error hook.
///
/// A protothread gets `CW_ENOTASK`, since the tasks write to `jobs` while it waits. It can use a group.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn cw_gather(jobs: *mut cw_job, count: usize, limit: usize) -> c_int {
    // SAFETY: the module's contract.
    let jobs = unsafe { bodies(jobs, count) };
    boundary(|| run_jobs(false, limit, jobs?, |_| Ok(()), |_, ()| ()).result)
}

/// Runs each job as a task until one ends, then cancels the others and waits for them. Stores the winner's
/// position in `index`, and returns its result. If none won, as when the race is cancelled, `index` is
/// `count`. A loser's failure goes to the error hook.
///
/// There must be at least one job. A protothread gets `CW_ENOTASK`, as from `cw_gather`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn cw_race(jobs: *mut cw_job, count: usize, index: *mut usize) -> c_int {
    // SAFETY: the module's contract.
    boundary(|| unsafe {
        put(index, count);
        let outcome = run_jobs(true, 0, bodies(jobs, count)?, |_| Ok(()), |_, ()| ());
        let Some(winner) = outcome.job else {
            return outcome.result.map(|()| 0);
        };
        put(index, winner);
        Ok((*jobs.add(winner)).result)
    })
}
