//! A pointer of the caller's that the library owns for a while.

use super::offload::cw_release_fn;
use std::ffi::c_void;

/// The pointer, and what releases it when this is dropped.
pub(super) struct Argument(*mut c_void, cw_release_fn);

// SAFETY: it is moved to another thread only by functions whose caller hands it over on purpose.
unsafe impl Send for Argument {}

impl Argument {
    /// # Safety
    /// `release`, if any, may be called with `pointer`, on any thread that the result is moved to.
    pub(super) unsafe fn new(pointer: *mut c_void, release: cw_release_fn) -> Argument {
        Argument(pointer, release)
    }

    pub(super) fn get(&self) -> *mut c_void {
        self.0
    }

    /// Makes it the caller's again, so that it is not released.
    pub(super) fn give_back(&mut self) {
        self.1 = None;
    }
}

impl Drop for Argument {
    fn drop(&mut self) {
        // SAFETY: by the contract of `new`.
        self.1.inspect(|release| unsafe { release(self.0) });
    }
}
