//! The functions of `<coweave/tls.h>`, which has their documentation.
//!
//! All have the same contract, which each `SAFETY` note rests on: a pointer is null, or is valid for what
//! the header says, and a handle has not been freed.

#![allow(non_camel_case_types, clippy::missing_safety_doc)]

mod config;
mod core;
mod handshake;
mod transport;

use crate::code::{self, Result};
use std::ffi::{CStr, c_char};

unsafe fn text<'a>(text: *const c_char) -> Option<&'a CStr> {
    // SAFETY: the module's contract.
    (!text.is_null()).then(|| unsafe { CStr::from_ptr(text) })
}

/// Checks a struct that starts with its size, and may be from a later version of the header. Fields
/// that this one does not know must be zero. As in the core, a size of zero is the present one.
unsafe fn growable<'a, T>(pointer: *const T) -> Result<&'a T> {
    // SAFETY: the module's contract; no more is read than the size says there is.
    unsafe {
        let size = match *pointer.cast::<usize>().as_ref().ok_or(code::INVAL)? {
            0 => size_of::<T>(),
            size => size,
        };
        if !(size_of::<T>()..=4096).contains(&size) {
            return Err(code::INVAL);
        }
        let newer = &std::slice::from_raw_parts(pointer.cast::<u8>(), size)[size_of::<T>()..];
        (newer.iter().all(|&byte| byte == 0))
            .then(|| &*pointer)
            .ok_or(code::INVAL)
    }
}
