//! Making sockets, and asking what they are.

use crate::sys::{check, descriptor};
use crate::{Error, Result};
use socket2::{Domain, Socket, Type};
use std::ffi::c_int;
use std::os::fd::{AsFd, AsRawFd, BorrowedFd, FromRawFd, OwnedFd};
use std::ptr;

/// The flags with which `recvmsg` gives descriptors. A peek would not.
pub(crate) const RECEIVE_DESCRIPTORS: c_int = 0;

pub(crate) fn nonblocking(domain: Domain, kind: Type) -> Result<Socket> {
    let socket = Socket::new(domain, kind, None)?;
    socket.set_nonblocking(true)?;
    Ok(socket)
}

/// There is no such setting: binding chooses the port.
pub(crate) fn choose_port_on_connect(_: &Socket) {}

/// Accepts a connection, which inherits being non-blocking from its listener.
pub(crate) fn accept(listener: BorrowedFd<'_>) -> Result<OwnedFd> {
    // SAFETY: the address may be null, and the new descriptor is ours alone.
    let socket = unsafe {
        OwnedFd::from_raw_fd(check(libc::accept(
            listener.as_raw_fd(),
            ptr::null_mut(),
            ptr::null_mut(),
        ))?)
    };
    descriptor::set_close_on_exec(socket.as_fd())?;
    Ok(socket)
}

/// Whether `accept` has passed on the error of one new connection.
pub(crate) fn is_lost_connection(errno: c_int) -> bool {
    matches!(errno, libc::ECONNABORTED | libc::ECONNRESET | libc::EPROTO)
}

/// `struct socket_fdinfo` of <sys/proc_info.h>. `getsockopt` tells neither of these fields.
#[repr(C, align(8))]
struct Description {
    before: [u8; 180],
    protocol: c_int,
    family: c_int,
    options: i16,
    /// More than the rest takes.
    after: [u8; 834],
}

fn describe(socket: &Socket) -> Result<Description> {
    const PROC_PIDFDSOCKETINFO: c_int = 3;
    // SAFETY: a zeroed record is valid, and the call writes no more than the size that it is given.
    unsafe {
        let mut description = std::mem::zeroed::<Description>();
        let written = libc::proc_pidfdinfo(
            libc::getpid(),
            socket.as_raw_fd(),
            PROC_PIDFDSOCKETINFO,
            (&raw mut description).cast(),
            size_of::<Description>() as c_int,
        );
        if written > 0 {
            Ok(description)
        } else {
            Err(Error::last_os_error())
        }
    }
}

pub(crate) fn is_listener(socket: &Socket) -> Result<bool> {
    Ok(c_int::from(describe(socket)?.options) & libc::SO_ACCEPTCONN != 0)
}

pub(crate) fn is_tcp(socket: &Socket) -> bool {
    describe(socket).is_ok_and(|description| description.protocol == libc::IPPROTO_TCP)
}
