//! Files, which are streams that can also seek.

use super::stream::Stream;
use crate::error::Result;
use crate::frame::{Frame, Function};
use crate::reclaim::with_descriptors;
use crate::sys;
use libc::{O_APPEND, O_CREAT, O_EXCL, O_RDONLY, O_RDWR, O_TRUNC, O_WRONLY};
use std::ffi::c_int;

pub(super) const FUNCTIONS: &[Function] = &[Function::new("open", open)];

const ORIGINS: &[(&str, c_int)] = &[
    ("set", libc::SEEK_SET),
    ("cur", libc::SEEK_CUR),
    ("end", libc::SEEK_END),
];

/// The largest offset that every Lua can write exactly.
const MAX_OFFSET: i64 = 1 << 53;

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
    frame.reply_handle(file)
}

pub(super) fn seek(frame: &Frame) -> Result<c_int> {
    let file = frame.handle::<Stream>(1)?;
    let whence = frame.optional(2, |frame, index| frame.choice(index, ORIGINS))?;
    let offset = frame.optional(3, |frame, index| {
        frame.integer(index, -MAX_OFFSET..=MAX_OFFSET)
    })?;
    let (whence, offset, mut position) = (whence.unwrap_or(libc::SEEK_CUR), offset.unwrap_or(0), 0);
    // SAFETY: the stream is open, and `position` outlives the wait.
    let seek = |raw| unsafe { sys::cw_file_seek(raw, offset, whence, &mut position) };
    match frame.as_task(|_| Ok(file.raw.with(seek)))? {
        sys::CW_EINVAL => return Err(frame.bad_argument(3, "the position would be out of range")),
        status => frame.after_wait(status)?,
    };
    frame.reply(position as i64)
}

pub(super) fn size(frame: &Frame) -> Result<c_int> {
    let (file, mut size) = (frame.handle::<Stream>(1)?, 0);
    frame.wait(|| {
        file.raw
            // SAFETY: the stream is open, and `size` outlives the wait.
            .with(|raw| unsafe { sys::cw_file_size(raw, &mut size) })
    })?;
    frame.reply(size as i64)
}

pub(super) fn sync(frame: &Frame) -> Result<c_int> {
    let file = frame.handle::<Stream>(1)?;
    // SAFETY: the stream is open.
    frame.wait(|| file.raw.with(|raw| unsafe { sys::cw_file_sync(raw) }))?;
    frame.reply(true)
}
