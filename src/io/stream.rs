//! The safe stream.

use super::backend::Backend;
use super::raw_stream::RawStream;
use crate::{Error, Result, Sides};
use std::io::{IoSlice, SeekFrom};
use std::ops::Deref;
#[cfg(unix)]
use std::os::fd::{AsFd, BorrowedFd};
#[cfg(windows)]
use std::os::windows::io::{AsHandle, AsSocket, BorrowedHandle, BorrowedSocket};
use std::rc::Rc;
use std::{fmt, io};

/// A stream of bytes: a connection, one end of a pipe, a file, or a [`Transport`](crate::Transport)
/// of your own. Dropping it closes it.
///
/// Several tasks may use one at once: they take turns, and their writes do not interleave.
///
/// ```
/// use std::io::{BufRead, Write};
///
/// let (reader, mut writer) = coweave::stream_pair()?;
/// let lines = coweave::run(|| {
///     write!(writer, "one\ntwo")?;
///     drop(writer);
///     Ok(reader.lines().collect::<Result<Vec<_>, _>>()?)
/// })?;
/// assert_eq!(lines, ["one", "two"]);
/// # Ok::<(), coweave::Error>(())
/// ```
pub struct Stream(pub(crate) Rc<RawStream>);

/// A write that failed, perhaps part of the way.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct WriteError {
    /// Why it failed.
    pub error: Error,
    /// How many bytes went out before that.
    pub count: usize,
}

impl Stream {
    /// Waits for some bytes, and returns how many. Zero is the end of the stream. An empty
    /// `buffer` fails with [`Error::INVAL`].
    pub fn read(&self, buffer: &mut [u8]) -> Result<usize> {
        self.0.read(buffer)
    }

    /// Waits for the next line, and returns it without its LF or CRLF. The last line needs no
    /// ending, and after it comes `None`.
    ///
    /// A line of more than `limit` bytes fails with [`Error::TOOLONG`], and stays unread.
    pub fn read_line(&self, limit: usize) -> Result<Option<Vec<u8>>> {
        self.0.read_line(limit, |line| {
            let mut copy = Vec::new();
            copy.try_reserve_exact(line.len())?;
            copy.extend_from_slice(line);
            Ok(copy)
        })
    }

    /// Writes all of `data`.
    pub fn write(&self, data: &[u8]) -> Result<(), WriteError> {
        self.write_parts(&[data])
    }

    /// Writes all of `parts`, as one [`write`](Self::write) of them joined together would.
    pub fn write_vectored(&self, parts: &[IoSlice<'_>]) -> Result<(), WriteError> {
        self.write_parts(parts)
    }

    /// Waits for room, writes as much of `data` as fits, and returns how much that was. A deadline can
    /// then follow a slow reader's progress.
    pub fn write_some(&self, data: &[u8]) -> Result<usize, WriteError> {
        let mut count = 0;
        let written = self.0.write_some(data, &mut count);
        (written.map(|()| count)).map_err(|error| WriteError { error, count })
    }

    /// The `async` form of [`write_some`](Self::write_some).
    pub async fn write_some_async(&self, data: &[u8]) -> Result<usize, WriteError> {
        let mut count = 0;
        let written = crate::runtime::awaited(|| self.0.write_some(data, &mut count)).await;
        (written.map(|()| count)).map_err(|error| WriteError { error, count })
    }

    fn write_parts(&self, parts: &[impl Deref<Target = [u8]>]) -> Result<(), WriteError> {
        let mut count = 0;
        self.0
            .write(parts, &mut count)
            .map_err(|error| WriteError { error, count })
    }

    /// Makes present and future waits on `sides` fail with [`Error::CLOSED`]. Shutting the writing
    /// side shows the peer the end of the stream.
    ///
    /// It waits only for a [`Transport`](crate::Transport) that has something to send and no room.
    /// Where it cannot, it fails with [`Error::WOULDBLOCK`], and may be repeated.
    pub fn shutdown(&self, sides: Sides) -> Result<()> {
        self.0.shutdown(sides.0)
    }

    /// The `async` form of [`shutdown`](Self::shutdown).
    pub async fn shutdown_async(&self, sides: Sides) -> Result<()> {
        crate::runtime::awaited(|| self.shutdown(sides)).await
    }

    /// Moves a file's position, and returns it, counted from the start. Any other stream fails with
    /// `ESPIPE`.
    pub fn seek(&self, target: SeekFrom) -> Result<u64> {
        self.0.seek(target)
    }

    /// A file's size in bytes. Any other stream fails with `ESPIPE`.
    pub fn size(&self) -> Result<u64> {
        self.0.size()
    }

    /// Waits until what was written to a file is on the disk. Any other stream fails with `ESPIPE`.
    pub fn sync(&self) -> Result<()> {
        self.0.sync()
    }

    /// Closes the stream, and returns any failure of that or of an earlier write that no call has
    /// reported. Dropping it hands such a failure to the [error hook](crate::set_error_hook).
    pub fn close(self) -> Result<()> {
        self.0.close()
    }
}

impl RawStream {
    pub(super) fn take_write_failure(&self) -> io::Result<()> {
        (self.write_failure.take()).map_or(Ok(()), |error| Err(error.into()))
    }

    /// Makes `write` for [`io::Write`], which returns a count or a failure but never both.
    pub(super) fn write_as_std(
        &self,
        write: impl FnOnce() -> Result<usize, WriteError>,
    ) -> io::Result<usize> {
        self.take_write_failure()?;
        match write() {
            Ok(count) => Ok(count),
            Err(WriteError { error, count: 0 }) => Err(error.into()),
            Err(WriteError { error, count }) => {
                // The system reports some failures only once. The next wait finds these two itself.
                let is_lasting = matches!(error, Error::CANCELED | Error::CLOSED);
                self.write_failure.set((!is_lasting).then_some(error));
                Ok(count)
            }
        }
    }
}

/// It panics for a stream [in memory](crate::stream_pair_in_memory), and for any other transport that
/// is not layered on a stream with a descriptor.
#[cfg(unix)]
impl AsFd for Stream {
    fn as_fd(&self) -> BorrowedFd<'_> {
        let source = self.0.lend().expect("this stream has no descriptor");
        // SAFETY: only a call that consumes the stream closes its descriptor.
        unsafe { source.assume_open() }.into()
    }
}

/// It panics for a stream that is not a socket, or layered on one.
#[cfg(windows)]
impl AsSocket for Stream {
    fn as_socket(&self) -> BorrowedSocket<'_> {
        let source = self.0.lend().ok().filter(|source| source.is_socket());
        // SAFETY: only a call that consumes the stream closes its socket.
        unsafe { source.expect("this stream has no socket").assume_open() }
            .socket()
            .into()
    }
}

/// It panics for a stream [in memory](crate::stream_pair_in_memory), and for any other transport that
/// is not layered on a stream with a handle, and for a pipe whose writing end has been shut down. A
/// socket is a handle too.
#[cfg(windows)]
impl AsHandle for Stream {
    fn as_handle(&self) -> BorrowedHandle<'_> {
        let source = self.0.lend().expect("this stream has no handle");
        // SAFETY: only a call that consumes the stream closes its handle.
        unsafe { source.assume_open() }.handle().into()
    }
}

impl io::Read for &Stream {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        Ok(if buffer.is_empty() {
            0
        } else {
            Stream::read(self, buffer)?
        })
    }
}

impl io::Write for &Stream {
    fn write(&mut self, data: &[u8]) -> io::Result<usize> {
        (self.0).write_as_std(|| Stream::write(self, data).map(|()| data.len()))
    }

    fn flush(&mut self) -> io::Result<()> {
        self.0.take_write_failure()?;
        Ok(self.0.flush()?)
    }
}

impl io::Read for Stream {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        io::Read::read(&mut &*self, buffer)
    }
}

impl io::Write for Stream {
    fn write(&mut self, data: &[u8]) -> io::Result<usize> {
        io::Write::write(&mut &*self, data)
    }

    fn flush(&mut self) -> io::Result<()> {
        io::Write::flush(&mut &*self)
    }
}

/// It shares its buffer with [`Stream::read`] and [`Stream::read_line`].
impl io::BufRead for Stream {
    fn fill_buf(&mut self) -> io::Result<&[u8]> {
        self.0.read_ahead()?;
        // SAFETY: the result keeps the stream borrowed, and only calls on it free or change these
        // bytes. Starting a child may `discard` them, which does neither.
        Ok(unsafe { &*self.0.ahead.as_ptr() }.unread())
    }

    fn consume(&mut self, count: usize) {
        if let Backend::File(file) = &self.0.backend {
            file.consume_handed_over(count);
        }
        let mut ahead = self.0.ahead.borrow_mut();
        let count = count.min(ahead.unread().len());
        ahead.consume(count);
    }
}

impl io::Seek for Stream {
    fn seek(&mut self, target: SeekFrom) -> io::Result<u64> {
        Ok(self.0.seek(target)?)
    }
}

impl fmt::Debug for Stream {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Stream")
            .field(&self.0.endpoint.raw().ok())
            .finish()
    }
}

impl fmt::Display for WriteError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} after {} bytes", self.error, self.count)
    }
}

impl std::error::Error for WriteError {
    fn source(&self) -> Option<&(dyn std::error::Error + 'static)> {
        Some(&self.error)
    }
}

impl From<WriteError> for io::Error {
    /// If some bytes went out, the result holds the `WriteError`, so that the count is not lost.
    fn from(failure: WriteError) -> io::Error {
        match failure.count {
            0 => failure.error.into(),
            _ => io::Error::new(failure.error.io_kind(), failure),
        }
    }
}

impl From<WriteError> for Error {
    fn from(failure: WriteError) -> Error {
        failure.error
    }
}
