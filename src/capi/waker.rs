//! `cw_waker`.

use super::{boundary, counted};
use crate::runtime::WakeFlag;
use std::ffi::c_int;
use std::mem::ManuallyDrop;
use std::task::Wake;

/// Has one `cw_wait` polled again. Any thread may use it, though no signal handler.
pub struct cw_waker;

/// Has the wait polled again, or does nothing if it has ended. Change what the poll looks at first,
/// under a lock or atomically.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn cw_waker_wake(waker: *mut cw_waker) -> c_int {
    // SAFETY: the module's contract.
    boundary(|| unsafe { counted::<_, WakeFlag>(waker) }.map(|flag| flag.wake_by_ref()))
}

/// Frees the waker, without waking.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn cw_waker_release(waker: *mut cw_waker) -> c_int {
    boundary(|| {
        // SAFETY: the module's contract; the caller gives its count up.
        unsafe { counted::<_, WakeFlag>(waker) }
            .map(ManuallyDrop::into_inner)
            .map(drop)
    })
}
