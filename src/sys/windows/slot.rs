//! A word for each thread, which unlike a Rust thread-local is never destroyed.

use crate::{Error, Result};
use std::ffi::c_void;
use std::ptr;
use std::sync::atomic::{AtomicU32, Ordering::SeqCst};
use windows_sys::Win32::Foundation::{GetLastError, SetLastError};
use windows_sys::Win32::System::Threading::{
    TLS_OUT_OF_INDEXES, TlsAlloc, TlsFree, TlsGetValue, TlsSetValue,
};

/// It starts as null.
pub(super) struct Slot(AtomicU32);

impl Slot {
    pub(super) const fn new() -> Slot {
        Slot(AtomicU32::new(TLS_OUT_OF_INDEXES))
    }

    pub(super) fn allocate(&self) -> Result<()> {
        if self.0.load(SeqCst) != TLS_OUT_OF_INDEXES {
            return Ok(());
        }
        // SAFETY: an index is freed only if no one else has seen it.
        unsafe {
            let new = TlsAlloc();
            if new == TLS_OUT_OF_INDEXES {
                return Err(Error::NO_MEMORY);
            }
            if (self
                .0
                .compare_exchange(TLS_OUT_OF_INDEXES, new, SeqCst, SeqCst))
            .is_err()
            {
                TlsFree(new);
            }
        }
        Ok(())
    }

    /// It keeps the thread's last error, since an exception handler calls it too.
    #[inline]
    pub(super) fn get(&self) -> *mut c_void {
        match self.0.load(SeqCst) {
            TLS_OUT_OF_INDEXES => ptr::null_mut(),
            // SAFETY: the index is allocated.
            index => unsafe {
                let (error, value) = (GetLastError(), TlsGetValue(index));
                SetLastError(error);
                value
            },
        }
    }

    /// Returns whether it did.
    pub(super) fn set(&self, value: *const c_void) -> bool {
        let index = self.0.load(SeqCst);
        // SAFETY: the index is allocated.
        index != TLS_OUT_OF_INDEXES && unsafe { TlsSetValue(index, value) } != 0
    }
}

/// A slot that serves as a thread-local `Cell` of a number or a pointer.
#[cfg(all(feature = "runtime", target_env = "gnu"))]
pub(crate) mod typed {
    use super::{Slot, c_void, ptr};
    use std::marker::PhantomData;

    pub(crate) trait Word {
        fn from_word(word: *mut c_void) -> Self;
        fn into_word(self) -> *const c_void;
    }

    impl Word for u64 {
        fn from_word(word: *mut c_void) -> u64 {
            word.addr() as u64
        }

        fn into_word(self) -> *const c_void {
            ptr::without_provenance(self as usize)
        }
    }

    impl<T> Word for *const T {
        fn from_word(word: *mut c_void) -> Self {
            word.cast_const().cast()
        }

        fn into_word(self) -> *const c_void {
            self.cast()
        }
    }

    pub(crate) struct Local<T>(Slot, PhantomData<fn(T) -> T>);

    impl<T: Word> Local<T> {
        pub(crate) const fn new() -> Self {
            Local(Slot::new(), PhantomData)
        }

        #[inline]
        pub(crate) fn get(&self) -> T {
            T::from_word(self.0.get())
        }

        /// Like a Rust thread-local, it cannot do without its slot.
        pub(crate) fn set(&self, value: T) {
            let is_set = self.0.allocate().is_ok() && self.0.set(value.into_word());
            assert!(is_set, "no slot is left for a thread-local");
        }

        pub(crate) fn replace(&self, value: T) -> T {
            let old = self.get();
            self.set(value);
            old
        }
    }
}
