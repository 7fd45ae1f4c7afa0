//! Windows 10 and later, through `windows-sys`.

#[cfg(feature = "runtime")]
pub(crate) mod alarm;
#[cfg(feature = "runtime")]
pub(crate) mod clock;
#[cfg(feature = "runtime")]
mod console;
#[cfg(feature = "runtime")]
pub(crate) mod descriptor;
mod errno;
pub(crate) mod fault;
#[cfg(feature = "runtime")]
pub(crate) mod file;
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
mod module;
#[cfg(feature = "runtime")]
pub(crate) mod path;
#[cfg(feature = "runtime")]
pub(crate) mod pipe;
#[cfg(feature = "runtime")]
pub(crate) mod poller;
#[cfg(feature = "runtime")]
pub(crate) mod process;
#[cfg(feature = "runtime")]
pub(crate) mod signal;
#[cfg(feature = "runtime")]
pub(crate) mod sleep;
pub(crate) mod slot;
#[cfg(feature = "runtime")]
pub(crate) mod socket;
#[cfg(feature = "runtime")]
pub(crate) mod splice;
#[cfg(feature = "runtime")]
pub(crate) mod stderr;
#[cfg(feature = "runtime")]
pub(crate) mod thread;
pub(crate) mod thread_exit;
pub(crate) mod top_level;
#[cfg(feature = "runtime")]
mod transfer;
pub(crate) mod unwind;
#[cfg(target_env = "msvc")]
pub(crate) mod vcruntime;

pub(crate) use errno::{UNKNOWN_ERRNO, errno_name, errno_text, from_os_code, to_os_code};

use crate::{Error, Result};
use windows_sys::core::BOOL;

/// Turns the `FALSE` of a failed Win32 call into its error.
#[inline]
pub(crate) fn check(succeeded: BOOL) -> Result<()> {
    match succeeded {
        0 => Err(Error::last_os_error()),
        _ => Ok(()),
    }
}
