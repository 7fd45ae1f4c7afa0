//! The public interface for streams of the user's own.

use super::backend::Backend;
use super::custom::Custom;
use super::endpoint::Endpoint;
use super::raw_stream::RawStream;
use super::stream::Stream;
use crate::Result;
use crate::lowlevel::Context;
use crate::runtime::IoRegistration;
use std::task::Poll;

/// What moves the bytes of a stream that is made by [`Stream::from_transport`].
///
/// Each method is a [low-level poll](crate::lowlevel): it never blocks, and is pending only after
/// it has told `context` what to wait for. A transport that is layered on another stream passes
/// `context` on to that stream's [`poll_read`](Stream::poll_read) and the like, in either direction.
/// A pending poll has taken and given none of the caller's bytes, and may never be repeated.
///
/// One task may be reading while another writes, so polls of both kinds alternate; they never overlap.
/// The stream sees to lines, turns, cancellation and failing the waits on a side that is shut.
///
/// ```
/// use coweave::{Result, Stream, Transport, lowlevel::Context};
/// use std::task::Poll;
///
/// /// Turns what is read into capitals.
/// struct Capitals(Stream);
///
/// impl Transport for Capitals {
///     fn poll_read(&mut self, context: &Context<'_>, buffer: &mut [u8]) -> Poll<Result<usize>> {
///         let count = std::task::ready!(self.0.poll_read(context, buffer))?;
///         buffer[..count].make_ascii_uppercase();
///         Poll::Ready(Ok(count))
///     }
///
///     fn poll_write(&mut self, context: &Context<'_>, data: &[u8]) -> Poll<Result<usize>> {
///         self.0.poll_write(context, data)
///     }
///
///     fn inner(&self) -> Option<&Stream> {
///         Some(&self.0)
///     }
/// }
///
/// let (near, far) = coweave::stream_pair()?;
/// let far = Stream::from_transport(Capitals(far));
/// let line = coweave::run(|| {
///     near.write(b"hello\n")?;
///     far.read_line(80)
/// })?;
/// assert_eq!(line.unwrap(), b"HELLO");
/// # Ok::<(), coweave::Error>(())
/// ```
pub trait Transport {
    /// Puts some bytes at the start of `buffer`, which is not empty, and returns how many. Zero is the
    /// end of the stream.
    fn poll_read(&mut self, context: &Context<'_>, buffer: &mut [u8]) -> Poll<Result<usize>>;

    /// Takes at least one byte from the start of `data`, which is not empty, and returns how many. It
    /// may keep them until a flush.
    fn poll_write(&mut self, context: &Context<'_>, data: &[u8]) -> Poll<Result<usize>>;

    /// Sends all that was taken. Every write on the stream ends with this. By default it flushes the
    /// [inner](Self::inner) stream.
    fn poll_flush(&mut self, context: &Context<'_>) -> Poll<Result<()>> {
        (self.inner()).map_or(Poll::Ready(Ok(())), |inner| inner.poll_flush(context))
    }

    /// Shows the peer the end of the stream, after a flush. No write follows. By default it shuts the
    /// writing side of the [inner](Self::inner) stream.
    fn poll_shutdown(&mut self, context: &Context<'_>) -> Poll<Result<()>> {
        (self.inner()).map_or(Poll::Ready(Ok(())), |inner| inner.poll_shutdown(context))
    }

    /// Called once, just before the transport is dropped. Closing does not wait: polls with `context`
    /// do what they can at once, and are not woken.
    fn close(&mut self, context: &Context<'_>) -> Result<()> {
        let _ = context;
        Ok(())
    }

    /// The stream that this one is layered on, which must stay the same. The new stream has its
    /// descriptor and its addresses.
    fn inner(&self) -> Option<&Stream> {
        None
    }
}

impl Stream {
    /// Makes a stream whose bytes `transport` moves. It works outside a task too.
    ///
    /// The stream cannot be [detached](Self::detach), and is no file: [`seek`](Self::seek) and the
    /// like fail with `ESPIPE`.
    pub fn from_transport(transport: impl Transport + 'static) -> Stream {
        let source = (transport.inner()).and_then(|inner| inner.0.endpoint.share().ok());
        let endpoint = Endpoint::with(source, IoRegistration::without_source());
        let backend = Backend::Custom(Custom::new(Box::new(transport)));
        Stream(RawStream::on(endpoint, backend))
    }
}
