//! `cw_writer`.

use super::stream::cw_stream;
use super::{Handle, boundary, counting, create, handle, range, release};
use crate::io::RawWriter;
use crate::owner::Owner;
use std::ffi::{c_int, c_void};

/// A buffer in front of a stream, which gathers small writes until it is full or flushed.
pub struct cw_writer;

impl Handle for cw_writer {
    type Object = RawWriter;

    fn owner(writer: &RawWriter) -> Owner {
        writer.stream.endpoint.owner
    }
}

/// Makes a writer with room for `capacity` bytes; 0 means 16 KiB. The stream stays yours, and once it is
/// closed the writer's waits get `CW_ECLOSED`. It needs no task.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn cw_writer_create(
    writer: *mut *mut cw_writer,
    stream: *mut cw_stream,
    capacity: usize,
) -> c_int {
    // SAFETY: the module's contract.
    boundary(|| unsafe { create(writer, || RawWriter::new(&*handle(stream)?, capacity)) })
}

/// Takes all of `data`, and writes to the stream only if it does not fit. Whatever the result, `count` is
/// how many bytes it took.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn cw_writer_write(
    writer: *mut cw_writer,
    data: *const c_void,
    length: usize,
    count: *mut usize,
) -> c_int {
    // SAFETY: the module's contract.
    unsafe {
        counting(count, |taken| {
            handle(writer)?.write(Some(&*range(data.cast_mut().cast(), length)?), taken)
        })
    }
}

/// Waits until all that the writer took has gone out. If it is cut short, the rest stays in the buffer.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn cw_writer_flush(writer: *mut cw_writer) -> c_int {
    // SAFETY: the module's contract.
    boundary(|| unsafe { handle(writer) }?.write(None, &mut 0))
}

/// Frees the writer, and discards what has not been flushed. Tasks that wait on it get `CW_ECLOSED`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn cw_writer_destroy(writer: *mut cw_writer) -> c_int {
    // SAFETY: the module's contract.
    boundary(|| unsafe { release(writer) }.map(|writer| writer.close()))
}
