//! `cw.timeout`, `cw.shield` and `cw.cancelled`: cancellation scopes around a function.

use crate::call::{Invoke, Wait};
use crate::frame::{Frame, Function};
use crate::state::{Error, Result};
use crate::sys;
use std::ffi::c_int;

pub(super) const FUNCTIONS: &[Function] = &[
    Function::new("cancelled", |frame| {
        frame.push_results(sys::task_cancelled())
    }),
    Function::new("shield", |frame| scoped(frame, true)),
    Function::new("timeout", |frame| scoped(frame, false)),
];

fn scoped(frame: &Frame, shielded: bool) -> Result<c_int> {
    let timeout = frame.duration(1)?;
    frame.callable(2)?;
    let (outcome, exit) = frame.as_task(|call| {
        let mut scope = std::ptr::null_mut();
        let flags = if shielded { sys::CW_SHIELD as u32 } else { 0 };
        // SAFETY: `scope` is valid for writing.
        frame.check_or_raise(unsafe { sys::cw_scope_enter(&mut scope, timeout, flags) })?;
        let scopes = &frame.state().scopes;
        // SAFETY: it is removed before the scope is exited.
        let key = shielded.then(|| unsafe { scopes.insert(scope) });
        let outcome = call
            .interrupt
            .in_scope(|| frame.call(2, frame.arguments_from(3)));
        key.inspect(|&key| scopes.remove(key));
        // SAFETY: entered above, on this stack.
        Ok((outcome, unsafe { sys::cw_scope_exit(scope) }))
    })?;
    match (outcome, exit) {
        (Ok(count), 0) => frame.prepend_result(true, count),
        (Ok(_) | Err(Error::Cancelled), sys::CW_ETIMEDOUT) => frame.push_results(false),
        // Raised by the script or by a hook, so that no wait was cut short to say whose it is.
        (Err(Error::Cancelled), 0) if shielded || !sys::task_cancelled() => {
            frame.push_results(false)
        }
        (Ok(_) | Err(Error::Cancelled), 0 | sys::CW_ECANCELED) => Err(Error::Cancelled),
        (Ok(_), failure) => frame.check_or_raise(failure),
        (Err(error), _) => Err(error),
    }
}
