//! Descriptors that are sent over a Unix socket.

use super::stream::cw_stream;
use super::{boundary, counting, handle, put, range, required};
use crate::Result;
use crate::io::RawStream;
use std::ffi::{c_int, c_void};
use std::rc::Rc;
#[cfg(unix)]
use {super::socket::lent, crate::fallible, std::os::fd::IntoRawFd};

/// # Safety
/// The caller lends `fds` for the call.
#[cfg(unix)]
unsafe fn send(stream: &Rc<RawStream>, data: &[u8], fds: &[c_int], sent: &mut usize) -> Result<()> {
    // SAFETY: by the contract.
    let fds = fallible::collect_results(fds.iter().map(|&fd| unsafe { lent(fd) }))?;
    stream.write_fds(data, &fds, sent)
}

#[cfg(unix)]
fn receive(
    stream: &Rc<RawStream>,
    space: &mut [u8],
    limit: usize,
) -> Result<(usize, impl ExactSizeIterator<Item = c_int> + use<>)> {
    let (count, fds) = stream.read_fds(space, limit)?;
    Ok((count, fds.into_iter().map(IntoRawFd::into_raw_fd)))
}

#[cfg(windows)]
unsafe fn send(_: &Rc<RawStream>, _: &[u8], _: &[c_int], _: &mut usize) -> Result<()> {
    Err(crate::Error::EOPNOTSUPP)
}

#[cfg(windows)]
fn receive(_: &Rc<RawStream>, _: &mut [u8], _: usize) -> Result<(usize, std::iter::Empty<c_int>)> {
    Err(crate::Error::EOPNOTSUPP)
}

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
    // SAFETY: the module's contract.
    unsafe {
        counting(count, |sent| {
            let (stream, fds) = (handle(stream)?, &*range(fds.cast_mut(), fd_count)?);
            send(&stream, &*range(data.cast_mut().cast(), length)?, fds, sent)
        })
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
        let (read, received) = receive(&*handle(stream)?, space, fd_capacity)?;
        put(count, read);
        fd_count.write(received.len());
        for (index, fd) in received.enumerate() {
            fds.add(index).write(fd);
        }
        Ok(())
    })
}
