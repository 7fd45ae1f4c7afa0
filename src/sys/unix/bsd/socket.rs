//! Making sockets, and where their calls differ from Linux's.

use crate::sys::{check, descriptor};
use crate::{Error, Result};
use socket2::{Domain, SockAddr, SockRef, Socket, Type};
use std::ffi::c_int;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::io::IoSlice;
use std::net::SocketAddr;
use std::os::fd::{AsFd, AsRawFd, BorrowedFd, FromRawFd, OwnedFd};
use std::ptr;

pub(crate) use crate::sys::unix::os::socket_kind::{is_listener, is_tcp};

/// The flags with which `recvmsg` gives descriptors. A peek would not.
#[cfg(target_os = "macos")]
pub(crate) const RECEIVE_DESCRIPTORS: c_int = 0;
#[cfg(target_os = "freebsd")]
pub(crate) const RECEIVE_DESCRIPTORS: c_int = libc::MSG_CMSG_CLOEXEC;

/// What keeps a send on a blocking socket from waiting for room. On macOS `MSG_DONTWAIT` only keeps it from
/// waiting for another sender. The kernel's headers alone name this flag, but it takes it from anyone.
#[cfg(target_os = "macos")]
pub(crate) const MSG_NBIO: c_int = 0x2_0000;
#[cfg(target_os = "freebsd")]
pub(crate) use libc::MSG_NBIO;

/// The most bytes that one call moves. macOS refuses to be given more.
pub(crate) const MAX_TRANSFER: usize = c_int::MAX as usize;

/// Makes `call` with as many of the first bytes of `parts` as [`MAX_TRANSFER`] allows, or fewer.
pub(crate) fn with_limited<T>(parts: &[IoSlice<'_>], call: impl FnOnce(&[IoSlice<'_>]) -> T) -> T {
    let mut total = 0_usize;
    let first_over = parts.iter().position(|part| {
        total = total.saturating_add(part.len());
        total > MAX_TRANSFER
    });
    match first_over {
        None => call(parts),
        Some(at) if parts[..at].iter().any(|it| !it.is_empty()) => call(&parts[..at]),
        Some(at) => call(&[IoSlice::new(&parts[at][..MAX_TRANSFER])]),
    }
}

pub(crate) fn nonblocking(domain: Domain, kind: Type) -> Result<Socket> {
    #[cfg(target_os = "freebsd")]
    let socket = Socket::new(domain, kind.nonblocking(), None)?;
    #[cfg(target_os = "macos")]
    let socket =
        Socket::new(domain, kind, None).and_then(|it| it.set_nonblocking(true).map(|()| it))?;
    if kind == Type::DGRAM {
        make_room_for_any_datagram(&socket)?;
    }
    Ok(socket)
}

/// A datagram must fit the buffers, which by default take 9 KiB for sending, and on FreeBSD 41 KiB for
/// receiving.
fn make_room_for_any_datagram(socket: &Socket) -> Result<()> {
    const BYTES: usize = 128 * 1024;
    socket.set_send_buffer_size(BYTES)?;
    if socket.recv_buffer_size()? < BYTES {
        socket.set_recv_buffer_size(BYTES)?;
    }
    Ok(())
}

/// Another way to name the destination of a datagram that was refused with `error`, or else that error. A
/// connected socket takes no address, and an IPv6 socket takes an IPv4 one only in its mapped form.
pub(crate) fn restate_destination(
    socket: &Socket,
    to: SocketAddr,
    error: Error,
) -> Result<Option<SocketAddr>> {
    match (error, to) {
        (Error::EISCONN, _) if socket.peer_addr()?.as_socket() == Some(to) => Ok(None),
        (Error::EINVAL | Error::EAFNOSUPPORT, SocketAddr::V4(to))
            if socket.local_addr()?.is_ipv6() =>
        {
            Ok(Some((to.ip().to_ipv6_mapped(), to.port()).into()))
        }
        _ => Err(error),
    }
}

/// There is no such setting: binding chooses the port.
pub(crate) fn choose_port_on_connect(_: &Socket) {}

/// Accepts a connection, which inherits being non-blocking from its listener.
pub(crate) fn accept(listener: BorrowedFd<'_>) -> Result<OwnedFd> {
    let (fd, address, length) = (listener.as_raw_fd(), ptr::null_mut(), ptr::null_mut());
    // SAFETY: the address may be null, and the new descriptor is ours alone.
    let socket = unsafe {
        #[cfg(target_os = "macos")]
        let new = libc::accept(fd, address, length);
        #[cfg(target_os = "freebsd")]
        let new = libc::accept4(
            fd,
            address,
            length,
            libc::SOCK_NONBLOCK | libc::SOCK_CLOEXEC,
        );
        OwnedFd::from_raw_fd(check(new)?)
    };
    if cfg!(target_os = "macos") {
        descriptor::set_close_on_exec(socket.as_fd())?;
    }
    Ok(socket)
}

/// Whether `accept` has passed on the error of one new connection.
pub(crate) fn is_lost_connection(errno: c_int) -> bool {
    matches!(errno, libc::ECONNABORTED | libc::ECONNRESET | libc::EPROTO)
}

/// Whether a stream socket is bound to this path. A full listener refuses a connection just as a file that was
/// left behind does. But the kernel compares the sockets' types first, and only if it finds one there.
pub(crate) fn is_bound(address: &SockAddr) -> Result<bool> {
    let other_type = Socket::new(Domain::UNIX, Type::DGRAM, None)?;
    Ok(other_type.connect(address).map_err(Error::from) == Err(Error::EPROTOTYPE))
}

/// Stands in for the inode number, which a TCP or UDP socket does not have here.
pub(crate) fn hash_of_addresses(socket: BorrowedFd<'_>) -> u64 {
    let (socket, mut hasher) = (SockRef::from(&socket), DefaultHasher::new());
    (socket.local_addr().ok(), socket.peer_addr().ok()).hash(&mut hasher);
    hasher.finish()
}
