//! Every system call. Each family of systems has a folder, and offers the crate the same items.

#[cfg(feature = "runtime")]
pub(crate) mod socket;
#[cfg(feature = "runtime")]
mod symbol;
#[cfg(feature = "runtime")]
pub(crate) mod path_info;
#[cfg(unix)]
mod unix;
#[cfg(windows)]
mod windows;

pub(crate) use family::*;
#[cfg(unix)]
use unix as family;
#[cfg(windows)]
use windows as family;

/// The error for the code in an `io::Error`, which on Unix is an `errno`.
#[cfg(unix)]
#[inline]
pub(crate) fn from_os_code(code: i32) -> crate::Error {
    crate::Error::from_errno(code)
}

/// Undoes [`from_os_code`].
#[cfg(unix)]
#[inline]
pub(crate) fn to_os_code(error: crate::Error) -> Option<i32> {
    error.errno()
}
