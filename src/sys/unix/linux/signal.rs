//! What a signal handler needs to wake the loops.

use crate::Result;
use crate::sys::{check, descriptor::above_standard};
use std::ffi::c_int;
use std::os::fd::{AsRawFd, FromRawFd, OwnedFd};

pub(crate) use libc::__errno_location as errno_location;

/// The highest signal number.
pub(crate) fn last() -> c_int {
    libc::SIGRTMAX()
}

/// An event counter.
pub(crate) struct Notifier(OwnedFd);

impl Notifier {
    pub(crate) fn new() -> Result<Notifier> {
        // SAFETY: the call takes no pointer, and the new descriptor is ours alone.
        unsafe {
            let fd = check(libc::eventfd(0, libc::EFD_CLOEXEC | libc::EFD_NONBLOCK))?;
            above_standard(OwnedFd::from_raw_fd(fd)).map(Notifier)
        }
    }

    /// A descriptor that gets an edge for reading at every [`notify`](Self::notify).
    pub(crate) fn open_source(&self) -> Result<OwnedFd> {
        Ok(self.0.try_clone()?)
    }

    /// A signal handler may call it.
    pub(crate) fn notify(&self) {
        let one = 1u64;
        // Not `write`, which other code replaces. ThreadSanitizer's cannot see the atomics that order
        // a handler after the descriptor's creation and before its closing, and would report a race.
        // SAFETY: the range is `one`'s.
        unsafe {
            let fd = libc::c_long::from(self.0.as_raw_fd());
            libc::syscall(libc::SYS_write, fd, &raw const one, size_of::<u64>())
        };
    }
}
