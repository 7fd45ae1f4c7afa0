//! The per-thread exception state of Microsoft's C++ runtime, which Rust's panics use too.
//!
//! The runtime keeps the exception that is being handled, a count of those in flight, and a chain of
//! the catch blocks under way. It ends the process if a block that is left is not in that chain. Only
//! the runtime's exported functions are used here, since its record has no fixed layout or address.

use std::ffi::{c_int, c_void};
use std::ptr::null_mut;

/// A link of the chain. The runtime keeps one on the stack for each catch block.
#[repr(C)]
struct FrameInfo {
    exception: *mut c_void,
    next: *mut FrameInfo,
}

unsafe extern "C" {
    safe fn __current_exception() -> *mut *mut c_void;
    safe fn __current_exception_context() -> *mut *mut c_void;
    safe fn __processing_throw() -> *mut c_int;
    /// Makes `link` the chain's head. The old head follows it, if that is higher on the stack.
    fn _CreateFrameInfo(link: *mut FrameInfo, exception: *mut c_void) -> *mut FrameInfo;
    /// Makes what follows `link` the chain's head.
    fn _FindAndUnlinkFrame(link: *mut FrameInfo);
}

/// Whether this thread is throwing or handling an exception.
#[inline]
pub(crate) fn has_exceptions() -> bool {
    // SAFETY: both point to this thread's state.
    unsafe { !__current_exception().read().is_null() || __processing_throw().read() != 0 }
}

/// Runs `switch` with the thread's state empty, and puts it back when that returns, on whichever thread.
pub(crate) fn set_aside(switch: &mut dyn FnMut()) {
    // SAFETY: the pointers are to the calling thread's state. The chain that is put back is in the
    // caller's frames, which have not been left.
    unsafe {
        let exception = __current_exception().replace(null_mut());
        let context = __current_exception_context().replace(null_mut());
        let in_flight = __processing_throw().replace(0);
        let chain = replace_chain(null_mut());
        switch();
        replace_chain(chain);
        __processing_throw().write(in_flight);
        __current_exception_context().write(context);
        __current_exception().write(exception);
    }
}

/// # Safety
/// `chain` is null, or a chain in the caller's frames.
unsafe fn replace_chain(chain: *mut FrameInfo) -> *mut FrameInfo {
    let mut link = FrameInfo {
        exception: null_mut(),
        next: null_mut(),
    };
    let link = &raw mut link;
    // SAFETY: the link is in the chain only between the two calls.
    unsafe {
        _CreateFrameInfo(link, null_mut());
        let old = (&raw mut (*link).next).replace(chain);
        _FindAndUnlinkFrame(link);
        old
    }
}
