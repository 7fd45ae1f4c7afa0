//! `cw.timeout`, `cw.shield` and `cw.cancelled`: cancellation scopes around a function.

use crate::call::{Call, Invoke, Wait};
use crate::frame::{Frame, Function};
use crate::state::{Error, Result};
use crate::sys;
use std::ffi::c_int;

pub(super) const FUNCTIONS: &[Function] = &[
    Function::new("cancelled", cancelled),
    Function::new("shield", |frame| scoped(frame, true)),
    Function::new("timeout", |frame| scoped(frame, false)),
];

fn cancelled(frame: &Frame) -> Result<c_int> {
    let is_cancelled = sys::task_cancelled();
    if is_cancelled && let Some(call) = Call::current(frame.state()) {
        call.interrupt.note_asked();
    }
    frame.push_results(is_cancelled)
}

fn scoped(frame: &Frame, shielded: bool) -> Result<c_int> {
    let timeout = frame.duration(1)?;
    frame.callable(2)?;
    let mut is_over_limit = false;
    let (outcome, exit) = frame.as_task(|call| {
        let watch = call.shield_watch().filter(|_| shielded);
        // SAFETY: the call that opened the watch encloses this one, or waits for its task.
        frame.check_or_raise(watch.map_or(0, |watch| unsafe { watch.start() }))?;
        let has_expired = || watch.is_some_and(|watch| watch.has_expired());
        // Past the host's limit, a shield is a plain scope.
        let shielded = shielded && !has_expired();
        let mut scope = std::ptr::null_mut();
        let flags = if shielded { sys::CW_SHIELD as u32 } else { 0 };
        // SAFETY: `scope` is valid for writing.
        frame.check_or_raise(unsafe { sys::cw_scope_enter(&mut scope, timeout, flags) })?;
        let scopes = &frame.state().scopes;
        // SAFETY: it is removed from both before the scope is exited.
        let keys = shielded.then(|| unsafe {
            (
                scopes.insert(scope),
                watch.map(|watch| watch.shields.insert(scope)),
            )
        });
        let outcome = call
            .interrupt
            .in_scope(|| frame.call(2, frame.arguments_from(3)));
        if let Some((key, key_in_watch)) = keys {
            scopes.remove(key);
            watch
                .zip(key_in_watch)
                .inspect(|(watch, key)| watch.shields.remove(*key));
        }
        is_over_limit = has_expired();
        // SAFETY: entered above, on this stack.
        let exit = unsafe { sys::cw_scope_exit(scope) };
        (call.timeouts).set(call.timeouts.get() + u64::from(exit == sys::CW_ETIMEDOUT));
        Ok((outcome, exit))
    })?;
    match (outcome, exit) {
        (Err(Error::Cancelled), _) if is_over_limit => Err(Error::Cancelled),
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
