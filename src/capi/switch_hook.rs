//! Switch hooks.

use super::boundary;
use crate::Error;
use crate::inspect::{SwitchKind, add_switch_hook};
use std::ffi::{c_int, c_void};
use std::ptr;

/// For a switch hook: the task is about to start or to go on.
pub const CW_SWITCH_ENTER: c_int = 0;
/// For a switch hook: the task has given way, and will be entered again.
pub const CW_SWITCH_LEAVE: c_int = 1;
/// For a switch hook: the task's function has returned.
pub const CW_SWITCH_FINISH: c_int = 2;

/// Receives a task's number and a `CW_SWITCH_*`. It runs on the task's thread, outside any task.
pub type cw_switch_hook =
    Option<unsafe extern "C" fn(context: *mut c_void, task: u64, kind: c_int)>;

/// Has `hook` called before and after each turn of a task, on every loop that starts from now on, in
/// any thread. It cannot be removed. Hooks are called in the order that they were added before a turn,
/// and in reverse after it.
///
/// Returns `CW_ESTATE` if this thread's loop has started, since that would not call it.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn cw_switch_hook_add(hook: cw_switch_hook, context: *mut c_void) -> c_int {
    let context = context.expose_provenance();
    boundary(|| {
        let hook = hook.ok_or(Error::INVAL)?;
        add_switch_hook(move |switch| {
            let kind = match switch.kind {
                SwitchKind::Enter => CW_SWITCH_ENTER,
                SwitchKind::Leave => CW_SWITCH_LEAVE,
                SwitchKind::Finish => CW_SWITCH_FINISH,
            };
            // SAFETY: the caller vouched for the hook and its context, on any thread and for good.
            unsafe { hook(ptr::with_exposed_provenance_mut(context), switch.task, kind) }
        })
    })
}
