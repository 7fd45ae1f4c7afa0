//! Unix sockets are not supported on Windows. A connected pair is made of TCP on the loopback address.

use crate::sys::handle::{BorrowedSocket, OwnedSocket};
use crate::{Error, Result};
use std::net::{Ipv4Addr, TcpListener, TcpStream};
use std::os::windows::io as os;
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
    let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, 0))?;
    let first = TcpStream::connect(listener.local_addr()?)?;
    let expected = first.local_addr()?;
    // Another program can connect to the port too, and must not get one of the ends.
    let second = loop {
        let (socket, peer) = listener.accept()?;
        if peer == expected {
            break socket;
        }
    };
    let prepare = |socket: TcpStream| -> Result<OwnedSocket> {
        socket.set_nodelay(true)?;
        socket.set_nonblocking(true)?;
        Ok(os::OwnedSocket::from(socket).into())
    };
    Ok((prepare(first)?, prepare(second)?))
}
