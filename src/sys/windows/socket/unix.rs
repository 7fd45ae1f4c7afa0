//! Unix sockets are not supported on Windows. A connected pair is made of TCP on the loopback address.

use crate::sys::handle::{BorrowedSocket, OwnedSocket};
use crate::{Error, Result};
use socket2::{Domain, Socket, Type};
use std::net::{Ipv4Addr, SocketAddr};
use std::path::Path;

/// A path that a socket can have, of which there is none.
pub(crate) enum Address {}

impl Address {
    pub(crate) fn new(_: &Path) -> Result<Address> {
        Err(Error::EOPNOTSUPP)
    }
}

/// The file that binding made, of which there is none.
pub(crate) enum SocketFile {}

impl SocketFile {
    pub(crate) fn of(_: BorrowedSocket<'_>) -> Result<Option<SocketFile>> {
        Ok(None)
    }

    pub(crate) fn set_kept(&mut self, _: bool) {
        match *self {}
    }
}

pub(crate) fn bind(_: &Path) -> Result<(OwnedSocket, Option<SocketFile>)> {
    Err(Error::EOPNOTSUPP)
}

pub(crate) fn connect(address: &Address) -> Result<OwnedSocket> {
    match *address {}
}

/// Two non-blocking sockets. The system completes the connection by itself, so nothing here waits for
/// anyone else.
pub(crate) fn pair() -> Result<(OwnedSocket, OwnedSocket)> {
    /// Together, about what a Unix socket holds. TCP would grow them to megabytes.
    const BUFFER_SIZE: usize = 64 << 10;
    let open = || -> Result<Socket> {
        let socket = Socket::new(Domain::IPV4, Type::STREAM, None)?;
        socket.set_tcp_nodelay(true)?;
        socket.set_send_buffer_size(BUFFER_SIZE)?;
        socket.set_recv_buffer_size(BUFFER_SIZE)?;
        Ok(socket)
    };
    let (first, listener) = (open()?, open()?);
    listener.bind(&SocketAddr::from((Ipv4Addr::LOCALHOST, 0)).into())?;
    listener.listen(8)?;
    first.connect(&listener.local_addr()?)?;
    let expected = first.local_addr()?.as_socket();
    // Another program can connect to the port too, and must not get one of the ends.
    let second = loop {
        let (socket, peer) = listener.accept()?;
        if peer.as_socket() == expected {
            break socket;
        }
    };
    first.set_nonblocking(true)?;
    second.set_nonblocking(true)?;
    Ok((first.into(), second.into()))
}
