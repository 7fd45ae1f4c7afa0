//! Blocking calls.

use super::argument::Argument;
use super::task::cw_task_fn;
use super::{boundary, put};
use crate::offload::{Call, GENERAL, LOOKUPS, WorkerSet};
use crate::runtime::{Reason, wait};
use crate::{Error, report_error};
use std::cell::Cell;
use std::ffi::{c_int, c_void};

/// Frees a pointer that the library was left with. Each call that takes one says when, and on which thread.
pub type cw_release_fn = Option<unsafe extern "C" fn(arg: *mut c_void)>;

/// A detached call that has returned. If the wait never takes `code` out, a failure is reported.
struct Finished {
    code: c_int,
    argument: Argument,
}

impl Drop for Finished {
    fn drop(&mut self) {
        if let Some(error) = Error::from_code(self.code).filter(|&it| it != Error::CANCELED) {
            let what = "an offloaded call failed after its wait was cancelled";
            report_error(error, &format!("{what}: {error} ({})", self.code));
        }
    }
}

/// Calls `fn(arg)` on a worker thread while the other tasks go on, and stores what it returns in
/// `result`. Returns 0 exactly when `fn` ran.
///
/// Cancellation withdraws a call that has not started. One that has started is waited for, so `arg` may
/// point to a stackful task's locals; the task's next wait is then cut short.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn cw_offload(
    fn_: cw_task_fn,
    arg: *mut c_void,
    result: *mut c_int,
) -> c_int {
    // SAFETY: the module's contract; the wait outlasts the call.
    boundary(|| unsafe {
        let function = fn_.ok_or(Error::INVAL)?;
        let returned = wait(Reason::Offload, Call::default, |call, cx| {
            call.step_to_end(cx, || {
                let argument = Argument::new(arg, None);
                move || Ok(function(argument.get()))
            })
        })?;
        put(result, returned);
        Ok(())
    })
}

/// Like `cw_offload`, but cancellation ends the wait at once, and a call that has started finishes
/// alone. So `arg` must not point to the task's memory. If `fn` then returns a negative code other than
/// `CW_ECANCELED`, that goes to the error hook of the caller's loop, as does what `release` reports.
///
/// If this returns 0, `arg` is the caller's again. After any failure `release(arg)` is called, once, as
/// soon as `fn` is not using it. `release` may be NULL.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn cw_offload_detached(
    fn_: cw_task_fn,
    arg: *mut c_void,
    release: cw_release_fn,
    result: *mut c_int,
) -> c_int {
    // SAFETY: the module's contract.
    unsafe { detached(&GENERAL, Reason::Offload, fn_, arg, release, result) }
}

/// Like `cw_offload_detached`, on the threads that look up names. It is for a resolver of your own, whose
/// calls may hang: they then hold up neither files nor other blocking calls.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn cw_offload_lookup(
    fn_: cw_task_fn,
    arg: *mut c_void,
    release: cw_release_fn,
    result: *mut c_int,
) -> c_int {
    // SAFETY: the module's contract.
    unsafe { detached(&LOOKUPS, Reason::Resolve, fn_, arg, release, result) }
}

unsafe fn detached(
    workers: &'static WorkerSet,
    reason: Reason,
    fn_: cw_task_fn,
    arg: *mut c_void,
    release: cw_release_fn,
    result: *mut c_int,
) -> c_int {
    // Whoever holds the argument releases it: this frame, then the wait's state, then the job.
    let repeating = crate::runtime::is_repeating_a_wait();
    // SAFETY: the caller hands the argument over, for any thread to release.
    let mut argument = (!repeating).then(|| unsafe { Argument::new(arg, release) });
    // SAFETY: the module's contract; the job owns the argument.
    boundary(|| unsafe {
        let function = fn_.ok_or(Error::INVAL)?;
        let mut finished = wait(
            reason,
            || (Call::on(workers), Cell::new(argument.take())),
            |(call, held), cx| {
                call.step(cx, || {
                    let argument = held.take();
                    move || {
                        let argument = argument.ok_or(Error::STATE)?;
                        let code = function(argument.get());
                        Ok(Finished { code, argument })
                    }
                })
            },
        )?;
        finished.argument.give_back();
        put(result, std::mem::take(&mut finished.code));
        Ok(())
    })
}

/// Sets how many threads the process may use for blocking calls and files. As many again may look up
/// names. It is 16 at first. They start when there is work, and end after ten seconds without any.
#[unsafe(no_mangle)]
pub extern "C" fn cw_offload_limit_set(threads: usize) -> c_int {
    boundary(|| crate::set_offload_limit(threads))
}
