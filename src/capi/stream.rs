//! `cw_stream`, and other people's descriptors.

use super::address::{cw_address, put_address};
use super::file::path;
use super::{Handle, boundary, counting, create, handle, put, range, release, required, text};
use crate::io::{RawStream, raw_fd_wait};
use crate::net::address;
use crate::owner::Owner;
use crate::{AdoptError, Error, Result, Sides, Stream};
use std::ffi::{c_char, c_int, c_void};
use std::mem::MaybeUninit;
use std::ops::Deref;
#[cfg(unix)]
use std::os::fd::{FromRawFd, IntoRawFd, OwnedFd};
use std::rc::Rc;
#[cfg(windows)]
use {
    crate::sys::handle::{OwnedSource, RawSource},
    std::os::windows::io::OwnedSocket,
};

/// The reading side.
pub const CW_READ: u32 = 1;
/// The writing side.
pub const CW_WRITE: u32 = 2;
/// The stream has ended before the line or the bytes that were asked for.
pub const CW_END: c_int = 3;

const _: () = assert!(CW_READ == Sides::READ.0 && CW_WRITE == Sides::WRITE.0);

/// A stream of bytes: a connection, one end of a pipe, or a file.
/// Tasks that use one at once take turns, so their writes do not interleave.
pub struct cw_stream;

impl Handle for cw_stream {
    type Object = RawStream;

    fn owner(stream: &RawStream) -> Owner {
        stream.endpoint.owner
    }
}

/// Waits until a read (`CW_READ`) or a write (`CW_WRITE`) on `fd` would not block, and stores which in
/// `ready`. An error or a hang-up counts as ready, and so does a regular file. Nothing is remembered
/// of `fd` afterwards.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn cw_fd_wait(fd: c_int, events: u32, ready: *mut u32) -> c_int {
    // SAFETY: the module's contract.
    boundary(|| unsafe {
        raw_fd_wait(fd, Sides::from_bits(events)?).map(|sides| put(ready, sides.0))
    })
}

/// Connects to `host`, which is an IPv4 or IPv6 address or a name. A name is resolved on a worker
/// thread, and its addresses are tried in an overlapping race. The stream has `TCP_NODELAY`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn cw_tcp_connect(
    stream: *mut *mut cw_stream,
    host: *const c_char,
    port: u16,
) -> c_int {
    // SAFETY: the module's contract.
    boundary(|| unsafe { create(stream, || Ok(crate::tcp_connect(text(host)?, port)?.0)) })
}

/// Connects to the Unix socket at `path`. It waits while the listener's queue is full.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn cw_unix_connect(
    stream: *mut *mut cw_stream,
    path: *const c_char,
) -> c_int {
    // SAFETY: the module's contract.
    boundary(|| unsafe { create(stream, || Ok(crate::unix_connect(self::path(path)?)?.0)) })
}

unsafe fn create_two(
    outs: [*mut *mut cw_stream; 2],
    make: impl FnOnce() -> Result<(Stream, Stream)>,
) -> Result<()> {
    let (first_out, second_out) = (required(outs[0])?, required(outs[1])?);
    let (first, second) = make()?;
    // SAFETY: the module's contract.
    unsafe {
        create(first_out, || Ok(first.0))?;
        create(second_out, || Ok(second.0))
    }
}

/// Makes a pipe: what is written to `writer` is read from `reader`. It needs no task.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn cw_pipe_open(
    reader: *mut *mut cw_stream,
    writer: *mut *mut cw_stream,
) -> c_int {
    // SAFETY: the module's contract.
    boundary(|| unsafe { create_two([reader, writer], crate::pipe) })
}

/// Makes two Unix sockets that are connected to each other. It needs no task.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn cw_stream_pair(
    first: *mut *mut cw_stream,
    second: *mut *mut cw_stream,
) -> c_int {
    // SAFETY: the module's contract.
    boundary(|| unsafe { create_two([first, second], crate::stream_pair) })
}

/// Makes two streams that are connected to each other through memory, with room for `capacity` bytes
/// each way; 0 means 64 KiB. They have no descriptor or address: asking gets `-EOPNOTSUPP`. It needs
/// no task.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn cw_stream_pair_in_memory(
    first: *mut *mut cw_stream,
    second: *mut *mut cw_stream,
    capacity: usize,
) -> c_int {
    // SAFETY: the module's contract.
    boundary(|| unsafe { create_two([first, second], || crate::stream_pair_in_memory(capacity)) })
}

/// Offers C's descriptor to `adopt`. If that refuses, the descriptor stays C's.
#[cfg(unix)]
pub(super) unsafe fn offer<T>(fd: c_int, adopt: fn(OwnedFd) -> Result<T, AdoptError>) -> Result<T> {
    if fd < 0 {
        return Err(Error::EBADF);
    }
    // SAFETY: the caller gives the descriptor up. A number that is not open is refused, not closed.
    adopt(unsafe { OwnedFd::from_raw_fd(fd) }).map_err(|refusal| {
        let _ = refusal.fd.into_raw_fd();
        refusal.error
    })
}

/// Offers C's socket to `adopt`. If that refuses, the socket stays C's.
#[cfg(windows)]
pub(super) unsafe fn offer<T>(
    fd: c_int,
    adopt: fn(OwnedSocket) -> Result<T, AdoptError>,
) -> Result<T> {
    let source = RawSource::from(fd);
    source.check_open()?;
    // SAFETY: the caller gives the socket up.
    match unsafe { source.assume_owned() } {
        OwnedSource::Socket(socket) => adopt(socket.into()).map_err(leave_open),
        OwnedSource::Handle(fd) => Err(leave_open(AdoptError {
            error: Error::ENOTSOCK,
            fd,
        })),
    }
}

#[cfg(windows)]
fn leave_open<T>(refusal: AdoptError<T>) -> Error {
    std::mem::forget(refusal.fd);
    refusal.error
}

/// Like [`offer`], for whatever can be a stream.
unsafe fn offer_stream(fd: c_int) -> Result<Stream> {
    #[cfg(windows)]
    if !RawSource::from(fd).is_socket() {
        use std::os::windows::io::{FromRawHandle, OwnedHandle};
        let source = RawSource::from(fd);
        source.check_open()?;
        // SAFETY: the caller gives the handle up.
        let handle = unsafe { OwnedHandle::from_raw_handle(source.handle()) };
        return Stream::adopt_handle(handle).map_err(leave_open);
    }
    // SAFETY: the caller's contract.
    unsafe { offer(fd, Stream::adopt) }
}

/// Makes a stream of `fd`: a stream socket, a pipe, a terminal, a device or a file. On success the
/// stream owns `fd`, so pass a `dup` of one that you still need. It needs no task.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn cw_stream_adopt(stream: *mut *mut cw_stream, fd: c_int) -> c_int {
    // SAFETY: the module's contract.
    boundary(|| unsafe { create(stream, || Ok(offer_stream(fd)?.0)) })
}

/// Waits for some bytes, and stores how many in `count`. Zero bytes is the end of the stream, so
/// `capacity` may not be zero.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn cw_read(
    stream: *mut cw_stream,
    buffer: *mut c_void,
    capacity: usize,
    count: *mut usize,
) -> c_int {
    // SAFETY: the module's contract.
    boundary(|| unsafe {
        let read = handle(stream)?.read(&mut *range(buffer.cast(), capacity)?);
        put(count, read.unwrap_or(0));
        read.map(drop)
    })
}

/// Waits for the next line, and stores it with a NUL in place of its LF or CRLF. The line may hold
/// NULs of its own, so `length` says how long it is. The last line needs no ending, and after it the
/// result is `CW_END`.
///
/// Returns `CW_ETOOLONG` if the line has more than `capacity - 1` bytes. It then stays unread, for
/// `cw_read` or a larger buffer.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn cw_read_line(
    stream: *mut cw_stream,
    buffer: *mut c_char,
    capacity: usize,
    length: *mut usize,
) -> c_int {
    // SAFETY: the module's contract.
    boundary(|| unsafe {
        let space = &mut *range(buffer.cast::<MaybeUninit<u8>>(), capacity)?;
        let limit = capacity.checked_sub(1).ok_or(Error::INVAL)?;
        let read = handle(stream)?.read_line(limit, |line| {
            Ok(space[..line.len()].write_copy_of_slice(line).len())
        })?;
        space[read.unwrap_or(0)].write(0);
        put(length, read.unwrap_or(0));
        Ok(if read.is_some() { 0 } else { CW_END })
    })
}

/// Writes all of `data`. Whatever the result, `count` is how many bytes went out.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn cw_write(
    stream: *mut cw_stream,
    data: *const c_void,
    length: usize,
    count: *mut usize,
) -> c_int {
    // SAFETY: the module's contract.
    unsafe {
        counting(count, |sent| {
            handle(stream)?.write(&[&*range(data.cast_mut().cast(), length)?], sent)
        })
    }
}

/// Waits for room, and writes as much of `data` as fits, which on success is at least one byte if there
/// is any. A deadline can then follow a slow reader's progress. Whatever the result, `count` is how many
/// bytes went out.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn cw_write_some(
    stream: *mut cw_stream,
    data: *const c_void,
    length: usize,
    count: *mut usize,
) -> c_int {
    // SAFETY: the module's contract.
    unsafe {
        counting(count, |sent| {
            handle(stream)?.write_some(&*range(data.cast_mut().cast(), length)?, sent)
        })
    }
}

/// One part of a `cw_writev`.
#[repr(C)]
pub struct cw_slice {
    /// The bytes, which may be NULL if there are none.
    pub data: *const c_void,
    /// How many there are.
    pub length: usize,
}

/// A part whose range has been checked.
#[repr(transparent)]
struct Checked(cw_slice);

impl Deref for Checked {
    type Target = [u8];

    fn deref(&self) -> &[u8] {
        // SAFETY: the module's contract; one of these lives only during a `cw_writev`.
        range(self.0.data.cast_mut().cast(), self.0.length).map_or(&[], |bytes| unsafe { &*bytes })
    }
}

/// Writes all of `part_count` parts, as one `cw_write` of them joined together would. There may be
/// any number. Whatever the result, `count` is how many bytes went out.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn cw_writev(
    stream: *mut cw_stream,
    parts: *const cw_slice,
    part_count: usize,
    count: *mut usize,
) -> c_int {
    // SAFETY: the module's contract, and the two types have one layout.
    unsafe {
        counting(count, |sent| {
            let parts = &*range(parts.cast::<Checked>().cast_mut(), part_count)?;
            for Checked(part) in parts {
                range(part.data.cast::<u8>().cast_mut(), part.length)?;
            }
            handle(stream)?.write(parts, sent)
        })
    }
}

/// Stores the address of this end of a TCP connection. A Unix socket gets `-EAFNOSUPPORT`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn cw_stream_local_address(
    stream: *const cw_stream,
    address: *mut cw_address,
) -> c_int {
    // SAFETY: the module's contract.
    boundary(|| unsafe { put_address(address, address::local(&handle(stream)?.endpoint)) })
}

/// Stores the address of the other end of a TCP connection. A Unix socket gets `-EAFNOSUPPORT`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn cw_stream_peer_address(
    stream: *const cw_stream,
    address: *mut cw_address,
) -> c_int {
    // SAFETY: the module's contract.
    boundary(|| unsafe { put_address(address, address::peer(&handle(stream)?.endpoint)) })
}

/// Makes present and future waits on `sides` (`CW_READ`, `CW_WRITE` or both) return `CW_ECLOSED`, and
/// frees nothing. Shutting the writing side shows the peer the end of the stream.
///
/// It needs no task, and waits only for a stream from `cw_stream_create` that has something to send and
/// no room. Where it cannot wait it returns `CW_EWOULDBLOCK`, and may be repeated.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn cw_stream_shutdown(stream: *mut cw_stream, sides: u32) -> c_int {
    // SAFETY: the module's contract.
    boundary(|| unsafe { handle(stream) }?.shutdown(Sides::from_bits(sides)?.0))
}

/// Returns the stream's descriptor, which stays the stream's. A file's position is then the one that
/// you have read to.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn cw_stream_fd(stream: *const cw_stream) -> c_int {
    // SAFETY: the module's contract.
    boundary(|| unsafe { handle(stream) }?.lend().map(c_int::from))
}

/// Closes and frees the stream. Tasks that wait on it, or on its descriptor, get `CW_ECLOSED`. It
/// returns any failure of the close, or of an earlier write that no call has reported, and frees the
/// stream all the same.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn cw_stream_close(stream: *mut cw_stream) -> c_int {
    // SAFETY: the module's contract.
    boundary(|| unsafe { release(stream) }?.close())
}

/// Keeps the handle valid until a matching `cw_stream_release`, even if its owner closes the stream: calls
/// then return `CW_ECLOSED`. For a wait of your own that polls a stream which another task may close.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn cw_stream_retain(stream: *mut cw_stream) -> c_int {
    // SAFETY: the module's contract.
    boundary(|| unsafe { handle(stream) }.map(|stream| std::mem::forget(Rc::clone(&stream))))
}

/// Undoes one `cw_stream_retain`. It does not close the stream.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn cw_stream_release(stream: *mut cw_stream) -> c_int {
    // SAFETY: the module's contract.
    boundary(|| unsafe { release(stream) }.map(drop))
}
