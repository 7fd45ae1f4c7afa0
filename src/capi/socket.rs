//! Socket options, and connecting from a chosen address.

use super::address::cw_address;
use super::stream::cw_stream;
use super::{boundary, create, put, required, text};
use crate::{Error, Result, SocketOption};
use std::ffi::{c_char, c_int};
#[cfg(unix)]
use std::os::fd::BorrowedFd;
#[cfg(windows)]
use {crate::sys::handle::RawSource, std::os::windows::io::BorrowedSocket};

/// 0 or 1: TCP sends small writes at once. It starts as 1.
pub const CW_SOCKET_NO_DELAY: u32 = 1;
/// The nanoseconds of silence after which TCP probes the peer, rounded up to seconds; 0 for never.
pub const CW_SOCKET_KEEP_ALIVE: u32 = 2;
/// The bytes of the system's buffer for sending. The system may adjust the value.
pub const CW_SOCKET_SEND_BUFFER: u32 = 3;
/// The bytes of the system's buffer for receiving. The system may adjust the value.
pub const CW_SOCKET_RECV_BUFFER: u32 = 4;
/// 0 or 1: closing resets the TCP connection, and drops what has not been sent.
pub const CW_SOCKET_RESET_ON_CLOSE: u32 = 5;
/// 0 or 1: UDP may send to a broadcast address.
pub const CW_SOCKET_BROADCAST: u32 = 6;

fn named(option: u32) -> Result<SocketOption> {
    Ok(match option {
        CW_SOCKET_NO_DELAY => SocketOption::NoDelay,
        CW_SOCKET_KEEP_ALIVE => SocketOption::KeepAlive,
        CW_SOCKET_SEND_BUFFER => SocketOption::SendBuffer,
        CW_SOCKET_RECV_BUFFER => SocketOption::RecvBuffer,
        CW_SOCKET_RESET_ON_CLOSE => SocketOption::ResetOnClose,
        CW_SOCKET_BROADCAST => SocketOption::Broadcast,
        _ => return Err(Error::INVAL),
    })
}

#[cfg(unix)]
pub(super) unsafe fn lent<'a>(fd: c_int) -> Result<BorrowedFd<'a>> {
    if fd < 0 {
        return Err(Error::from_errno(libc::EBADF));
    }
    // SAFETY: the caller lends it for the call. The system refuses a number that is not open.
    Ok(unsafe { BorrowedFd::borrow_raw(fd) })
}

#[cfg(windows)]
unsafe fn lent<'a>(fd: c_int) -> Result<BorrowedSocket<'a>> {
    let source = RawSource::from(fd);
    source.check_open()?;
    // SAFETY: the caller lends it for the call.
    Ok(unsafe { source.assume_open() }.socket().into())
}

/// Sets one of the `CW_SOCKET_*` options on the descriptor from `cw_stream_fd`, `cw_listener_fd` or
/// `cw_udp_fd`. A TCP connection inherits its listener's options; a Unix connection does not.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn cw_socket_option_set(fd: c_int, option: u32, value: i64) -> c_int {
    // SAFETY: the module's contract.
    boundary(|| named(option)?.set(unsafe { lent(fd) }?, value))
}

/// Stores the value of one of the `CW_SOCKET_*` options.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn cw_socket_option_get(fd: c_int, option: u32, value: *mut i64) -> c_int {
    // SAFETY: the module's contract.
    boundary(|| unsafe {
        put(required(value)?, named(option)?.get(lent(fd)?)?);
        Ok(())
    })
}

/// Like `cw_tcp_connect`, from the local address `source`. With port 0 there, the system chooses the
/// port. Only the host's addresses of the source's family are tried, and if it has none the result is
/// `-EAFNOSUPPORT`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn cw_tcp_connect_from(
    stream: *mut *mut cw_stream,
    host: *const c_char,
    port: u16,
    source: *const cw_address,
) -> c_int {
    // SAFETY: the module's contract.
    boundary(|| unsafe {
        let source = (*required(source.cast_mut())?).parse()?;
        create(stream, || {
            Ok(crate::tcp_connect_from(text(host)?, port, source)?.0)
        })
    })
}
