//! A pipe through which the kernel moves bytes from one socket, pipe or file to another.

use super::handle::{BorrowedHandle, BorrowedSource, OwnedHandle};
use super::{os, pipe, sigpipe, uninterrupted};
use crate::{Error, Result};
use std::os::fd::{AsFd, AsRawFd};
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

pub(crate) use os::splice::IS_AVAILABLE;

/// The largest that Linux allows by default. The fewer the calls, the less each byte costs.
const CAPACITY: usize = 1 << 20;
/// The most that a process has at once. Linux gives a user 64 MiB of pipes, after which every new pipe of
/// any of that user's programs is tiny.
const MAX_OPEN: usize = 32;
static OPEN: AtomicUsize = AtomicUsize::new(0);

pub(crate) struct SplicePipe {
    reader: OwnedHandle,
    writer: OwnedHandle,
}

/// Whether a splice failed because of the kind of its source or target, so that a read or write may not.
pub(crate) fn is_refusal(error: Error) -> bool {
    matches!(
        error,
        Error::EINVAL | Error::ENOSYS | Error::EOPNOTSUPP | Error::EPERM
    )
}

impl SplicePipe {
    /// `None` if no pipe is to be had at present.
    pub(crate) fn open() -> Option<SplicePipe> {
        if OPEN.load(Relaxed) >= MAX_OPEN {
            return None;
        }
        let [reader, writer] = pipe::open().ok()?;
        // A pipe that keeps its first size works too, with more calls.
        let _ = os::splice::resize(writer.as_fd(), CAPACITY);
        OPEN.fetch_add(1, Relaxed);
        Some(SplicePipe { reader, writer })
    }

    /// Moves bytes in from a pipe, or from a socket that is in non-blocking mode.
    pub(crate) fn fill(&self, source: BorrowedSource<'_>, most: usize) -> Result<usize> {
        os::splice::splice(source.as_fd(), None, self.writer.as_fd(), most)
    }

    /// Moves bytes in from `offset` in a file. It may block for the disk.
    pub(crate) fn fill_at(
        &self,
        file: BorrowedHandle<'_>,
        offset: u64,
        most: usize,
    ) -> Result<usize> {
        let (offset, writer) = (Some(offset as i64), self.writer.as_fd());
        uninterrupted(|| os::splice::splice(file.as_fd(), offset, writer, most))
    }

    /// Moves bytes out to a pipe, or to a socket that is in non-blocking mode. The pipe must hold
    /// `most` bytes. It raises no SIGPIPE.
    pub(crate) fn drain(&self, target: BorrowedSource<'_>, most: usize) -> Result<usize> {
        let splice = || os::splice::splice(self.reader.as_fd(), None, target.as_fd(), most);
        // A splice that meets a closed target part of the way raises the signal, and returns its count.
        let may_have_raised =
            |sent: &Result<usize>| *sent != Ok(most) && *sent != Err(Error::EAGAIN);
        sigpipe::suppressed_if(target.as_fd().as_raw_fd(), splice, may_have_raised)
    }

    /// Copies bytes out. The pipe must hold some.
    pub(crate) fn read(&self, space: &mut [u8]) -> Result<usize> {
        self.reader.borrowed().receive(space)
    }
}

impl Drop for SplicePipe {
    fn drop(&mut self) {
        OPEN.fetch_sub(1, Relaxed);
    }
}
