//! UDP sockets.

use super::{ip_address, open, os};
use crate::sys::handle::{BorrowedSocket, OwnedSocket};
use crate::{Error, Result};
use socket2::{Domain, MaybeUninitSlice, SockRef, Type};
use std::mem::MaybeUninit;
use std::net::SocketAddr;

pub(crate) use os::send_datagram as send;

/// What [`receive`] has stored.
pub(crate) struct Datagram {
    /// How many bytes were stored.
    pub(crate) length: usize,
    pub(crate) sender: SocketAddr,
    /// Whether there were more, which are lost.
    pub(crate) is_truncated: bool,
}

pub(crate) fn bind(address: SocketAddr) -> Result<OwnedSocket> {
    let socket = open(Domain::for_address(address), Type::DGRAM)?;
    super::bind(&socket, address).map(|()| socket.into())
}

pub(crate) fn connect(address: SocketAddr) -> Result<OwnedSocket> {
    let socket = open(Domain::for_address(address), Type::DGRAM)?;
    socket.connect(&address.into())?;
    Ok(socket.into())
}

/// Makes a UDP socket from elsewhere non-blocking. Anything else is refused, and left as it was.
pub(crate) fn prepare(socket: BorrowedSocket<'_>) -> Result<()> {
    match super::local_address(socket) {
        Err(Error::EINVAL) if cfg!(windows) => {} // It is not bound yet.
        address => address.map(drop)?,
    }
    super::prepare_adopted(socket, Type::DGRAM)
}

/// Writes only initialised bytes to `space`.
pub(crate) fn receive(
    socket: BorrowedSocket<'_>,
    space: &mut [MaybeUninit<u8>],
) -> Result<Datagram> {
    // macOS refuses more room than this.
    let room = space.len().min(i32::MAX as usize);
    let space = &mut space[..room];
    let capacity = space.len();
    let (socket, mut parts) = (SockRef::from(&socket), [MaybeUninitSlice::new(space)]);
    let (length, flags, sender) =
        os::receive_datagram(&socket, || Ok(socket.recv_from_vectored(&mut parts)?))?;
    Ok(Datagram {
        // Windows fills the space, but gives no count.
        length: if cfg!(windows) && flags.is_truncated() {
            capacity
        } else {
            length
        },
        sender: ip_address(&sender)?,
        is_truncated: flags.is_truncated(),
    })
}
