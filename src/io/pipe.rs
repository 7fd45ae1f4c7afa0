//! Streams on pipes, terminals and devices.
//!
//! Unlike a socket, these cannot be told not to block for one call: it is a mode, which every copy of
//! the handle shares, in other processes too. A shell or a child would be surprised to find it set.

use super::backend::Backend;
use super::raw_stream::RawStream;
use super::stream::Stream;
use crate::Result;
use crate::locked::Locked;
use crate::sys::handle::{BorrowedHandle, OwnedHandle};
use crate::sys::pipe;
use std::cell::RefCell;
use std::io::IoSlice;

/// The most that is read at once. A device such as `/dev/urandom` fills any buffer, however long that
/// takes.
const MAX_READ: usize = 1024 * 1024;

/// How calls are kept from blocking.
enum Mode {
    /// The stream's handle is non-blocking.
    Nonblocking,
    /// The stream's handle is standard input, output or error, and keeps its mode. Calls go to this
    /// second, non-blocking handle on the same object.
    Twin(OwnedHandle),
    /// The object cannot be opened again, so its shared mode is changed around each call.
    Shared,
}

pub(crate) struct Pipe(RefCell<Mode>);

impl Pipe {
    /// For a handle that is non-blocking.
    pub(crate) fn nonblocking() -> Pipe {
        Pipe(RefCell::new(Mode::Nonblocking))
    }

    /// For a handle that others may share. Their mode stays as it is.
    pub(super) fn adopt(handle: &OwnedHandle) -> Result<Pipe> {
        if handle.borrowed().is_nonblocking()? {
            return Ok(Pipe::nonblocking());
        }
        Ok(Pipe(RefCell::new(match handle.borrowed().reopen() {
            Some(twin) if handle.borrowed().is_standard() => Mode::Twin(twin),
            Some(private) => handle.replace(private).map(|()| Mode::Nonblocking)?,
            None => Mode::Shared,
        })))
    }

    /// Prepares for the handle to be put in blocking mode.
    pub(super) fn share_mode(&self) {
        let mut mode = self.0.borrow_mut();
        if matches!(*mode, Mode::Nonblocking) {
            *mode = Mode::Shared;
        }
    }

    fn without_blocking(
        &self,
        handle: BorrowedHandle<'_>,
        call: impl FnOnce(BorrowedHandle<'_>) -> Result<usize>,
    ) -> Result<usize> {
        /// Keeps one thread from restoring blocking mode under another's call.
        static CHANGING_MODE: Locked<()> = Locked::new(());
        match &*self.0.borrow() {
            Mode::Nonblocking => call(handle),
            Mode::Twin(twin) => call(twin.borrowed()),
            Mode::Shared => CHANGING_MODE.with(|()| handle.while_nonblocking(|| call(handle))),
        }
    }

    #[inline(never)]
    pub(super) fn receive(&self, handle: BorrowedHandle<'_>, space: &mut [u8]) -> Result<usize> {
        let length = space.len().min(MAX_READ);
        self.without_blocking(handle, |it| it.receive(&mut space[..length]))
    }

    #[inline(never)]
    pub(super) fn send(&self, handle: BorrowedHandle<'_>, parts: &[IoSlice<'_>]) -> Result<usize> {
        self.without_blocking(handle, |it| it.send_parts(parts))
    }

    /// A pipe's reader sees the end only when the writing end is closed. But the number has been
    /// lent out for the stream's life, so it is kept, with nothing behind it.
    pub(super) fn shutdown_write(&self, stream: &RawStream) -> Result<()> {
        let source = stream.endpoint.share()?;
        let handle = source.borrowed().handle();
        if handle.is_write_only()? {
            let nothing = pipe::null_device()?;
            stream.endpoint.registration.fail_borrowers();
            stream.endpoint.registration.unregister();
            source.replace(nothing)?;
            self.close_twin();
        }
        Ok(())
    }

    pub(super) fn close_twin(&self) {
        self.0.replace(Mode::Nonblocking);
    }
}

impl Stream {
    /// Takes over an end of a new pipe, whose mode no one shares.
    pub(crate) fn of_pipe(end: impl Into<OwnedHandle>) -> Result<Stream> {
        let end = end.into();
        end.borrowed().set_nonblocking(true)?;
        let backend = Backend::Pipe(Pipe::nonblocking());
        Ok(Stream(RawStream::new(end, backend)))
    }
}

/// Makes a pipe, and returns its reading and its writing end. It works outside a task too.
///
/// ```
/// let (reader, writer) = coweave::pipe()?;
/// drop(reader);
/// let refused = coweave::run(|| Ok(writer.write(b"anyone?")?));
/// assert_eq!(refused.unwrap_err().errno(), Some(libc::EPIPE));
/// # Ok::<(), coweave::Error>(())
/// ```
pub fn pipe() -> Result<(Stream, Stream)> {
    let [reader, writer] = pipe::open()?;
    Ok((Stream::of_pipe(reader)?, Stream::of_pipe(writer)?))
}
