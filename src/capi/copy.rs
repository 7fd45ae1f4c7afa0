//! Copying from one `cw_stream` to another.

use super::stream::cw_stream;
use super::{counting, handle};
use std::ffi::c_int;

unsafe fn copy(
    (from, to): (*mut cw_stream, *mut cw_stream),
    limit: u64,
    is_partial: bool,
    count: *mut u64,
) -> c_int {
    // SAFETY: the module's contract.
    unsafe {
        counting(count, |sent| {
            handle(from)?.copy(&*handle(to)?, limit, is_partial, sent)
        })
    }
}

/// Copies until `from` ends or `limit` bytes have gone; `UINT64_MAX` is no limit. `to` stays open.
/// Whatever the result, `count` is what went out, and the rest can still be read from `from`.
///
/// Where the kernel can, the bytes do not pass through the program. Other reads of `from` and writes to
/// `to` wait until it returns. A connection may be copied to itself; a file gets `CW_EINVAL`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn cw_stream_copy(
    from: *mut cw_stream,
    to: *mut cw_stream,
    limit: u64,
    count: *mut u64,
) -> c_int {
    // SAFETY: the module's contract.
    unsafe { copy((from, to), limit, false, count) }
}

/// Like `cw_stream_copy`, but returns as soon as some bytes have gone out, so that a deadline can follow
/// the progress. Success with a `count` of 0 is the end of `from`, so `limit` may not be 0.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn cw_stream_copy_some(
    from: *mut cw_stream,
    to: *mut cw_stream,
    limit: u64,
    count: *mut u64,
) -> c_int {
    // SAFETY: the module's contract.
    unsafe { copy((from, to), limit, true, count) }
}
