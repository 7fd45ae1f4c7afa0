//! A `cw_stream` that is a file.

use super::stream::cw_stream;
use super::{boundary, c_string, counting, create, handle, put, range};
use crate::{Error, Result};
use std::ffi::{OsStr, c_char, c_int, c_void};
use std::io::SeekFrom;

/// A path or an argument: in any encoding on Unix, and in UTF-8 on Windows.
pub(super) unsafe fn path<'a>(path: *const c_char) -> Result<&'a OsStr> {
    // SAFETY: the module's contract.
    crate::sys::path::os_str(unsafe { c_string(path) }?)
}

/// Opens a file as a stream. Whatever may block for the disk is done on worker threads. `flags` and `mode`
/// are those of `open(2)`.
///
/// A cancelled read ends at once, and what it would have got goes to the next. A call that changes
/// something is withdrawn if no worker has begun it, and is otherwise finished and reported.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn cw_file_open(
    stream: *mut *mut cw_stream,
    path: *const c_char,
    flags: c_int,
    mode: u32,
) -> c_int {
    // SAFETY: the module's contract.
    boundary(|| unsafe {
        create(stream, || {
            Ok(crate::file_open(self::path(path)?, flags, mode)?.0)
        })
    })
}

/// Moves a file's position to `offset` from `whence` (`SEEK_SET`, `SEEK_CUR` or `SEEK_END`), and stores
/// it, counted from the start. It may wait for a worker. Any other stream gets `-ESPIPE`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn cw_file_seek(
    stream: *mut cw_stream,
    offset: i64,
    whence: c_int,
    position: *mut u64,
) -> c_int {
    // SAFETY: the module's contract.
    boundary(|| unsafe {
        let target = match whence {
            libc::SEEK_SET if offset >= 0 => SeekFrom::Start(offset as u64),
            libc::SEEK_CUR => SeekFrom::Current(offset),
            libc::SEEK_END => SeekFrom::End(offset),
            _ => return Err(Error::INVAL),
        };
        handle(stream)?.seek(target).map(|at| put(position, at))
    })
}

/// Fills `buffer` from `offset` in a file, and stores the `count`, which is less than `capacity` only at
/// the end. The position stays as it is, and several tasks may read at once. Any other stream gets
/// `-ESPIPE`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn cw_file_read_at(
    stream: *mut cw_stream,
    buffer: *mut c_void,
    capacity: usize,
    offset: u64,
    count: *mut usize,
) -> c_int {
    // SAFETY: the module's contract.
    boundary(|| unsafe {
        let read = handle(stream)?.read_at(&mut *range(buffer.cast(), capacity)?, offset);
        put(count, read.unwrap_or(0));
        read.map(drop)
    })
}

/// Writes all of `data` at `offset` in a file. The position stays as it is. Whatever the result, `count` is
/// how many bytes were written. Any other stream gets `-ESPIPE`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn cw_file_write_at(
    stream: *mut cw_stream,
    data: *const c_void,
    length: usize,
    offset: u64,
    count: *mut usize,
) -> c_int {
    // SAFETY: the module's contract.
    unsafe {
        counting(count, |written| {
            let data = &*range(data.cast_mut().cast(), length)?;
            handle(stream)?.write_at(data, offset, written)
        })
    }
}

/// Stores a file's size in bytes. It may wait for a worker. Any other stream gets `-ESPIPE`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn cw_file_size(stream: *mut cw_stream, size: *mut u64) -> c_int {
    // SAFETY: the module's contract.
    boundary(|| unsafe { handle(stream)?.size().map(|bytes| put(size, bytes)) })
}

/// Waits until what was written to a file is on the disk. Any other stream gets `-ESPIPE`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn cw_file_sync(stream: *mut cw_stream) -> c_int {
    // SAFETY: the module's contract.
    boundary(|| unsafe { handle(stream) }?.sync())
}
