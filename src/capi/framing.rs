//! The reads of a `cw_stream` that take all or nothing, and peeking.

use super::stream::{CW_END, cw_stream};
use super::{boundary, handle, put, range};
use crate::Result;
use crate::io::{Frame, Framed};
use std::ffi::{c_int, c_void};
use std::mem::MaybeUninit;

/// Stores the frame in `buffer`, which has room for any answer, and a length in `count`.
unsafe fn read_frame(
    stream: *mut cw_stream,
    frame: Result<Frame<'_>>,
    (buffer, capacity): (*mut c_void, usize),
    count: *mut usize,
) -> c_int {
    // SAFETY: the module's contract.
    boundary(|| unsafe {
        put(count, 0);
        let space = &mut *range(buffer.cast::<MaybeUninit<u8>>(), capacity)?;
        let mut store = |bytes: &[u8]| {
            space[..bytes.len()].write_copy_of_slice(bytes);
            Ok(())
        };
        let frame = frame?;
        let (length, status) = match handle(stream)?.read_frame(frame, &mut store)? {
            Framed::Whole(length) => (length, 0),
            Framed::Ended(_) if matches!(frame, Frame::Until { .. }) => (0, CW_END),
            Framed::Ended(held) => (held, CW_END),
        };
        put(count, length);
        Ok(status)
    })
}

/// Waits for `length` bytes, and takes all or nothing: after a failure, a cancellation or `CW_END`, what
/// has come stays for the next read.
///
/// `CW_END` means that the stream has ended first. `count` is then how many bytes are left unread, so 0
/// is a clean end and more is a truncated one. It is `length` on success, and 0 on failure.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn cw_read_exact(
    stream: *mut cw_stream,
    buffer: *mut c_void,
    length: usize,
    count: *mut usize,
) -> c_int {
    // SAFETY: the module's contract.
    unsafe { read_frame(stream, Ok(Frame::Exact { length }), (buffer, length), count) }
}

/// Waits for `delimiter`, which is any bytes but none. It stores what precedes it, with no NUL, and its
/// `length`, and drops the delimiter.
///
/// Returns `CW_ETOOLONG` if more than `capacity` bytes precede it, and `CW_END` if the stream ends first.
/// After those, a failure or a cancellation, what has come stays for the next read.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn cw_read_until(
    stream: *mut cw_stream,
    delimiter: *const c_void,
    delimiter_length: usize,
    buffer: *mut c_void,
    capacity: usize,
    length: *mut usize,
) -> c_int {
    // SAFETY: the module's contract.
    unsafe {
        let frame = range(delimiter.cast_mut().cast(), delimiter_length).map(|it| Frame::Until {
            delimiter: &*it,
            limit: capacity,
        });
        read_frame(stream, frame, (buffer, capacity), length)
    }
}

/// Waits until `least` bytes have come, and stores up to `capacity` of them and their `count`. They stay
/// unread. If the stream ends first, it stores those that there are and returns `CW_END`.
///
/// `least` may not exceed `capacity`. With 0, it shows what has been read ahead and asks for no more.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn cw_peek(
    stream: *mut cw_stream,
    buffer: *mut c_void,
    capacity: usize,
    least: usize,
    count: *mut usize,
) -> c_int {
    let frame = Frame::Peek {
        least,
        most: capacity,
    };
    // SAFETY: the module's contract.
    unsafe { read_frame(stream, Ok(frame), (buffer, capacity), count) }
}
