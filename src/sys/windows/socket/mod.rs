//! The calls on sockets in which Windows differs from Unix. None of them blocks.
//!
//! `SO_REUSEADDR` is never set: here it would let a socket take over a port that is in use, and a
//! listener needs no option to bind beside its predecessor's closed connections.

pub(crate) mod resolver;
pub(crate) mod unix;

use super::handle::{BorrowedSocket, BorrowedSource, OwnedSocket};
use super::poller::{self, WRITE};
use crate::sys::socket::{bind, open_tcp};
use crate::{Error, Result};
use socket2::{Domain, Protocol, SockRef, Socket, Type};
use std::ffi::c_int;
use std::net::SocketAddr;
use std::os::windows::io::AsRawSocket;
use std::time::Duration;
use windows_sys::Win32::Networking::WinSock::{
    IPPROTO_TCP, SO_ACCEPTCONN, SOCKET, SOCKET_ERROR, SOL_SOCKET, TCP_KEEPALIVE, getsockopt,
    setsockopt,
};

/// Turns the `SOCKET_ERROR` of a failed Winsock call into its error.
pub(super) fn check(result: c_int) -> Result<c_int> {
    match result {
        SOCKET_ERROR => Err(Error::last_os_error()),
        _ => Ok(result),
    }
}

/// A new non-blocking socket, which no child inherits.
pub(in crate::sys) fn open(domain: Domain, kind: Type) -> Result<Socket> {
    let socket = Socket::new(domain, kind, None)?;
    socket.set_nonblocking(true)?;
    Ok(socket)
}

pub(crate) fn set_nonblocking(socket: BorrowedSocket<'_>) -> Result<()> {
    Ok(SockRef::from(&socket).set_nonblocking(true)?)
}

/// Starts connecting. The socket becomes writable when [`connect_result`] has an answer.
/// A `source` is of the same family as `address`.
pub(crate) fn start_connecting(
    address: SocketAddr,
    source: Option<SocketAddr>,
) -> Result<OwnedSocket> {
    let socket = open_tcp(address)?;
    if let Some(source) = source {
        bind(&socket, source)?;
    }
    match socket.connect(&address.into()).map_err(Error::from) {
        Ok(()) | Err(Error::EAGAIN) => Ok(socket.into()),
        Err(error) => Err(error),
    }
}

/// `EAGAIN` while the socket is still connecting. It has a peer's address even then.
pub(crate) fn connect_result(socket: BorrowedSocket<'_>) -> Result<()> {
    // A failure makes it ready too, so the error is asked for second.
    let is_ready = poller::probe(BorrowedSource::from(socket).raw(), WRITE)? != 0;
    match SockRef::from(&socket).take_error()? {
        Some(error) => Err(error.into()),
        None => is_ready.then_some(()).ok_or(Error::EAGAIN),
    }
}

/// Has a bound socket listen. A `backlog` of 0 is the longest queue that the system allows.
pub(crate) fn listen(socket: BorrowedSocket<'_>, backlog: usize) -> Result<()> {
    // A plain number is cut down to 200. A negative one, as `SOMAXCONN_HINT` makes, is not.
    let backlog = match backlog {
        1..=200 => backlog as c_int,
        201..=0xffff => -(backlog as c_int),
        _ => -0xffff,
    };
    Ok(SockRef::from(&socket).listen(backlog)?)
}

/// Windows cannot spread connections over several sockets on one port.
pub(crate) fn tcp_bind(address: SocketAddr, reuse_port: bool) -> Result<OwnedSocket> {
    if reuse_port {
        return Err(Error::EOPNOTSUPP);
    }
    let socket = open_tcp(address)?;
    bind(&socket, address).map(|()| socket.into())
}

/// Accepts a connection, which is non-blocking because its listener is, and which no child inherits.
/// `None` is one that failed while it was queued, which is no fault of the listener.
pub(crate) fn accept(listener: BorrowedSocket<'_>) -> Result<Option<OwnedSocket>> {
    match SockRef::from(&listener).accept().map_err(Error::from) {
        Ok((socket, _)) => Ok(Some(socket.into())),
        Err(Error::ECONNRESET | Error::ECONNABORTED) => Ok(None),
        Err(error) => Err(error),
    }
}

/// Reads an option that socket2 lacks here.
fn integer_option(socket: &Socket, level: c_int, name: c_int) -> Result<c_int> {
    let socket = socket.as_raw_socket() as SOCKET;
    let (mut value, mut size): (c_int, _) = (0, size_of::<c_int>() as c_int);
    // SAFETY: the call writes no more than `size` bytes.
    check(unsafe { getsockopt(socket, level, name, (&raw mut value).cast(), &mut size) })?;
    Ok(value)
}

pub(in crate::sys) fn is_listener(socket: &Socket) -> Result<bool> {
    Ok(socket.r#type()? == Type::STREAM && integer_option(socket, SOL_SOCKET, SO_ACCEPTCONN)? != 0)
}

pub(crate) fn is_tcp(socket: BorrowedSocket<'_>) -> bool {
    matches!(SockRef::from(&socket).protocol(), Ok(Some(Protocol::TCP)))
}

pub(in crate::sys) fn keep_alive_time(socket: &Socket) -> Result<Duration> {
    let seconds = integer_option(socket, IPPROTO_TCP, TCP_KEEPALIVE)?;
    Ok(Duration::from_secs(seconds as u64))
}

/// Turns probing on, even if it then refuses the time. socket2's call would also set the interval
/// between probes to zero.
pub(in crate::sys) fn start_keep_alive(socket: &Socket, silence: Duration) -> Result<()> {
    socket.set_keepalive(true)?;
    // The system counts milliseconds, in 32 bits.
    u32::try_from(silence.as_millis()).or(Err(Error::EINVAL))?;
    let (socket, seconds) = (socket.as_raw_socket() as SOCKET, silence.as_secs() as c_int);
    let (value, size) = ((&raw const seconds).cast(), size_of::<c_int>() as c_int);
    // SAFETY: the call reads the one integer.
    check(unsafe { setsockopt(socket, IPPROTO_TCP, TCP_KEEPALIVE, value, size) }).map(drop)
}

/// With no address, to where the socket is connected.
pub(crate) fn send_datagram(
    socket: BorrowedSocket<'_>,
    data: &[u8],
    to: Option<SocketAddr>,
) -> Result<()> {
    let socket = SockRef::from(&socket);
    let sent = match to {
        None => match socket.send(data) {
            // Windows has no one error for a socket that is not connected.
            Err(_) if socket.peer_addr().is_err() => return Err(Error::EDESTADDRREQ),
            sent => sent,
        },
        // A socket that takes both families wants an IPv4 address in its IPv6 form.
        Some(SocketAddr::V4(to)) => socket.send_to(data, &to.into()).or_else(|error| {
            if !socket.local_addr()?.is_ipv6() {
                return Err(error);
            }
            let mapped = SocketAddr::from((to.ip().to_ipv6_mapped(), to.port()));
            socket.send_to(data, &mapped.into())
        }),
        Some(to) => socket.send_to(data, &to.into()),
    };
    Ok(sent.map(drop)?)
}

/// Makes a call that receives a datagram.
///
/// Windows fails a receive for each earlier datagram that could not be delivered, so one client that
/// had gone away would stop a server. As on Unix, only a connected socket is told, as a refusal.
pub(in crate::sys) fn receive_datagram<T>(
    socket: &Socket,
    mut receive: impl FnMut() -> Result<T>,
) -> Result<T> {
    loop {
        match receive() {
            Err(Error::ECONNRESET) if socket.peer_addr().is_ok() => {
                return Err(Error::ECONNREFUSED);
            }
            Err(Error::ECONNRESET | Error::ENETRESET) => {}
            // Nothing can come to a socket that has no address yet.
            Err(Error::EINVAL) if socket.local_addr().is_err() => return Err(Error::EAGAIN),
            done => return done,
        }
    }
}
