//! Descriptors that are sent over a Unix socket.

use super::socket::lent;
use super::stream::cw_stream;
use super::{boundary, handle, put, range, required};
use crate::fallible;
use std::ffi::{c_int, c_void};
use std::os::fd::IntoRawFd;

/// Like `cw_write` on a Unix socket, and sends copies of `fd_count` descriptors with the first byte.
/// They stay the caller's, and have gone if `count` is not zero. There must be a byte, and at most 253
/// descriptors. Any other kind of stream gets `-EOPNOTSUPP`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn cw_write_fds(
    stream: *mut cw_stream,
    data: *const c_void,
    length: usize,
    fds: *const c_int,
    fd_count: usize,
    count: *mut usize,
) -> c_int {
    let mut sent = 0;
    // SAFETY: the module's contract.
    unsafe {
        let status = boundary(|| {
            let (stream, fds) = (handle(stream)?, &*range(fds.cast_mut(), fd_count)?);
            let fds = fallible::collect_results(fds.iter().map(|&fd| lent(fd)))?;
            stream.write_fds(&*range(data.cast_mut().cast(), length)?, &fds, &mut sent)
        });
        put(count, sent);
        status
    }
}

/// Like `cw_read` on a Unix socket, and also stores the descriptors that came with those bytes, and how
/// many in `fd_count`. They are close-on-exec, and the caller's to close. Any other read discards them.
///
/// Returns `CW_ETOOLONG` if there are more than `fd_capacity`, and `-EMFILE` if the process has no room
/// for them. On Linux nothing has then been read. While another call has left bytes read ahead, it
/// returns `CW_ESTATE`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn cw_read_fds(
    stream: *mut cw_stream,
    buffer: *mut c_void,
    capacity: usize,
    count: *mut usize,
    fds: *mut c_int,
    fd_capacity: usize,
    fd_count: *mut usize,
) -> c_int {
    // SAFETY: the module's contract; no more descriptors come than there is room for.
    boundary(|| unsafe {
        put(count, 0);
        required(fd_count)?.write(0);
        range(fds, fd_capacity)?;
        let space = &mut *range(buffer.cast(), capacity)?;
        let (read, received) = handle(stream)?.read_fds(space, fd_capacity)?;
        put(count, read);
        fd_count.write(received.len());
        for (index, fd) in received.into_iter().enumerate() {
            fds.add(index).write(fd.into_raw_fd());
        }
        Ok(())
    })
}
