//! `cw.open`, which opens a file as a stream, and reading and writing one at an offset.

use super::stream::{MAX_OFFSET, Stream, receive_directly};
use crate::call::{Wait, with_descriptors};
use crate::frame::{Frame, Function};
use crate::handle::Handles;
use crate::state::Result;
use crate::sys;
use crate::sys::os::{O_APPEND, O_CREAT, O_EXCL, O_RDONLY, O_RDWR, O_TRUNC, O_WRONLY};
use std::ffi::c_int;

pub(super) const FUNCTIONS: &[Function] = &[Function::new("open", open)];

/// A mode of `io.open`, or one of C's with an `x`.
fn flags(frame: &Frame, index: c_int) -> Result<c_int> {
    let mode = frame.bytes(index)?;
    Ok(match mode.strip_suffix(b"b").unwrap_or(mode) {
        b"r" => O_RDONLY,
        b"r+" => O_RDWR,
        b"w" => O_WRONLY | O_CREAT | O_TRUNC,
        b"w+" => O_RDWR | O_CREAT | O_TRUNC,
        b"wx" => O_WRONLY | O_CREAT | O_EXCL,
        b"w+x" => O_RDWR | O_CREAT | O_EXCL,
        b"a" => O_WRONLY | O_CREAT | O_APPEND,
        b"a+" => O_RDWR | O_CREAT | O_APPEND,
        _ => return Err(frame.bad_argument(index, "invalid mode")),
    })
}

fn open(frame: &Frame) -> Result<c_int> {
    let path = frame.c_string(1)?;
    let flags = frame.optional(2, flags)?.unwrap_or(O_RDONLY);
    let permissions = frame.optional(3, |frame, index| frame.integer(index, 0..=0o7777))?;
    let (permissions, file) = (permissions.unwrap_or(0o666) as u32, Stream::new());
    // SAFETY: both pointers outlive the wait.
    let open = || unsafe { sys::cw_file_open(file.raw.out(), path.as_ptr(), flags, permissions) };
    with_descriptors(frame, || frame.wait(open))
        .map_err(|error| error.about(path.to_string_lossy()))?;
    frame.return_handle(file)
}

pub(super) fn read_at(frame: &Frame) -> Result<c_int> {
    let (file, length) = (frame.handle::<Stream>(1)?, frame.size(2)?);
    let offset = frame.integer(3, 0..=MAX_OFFSET)? as u64;
    // SAFETY: the buffer has room for `length` bytes.
    let (_, bytes) = receive_directly(frame, &file, length, |raw, buffer, count| unsafe {
        sys::cw_file_read_at(raw, buffer.cast(), length, offset, count)
    })?;
    frame.push_results((length == 0 || !bytes.is_empty()).then_some(&bytes[..]))
}

pub(super) fn write_at(frame: &Frame) -> Result<c_int> {
    let (file, data) = (frame.handle::<Stream>(1)?, frame.bytes(2)?);
    let (offset, mut count) = (frame.integer(3, 0..=MAX_OFFSET)? as u64, 0);
    let (start, length) = (data.as_ptr().cast(), data.len());
    // SAFETY: an argument outlives the wait, and so does `count`.
    let write = |raw| unsafe { sys::cw_file_write_at(raw, start, length, offset, &mut count) };
    let outcome = frame.wait(|| file.raw.with(write));
    file.written.set(count as u64);
    outcome?;
    frame.push_results(true)
}
