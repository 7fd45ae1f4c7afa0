//! Task-local storage.

use super::offload::cw_release_fn;
use super::{boundary, required};
use crate::runtime::Task;
use std::cell::Cell;
use std::ffi::{c_int, c_void};
use std::rc::Rc;

struct Local {
    value: *mut c_void,
    destructor: Cell<cw_release_fn>,
}

impl Drop for Local {
    fn drop(&mut self) {
        // SAFETY: whoever stored the value vouched for its destructor.
        self.destructor
            .get()
            .inspect(|destroy| unsafe { destroy(self.value) });
    }
}

fn find(key: *const c_void) -> Option<Rc<Local>> {
    Task::with_current(|task| task.local(key.addr())).ok()?
}

/// Gives the calling task a `value` under `key`, which is the address of any static variable. NULL
/// removes the value. A new task has none.
///
/// `destructor(value)` is called when another value replaces it, or else when the task has ended, last
/// set first. There it runs outside any task, so it cannot wait. `destructor` may be NULL.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn cw_task_local_set(
    key: *const c_void,
    value: *mut c_void,
    destructor: cw_release_fn,
) -> c_int {
    boundary(|| {
        let id = required(key.cast_mut())?.addr();
        if let Some(same) = find(key).filter(|old| old.value == value) {
            same.destructor.set(destructor);
        } else {
            // Made only once there is a task: a call that fails runs no destructor.
            let destructor = Cell::new(destructor);
            let new = || (!value.is_null()).then(|| Rc::new(Local { value, destructor }) as _);
            Task::with_current(|task| task.replace_local(id, new()))?;
        }
        Ok(())
    })
}

/// The calling task's value under `key`. It is NULL if there is none, or no task.
#[unsafe(no_mangle)]
pub extern "C" fn cw_task_local_get(key: *const c_void) -> *mut c_void {
    find(key).map_or(std::ptr::null_mut(), |local| local.value)
}
