//! `cw_parallel`.

use super::future::{cw_future, shared};
use super::group::CW_ISOLATE;
use super::loop_pool::{borrow, cw_loop_pool};
use super::offload::cw_release_fn;
use super::options::{cw_options, read_options};
use super::task::cw_task_fn;
use super::{boundary, c_string, counted, only_flag, range, required};
use crate::pool::{RawParallel, Work};
use crate::runtime::{GroupRules, is_repeating_a_wait};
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

fn work(function: cw_task_fn, argument: *mut c_void, discard: cw_release_fn) -> Result<Work> {
    Ok(Work {
        function: function.ok_or(Error::INVAL)?,
        argument,
        discard,
    })
}

fn pinned_to(index: c_int) -> Option<usize> {
    (index != CW_ANY_LOOP).then_some(index as usize)
}

#[inline(always)]
unsafe fn spawn(
    group: *mut cw_parallel,
    index: c_int,
    function: cw_task_fn,
    argument: *mut c_void,
    options: Option<&Options<'_>>,
) -> Result<()> {
    let work = work(function, argument, None)?;
    // SAFETY: the module's contract; the caller vouches for the function and its argument.
    unsafe { group_of(group)?.spawn(pinned_to(index), work, options) }
}

unsafe fn spawn_after(
    group: *mut cw_parallel,
    index: c_int,
    futures: *mut [*mut cw_future],
    work: Work,
    options: Option<&Options<'_>>,
    done: *mut *mut cw_future,
) -> Result<()> {
    // SAFETY: the module's contract; the caller vouches for the work.
    unsafe {
        let (group, mut dependencies) = (group_of(group)?, Vec::new());
        // A wait that is under way has its own counts, and the handles may be gone by now.
        if !is_repeating_a_wait() {
            dependencies.try_reserve_exact(futures.len())?;
            for &future in &*futures {
                dependencies.push(Arc::clone(&*shared(future)?));
            }
        }
        let future = group.spawn_after(dependencies, pinned_to(index), work, options)?;
        if !done.is_null() {
            done.write(Arc::into_raw(future).cast_mut().cast());
        }
    }
    Ok(())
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

/// Like `cw_parallel_spawn`, but the task is queued only once the promises of all `count` futures in
/// `after` have been completed. Until then it has no stack and no loop, though it counts against the
/// group's limit. The futures may be destroyed as soon as this returns.
///
/// If one of the promises fails, the task fails with that code without running. If the group is cancelled
/// first, it does not run either. A task that does not run has `release(arg)` called instead, on a loop
/// of the pool and outside any task. Unless this returns 0, neither is called.
///
/// `done` gets a future of the task's end, for later tasks to depend on: it succeeds with NULL, or fails
/// with the task's code or else with its group's failure. Free it with `cw_future_destroy`. `release` and
/// `done` may be NULL.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn cw_parallel_spawn_after(
    group: *mut cw_parallel,
    index: c_int,
    after: *const *mut cw_future,
    count: usize,
    fn_: cw_task_fn,
    arg: *mut c_void,
    release: cw_release_fn,
    options: *const cw_options,
    done: *mut *mut cw_future,
) -> c_int {
    // SAFETY: the module's contract.
    boundary(|| unsafe {
        let (after, work) = (range(after.cast_mut(), count)?, work(fn_, arg, release)?);
        spawn_after(
            group,
            index,
            after,
            work,
            Some(&read_options(options)?),
            done,
        )
    })
}

/// Like `cw_parallel_spawn_after`, for a protothread.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn cw_parallel_spawn_after_pt(
    group: *mut cw_parallel,
    index: c_int,
    after: *const *mut cw_future,
    count: usize,
    step: cw_task_fn,
    state: *mut c_void,
    release: cw_release_fn,
    done: *mut *mut cw_future,
) -> c_int {
    // SAFETY: the module's contract.
    boundary(|| unsafe {
        let (after, work) = (range(after.cast_mut(), count)?, work(step, state, release)?);
        spawn_after(group, index, after, work, None, done)
    })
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
