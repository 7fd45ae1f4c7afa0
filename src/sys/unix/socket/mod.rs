//! Making sockets, and the calls on them that are not a stream's reads and writes. None of them blocks.

pub(crate) mod option;
pub(crate) mod passing;
pub(crate) mod resolver;
pub(crate) mod udp;
pub(crate) mod unix;

use super::descriptor::{self, above_standard};
use super::handle::{BorrowedSocket, OwnedSocket};
use super::os::socket as os;
use crate::{Error, Result};
use socket2::{Domain, SockAddr, SockRef, Socket, Type};
use std::net::SocketAddr;

/// A new non-blocking socket.
fn open(domain: Domain, kind: Type) -> Result<Socket> {
    above_standard(os::nonblocking(domain, kind)?)
}

/// Small writes go out at once: a request and its reply would otherwise stall on delayed ACKs.
/// Accepted sockets inherit that from their listener.
fn open_tcp(address: SocketAddr) -> Result<Socket> {
    let socket = open(Domain::for_address(address), Type::STREAM)?;
    socket.set_tcp_nodelay(true)?;
    Ok(socket)
}

/// "::" takes IPv4 too, whatever the machine's default is.
fn bind(socket: &Socket, address: SocketAddr) -> Result<()> {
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
    descriptor::set_nonblocking(socket.into(), true)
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

pub(crate) fn is_tcp(socket: BorrowedSocket<'_>) -> bool {
    os::is_tcp(&SockRef::from(&socket))
}

/// Starts connecting. The socket becomes writable when [`connect_result`] has an answer.
/// A `source` is of the same family as `address`.
pub(crate) fn start_connecting(
    address: SocketAddr,
    source: Option<SocketAddr>,
) -> Result<OwnedSocket> {
    let socket = open_tcp(address)?;
    if let Some(source) = source {
        match source.port() {
            0 => os::choose_port_on_connect(&socket),
            // Or the port would stay taken for a minute after its last connection.
            _ => socket.set_reuse_address(true)?,
        }
        bind(&socket, source)?;
    }
    match socket.connect(&address.into()).map_err(Error::from) {
        Ok(()) | Err(Error::EINPROGRESS | Error::EINTR) => Ok(socket.into()),
        Err(error) => Err(error),
    }
}

/// `EAGAIN` while the socket is still connecting.
pub(crate) fn connect_result(socket: BorrowedSocket<'_>) -> Result<()> {
    let socket = SockRef::from(&socket);
    match socket.peer_addr().map_err(Error::from) {
        // macOS says `EINVAL` of a socket whose connection has failed.
        Err(Error::ENOTCONN | Error::EINVAL) => {
            Err(socket.take_error()?.map_or(Error::EAGAIN, Error::from))
        }
        known => known.map(drop),
    }
}

/// Has a bound socket listen. A `backlog` of 0 is the longest queue that the system allows.
pub(crate) fn listen(socket: BorrowedSocket<'_>, backlog: usize) -> Result<()> {
    let backlog = i32::try_from(backlog).ok().filter(|&it| it > 0);
    Ok(SockRef::from(&socket).listen(backlog.unwrap_or(i32::MAX))?)
}

pub(crate) fn tcp_bind(address: SocketAddr, reuse_port: bool) -> Result<OwnedSocket> {
    let socket = open_tcp(address)?;
    socket.set_reuse_address(true)?;
    if reuse_port {
        socket.set_reuse_port(true)?;
    }
    bind(&socket, address).map(|()| socket.into())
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

/// Accepts a connection, as a non-blocking socket. `None` is one that failed while it was queued,
/// which is no fault of the listener.
pub(crate) fn accept(listener: BorrowedSocket<'_>) -> Result<Option<OwnedSocket>> {
    match os::accept(listener.into()) {
        Ok(socket) => Ok(Some(above_standard(socket)?.into())),
        Err(error) if error.errno().is_some_and(os::is_lost_connection) => Ok(None),
        Err(error) => Err(error),
    }
}
