//! `cw_parallel`.

use super::group::CW_ISOLATE;
use super::loop_pool::{borrow, cw_loop_pool};
use super::options::{cw_options, read_options};
use super::task::cw_task_fn;
use super::{boundary, c_string, counted, only_flag, required};
use crate::pool::{RawParallel, Work};
use crate::runtime::GroupRules;
use crate::{Error, Options, Result};
use std::ffi::{c_char, c_int, c_void};
use std::mem::ManuallyDrop;
use std::sync::Arc;

/// In place of a loop's index: whichever loop gets to the task first.
pub const CW_ANY_LOOP: c_int = -1;

/// A group whose tasks run on the loops of a pool. Any thread may spawn into it or cancel it.
pub struct cw_parallel;

/// The handle is the count that the opener's loop has.
unsafe fn group_of(group: *mut cw_parallel) -> Result<ManuallyDrop<Arc<RawParallel>>> {
    // SAFETY: the module's contract.
    unsafe { counted(group) }
}

unsafe fn spawn(
    group: *mut cw_parallel,
    index: c_int,
    function: cw_task_fn,
    argument: *mut c_void,
    options: Option<&Options<'_>>,
) -> Result<()> {
    let work = Work {
        function: function.ok_or(Error::INVAL)?,
        argument,
        discard: None,
    };
    let pinned_to = (index != CW_ANY_LOOP).then_some(index as usize);
    // SAFETY: the module's contract; the caller vouches for the function and its argument.
    unsafe { group_of(group)?.spawn(pinned_to, work, options) }
}

/// Like `cw_group_open`, for tasks that run on `pool`. Failures after the first, and with
/// `CW_ISOLATE` all of them, go to the error hook of the calling thread.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn cw_parallel_open(
    group: *mut *mut cw_parallel,
    pool: *mut cw_loop_pool,
    limit: usize,
    flags: u32,
) -> c_int {
    // SAFETY: the module's contract.
    boundary(|| unsafe {
        let out = required(group)?;
        let opened = RawParallel::open(borrow(pool)?, limit, only_flag(flags, CW_ISOLATE)?)?;
        out.write(Arc::as_ptr(&opened).cast_mut().cast());
        Ok(())
    })
}

/// Queues a task that runs `fn(arg)` on the loop with this `index`, or with `CW_ANY_LOOP` on whichever
/// gets to it first. Once it has started, it stays there. Waits only if the group is full, and
/// otherwise needs no task. Returns `CW_ECANCELED` if the group is cancelled.
///
/// Unless this returns 0, the task does not run. If it does, the task runs even if it is cancelled
/// first, with one exception: a loop that can get no stack for a second gives the task up, which then
/// counts as having failed with that error.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn cw_parallel_spawn(
    group: *mut cw_parallel,
    index: c_int,
    fn_: cw_task_fn,
    arg: *mut c_void,
    options: *const cw_options,
) -> c_int {
    // SAFETY: the module's contract.
    boundary(|| unsafe { spawn(group, index, fn_, arg, Some(&read_options(options)?)) })
}

/// Like `cw_parallel_spawn`, for a protothread.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn cw_parallel_spawn_pt(
    group: *mut cw_parallel,
    index: c_int,
    step: cw_task_fn,
    state: *mut c_void,
) -> c_int {
    // SAFETY: the module's contract.
    boundary(|| unsafe { spawn(group, index, step, state, None) })
}

/// Cancels the group's tasks, and its opener's waits until the join. It needs no task, and any thread
/// may call it, but not a signal handler.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn cw_parallel_cancel(group: *mut cw_parallel) -> c_int {
    // SAFETY: the module's contract.
    boundary(|| unsafe { group_of(group) }.map(|group| Arc::clone(&group).cancel()))
}

/// Like `cw_group_fail`. Any thread may call it, and only one call returns 1.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn cw_parallel_fail(group: *mut cw_parallel, code: c_int) -> c_int {
    boundary(|| {
        let error = Error::from_code(code).ok_or(Error::INVAL)?;
        // SAFETY: the module's contract.
        unsafe { group_of(group) }.map(|group| c_int::from(Arc::clone(&group).fail_first(error)))
    })
}

/// Like `cw_error_report`, but to the error hook of the thread that opened the group.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn cw_parallel_report(
    group: *mut cw_parallel,
    code: c_int,
    message: *const c_char,
) -> c_int {
    // SAFETY: the module's contract.
    boundary(|| unsafe {
        let error = Error::from_code(code).ok_or(Error::INVAL)?;
        let message = c_string(message)?.to_string_lossy().into();
        group_of(group).map(|group| group.report(error, message))
    })
}

/// Like `cw_group_join`: waits for every task, whatever is cancelled, and frees the group.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn cw_parallel_join(group: *mut cw_parallel) -> c_int {
    // SAFETY: the module's contract.
    boundary(|| unsafe { Arc::clone(&*group_of(group)?).join() })
}
