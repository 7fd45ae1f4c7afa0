//! `cw_stream_create`, and the poll forms of a stream's calls.

use super::options::growable;
use super::stream::cw_stream;
use super::wait::{context_of, cw_waiter, polled, waiter_of};
use super::{boundary, create, handle, put, range, release, required};
use crate::io::{RawStream, first_failure};
use crate::lowlevel::Context;
use crate::{Error, Result, Stream, Transport};
use std::ffi::{c_int, c_void};
use std::rc::Rc;
use std::task::Poll;

/// What moves the bytes of a stream of your own. Each function is a poll, like a `cw_poll_fn`: it never
/// blocks, and returns 0, an error, or `CW_PENDING` once it has told `waiter` what to wait for. One that
/// is pending has taken and given none of the caller's bytes, and may never be repeated.
///
/// One task may be reading while another writes, so calls of both kinds alternate; they never overlap.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct cw_transport {
    /// `sizeof(cw_transport)`, which lets the struct grow.
    pub size: usize,
    /// Puts up to `capacity` bytes in `buffer`, and stores how many in `count`. Zero is the end. If it is
    /// NULL, reads get `-EBADF`.
    pub read: Option<
        unsafe extern "C" fn(
            state: *mut c_void,
            waiter: *mut cw_waiter,
            buffer: *mut c_void,
            capacity: usize,
            count: *mut usize,
        ) -> c_int,
    >,
    /// Takes from 1 to `length` bytes of `data`, and stores how many in `count`. It may keep them until
    /// a flush. If it is NULL, writes get `-EBADF`.
    pub write: Option<
        unsafe extern "C" fn(
            state: *mut c_void,
            waiter: *mut cw_waiter,
            data: *const c_void,
            length: usize,
            count: *mut usize,
        ) -> c_int,
    >,
    /// Sends all that was taken. Every write on the stream ends with this. NULL flushes the inner stream.
    pub flush: Option<unsafe extern "C" fn(state: *mut c_void, waiter: *mut cw_waiter) -> c_int>,
    /// Shows the peer the end of the stream, after a flush. No write follows. NULL shuts the inner
    /// stream's writing side.
    pub shutdown: Option<unsafe extern "C" fn(state: *mut c_void, waiter: *mut cw_waiter) -> c_int>,
    /// The last call, which frees `state`. Closing does not wait: polls with `waiter` do what they can at
    /// once, and `CW_PENDING` counts as 0. It may be NULL.
    pub close: Option<unsafe extern "C" fn(state: *mut c_void, waiter: *mut cw_waiter) -> c_int>,
}

/// A C transport. Whoever made it vouches for its functions and their `state`.
struct Foreign {
    table: cw_transport,
    state: *mut c_void,
    inner: Option<Stream>,
}

type Finish = unsafe extern "C" fn(*mut c_void, *mut cw_waiter) -> c_int;

impl Foreign {
    /// Calls `function`, or without one makes the `default` poll of any inner stream.
    fn finish(
        &self,
        context: &Context<'_>,
        function: Option<Finish>,
        default: fn(&Stream, &Context<'_>) -> Poll<Result<()>>,
    ) -> Poll<Result<()>> {
        match (function, &self.inner) {
            (Some(function), _) => {
                // SAFETY: see the type.
                polled(unsafe { function(self.state, waiter_of(context)) }).map_ok(drop)
            }
            (None, Some(inner)) => default(inner, context),
            (None, None) => Poll::Ready(Ok(())),
        }
    }
}

impl Transport for Foreign {
    fn poll_read(&mut self, context: &Context<'_>, buffer: &mut [u8]) -> Poll<Result<usize>> {
        let (read, mut count) = (self.table.read.ok_or(Error::EBADF)?, 0);
        let (waiter, start) = (waiter_of(context), buffer.as_mut_ptr().cast());
        // SAFETY: see the type; the range is `buffer`'s.
        polled(unsafe { read(self.state, waiter, start, buffer.len(), &mut count) })
            .map_ok(|_| count)
    }

    fn poll_write(&mut self, context: &Context<'_>, data: &[u8]) -> Poll<Result<usize>> {
        let (write, mut count) = (self.table.write.ok_or(Error::EBADF)?, 0);
        let (waiter, start) = (waiter_of(context), data.as_ptr().cast());
        // SAFETY: see the type; the range is `data`'s.
        polled(unsafe { write(self.state, waiter, start, data.len(), &mut count) })
            .map_ok(|_| count)
    }

    fn poll_flush(&mut self, context: &Context<'_>) -> Poll<Result<()>> {
        self.finish(context, self.table.flush, Stream::poll_flush)
    }

    fn poll_shutdown(&mut self, context: &Context<'_>) -> Poll<Result<()>> {
        self.finish(context, self.table.shutdown, Stream::poll_shutdown)
    }

    fn close(&mut self, context: &Context<'_>) -> Result<()> {
        let own = match self.finish(context, self.table.close, |_, _| Poll::Pending) {
            Poll::Ready(result) => result,
            Poll::Pending => Ok(()),
        };
        first_failure(own, self.inner.take().map_or(Ok(()), Stream::close))
    }

    fn inner(&self) -> Option<&Stream> {
        self.inner.as_ref()
    }
}

/// Makes a stream whose bytes are moved by the functions of `transport`, which is copied. Each is given
/// `state`. It needs no task, and if it fails it has called none of them.
///
/// `inner` is NULL, or the stream that this one is layered on. On success the new stream owns it, has its
/// descriptor and addresses, and closes it after calling `close`. Until then the functions may use it.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn cw_stream_create(
    stream: *mut *mut cw_stream,
    transport: *const cw_transport,
    state: *mut c_void,
    inner: *mut cw_stream,
) -> c_int {
    // SAFETY: the module's contract.
    boundary(|| unsafe {
        create(stream, || {
            let table = *growable(required(transport.cast_mut())?)?;
            let inner = (!inner.is_null()).then(|| release(inner).map(Stream));
            let inner = inner.transpose()?;
            let foreign = Foreign {
                table,
                state,
                inner,
            };
            Ok(Stream::from_transport(foreign).0)
        })
    })
}

/// Makes one poll of a stream, and stores its count.
unsafe fn poll_stream(
    stream: *mut cw_stream,
    waiter: *mut cw_waiter,
    count: *mut usize,
    poll: impl FnOnce(&Rc<RawStream>, &Context<'_>) -> Poll<Result<usize>>,
) -> c_int {
    // SAFETY: the module's contract. A transport may close the handle, so the poll gets its own count.
    boundary(|| unsafe {
        put(count, 0);
        match poll(&Rc::clone(&*handle(stream)?), context_of(waiter)?) {
            Poll::Ready(result) => result.map(|moved| put(count, moved)),
            Poll::Pending => Err(Error::PENDING),
        }
    })
}

/// The poll form of `cw_read`, for a transport or a `cw_poll_fn`. If there is nothing to read it returns
/// `CW_PENDING`, and has `waiter` woken when it is worth repeating.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn cw_stream_poll_read(
    stream: *mut cw_stream,
    waiter: *mut cw_waiter,
    buffer: *mut c_void,
    capacity: usize,
    count: *mut usize,
) -> c_int {
    // SAFETY: the module's contract.
    unsafe {
        poll_stream(stream, waiter, count, |stream, context| {
            stream.poll_read(context, &mut *range(buffer.cast(), capacity)?)
        })
    }
}

/// Takes some of `data` and stores how much in `count`, or takes none and returns `CW_PENDING`. A file or
/// a transport may keep the bytes until `cw_stream_poll_flush`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn cw_stream_poll_write(
    stream: *mut cw_stream,
    waiter: *mut cw_waiter,
    data: *const c_void,
    length: usize,
    count: *mut usize,
) -> c_int {
    // SAFETY: the module's contract.
    unsafe {
        poll_stream(stream, waiter, count, |stream, context| {
            stream.poll_write(context, &*range(data.cast_mut().cast(), length)?)
        })
    }
}

/// Returns 0 once all that `cw_stream_poll_write` took has gone out, and until then `CW_PENDING`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn cw_stream_poll_flush(
    stream: *mut cw_stream,
    waiter: *mut cw_waiter,
) -> c_int {
    // SAFETY: the module's contract.
    unsafe {
        poll_stream(stream, waiter, std::ptr::null_mut(), |stream, context| {
            stream.poll_flush(context).map_ok(|()| 0)
        })
    }
}

/// Like `cw_stream_poll_flush`, and then shuts the writing side.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn cw_stream_poll_shutdown(
    stream: *mut cw_stream,
    waiter: *mut cw_waiter,
) -> c_int {
    // SAFETY: the module's contract.
    unsafe {
        poll_stream(stream, waiter, std::ptr::null_mut(), |stream, context| {
            stream.poll_shutdown(context).map_ok(|()| 0)
        })
    }
}
