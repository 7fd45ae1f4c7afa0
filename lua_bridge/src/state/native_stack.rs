//! Native stacks of the size that Lua needs.
//!
//! Almost any call of Lua's may run a script's code: a finalizer, or an error's `__tostring`. So all
//! that is done for a host moves here first, however small the caller's own stack is.

use super::error::{Error, Result, explain};
use crate::sys;
use std::ffi::c_void;
use std::ptr::null_mut;

pub(crate) fn options() -> sys::cw_options {
    // SAFETY: zero is the default for every option, and asking for the size has no conditions.
    let (mut options, stack_size) =
        unsafe { (std::mem::zeroed::<sys::cw_options>(), sys::cwl_stack_size()) };
    options.size = size_of::<sys::cw_options>();
    options.stack_size = stack_size;
    options.name = c"lua".as_ptr();
    options
}

/// Runs `body` on such a stack. It fails, without running it, if there is none to be had.
pub(crate) fn run<T, F: FnOnce() -> T>(body: F) -> Result<T> {
    unsafe extern "C" fn start<T, F: FnOnce() -> T>(
        _: *mut sys::cw_coro,
        exchange: *mut c_void,
    ) -> *mut c_void {
        // SAFETY: the resumer lends it until the coroutine is done.
        let (body, result) = unsafe { &mut *exchange.cast::<(Option<F>, Option<T>)>() };
        *result = body.take().map(|body| body());
        null_mut()
    }
    let mut exchange: (Option<F>, Option<T>) = (Some(body), None);
    let mut coroutine = null_mut();
    // SAFETY: the coroutine runs to its end here, so `exchange` outlives it.
    let status = unsafe {
        let argument = (&raw mut exchange).cast();
        let status = sys::cw_coro_create(&mut coroutine, Some(start::<T, F>), argument, &options());
        if status == 0 {
            // A function of the host's could yield it; there is nobody to yield to.
            while sys::cw_coro_resume(coroutine, null_mut(), null_mut()) == sys::CW_YIELDED {}
            sys::cw_coro_destroy(coroutine);
        }
        status
    };
    exchange
        .1
        .ok_or_else(|| Error::Misuse(explain(status, Some("no stack for Lua"))))
}
