//! Making sockets, and asking what they are.

use crate::Result;
use crate::sys::check;
use socket2::{Domain, Protocol, Socket, Type};
use std::ffi::c_int;
use std::os::fd::{AsRawFd, BorrowedFd, FromRawFd, OwnedFd};
use std::ptr;

/// The flags with which `recvmsg` gives descriptors. A peek gives copies, so a message whose
/// descriptors do not fit can stay unread.
pub(crate) const RECEIVE_DESCRIPTORS: c_int = libc::MSG_PEEK | libc::MSG_CMSG_CLOEXEC;

pub(crate) fn nonblocking(domain: Domain, kind: Type) -> Result<Socket> {
    Ok(Socket::new(domain, kind.nonblocking(), None)?)
}

/// Has a socket that is bound to port 0 get its port when it connects. One port then serves many
/// peers, and does not count against all other connections from that address.
pub(crate) fn choose_port_on_connect(socket: &Socket) {
    let (on, name): (c_int, _) = (1, libc::IP_BIND_ADDRESS_NO_PORT);
    let (value, size) = ((&raw const on).cast(), size_of::<c_int>() as _);
    // SAFETY: the call reads the one integer. If it fails, binding chooses the port.
    unsafe { libc::setsockopt(socket.as_raw_fd(), libc::IPPROTO_IP, name, value, size) };
}

/// Accepts a connection, as a non-blocking socket.
pub(crate) fn accept(listener: BorrowedFd<'_>) -> Result<OwnedFd> {
    let flags = libc::SOCK_NONBLOCK | libc::SOCK_CLOEXEC;
    // SAFETY: the address may be null, and the new descriptor is ours alone.
    unsafe {
        let fd = libc::accept4(
            listener.as_raw_fd(),
            ptr::null_mut(),
            ptr::null_mut(),
            flags,
        );
        Ok(OwnedFd::from_raw_fd(check(fd)?))
    }
}

/// Whether `accept` has passed on the error of one new connection. accept(2) lists them.
pub(crate) fn is_lost_connection(errno: c_int) -> bool {
    matches!(
        errno,
        libc::ECONNABORTED
            | libc::ECONNRESET
            | libc::EHOSTDOWN
            | libc::EHOSTUNREACH
            | libc::ENETDOWN
            | libc::ENETUNREACH
            | libc::ENONET
            | libc::ENOPROTOOPT
            | libc::EOPNOTSUPP
            | libc::EPROTO
            | libc::ETIMEDOUT
    )
}

pub(crate) fn is_listener(socket: &Socket) -> Result<bool> {
    Ok(socket.is_listener()?)
}

pub(crate) fn is_tcp(socket: &Socket) -> bool {
    matches!(socket.protocol(), Ok(Some(Protocol::TCP)))
}
