//! A pointer to one of the core's objects, which is freed when it is closed or dropped.

use super::core as sys;
use std::ffi::c_int;

/// The core's pointer in a handle, null once closed. Read it anew for each call of the core: a
/// wait, and a finalizer during any push, may close the handle.
pub(crate) struct Owned<T> {
    pointer: std::cell::Cell<*mut T>,
    release: unsafe extern "C" fn(*mut T) -> c_int,
}

impl<T> Owned<T> {
    /// # Safety
    /// `release` frees whatever is stored through `out`.
    pub unsafe fn new(release: unsafe extern "C" fn(*mut T) -> c_int) -> Owned<T> {
        Owned {
            pointer: std::cell::Cell::default(),
            release,
        }
    }

    /// For the out-parameter of the call that opens the resource.
    pub fn out(&self) -> *mut *mut T {
        self.pointer.as_ptr()
    }

    /// Passes the pointer to `call`, or returns `CW_ECLOSED`.
    pub fn with(&self, call: impl FnOnce(*mut T) -> c_int) -> c_int {
        if self.is_closed() {
            sys::CW_ECLOSED
        } else {
            call(self.pointer.get())
        }
    }

    /// For a call that takes many pointers. Null once closed.
    pub fn get(&self) -> *mut T {
        self.pointer.get()
    }

    /// Gives the pointer up without freeing it, which leaves this closed.
    pub fn take(&self) -> *mut T {
        self.pointer.take()
    }

    pub fn is_closed(&self) -> bool {
        self.pointer.get().is_null()
    }

    /// Frees the object, if that has not been done, and returns the core's status.
    pub fn try_close(&self) -> c_int {
        let pointer = self.pointer.take();
        if pointer.is_null() {
            return 0;
        }
        // SAFETY: the promise made to `new`; the pointer is gone from here.
        unsafe { (self.release)(pointer) }
    }

    /// For an object whose closing cannot fail.
    pub fn close(&self) {
        self.try_close();
    }
}

impl<T> Drop for Owned<T> {
    fn drop(&mut self) {
        self.close();
    }
}
