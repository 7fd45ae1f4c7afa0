//! What the bridge needs of the operating system and the C library.

#[cfg_attr(unix, path = "unix/os.rs")]
#[cfg_attr(windows, path = "windows/os.rs")]
mod system;

use std::ffi::c_char;

pub(crate) use libc::{
    EBADF, ECANCELED, EMFILE, ENFILE, ENOBUFS, ENOENT, ENOMEM, O_APPEND, O_CREAT, O_EXCL, O_RDONLY,
    O_RDWR, O_TRUNC, O_WRONLY, SEEK_CUR, SEEK_END, SEEK_SET, SIGTERM,
};
pub(crate) use system::*;

/// # Safety
/// `text` is null or from `malloc`, and is not used again.
pub(crate) unsafe fn free(text: *mut c_char) {
    // SAFETY: the caller's promise.
    unsafe { libc::free(text.cast()) }
}
