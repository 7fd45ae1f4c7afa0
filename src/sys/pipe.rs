//! Making pipes, and the blocking mode of pipes, terminals and devices.

use super::descriptor::{self, LAST_STANDARD, control, flags};
use super::fork;
use super::handle::{BorrowedHandle, OwnedHandle, OwnedSource};
use crate::Result;
use std::os::fd::{AsFd, AsRawFd};
use std::sync::atomic::{AtomicU64, Ordering::SeqCst};

/// The reading and the writing end of a new pipe. Both block.
pub(crate) fn open() -> Result<[OwnedHandle; 2]> {
    Ok(descriptor::pipe()?.map(Into::into))
}

/// A handle that discards what is written to it.
pub(crate) fn null_device() -> Result<OwnedHandle> {
    descriptor::open(c"/dev/null", libc::O_WRONLY, 0).map(Into::into)
}

impl BorrowedHandle<'_> {
    /// Whether it is the process's standard input, output or error.
    pub(crate) fn is_standard(self) -> bool {
        self.as_fd().as_raw_fd() <= LAST_STANDARD
    }

    pub(crate) fn is_write_only(self) -> Result<bool> {
        Ok(flags(self.as_fd())? & libc::O_ACCMODE == libc::O_WRONLY)
    }

    pub(crate) fn is_nonblocking(self) -> Result<bool> {
        descriptor::is_nonblocking(self.as_fd())
    }

    pub(crate) fn set_nonblocking(self, nonblocking: bool) -> Result<()> {
        descriptor::set_nonblocking(self.as_fd(), nonblocking)
    }

    /// Opens a pipe or a terminal again, non-blocking, with a mode that no one else shares. Anything
    /// else might come back as a different object, and gets `None`.
    pub(crate) fn reopen(self) -> Option<OwnedHandle> {
        descriptor::reopen(self.as_fd()).map(Into::into)
    }

    /// Puts the handle in non-blocking mode for the length of `call` alone.
    pub(crate) fn while_nonblocking<T>(self, call: impl FnOnce() -> Result<T>) -> Result<T> {
        let _lock = ModeLock::acquire();
        let (fd, before) = (self.as_fd(), flags(self.as_fd())?);
        if before & libc::O_NONBLOCK != 0 {
            return call();
        }
        control(fd, libc::F_SETFL, before | libc::O_NONBLOCK)?;
        let result = call();
        // The call's bytes have moved, so its result stands. The same request has just succeeded.
        let _ = control(fd, libc::F_SETFL, before);
        result
    }
}

/// Keeps one thread from restoring blocking mode under another's call. It is held for a few system
/// calls that do not block, so waiting for it only yields.
struct ModeLock;

/// Zero, or one more than the holder's fork generation: a child ignores a lock of its parent's.
static MODE_LOCK: AtomicU64 = AtomicU64::new(0);

impl ModeLock {
    fn acquire() -> ModeLock {
        let own = u64::from(fork::generation()) + 1;
        while MODE_LOCK.swap(own, SeqCst) == own {
            std::thread::yield_now();
        }
        ModeLock
    }
}

impl Drop for ModeLock {
    fn drop(&mut self) {
        MODE_LOCK.store(0, SeqCst);
    }
}

impl OwnedHandle {
    /// Closes what the handle stands for, and has its number stand for `other`'s object instead.
    pub(crate) fn replace(&self, other: OwnedHandle) -> Result<()> {
        // SAFETY: the descriptor is this value's own.
        unsafe { descriptor::replace(self.as_fd().as_raw_fd(), other.into()) }
    }
}

impl OwnedSource {
    /// See [`OwnedHandle::replace`].
    pub(crate) fn replace(&self, other: OwnedHandle) -> Result<()> {
        // SAFETY: the descriptor is this value's own.
        unsafe { descriptor::replace(self.as_fd().as_raw_fd(), other.into()) }
    }
}
