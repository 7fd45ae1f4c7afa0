//! Making pipes, and the blocking mode of pipes, terminals and devices.

use super::descriptor::{self, LAST_STANDARD, control, flags};
use super::handle::{BorrowedHandle, OwnedHandle, OwnedSource};
use crate::Result;
use std::os::fd::{AsFd, AsRawFd};

pub(crate) use super::pipe_driver::Driver;

/// The reading and the writing end of a new pipe. Both block.
pub(crate) fn open() -> Result<[OwnedHandle; 2]> {
    Ok(descriptor::pipe()?.map(Into::into))
}

/// A child's end of a new pipe, and then the parent's.
#[inline]
pub(crate) fn open_for_child(child_reads: bool) -> Result<[OwnedHandle; 2]> {
    let [reader, writer] = open()?;
    Ok(match child_reads {
        true => [reader, writer],
        false => [writer, reader],
    })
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
        let flags = flags(self.as_fd())?;
        #[cfg(not(target_os = "linux"))]
        if super::os::descriptor::is_marked_for_writing(self.as_fd(), flags)? {
            return Ok(true);
        }
        Ok(flags & libc::O_ACCMODE == libc::O_WRONLY)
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
