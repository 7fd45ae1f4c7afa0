//! Streams on pipes, terminals and devices.

use super::backend::Backend;
use super::raw_stream::RawStream;
use super::stream::Stream;
use crate::Result;
use crate::sys::handle::OwnedHandle;
use crate::sys::pipe;

pub(crate) use crate::sys::pipe::Driver as Pipe;

impl RawStream {
    /// A pipe's reader sees the end only when the writing end is closed. But the number has been
    /// lent out for the stream's life, so it is kept, with nothing behind it.
    #[cfg(unix)]
    pub(super) fn shutdown_pipe(&self, pipe: &Pipe) -> Result<()> {
        let source = self.endpoint.share()?;
        if source.borrowed().handle().is_write_only()? {
            let nothing = pipe::null_device()?;
            self.endpoint.registration.fail_borrowers();
            self.endpoint.registration.unregister();
            source.replace(nothing)?;
            pipe.release();
        }
        Ok(())
    }

    /// A pipe's reader sees the end only when the writing end is closed. Windows cannot put anything
    /// else behind a handle, so this is refused once the handle has been lent out.
    #[cfg(windows)]
    pub(super) fn shutdown_pipe(&self, pipe: &Pipe) -> Result<()> {
        if !pipe.is_writing_end() {
            return Ok(());
        }
        let is_under_a_transport = std::sync::Arc::strong_count(&self.endpoint.share()?) > 2;
        if self.is_shared() || is_under_a_transport {
            return Err(crate::Error::EOPNOTSUPP);
        }
        pipe.release();
        self.endpoint.try_close()
    }
}

impl Stream {
    /// Takes over an end of a new pipe.
    pub(crate) fn of_pipe(end: impl Into<OwnedHandle>) -> Result<Stream> {
        let end = end.into();
        let backend = Backend::Pipe(Pipe::for_new(end.borrowed())?);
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
