//! `cw_batch`: gather and race for bindings to other languages, which spawn the jobs themselves.

use super::group::{cw_group, cw_group_cancel, cw_group_join, cw_group_open};
use super::task::cw_pt_await_begin;
use super::{boundary, check_owner, handle, only_flag, put, required};
use crate::owner::Owner;
use crate::sync::Batch;
use crate::{Error, Result};
use std::cell::Cell;
use std::ffi::{c_int, c_void};
use std::ptr;
use std::rc::Rc;

/// The first job to end decides a `cw_batch_run`, as in `cw_race`.
pub const CW_BATCH_RACE: u32 = 8;

/// A gather or a race that is under way.
pub struct cw_batch {
    owner: Owner,
    rules: Batch,
    group: *mut cw_group,
    count: usize,
    /// The jobs that were spawned and have not called `cw_batch_job_end`.
    running: Cell<usize>,
}

/// Spawns the job at `index` into `group`, and returns what `cw_spawn` or `cw_spawn_pt` returned.
pub type cw_batch_spawn_fn =
    Option<unsafe extern "C" fn(arg: *mut c_void, group: *mut cw_group, index: usize) -> c_int>;

impl cw_batch {
    fn open(count: usize, limit: usize, is_race: bool) -> Result<Box<cw_batch>> {
        let mut group = ptr::null_mut();
        // SAFETY: `group` can be written.
        as_result(unsafe { cw_group_open(&mut group, limit, 0) })?;
        Ok(Box::new(cw_batch {
            owner: Owner::current(),
            rules: Batch::new(is_race),
            group,
            count,
            running: Cell::new(0),
        }))
    }

    fn cancel(&self) {
        // SAFETY: the group stays open for as long as the batch exists.
        unsafe { cw_group_cancel(self.group) };
    }
}

fn as_result(status: c_int) -> Result<()> {
    if status == Error::PENDING.code() {
        return Err(Error::PENDING);
    }
    Error::from_code(status).map_or(Ok(()), Err)
}

/// For bindings: a `cw_gather` of `count` jobs, or with `CW_BATCH_RACE` a `cw_race`, whose tasks `spawn`
/// creates. So they may have any options or be protothreads, and so may the caller, in `CW_PT_AWAIT`.
/// Each task must end with `cw_batch_job_end`.
///
/// `*batch` must be NULL at first. It is set while the jobs run, and is NULL again when the call is
/// over. Returns 0 if every job succeeded or one won, and otherwise the first failure. `first` gets the
/// position of the job that won or failed, or `count` if the result is no single job's.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn cw_batch_run(
    batch: *mut *mut cw_batch,
    count: usize,
    limit: usize,
    flags: u32,
    spawn: cw_batch_spawn_fn,
    arg: *mut c_void,
    first: *mut usize,
) -> c_int {
    // SAFETY: the module's contract; the caller vouches for `spawn` and its argument. `*batch` is null
    // or the box made here, which is freed only once the group has no task left to use it.
    boundary(|| unsafe {
        put(first, count);
        let (batch, spawn) = (required(batch)?, spawn.ok_or(Error::INVAL)?);
        let is_race = only_flag(flags, CW_BATCH_RACE)?;
        if batch.read().is_null() {
            batch.write(Box::into_raw(cw_batch::open(count, limit, is_race)?));
        }
        let pointer = batch.read();
        let this = &*pointer;
        check_owner(this.owner)?;
        // A protothread is allowed one wait for each await, and this call is made of several.
        let spawn_job = |index| {
            (index < this.count).then(|| {
                cw_pt_await_begin();
                as_result(spawn(arg, this.group, index))?;
                this.running.set(this.running.get() + 1);
                Ok(())
            })
        };
        this.rules.spawn_all(spawn_job, || this.cancel())?;
        let group = Rc::clone(&*handle(this.group)?);
        cw_pt_await_begin();
        let joined = as_result(cw_group_join(this.group));
        // The code cannot tell whether the join was refused, since a job may fail with any.
        let is_still_open = group.share().is_some();
        if is_still_open {
            return joined;
        }
        batch.write(ptr::null_mut());
        let outcome = Box::from_raw(pointer).rules.outcome(joined);
        put(first, outcome.job.unwrap_or(count));
        outcome.result
    })
}

/// For the task of a job to call last, with the job's position and its result, which is negative for a
/// failure. Returns what the task must return.
///
/// If it returns 0 for a failure, the batch was decided already, and the caller must pass that failure
/// to `cw_error_report`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn cw_batch_job_end(
    batch: *mut cw_batch,
    index: usize,
    result: c_int,
) -> c_int {
    boundary(|| {
        // SAFETY: the module's contract.
        let this = unsafe { &*required(batch)? };
        check_owner(this.owner)?;
        let others = this.running.get().checked_sub(1);
        let others = others.filter(|_| index < this.count).ok_or(Error::INVAL)?;
        this.running.set(others);
        let result = Error::from_code(result).map_or(Ok(()), Err);
        this.rules.end_job(index, result, || this.cancel())
    })
}
