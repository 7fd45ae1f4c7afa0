//! The calls on sockets in which Unix differs from Windows. None of them blocks.

pub(crate) mod passing;
pub(crate) mod resolver;
pub(crate) mod unix;

use super::descriptor::{self, above_standard};
use super::handle::{BorrowedSocket, OwnedSocket};
use super::os::socket as os;
use super::transfer::limited;
use crate::sys::socket::{bind, open_tcp};
use crate::{Error, Result};
use socket2::{Domain, SockRef, Socket, TcpKeepalive, Type};
use std::net::SocketAddr;
use std::time::Duration;

pub(in crate::sys) use os::is_listener;

/// A new non-blocking socket.
pub(in crate::sys) fn open(domain: Domain, kind: Type) -> Result<Socket> {
    above_standard(os::nonblocking(domain, kind)?)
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
        // FreeBSD's plain option would give every connection to one of the listeners.
        #[cfg(target_os = "freebsd")]
        socket.set_reuse_port_lb(true)?;
        #[cfg(not(target_os = "freebsd"))]
        socket.set_reuse_port(true)?;
    }
    bind(&socket, address).map(|()| socket.into())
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

pub(in crate::sys) fn set_nonblocking(socket: BorrowedSocket<'_>) -> Result<()> {
    descriptor::set_nonblocking(socket.into(), true)
}

pub(crate) fn is_tcp(socket: BorrowedSocket<'_>) -> bool {
    os::is_tcp(&SockRef::from(&socket))
}

pub(in crate::sys) fn keep_alive_time(socket: &Socket) -> Result<Duration> {
    Ok(socket.tcp_keepalive_time()?)
}

/// Turns probing on, perhaps even if it then refuses the time.
pub(in crate::sys) fn start_keep_alive(socket: &Socket, silence: Duration) -> Result<()> {
    Ok(socket.set_tcp_keepalive(&TcpKeepalive::new().with_time(silence))?)
}

/// With no address, to where the socket is connected.
pub(crate) fn send_datagram(
    socket: BorrowedSocket<'_>,
    data: &[u8],
    to: Option<SocketAddr>,
) -> Result<()> {
    // One that is cut short here is still too long, and is refused as that.
    let (socket, data) = (SockRef::from(&socket), &data[..limited(data.len())]);
    let send = |to: Option<SocketAddr>| -> Result<()> {
        match to {
            Some(to) => socket.send_to_with_flags(data, &to.into(), libc::MSG_NOSIGNAL)?,
            None => socket.send_with_flags(data, libc::MSG_NOSIGNAL)?,
        };
        Ok(())
    };
    match (send(to), to) {
        #[cfg(not(target_os = "linux"))]
        (Err(error), Some(to)) => send(os::restate_destination(&socket, to, error)?),
        (sent, _) => sent,
    }
}

/// Makes a call that receives a datagram.
pub(in crate::sys) fn receive_datagram<T>(
    _: &Socket,
    mut receive: impl FnMut() -> Result<T>,
) -> Result<T> {
    receive()
}
