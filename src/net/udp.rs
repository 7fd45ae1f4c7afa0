//! UDP sockets.

use super::{address, resolve};
use crate::Sides;
use crate::io::{Endpoint, MessageTurns};
use crate::io::{adopt_with, public::AdoptError};
use crate::reactor::{READ, WRITE};
use crate::runtime::{Reason, charge_for_bytes};
use crate::sys::handle::{OwnedSocket, OwnedSource};
use crate::sys::socket::udp::{self, Datagram};
use crate::{Error, Result};
use std::mem::MaybeUninit;
use std::net::SocketAddr;
#[cfg(unix)]
use std::os::fd::{AsFd, BorrowedFd, OwnedFd};
#[cfg(windows)]
use std::os::windows::io::{self as windows, AsSocket};
use std::rc::Rc;
use std::sync::Arc;
use std::{fmt, ptr};

pub(crate) struct RawUdp {
    pub(crate) endpoint: Endpoint,
    receivers: MessageTurns,
    senders: MessageTurns,
}

impl Datagram {
    /// `TOOLONG` if its end was lost.
    pub(crate) fn check_whole(&self) -> Result<()> {
        if self.is_truncated {
            return Err(Error::TOOLONG);
        }
        Ok(())
    }
}

impl RawUdp {
    pub(crate) fn send(self: &Rc<Self>, data: &[u8], to: Option<SocketAddr>) -> Result<()> {
        MessageTurns::wait(
            Reason::Write,
            self,
            |it| (&it.endpoint, &it.senders),
            |_, source| udp::send(source.socket(), data, to),
        )
        .inspect(|()| charge_for_bytes(data.len()))
    }

    /// A datagram that does not fit is taken all the same. If it stayed, anyone could jam the socket
    /// by sending one.
    pub(crate) fn recv(self: &Rc<Self>, space: &mut [MaybeUninit<u8>]) -> Result<Datagram> {
        MessageTurns::wait(
            Reason::Read,
            self,
            |it| (&it.endpoint, &it.receivers),
            |_, source| udp::receive(source.socket(), space),
        )
        .inspect(|datagram| charge_for_bytes(datagram.length))
    }
}

/// A UDP socket. Dropping it closes it.
pub struct Udp(pub(crate) Rc<RawUdp>, Arc<OwnedSource>);

/// Opens a UDP socket on `host`, at `port` or with 0 at any free one. It works outside a task too.
///
/// ```
/// let server = coweave::udp_bind("127.0.0.1", 0)?;
/// let client = coweave::udp_connect("127.0.0.1", server.local_address()?.port())?;
/// coweave::run(|| {
///     let mut buffer = [0; 512];
///     client.send(b"ping")?;
///     let (length, sender) = server.recv(&mut buffer)?;
///     server.send_to(&buffer[..length], sender)?;
///     assert_eq!(client.recv(&mut buffer)?.0, 4);
///     Ok(())
/// })?;
/// # Ok::<(), coweave::Error>(())
/// ```
pub fn udp_bind(host: &str, port: u16) -> Result<Udp> {
    resolve::first_usable(host, port, udp::bind).map(Udp::new)
}

/// Opens a UDP socket that sends to `host` and `port`, and receives from there alone. It works outside
/// a task too.
pub fn udp_connect(host: &str, port: u16) -> Result<Udp> {
    resolve::first_usable(host, port, udp::connect).map(Udp::new)
}

impl Udp {
    fn new(socket: OwnedSocket) -> Udp {
        let socket = Arc::new(socket.into());
        let raw = RawUdp {
            endpoint: Endpoint::sharing(&socket),
            receivers: MessageTurns::new(READ),
            senders: MessageTurns::new(WRITE),
        };
        Udp(Rc::new(raw), socket)
    }

    /// Takes over a UDP socket. Any other descriptor is refused.
    pub fn adopt(
        #[cfg(unix)] socket: OwnedFd,
        #[cfg(windows)] socket: windows::OwnedSocket,
    ) -> Result<Udp, AdoptError> {
        let (socket, ()) = adopt_with(socket, |fd| udp::prepare(fd.into()))?;
        Ok(Udp::new(socket.into()))
    }

    /// Sends one datagram to the address that the socket is connected to.
    pub fn send(&self, data: &[u8]) -> Result<()> {
        self.0.send(data, None)
    }

    /// Sends one datagram to `address`.
    pub fn send_to(&self, data: &[u8], address: SocketAddr) -> Result<()> {
        self.0.send(data, Some(address))
    }

    /// Waits for a datagram, and returns its length and its sender. One that is longer than `buffer`
    /// fills it, loses the rest, and fails with [`Error::TOOLONG`].
    pub fn recv(&self, buffer: &mut [u8]) -> Result<(usize, SocketAddr)> {
        // SAFETY: the layouts are the same, and `recv` writes only initialised bytes.
        let space = unsafe { &mut *(ptr::from_mut(buffer) as *mut [MaybeUninit<u8>]) };
        let datagram = self.0.recv(space)?;
        datagram
            .check_whole()
            .map(|()| (datagram.length, datagram.sender))
    }

    /// The address that it receives at.
    pub fn local_address(&self) -> Result<SocketAddr> {
        address::local(&self.0.endpoint)
    }

    /// Makes present and future waits on `sides` fail with [`Error::CLOSED`].
    pub fn shutdown(&self, sides: Sides) {
        self.0.endpoint.shut(sides.0);
    }
}

#[cfg(unix)]
impl AsFd for Udp {
    fn as_fd(&self) -> BorrowedFd<'_> {
        self.1.as_fd()
    }
}

#[cfg(windows)]
impl AsSocket for Udp {
    fn as_socket(&self) -> windows::BorrowedSocket<'_> {
        self.1.borrowed().socket().into()
    }
}

impl fmt::Debug for Udp {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Udp")
            .field(&self.1.borrowed().raw())
            .finish()
    }
}
