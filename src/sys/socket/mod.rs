//! Making sockets, and the calls on them that are not a stream's reads and writes. What is here is the
//! same on every system, through socket2, and the rest comes from the system's own folder.

pub(crate) mod option;
pub(crate) mod udp;

use super::family::socket::{self as os, open};
use super::handle::BorrowedSocket;
use crate::{Error, Result};
use socket2::{Domain, SockAddr, SockRef, Socket, Type};
use std::net::SocketAddr;

#[cfg(unix)]
pub(crate) use os::passing;
#[cfg(windows)]
pub(crate) use os::set_nonblocking;
pub(crate) use os::{
    accept, connect_result, is_tcp, listen, resolver, start_connecting, tcp_bind, unix,
};

/// Small writes go out at once: a request and its reply would otherwise stall on delayed ACKs.
/// Accepted sockets inherit that from their listener.
pub(super) fn open_tcp(address: SocketAddr) -> Result<Socket> {
    let socket = open(Domain::for_address(address), Type::STREAM)?;
    socket.set_tcp_nodelay(true)?;
    Ok(socket)
}

/// "::" takes IPv4 too, whatever the machine's default is.
pub(super) fn bind(socket: &Socket, address: SocketAddr) -> Result<()> {
    if address.is_ipv6() {
        socket.set_only_v6(false)?;
    }
    Ok(socket.bind(&address.into())?)
}

/// Makes a socket from elsewhere non-blocking. One of another `kind` is refused.
fn prepare_adopted(socket: BorrowedSocket<'_>, kind: Type) -> Result<()> {
    if SockRef::from(&socket).r#type()? != kind {
        return Err(Error::INVAL);
    }
    os::set_nonblocking(socket)
}

fn ip_address(address: &SockAddr) -> Result<SocketAddr> {
    address.as_socket().ok_or(Error::EAFNOSUPPORT)
}

pub(crate) fn local_address(socket: BorrowedSocket<'_>) -> Result<SocketAddr> {
    ip_address(&SockRef::from(&socket).local_addr()?)
}

pub(crate) fn peer_address(socket: BorrowedSocket<'_>) -> Result<SocketAddr> {
    ip_address(&SockRef::from(&socket).peer_addr()?)
}

/// Zero for a socket that has none.
pub(crate) fn local_port(socket: BorrowedSocket<'_>) -> Result<u16> {
    let address = SockRef::from(&socket).local_addr()?.as_socket();
    Ok(address.map_or(0, |address| address.port()))
}

/// Whether it is a stream socket that does not listen.
pub(crate) fn is_connection(socket: BorrowedSocket<'_>) -> Result<bool> {
    let socket = SockRef::from(&socket);
    Ok(socket.r#type()? == Type::STREAM && !os::is_listener(&socket)?)
}

/// Makes a listening stream socket from elsewhere non-blocking, and returns its port. Anything else
/// is refused, and left as it was.
pub(crate) fn prepare_listener(socket: BorrowedSocket<'_>) -> Result<u16> {
    if !os::is_listener(&SockRef::from(&socket))? {
        return Err(Error::INVAL);
    }
    let port = local_port(socket)?;
    prepare_adopted(socket, Type::STREAM).map(|()| port)
}
