//! The part of `<coweave.h>` that this library uses. `make test-restated-tls` compares it, and the
//! rest of this module, with the headers.

use crate::code::Result;
use crate::session::Plain;
use std::ffi::{c_char, c_int, c_void};
use std::task::Poll;

const CW_PENDING: c_int = 32752;

pub(super) type cw_stream = c_void;
pub(super) type cw_waiter = c_void;
type Finish = unsafe extern "C" fn(*mut c_void, *mut cw_waiter) -> c_int;
type Transfer<P> = unsafe extern "C" fn(*mut c_void, *mut cw_waiter, P, usize, *mut usize) -> c_int;

#[repr(C)]
pub(super) struct cw_transport {
    pub(super) size: usize,
    pub(super) read: Transfer<*mut u8>,
    pub(super) write: Transfer<*const u8>,
    pub(super) flush: Finish,
    pub(super) shutdown: Finish,
    pub(super) close: Finish,
}

unsafe extern "C" {
    pub(super) fn cw_wait_with(
        name: *const c_char,
        begin: unsafe extern "C" fn(*mut c_void) -> *mut c_void,
        poll: unsafe extern "C" fn(*mut c_void, *mut c_void, *mut cw_waiter) -> c_int,
        release: unsafe extern "C" fn(*mut c_void),
        arg: *mut c_void,
    ) -> c_int;
    pub(super) fn cw_stream_create(
        stream: *mut *mut cw_stream,
        transport: *const cw_transport,
        state: *mut c_void,
        inner: *mut cw_stream,
    ) -> c_int;
    pub(super) fn cw_stream_retain(stream: *mut cw_stream) -> c_int;
    pub(super) fn cw_stream_release(stream: *mut cw_stream) -> c_int;
    fn cw_stream_poll_read(
        _: *mut cw_stream,
        _: *mut cw_waiter,
        _: *mut u8,
        _: usize,
        _: *mut usize,
    ) -> c_int;
    fn cw_stream_poll_write(
        _: *mut cw_stream,
        _: *mut cw_waiter,
        _: *const u8,
        _: usize,
        _: *mut usize,
    ) -> c_int;
    fn cw_stream_poll_flush(stream: *mut cw_stream, waiter: *mut cw_waiter) -> c_int;
    fn cw_stream_poll_shutdown(stream: *mut cw_stream, waiter: *mut cw_waiter) -> c_int;
}

pub(super) fn check(status: c_int) -> Result<()> {
    if status < 0 { Err(status) } else { Ok(()) }
}

/// What a poll returns to the core.
pub(super) fn status(polled: Poll<Result<()>>) -> c_int {
    match polled {
        Poll::Pending => CW_PENDING,
        Poll::Ready(result) => result.err().unwrap_or(0),
    }
}

fn polled(status: c_int) -> Poll<Result<()>> {
    match status {
        CW_PENDING => Poll::Pending,
        _ => Poll::Ready(check(status)),
    }
}

/// A stream and a waiter, both of which are valid for as long as this is.
pub(super) struct Polling(*mut cw_stream, *mut cw_waiter);

impl Polling {
    /// # Safety
    /// See the type.
    pub(super) unsafe fn new(stream: *mut cw_stream, waiter: *mut cw_waiter) -> Polling {
        Polling(stream, waiter)
    }
}

impl Plain for Polling {
    fn read(&self, buffer: &mut [u8]) -> Poll<Result<usize>> {
        let (start, mut count) = (buffer.as_mut_ptr(), 0);
        // SAFETY: see the type; the range is `buffer`'s.
        polled(unsafe { cw_stream_poll_read(self.0, self.1, start, buffer.len(), &mut count) })
            .map_ok(|()| count)
    }

    fn write(&self, data: &[u8]) -> Poll<Result<usize>> {
        let (start, mut count) = (data.as_ptr(), 0);
        // SAFETY: see the type; the range is `data`'s.
        polled(unsafe { cw_stream_poll_write(self.0, self.1, start, data.len(), &mut count) })
            .map_ok(|()| count)
    }

    fn flush(&self) -> Poll<Result<()>> {
        // SAFETY: see the type.
        polled(unsafe { cw_stream_poll_flush(self.0, self.1) })
    }

    fn shutdown(&self) -> Poll<Result<()>> {
        // SAFETY: see the type.
        polled(unsafe { cw_stream_poll_shutdown(self.0, self.1) })
    }
}
