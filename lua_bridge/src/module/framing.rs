//! A stream's reads that take all or nothing, and peeking.

use super::stream::{CHUNK, Stream, receive, receive_up_to};
use crate::frame::{Frame, Nil};
use crate::handle::Handles;
use crate::state::Result;
use crate::sys;
use std::ffi::c_int;

pub(super) fn read_exact(frame: &Frame) -> Result<c_int> {
    let (stream, length) = (frame.handle::<Stream>(1)?, frame.size(2)?);
    let (status, bytes) = receive(frame, &stream, length, |raw, buffer, count| {
        // SAFETY: the buffer has room for `length` bytes.
        let status =
            unsafe { sys::cw_read_exact(raw, buffer.cast(), length, std::ptr::null_mut()) };
        *count = if status == 0 { length } else { 0 };
        status
    })?;
    match status {
        sys::CW_END => frame.push_results(Nil),
        _ => frame.push_results(&bytes[..]),
    }
}

pub(super) fn read_until(frame: &Frame) -> Result<c_int> {
    let (stream, delimiter) = (frame.handle::<Stream>(1)?, frame.bytes(2)?);
    let limit = frame.optional(3, Frame::size)?.unwrap_or(CHUNK);
    if delimiter.is_empty() {
        return Err(frame.bad_argument(2, "the delimiter is empty"));
    }
    // The core keeps a copy of it, with a number for each byte.
    frame.charge(delimiter.len().saturating_mul(1 + size_of::<usize>()))?;
    let (start, size) = (delimiter.as_ptr().cast(), delimiter.len());
    // SAFETY: the buffer has room for `most` bytes, and an argument outlives the wait.
    receive_up_to(frame, &stream, limit, |raw, buffer, most, length| unsafe {
        sys::cw_read_until(raw, start, size, buffer.cast(), most, length)
    })
}

pub(super) fn peek(frame: &Frame) -> Result<c_int> {
    let (stream, limit) = (frame.handle::<Stream>(1)?, frame.size(2)?);
    let least = frame.optional(3, Frame::size)?.unwrap_or(limit.min(1));
    if least > limit {
        return Err(frame.bad_argument(3, "it is more than the limit"));
    }
    // The limit may be far more than there is, so the buffer grows only while it comes back full.
    let mut most = limit.min(least.max(CHUNK));
    loop {
        // SAFETY: the buffer has room for `most` bytes.
        let (status, bytes) = receive(frame, &stream, most, |raw, buffer, count| unsafe {
            sys::cw_peek(raw, buffer.cast(), most, least, count)
        })?;
        if bytes.len() < most || most == limit {
            let is_end = status == sys::CW_END && bytes.is_empty();
            return frame.push_results((!is_end).then_some(&bytes[..]));
        }
        most = limit.min(most.saturating_mul(4));
    }
}
