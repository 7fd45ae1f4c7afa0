//! `cw_loop`.

use super::{boundary, put, required};
use crate::runtime::Scheduler;
use crate::{Error, Result};
use std::ffi::c_int;
use std::rc::Rc;

/// A thread's loop, driven by a host that has a loop of its own.
pub struct cw_loop;

fn own(loop_: *const cw_loop) -> Result<Rc<Scheduler>> {
    let pointer = required(loop_.cast_mut())?.cast::<Scheduler>();
    Scheduler::current()
        .ok()
        .filter(|current| Rc::as_ptr(current) == pointer)
        .ok_or(Error::THREAD)
}

/// Gives this thread a loop for the host to drive. Until it is destroyed, the host's own code may
/// call whatever does not wait, and `cw_spawn` with a NULL group is how tasks enter.
///
/// Returns `CW_ESTATE` if the thread has a loop already.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn cw_loop_create(loop_: *mut *mut cw_loop) -> c_int {
    boundary(|| {
        let out = required(loop_)?;
        // SAFETY: the module's contract.
        Scheduler::open()
            .map(|scheduler| unsafe { out.write(Rc::as_ptr(&scheduler).cast_mut().cast()) })
    })
}

/// Returns a descriptor that is readable whenever a step has something to do, timers included. It is
/// the loop's: only poll it.
#[unsafe(no_mangle)]
pub extern "C" fn cw_loop_fd(loop_: *const cw_loop) -> c_int {
    boundary(|| own(loop_)?.descriptor().map(c_int::from))
}

/// Stores how long the host may go without a step if the descriptor stays quiet: 0 if a task is
/// ready, and `CW_FOREVER` if no timer is set.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn cw_loop_timeout(loop_: *const cw_loop, timeout: *mut i64) -> c_int {
    // SAFETY: the module's contract.
    boundary(|| own(loop_).map(|scheduler| unsafe { put(timeout, scheduler.timeout()) }))
}

/// Runs each task that is ready, once, and never blocks. Returns 1 if any task is left, and otherwise
/// 0. Returns `CW_ESTATE` from inside a task.
///
/// Once `cw_loop_advance` or `cw_step_wait` has been used, a step goes on until each task waits or has
/// paused, for up to 1,000 rounds.
#[unsafe(no_mangle)]
pub extern "C" fn cw_loop_step(loop_: *mut cw_loop) -> c_int {
    boundary(|| own(loop_)?.step().map(c_int::from))
}

/// Moves the tasks' clock on by `duration` nanoseconds. From the first call, nothing else moves it. The
/// timers that fall due fire in the next step. Returns `CW_ESTATE` from inside a task.
#[unsafe(no_mangle)]
pub extern "C" fn cw_loop_advance(loop_: *mut cw_loop, duration: i64) -> c_int {
    boundary(|| match own(loop_)? {
        _ if duration < 0 => Err(Error::INVAL),
        scheduler => scheduler.advance(duration),
    })
}

/// Waits for the host's next `cw_loop_step`. It does not make the loop's descriptor readable. Returns
/// `CW_ESTATE` if no host steps the loop, as under `cw_run` or in `cw_loop_destroy`.
#[unsafe(no_mangle)]
pub extern "C" fn cw_step_wait() -> c_int {
    boundary(crate::step_wait)
}

/// Cancels the tasks that are left, runs them to their ends, which may block, and frees the loop.
/// Returns `CW_ESTATE`, and frees nothing, from inside a task.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn cw_loop_destroy(loop_: *mut cw_loop) -> c_int {
    boundary(|| own(loop_).map(Scheduler::close))
}
