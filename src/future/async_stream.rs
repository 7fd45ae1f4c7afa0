//! The I/O traits of `futures-io` and of tokio, written on a stream's poll forms.

use crate::lowlevel::{self, RepeatedWait};
use crate::runtime::Reason;
use crate::{Result, Stream};
use std::borrow::Borrow;
use std::pin::Pin;
use std::task::{Context, Poll};
use std::{fmt, io};

/// A [`Stream`] with the `AsyncRead` and `AsyncWrite` traits of `futures-io` and of tokio, each behind
/// the feature of that name. It holds the stream, or anything that lends one, such as a reference.
///
/// It must be polled by a task of this thread's loop, and needs no other runtime. In a cancelled scope
/// its calls fail with [`Error::CANCELED`](crate::Error::CANCELED) inside their `io::Error`. A call that
/// is pending has had no effect. On a socket, a pipe or a stream in memory, no call allocates after the
/// first of its kind.
///
/// A write may take only a part of its data, and a file or a [`Transport`](crate::Transport) may keep
/// that until it is flushed. Closing or shutting down ends the writing side alone. A file has one
/// position, and so only one call should be under way on it at a time.
pub struct AsyncStream<S = Stream> {
    /// One for each [`Call`], since they may be pending side by side.
    waits: [RepeatedWait; 4],
    stream: S,
}

#[derive(Clone, Copy, PartialEq)]
enum Call {
    Read,
    Write,
    Flush,
    Shutdown,
}

impl<S: Borrow<Stream>> AsyncStream<S> {
    /// Wraps `stream`. It needs no task yet.
    pub fn new(stream: S) -> Self {
        let waits = Default::default();
        AsyncStream { waits, stream }
    }

    /// The stream. Nothing is buffered here, so its own calls may be mixed with those of the traits.
    pub fn get_ref(&self) -> &S {
        &self.stream
    }

    /// Gives the stream back.
    pub fn into_inner(self) -> S {
        self.stream
    }

    fn poll<T>(
        self: Pin<&mut Self>,
        call: Call,
        cx: &Context<'_>,
        mut poll: impl FnMut(&Stream, &lowlevel::Context<'_>) -> Poll<Result<T>>,
    ) -> Poll<io::Result<T>> {
        let this = self.get_mut();
        let stream: &Stream = this.stream.borrow();
        // A pending call has a file's one turn, which the next must take over if that was abandoned.
        let is_file = stream.0.is_file();
        let wait = &mut this.waits[if is_file { 0 } else { call as usize }];
        let reason = if call == Call::Read {
            Reason::Read
        } else {
            Reason::Write
        };
        (wait.poll(reason, cx, |context| poll(stream, context))).map_err(Into::into)
    }

    fn poll_bytes(
        self: Pin<&mut Self>,
        cx: &Context<'_>,
        buffer: &mut [u8],
    ) -> Poll<io::Result<usize>> {
        if buffer.is_empty() {
            return Poll::Ready(Ok(0));
        }
        self.poll(Call::Read, cx, |stream, context| {
            stream.poll_read(context, buffer)
        })
    }
}

/// The stream is never pinned.
impl<S> Unpin for AsyncStream<S> {}

impl<S: fmt::Debug> fmt::Debug for AsyncStream<S> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("AsyncStream").field(&self.stream).finish()
    }
}

/// The two crates' `AsyncWrite` differ only in the name of their last method.
macro_rules! async_write {
    ($trait:path, $end:ident) => {
        impl<S: Borrow<Stream>> $trait for AsyncStream<S> {
            fn poll_write(
                self: Pin<&mut Self>,
                cx: &mut Context<'_>,
                data: &[u8],
            ) -> Poll<io::Result<usize>> {
                self.poll(Call::Write, cx, |stream, context| {
                    stream.poll_write(context, data)
                })
            }

            fn poll_flush(self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<io::Result<()>> {
                self.poll(Call::Flush, cx, Stream::poll_flush)
            }

            fn $end(self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<io::Result<()>> {
                self.poll(Call::Shutdown, cx, Stream::poll_shutdown)
            }
        }
    };
}

#[cfg(feature = "futures-io")]
async_write!(futures_io::AsyncWrite, poll_close);

#[cfg(feature = "tokio")]
async_write!(tokio::io::AsyncWrite, poll_shutdown);

#[cfg(feature = "futures-io")]
impl<S: Borrow<Stream>> futures_io::AsyncRead for AsyncStream<S> {
    fn poll_read(
        self: Pin<&mut Self>,
        cx: &mut Context<'_>,
        buffer: &mut [u8],
    ) -> Poll<io::Result<usize>> {
        self.poll_bytes(cx, buffer)
    }
}

#[cfg(feature = "tokio")]
impl<S: Borrow<Stream>> tokio::io::AsyncRead for AsyncStream<S> {
    fn poll_read(
        self: Pin<&mut Self>,
        cx: &mut Context<'_>,
        buffer: &mut tokio::io::ReadBuf<'_>,
    ) -> Poll<io::Result<()>> {
        // The room is zeroed first, so a read into a huge buffer takes only a part of it.
        const MOST: usize = 64 * 1024;
        let room = buffer.initialize_unfilled_to(buffer.remaining().min(MOST));
        self.poll_bytes(cx, room)
            .map_ok(|count| buffer.advance(count))
    }
}
