//! `cw.open`, which opens a file as a stream.

use super::stream::Stream;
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
