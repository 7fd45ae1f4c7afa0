//! Accepting connections.

use super::unix::SocketFile;
use super::{address, resolve};
use crate::clock::{self, MILLISECOND};
use crate::io::public::{AdoptError, Stream};
use crate::io::{Endpoint, RawStream, Transport, Turn, adopt_with};
use crate::reactor::READ;
use crate::runtime::{Cx, Progress, Reason, wait};
use crate::sys::socket::{accept, is_listener, is_tcp};
use crate::{Error, Result};
use socket2::{SockRef, Socket, Type};
use std::cell::Cell;
use std::fmt;
use std::net::SocketAddr;
use std::os::fd::{AsFd, BorrowedFd, OwnedFd};
use std::rc::Rc;

/// Nothing announces that a descriptor has become free, so a full table is polled this often.
const RETRY_INTERVAL: i64 = 20 * MILLISECOND;

pub(crate) struct RawListener {
    pub(crate) endpoint: Endpoint,
    pub(crate) port: u16,
    pub(super) is_tcp: bool,
    pub(super) file: Cell<Option<SocketFile>>,
}

fn listen_at(address: SocketAddr) -> Result<Socket> {
    let socket = super::tcp_socket(address)?;
    socket.set_reuse_address(true)?;
    super::bind(&socket, address)?;
    socket.listen(super::BACKLOG)?;
    Ok(socket)
}

impl RawListener {
    /// Takes over a non-blocking socket that listens.
    pub(super) fn new(socket: Socket, port: u16) -> Rc<RawListener> {
        Rc::new(RawListener {
            port,
            is_tcp: is_tcp(&socket),
            endpoint: Endpoint::new(socket),
            file: Cell::new(None),
        })
    }

    fn stream(&self, socket: OwnedFd) -> Rc<RawStream> {
        let transport = if self.is_tcp {
            Transport::Tcp
        } else {
            Transport::Socket
        };
        RawStream::new(socket, transport)
    }

    /// Closes the socket now, although waits may still hold the listener.
    pub(crate) fn close(&self) {
        self.file.take();
        self.endpoint.close();
    }

    pub(crate) fn accept(self: &Rc<Self>) -> Result<Rc<RawStream>> {
        wait(
            Reason::Accept,
            || (Turn::default(), Rc::clone(self)),
            |(turn, listener), cx| listener.step(turn, cx),
        )
    }

    #[inline]
    pub(super) fn step<'s>(&'s self, turn: &'s Turn, cx: Cx<'s>) -> Progress<Rc<RawStream>> {
        let endpoint = &self.endpoint;
        let accepted = endpoint
            .claim(READ, turn, cx)
            .and_then(|()| endpoint.attempt(READ, turn, cx, |it| accept(it.raw().into())));
        let Progress::Done(Err(error)) = accepted else {
            return accepted.and_then(|socket| Progress::Done(Ok(self.stream(socket))));
        };
        let delay = match error.errno() {
            Some(libc::EMFILE | libc::ENFILE | libc::ENOBUFS | libc::ENOMEM) => RETRY_INTERVAL,
            // These belong to a connection that is already gone.
            Some(
                libc::ECONNABORTED
                | libc::EPROTO
                | libc::ENETDOWN
                | libc::ENETUNREACH
                | libc::EHOSTDOWN
                | libc::EHOSTUNREACH,
            ) => 0,
            _ => return Progress::Done(Err(error)),
        };
        cx.park_until(clock::after(delay))
    }
}

/// A socket that accepts connections. Dropping it closes it.
pub struct Listener(pub(crate) Rc<RawListener>);

/// Listens on `host`, at `port` or with 0 at any free one. It works outside a task too.
///
/// ```
/// let listener = coweave::tcp_listen("127.0.0.1", 0)?;
/// coweave::run(|| {
///     coweave::tcp_connect("127.0.0.1", listener.port())?.write(b"hello\r\n")?;
///     assert_eq!(listener.accept()?.read_line(80)?.unwrap(), b"hello");
///     Ok(())
/// })?;
/// # Ok::<(), coweave::Error>(())
/// ```
pub fn tcp_listen(host: &str, port: u16) -> Result<Listener> {
    let socket = resolve::first_usable(host, port, listen_at)?;
    let port = address::port_of(&socket)?;
    Ok(Listener(RawListener::new(socket, port)))
}

impl Listener {
    /// Takes over a stream socket that listens already: one that was inherited, or that needed an
    /// option before it was bound. Any other descriptor is refused.
    pub fn adopt(socket: OwnedFd) -> Result<Listener, AdoptError> {
        let (socket, port) = adopt_with(socket, |fd| {
            if !is_listener(&SockRef::from(&fd))? {
                return Err(Error::INVAL);
            }
            let port = address::port_of(&SockRef::from(&fd))?;
            super::prepare_adopted(fd, Type::STREAM).map(|()| port)
        })?;
        Ok(Listener(RawListener::new(socket.into(), port)))
    }

    /// The address that it listens at. A Unix socket fails with `EAFNOSUPPORT`.
    pub fn local_address(&self) -> Result<SocketAddr> {
        address::local(&self.0.endpoint)
    }

    /// The port that it listens at, or 0 for a Unix socket.
    pub fn port(&self) -> u16 {
        self.0.port
    }

    /// Waits for a connection. If the process has no descriptor left, it waits for one of those too.
    pub fn accept(&self) -> Result<Stream> {
        self.0.accept().map(Stream)
    }

    /// Makes present and future accepts fail with [`Error::CLOSED`].
    pub fn shutdown(&self) {
        self.0.endpoint.shut(READ);
    }
}

impl AsFd for Listener {
    fn as_fd(&self) -> BorrowedFd<'_> {
        // SAFETY: only dropping the listener closes its descriptor.
        unsafe { self.0.endpoint.borrow_fd() }
    }
}

impl fmt::Debug for Listener {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Listener")
            .field("port", &self.port())
            .finish_non_exhaustive()
    }
}
