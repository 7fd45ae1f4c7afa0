//! Unix. What only one system has stays in its own folder here; they all have nearly the same items.
//! What macOS and FreeBSD share is in `bsd`.

#[cfg(feature = "runtime")]
pub(crate) mod clock;
#[cfg(feature = "runtime")]
pub(crate) mod descriptor;
mod errno;
pub(crate) mod fault;
#[cfg(feature = "runtime")]
pub(crate) mod file;
#[cfg(any(target_env = "musl", target_os = "freebsd"))]
mod first_key;
#[cfg(feature = "runtime")]
pub(crate) mod fork;
#[cfg(feature = "runtime")]
pub(crate) mod fork_lock;
#[cfg(feature = "runtime")]
pub(crate) mod handle;
#[cfg(feature = "capi")]
pub(crate) mod library;
#[cfg(feature = "runtime")]
pub(crate) mod location;
pub(crate) mod memory;
#[cfg(feature = "runtime")]
mod page_cache;
#[cfg(feature = "runtime")]
pub(crate) mod path;
#[cfg(feature = "runtime")]
pub(crate) mod pipe;
#[cfg(feature = "runtime")]
mod pipe_driver;
#[cfg(feature = "runtime")]
pub(crate) mod poller;
#[cfg(feature = "runtime")]
pub(crate) mod process;
#[cfg(feature = "runtime")]
pub(crate) mod signal;
#[cfg(feature = "runtime")]
pub(crate) mod sleep;
#[cfg(feature = "runtime")]
pub(crate) mod socket;
#[cfg(feature = "runtime")]
pub(crate) mod splice;
#[cfg(feature = "runtime")]
#[cfg_attr(target_pointer_width = "32", path = "linux/status32.rs")]
mod status;
#[cfg(feature = "runtime")]
pub(crate) mod stderr;
#[cfg(feature = "runtime")]
pub(crate) mod thread;
pub(crate) mod thread_exit;
#[cfg(feature = "runtime")]
mod transfer;
pub(crate) mod unwind;

#[cfg(not(target_os = "linux"))]
mod bsd;
#[cfg_attr(target_os = "freebsd", path = "freebsd/mod.rs")]
#[cfg_attr(target_os = "linux", path = "linux/mod.rs")]
#[cfg_attr(target_os = "macos", path = "macos/mod.rs")]
mod os;
pub(crate) use errno::{UNKNOWN_ERRNO, errno_name};
#[cfg(target_os = "macos")]
pub(crate) use os::weak;
#[cfg(feature = "runtime")]
pub(crate) use os::{alarm, sigpipe};

use crate::{Error, Result};
#[cfg(target_os = "linux")]
use std::ffi::CStr;

/// Turns the -1 of a failed system call into its `errno`.
#[inline]
pub(crate) fn check<T: PartialEq + From<i8>>(result: T) -> Result<T> {
    if result == T::from(-1) {
        Err(Error::last_os_error())
    } else {
        Ok(result)
    }
}

/// Repeats a call that a signal has cut short.
#[cfg(feature = "runtime")]
pub(crate) fn uninterrupted<T>(mut call: impl FnMut() -> Result<T>) -> Result<T> {
    loop {
        match call() {
            Err(error) if error.errno() == Some(libc::EINTR) => {}
            done => return done,
        }
    }
}

#[cfg(not(target_os = "linux"))]
pub(crate) use bsd::errno_text;

/// The C library's description of an `errno` that it knows.
#[cfg(target_os = "linux")]
pub(crate) fn errno_text(errno: i32) -> Option<&'static CStr> {
    // SAFETY: for a known errno, `strerror` returns a constant string. Only for unknown ones does
    // it format into a buffer.
    os::is_errno(errno).then(|| unsafe { CStr::from_ptr(libc::strerror(errno)) })
}
