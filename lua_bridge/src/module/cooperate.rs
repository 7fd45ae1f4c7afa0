//! `cw.cooperate`: blocking calls of C modules as waits.

use crate::call::{Invoke, Wait};
use crate::frame::{Frame, Function};
use crate::state::Result;
use crate::sys;
use std::ffi::{c_int, c_void};

pub(super) const FUNCTIONS: &[Function] = &[Function::new("cooperate", cooperate)];

type Body = unsafe extern "C" fn(*mut c_void) -> c_int;

unsafe extern "C" {
    safe fn cwl_find_cooperate() -> Option<unsafe extern "C" fn(Body, *mut c_void) -> c_int>;
}

/// `closure` points to a `&mut dyn FnMut()`.
unsafe extern "C" fn call_closure(closure: *mut c_void) -> c_int {
    // SAFETY: `cooperate` passes one, which outlives the call.
    unsafe { (*closure.cast::<&mut dyn FnMut()>())() };
    0
}

fn cooperate(frame: &Frame) -> Result<c_int> {
    frame.callable(1)?;
    frame.as_task(|_| {
        let Some(cooperate) = cwl_find_cooperate() else {
            return frame.check_or_raise(sys::CW_ENOTREPLACED);
        };
        // These waits are hidden from the bridge, which cannot put LuaJIT right after them. Compiled
        // code would then run on another task's thread. The interpreter does not.
        // SAFETY: the thread is valid, and `as_task` refuses a finalizer, where LuaJIT would raise.
        unsafe { sys::cwl_compiler_stop(frame.lua()?) };
        let mut outcome = None;
        let mut body: &mut dyn FnMut() =
            &mut || outcome = Some(frame.call(1, frame.arguments_from(2)));
        // SAFETY: the argument suits the function, which returns a Lua error and does not raise it.
        let status = unsafe { cooperate(call_closure, (&raw mut body).cast()) };
        let count = outcome.unwrap_or(Ok(0))?;
        frame.check_or_raise(status).map(|_| count)
    })
}
