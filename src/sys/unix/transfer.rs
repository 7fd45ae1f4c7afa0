//! Moving bytes through stream sockets, pipes and devices, without blocking or raising SIGPIPE.

use super::handle::{BorrowedHandle, BorrowedSocket};
use super::poller::{Probe, READ};
use super::{check, os, sigpipe};
use crate::{Error, Result};
use std::io::IoSlice;
use std::mem;
use std::os::fd::{AsFd, AsRawFd};

/// A socket may be in blocking mode, for the sake of another process that shares it.
pub(super) const SEND_FLAGS: i32 = libc::MSG_DONTWAIT | libc::MSG_NOSIGNAL | MSG_NBIO;

#[cfg(not(target_os = "linux"))]
use os::socket::{MAX_TRANSFER, MSG_NBIO, with_limited};
#[cfg(target_os = "linux")]
const MSG_NBIO: i32 = 0;
#[cfg(target_os = "linux")]
const MAX_TRANSFER: usize = usize::MAX;

/// Linux shortens a long transfer by itself.
#[cfg(target_os = "linux")]
#[inline(always)]
fn with_limited<T>(parts: &[IoSlice<'_>], call: impl FnOnce(&[IoSlice<'_>]) -> T) -> T {
    call(parts)
}

/// How many of `length` bytes one call may be given.
#[inline(always)]
#[allow(
    clippy::unnecessary_min_or_max,
    reason = "only some systems have a limit"
)]
pub(super) fn limited(length: usize) -> usize {
    length.min(MAX_TRANSFER)
}

impl BorrowedSocket<'_> {
    #[inline(always)]
    pub(crate) fn receive(self, space: &mut [u8]) -> Result<usize> {
        let (fd, start) = (self.as_fd().as_raw_fd(), space.as_mut_ptr().cast());
        let length = limited(space.len());
        // SAFETY: the range is within `space`.
        Ok(check(unsafe { libc::recv(fd, start, length, libc::MSG_DONTWAIT) })? as usize)
    }

    #[inline(always)]
    pub(crate) fn send(self, data: &[u8]) -> Result<usize> {
        let (fd, start) = (self.as_fd().as_raw_fd(), data.as_ptr().cast());
        // SAFETY: the range is within `data`.
        Ok(check(unsafe { libc::send(fd, start, limited(data.len()), SEND_FLAGS) })? as usize)
    }

    pub(crate) fn send_parts(self, parts: &[IoSlice<'_>]) -> Result<usize> {
        // SAFETY: a zeroed message is valid. An `IoSlice` has the layout of an `iovec`, and the call
        // only reads the parts.
        let count = with_limited(parts, |parts| unsafe {
            let mut message = mem::zeroed::<libc::msghdr>();
            message.msg_iov = parts.as_ptr().cast_mut().cast();
            message.msg_iovlen = parts.len() as _;
            libc::sendmsg(self.as_fd().as_raw_fd(), &message, SEND_FLAGS)
        });
        Ok(check(count)? as usize)
    }

    /// Shows the peer the end of the stream.
    pub(crate) fn shutdown_write(self) -> Result<()> {
        // SAFETY: the call takes no pointer.
        match check(unsafe { libc::shutdown(self.as_fd().as_raw_fd(), libc::SHUT_WR) }) {
            Ok(_) | Err(Error::ENOTCONN) => Ok(()), // If the peer is gone, there is no one to tell.
            Err(error) => Err(error),
        }
    }
}

impl BorrowedHandle<'_> {
    /// Reads from a pipe or device that is in non-blocking mode. Zero is the end, a terminal's too.
    pub(crate) fn receive(self, space: &mut [u8]) -> Result<usize> {
        let (fd, start) = (self.as_fd().as_raw_fd(), space.as_mut_ptr().cast());
        // SAFETY: the range is within `space`.
        match check(unsafe { libc::read(fd, start, limited(space.len())) }) {
            Err(Error::EIO) if self.is_terminal_at_end() => Ok(0),
            count => Ok(count? as usize),
        }
    }

    /// Whether a read's `EIO` meant that a terminal's other side has been closed. A background job
    /// that may not read its terminal gets `EIO` too, and that is an error.
    #[cold]
    fn is_terminal_at_end(self) -> bool {
        let fd = self.as_fd();
        let mut probe = [Probe::new(fd.as_raw_fd().into(), READ)];
        // SAFETY: the call takes no pointer. A terminal that has hung up answers it with `EIO`.
        let is_terminal =
            unsafe { libc::isatty(fd.as_raw_fd()) } == 1 || Error::last_os_error() == Error::EIO;
        os::descriptor::is_terminal_master(fd)
            || is_terminal && Probe::ask(&mut probe).is_ok() && probe[0].has_hung_up()
    }

    /// Writes to a pipe or device that is in non-blocking mode.
    pub(crate) fn send_parts(self, parts: &[IoSlice<'_>]) -> Result<usize> {
        let fd = self.as_fd().as_raw_fd();
        let write = |parts: &[IoSlice<'_>]| {
            // SAFETY: an `IoSlice` has the layout of an `iovec`, and the call only reads the parts.
            check(unsafe { libc::writev(fd, parts.as_ptr().cast(), parts.len() as _) })
        };
        Ok(sigpipe::suppressed(fd, || with_limited(parts, write))? as usize)
    }
}
