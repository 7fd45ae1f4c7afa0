//! Asking whether a socket listens, and whether it is TCP.

use crate::{Error, Result};
use socket2::Socket;
use std::ffi::c_int;
use std::os::fd::AsRawFd;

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
