//! The Rust handles on a listener.

use super::acceptor::{Acceptor, OnShortage};
use super::socket::ListeningSocket;
use crate::Result;
use crate::io::public::Stream;
use crate::io::{adopt_with, public::AdoptError};
use crate::net::address;
use crate::runtime::awaited;
use crate::sys::handle::{OwnedSocket, OwnedSource};
use crate::sys::socket::{self, unix::SocketFile};
use std::fmt;
use std::net::SocketAddr;
#[cfg(unix)]
use std::os::fd::{AsFd, BorrowedFd, OwnedFd};
#[cfg(windows)]
use std::os::windows::io::{self as windows, AsSocket};
use std::rc::Rc;
use std::sync::Arc;

/// A socket that accepts connections. Dropping it closes it.
pub struct Listener(pub(crate) Rc<Acceptor>, Arc<OwnedSource>);

impl Listener {
    /// Takes over a non-blocking socket that listens.
    pub(in crate::net) fn new(
        socket: OwnedSocket,
        port: u16,
        file: Option<SocketFile>,
    ) -> Listener {
        let source = Arc::new(socket.into());
        let socket = ListeningSocket::new(&source, port, file);
        Listener(Acceptor::new(socket, &source), source)
    }

    /// Takes over a stream socket that listens already: one that was inherited, or that needed an
    /// option before it was bound. Any other descriptor is refused.
    pub fn adopt(
        #[cfg(unix)] socket: OwnedFd,
        #[cfg(windows)] socket: windows::OwnedSocket,
    ) -> Result<Listener, AdoptError> {
        let (socket, port) = adopt_with(socket, |fd| socket::prepare_listener(fd.into()))?;
        Ok(Listener::new(socket.into(), port, None))
    }

    /// The address that it listens at. A Unix socket fails with `EAFNOSUPPORT`.
    pub fn local_address(&self) -> Result<SocketAddr> {
        address::local(&self.0.endpoint)
    }

    /// The port that it listens at, or 0 for a Unix socket.
    pub fn port(&self) -> u16 {
        self.0.socket.port
    }

    /// Waits for a connection. If the process has no descriptor left, it waits for one of those too,
    /// and tells the [error hook](crate::set_error_hook) so, at most every ten seconds.
    pub fn accept(&self) -> Result<Stream> {
        self.0.accept(OnShortage::Retry).map(Stream)
    }

    /// Says whether closing it removes the path of its Unix socket. That starts as true, and for one
    /// that was [adopted](Self::adopt) as false. Turn it off to leave the path to a successor.
    pub fn set_unlink_on_close(&self, unlink: bool) -> Result<()> {
        self.0.socket.set_unlink_on_close(unlink)
    }

    /// Makes present and future accepts fail with [`Error::CLOSED`](crate::Error::CLOSED).
    pub fn shutdown(&self) {
        self.0.shutdown();
    }
}

#[cfg(unix)]
impl AsFd for Listener {
    fn as_fd(&self) -> BorrowedFd<'_> {
        self.1.as_fd()
    }
}

#[cfg(windows)]
impl AsSocket for Listener {
    fn as_socket(&self) -> windows::BorrowedSocket<'_> {
        self.1.borrowed().socket().into()
    }
}

impl fmt::Debug for Listener {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Listener")
            .field("port", &self.port())
            .finish_non_exhaustive()
    }
}

/// A listener that the tasks of any thread may accept from. Dropping it closes it.
///
/// ```
/// let listener = coweave::tcp_listen("127.0.0.1", 0)?.share()?;
/// let pool = coweave::LoopPool::new(2)?;
/// coweave::run(|| {
///     pool.group(|group| {
///         group.spawn(|| Ok(listener.accept()?.write(b"hello\n")?))?;
///         let client = coweave::tcp_connect("127.0.0.1", listener.port())?;
///         assert_eq!(client.read_line(80)?.unwrap(), b"hello");
///         Ok(())
///     })
/// })?;
/// # Ok::<(), coweave::Error>(())
/// ```
pub struct SharedListener(pub(super) Arc<ListeningSocket>, Arc<OwnedSource>);

impl Listener {
    /// Makes it a listener for every thread.
    pub fn share(self) -> Result<SharedListener> {
        Ok(SharedListener(self.0.share(), self.1))
    }
}

impl SharedListener {
    /// The port that it listens at, or 0 for a Unix socket.
    pub fn port(&self) -> u16 {
        self.0.port
    }

    /// Like [`Listener::accept`]. The stream belongs to the calling thread.
    pub fn accept(&self) -> Result<Stream> {
        let acceptor = Acceptor::for_shared(&self.0)?;
        acceptor.accept(OnShortage::Retry).map(Stream)
    }

    /// The `async` form of [`accept`](Self::accept).
    pub async fn accept_async(&self) -> Result<Stream> {
        awaited(|| self.accept()).await
    }

    /// Like [`Listener::set_unlink_on_close`].
    pub fn set_unlink_on_close(&self, unlink: bool) -> Result<()> {
        self.0.set_unlink_on_close(unlink)
    }

    /// Makes present and future accepts, on every thread, fail with [`Error::CLOSED`](crate::Error::CLOSED).
    pub fn shutdown(&self) {
        self.0.shutdown();
    }
}

#[cfg(unix)]
impl AsFd for SharedListener {
    fn as_fd(&self) -> BorrowedFd<'_> {
        self.1.as_fd()
    }
}

#[cfg(windows)]
impl AsSocket for SharedListener {
    fn as_socket(&self) -> windows::BorrowedSocket<'_> {
        self.1.borrowed().socket().into()
    }
}

impl fmt::Debug for SharedListener {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("SharedListener").field(&self.port()).finish()
    }
}
