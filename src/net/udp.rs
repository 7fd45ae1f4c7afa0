//! Datagrams.

use super::{address, resolve};
use crate::io::public::{AdoptError, Sides};
use crate::io::{Endpoint, adopt_with};
use crate::reactor::{READ, WRITE};
use crate::runtime::Reason;
use crate::{Error, Result};
use socket2::{Domain, MaybeUninitSlice, SockRef, Socket, Type};
use std::mem::MaybeUninit;
use std::net::SocketAddr;
use std::os::fd::{AsFd, BorrowedFd, OwnedFd};
use std::rc::Rc;
use std::{fmt, ptr};

pub(crate) struct RawUdp {
    pub(crate) endpoint: Endpoint,
}

pub(crate) struct Datagram {
    /// How many bytes were stored.
    pub(crate) length: usize,
    pub(crate) sender: SocketAddr,
    /// `TOOLONG` if there were more.
    pub(crate) fit: Result<()>,
}

impl AsRef<Endpoint> for RawUdp {
    fn as_ref(&self) -> &Endpoint {
        &self.endpoint
    }
}

impl RawUdp {
    pub(crate) fn send(self: &Rc<Self>, data: &[u8], to: Option<SocketAddr>) -> Result<()> {
        Endpoint::wait_for(Reason::Write, self, WRITE, |udp| {
            let fd = udp.endpoint.share()?;
            let socket = SockRef::from(&fd);
            match to {
                Some(to) => socket.send_to_with_flags(data, &to.into(), libc::MSG_NOSIGNAL)?,
                None => socket.send_with_flags(data, libc::MSG_NOSIGNAL)?,
            };
            Ok(())
        })
    }

    /// A datagram that does not fit is taken all the same. If it stayed, anyone could jam the socket
    /// by sending one.
    pub(crate) fn recv(self: &Rc<Self>, space: &mut [MaybeUninit<u8>]) -> Result<Datagram> {
        Endpoint::wait_for(Reason::Read, self, READ, |udp| {
            let (length, flags, sender) = SockRef::from(&udp.endpoint.share()?)
                .recv_from_vectored(&mut [MaybeUninitSlice::new(space)])?;
            Ok(Datagram {
                length,
                sender: address::internet(&sender)?,
                fit: if flags.is_truncated() {
                    Err(Error::TOOLONG)
                } else {
                    Ok(())
                },
            })
        })
    }
}

/// A UDP socket. Dropping it closes it.
pub struct Udp(pub(crate) Rc<RawUdp>);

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
    let opened = resolve::first_usable(host, port, |address| {
        let socket = super::socket(Domain::for_address(address), Type::DGRAM)?;
        super::bind(&socket, address).map(|()| socket)
    });
    opened.map(Udp::new)
}

/// Opens a UDP socket that sends to `host` and `port`, and hears from there alone. It works outside
/// a task too.
pub fn udp_connect(host: &str, port: u16) -> Result<Udp> {
    let opened = resolve::first_usable(host, port, |address| {
        let socket = super::socket(Domain::for_address(address), Type::DGRAM)?;
        socket.connect(&address.into())?;
        Ok(socket)
    });
    opened.map(Udp::new)
}

impl Udp {
    fn new(socket: Socket) -> Udp {
        Udp(Rc::new(RawUdp {
            endpoint: Endpoint::new(socket),
        }))
    }

    /// Takes over a UDP socket. Any other descriptor is refused.
    pub fn adopt(socket: OwnedFd) -> Result<Udp, AdoptError> {
        let (socket, ()) = adopt_with(socket, |fd| {
            address::internet(&SockRef::from(&fd).local_addr()?)?;
            super::prepare_adopted(fd, Type::DGRAM)
        })?;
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
        datagram.fit.map(|()| (datagram.length, datagram.sender))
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

impl AsFd for Udp {
    fn as_fd(&self) -> BorrowedFd<'_> {
        // SAFETY: only dropping the socket closes its descriptor.
        unsafe { self.0.endpoint.borrow_fd() }
    }
}

impl fmt::Debug for Udp {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Udp").field(&self.as_fd()).finish()
    }
}
