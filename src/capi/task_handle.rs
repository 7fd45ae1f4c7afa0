//! `cw_task`: a handle to one task.

use super::group::{cw_group, spawn};
use super::options::{cw_options, read_options};
use super::task::cw_task_fn;
use super::{Handle, boundary, create, handle, put, release};
use crate::owner::Owner;
use crate::runtime::{Task, is_suspension};
use crate::sync::RawTaskHandle;
use crate::{Error, Options, Result};
use std::cell::Cell;
use std::ffi::{c_int, c_void};
use std::rc::Rc;

/// A task that can be joined for its result, or cancelled alone.
pub struct cw_task;

impl Handle for cw_task {
    type Object = RawTaskHandle;

    fn owner(task: &RawTaskHandle) -> Owner {
        task.owner
    }
}

struct Body {
    handle: Rc<RawTaskHandle>,
    function: unsafe extern "C" fn(*mut c_void) -> c_int,
    arg: *mut c_void,
    has_begun: Cell<bool>,
}

/// The task's function, or each of its steps.
unsafe extern "C" fn run(body: *mut c_void) -> c_int {
    // SAFETY: `start` gave the task a count of its body, which the first step moves to where the loop
    // drops it however the task ends. The caller of `start` vouched for the function.
    boundary(|| unsafe {
        let pointer = body.cast::<Body>();
        let body = &*pointer;
        if !body.has_begun.replace(true) {
            body.handle.begin(Some(Rc::from_raw(pointer)))?;
        }
        let status = (body.function)(body.arg);
        if !is_suspension(status) || Task::require_stackful().is_ok() {
            body.handle.finish();
        }
        Ok(status)
    })
}

unsafe fn start(
    task: *mut *mut cw_task,
    group: *mut cw_group,
    function: cw_task_fn,
    arg: *mut c_void,
    options: Option<&Options<'_>>,
) -> Result<()> {
    let function = function.ok_or(Error::INVAL)?;
    // SAFETY: the module's contract. The task takes the count exactly when the spawn succeeds.
    unsafe {
        create(task, || {
            let handle = RawTaskHandle::new();
            let body = Rc::into_raw(Rc::new(Body {
                handle: Rc::clone(&handle),
                function,
                arg,
                has_begun: Cell::new(false),
            }));
            spawn(group, Some(run), body.cast_mut().cast(), options)
                .inspect_err(|_| drop(Rc::from_raw(body)))
                .map(|()| handle)
        })
    }
}

/// Like `cw_spawn`, and stores a handle that must be joined or detached. The task's result goes to whoever
/// joins it: a failure does not cancel the group.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn cw_task_start(
    task: *mut *mut cw_task,
    group: *mut cw_group,
    fn_: cw_task_fn,
    arg: *mut c_void,
    options: *const cw_options,
) -> c_int {
    // SAFETY: the module's contract.
    boundary(|| unsafe { start(task, group, fn_, arg, Some(&read_options(options)?)) })
}

/// Like `cw_task_start`, for a protothread.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn cw_task_start_pt(
    task: *mut *mut cw_task,
    group: *mut cw_group,
    step: cw_task_fn,
    state: *mut c_void,
) -> c_int {
    // SAFETY: the module's contract.
    boundary(|| unsafe { start(task, group, step, state, None) })
}

/// Cancels this task alone. It does nothing to one that has ended.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn cw_task_cancel(task: *mut cw_task) -> c_int {
    // SAFETY: the module's contract.
    boundary(|| unsafe { handle(task) }.map(|task| task.cancel()))
}

/// Returns 1 if the task has ended, and 0 if not.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn cw_task_has_ended(task: *const cw_task) -> c_int {
    // SAFETY: the module's contract.
    boundary(|| unsafe { handle(task) }.map(|task| c_int::from(task.has_ended())))
}

/// Waits for the task to end, stores what it returned in `result`, frees the handle and returns 0. Any
/// task on its thread may, except that one (`CW_ESTATE`).
///
/// If the wait is cancelled, the task is unaffected and the handle must still be joined or detached.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn cw_task_join(task: *mut cw_task, result: *mut c_int) -> c_int {
    // SAFETY: the module's contract.
    boundary(|| unsafe {
        put(result, handle(task)?.join()?);
        release(task).map(drop)
    })
}

/// Frees the handle, and makes the task an ordinary one of its group. If it has failed already, the error
/// hook is told. Tasks that are joining it get `CW_ECLOSED`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn cw_task_detach(task: *mut cw_task) -> c_int {
    // SAFETY: the module's contract.
    boundary(|| unsafe { release(task) }.map(|task| task.detach()))
}
