//! `cw_group`, and spawning.

use super::options::{cw_options, with_options};
use super::task::cw_task_fn;
use super::{Handle, boundary, handle, only_flag, required};
use crate::owner::Owner;
use crate::runtime::{GroupRules, RawGroup, Scheduler};
use crate::{Error, Options, Result};
use std::ffi::{c_int, c_void};
use std::rc::Rc;

/// The failures of the group's tasks go to the error hook, and cancel nothing.
pub const CW_ISOLATE: u32 = 2;

/// A scope that owns tasks, and is not left before they end.
pub struct cw_group;

impl Handle for cw_group {
    type Object = RawGroup;

    fn owner(group: &RawGroup) -> Owner {
        group.scope.owner
    }
}

#[inline]
pub(super) unsafe fn spawn(
    group: *mut cw_group,
    function: cw_task_fn,
    arg: *mut c_void,
    options: Option<&Options<'_>>,
) -> Result<()> {
    let function = function.ok_or(Error::INVAL)?;
    // SAFETY: the module's contract; the caller vouches for the function and its argument.
    unsafe {
        if group.is_null() {
            Scheduler::current()?.root().spawn(function, arg, options)
        } else {
            handle(group)?.spawn(function, arg, options)
        }
    }
}

/// Opens a group around the calling task. With a `limit`, spawning waits while it has that many tasks.
/// Unless it has `CW_ISOLATE`, the first task to fail cancels it.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn cw_group_open(
    group: *mut *mut cw_group,
    limit: usize,
    flags: u32,
) -> c_int {
    boundary(|| {
        let out = required(group)?;
        let opened = RawGroup::open(limit, only_flag(flags, CW_ISOLATE)?)?;
        // SAFETY: the module's contract. The tree of scopes has a count of it until it is joined.
        unsafe { out.write(Rc::as_ptr(&opened).cast_mut().cast()) };
        Ok(())
    })
}

/// Queues a task that runs `fn(arg)` on its own stack. Waits only if the group is full. The task runs,
/// even if it is cancelled first, exactly when this returns 0.
///
/// A NULL group is the loop's root group. That is isolated, and outlives the main task.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn cw_spawn(
    group: *mut cw_group,
    fn_: cw_task_fn,
    arg: *mut c_void,
    options: *const cw_options,
) -> c_int {
    // SAFETY: the module's contract.
    boundary(|| unsafe { with_options(options, |options| spawn(group, fn_, arg, Some(options))) })
}

/// Like `cw_spawn`, for a protothread: the loop calls `step(state)` until it returns something other
/// than `CW_PT_WAITING` or `CW_PT_YIELDED`, which is the task's result.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn cw_spawn_pt(
    group: *mut cw_group,
    step: cw_task_fn,
    state: *mut c_void,
) -> c_int {
    // SAFETY: the module's contract.
    boundary(|| unsafe { spawn(group, step, state, None) })
}

/// Cancels the group's tasks, and its opener's waits until the join.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn cw_group_cancel(group: *mut cw_group) -> c_int {
    // SAFETY: the module's contract.
    boundary(|| unsafe { handle(group) }.map(|group| group.cancel()))
}

/// For bindings whose failures carry more than a code: fails the group with the negative `code`, as a
/// task would, and returns 1. If the group has failed already, or has `CW_ISOLATE`, this does nothing
/// and returns 0, and the caller should pass its failure to `cw_error_report`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn cw_group_fail(group: *mut cw_group, code: c_int) -> c_int {
    boundary(|| {
        let error = Error::from_code(code).ok_or(Error::INVAL)?;
        // SAFETY: the module's contract.
        unsafe { handle(group) }.map(|group| c_int::from(group.fail_first(error)))
    })
}

/// Waits for every task, whatever is cancelled, and frees the group. Returns the first failure, else
/// `CW_ECANCELED` if a scope around the group is cancelled, else 0.
///
/// Returns `CW_ESCOPE`, and frees nothing, unless the caller opened it and it is innermost.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn cw_group_join(group: *mut cw_group) -> c_int {
    // SAFETY: the module's contract.
    boundary(|| Rc::clone(&*unsafe { handle(group) }?).join())
}
