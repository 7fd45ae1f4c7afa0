//! Opening a listener, and the settings that must be chosen before it listens.

use super::handles::Listener;
use crate::net::resolve;
use crate::runtime::awaited;
use crate::sys::socket::{self, unix};
use crate::{Error, Result};
use std::path::Path;

/// Settings for a new listener.
///
/// ```
/// let options = coweave::ListenOptions::new().backlog(64).reuse_port();
/// let first = options.tcp_listen("127.0.0.1", 0)?;
/// let second = options.tcp_listen("127.0.0.1", first.port())?;
/// assert_eq!(first.port(), second.port());
/// # Ok::<(), coweave::Error>(())
/// ```
#[derive(Clone, Copy, Debug, Default)]
#[must_use]
pub struct ListenOptions {
    pub(crate) backlog: usize,
    pub(crate) reuse_port: bool,
}

impl ListenOptions {
    /// The longest queue that the system allows, and a port of its own.
    pub fn new() -> ListenOptions {
        ListenOptions::default()
    }

    /// About how many connections may wait to be accepted. With 0, as many as the system allows.
    pub fn backlog(mut self, connections: usize) -> ListenOptions {
        self.backlog = connections;
        self
    }

    /// Lets this user's other listeners have the same port, if they all ask for that (`SO_REUSEPORT`).
    pub fn reuse_port(mut self) -> ListenOptions {
        self.reuse_port = true;
        self
    }

    /// Like [`tcp_listen`], with these settings.
    pub fn tcp_listen(self, host: &str, port: u16) -> Result<Listener> {
        let bind = if self.reuse_port {
            |address| socket::tcp_bind(address, true)
        } else {
            |address| socket::tcp_bind(address, false)
        };
        let socket = resolve::first_usable(host, port, bind)?;
        socket::listen(socket.borrowed(), self.backlog)?;
        let port = socket::local_port(socket.borrowed())?;
        Ok(Listener::new(socket, port, None))
    }

    /// The `async` form of [`tcp_listen`](Self::tcp_listen).
    pub async fn tcp_listen_async(self, host: &str, port: u16) -> Result<Listener> {
        awaited(|| self.tcp_listen(host, port)).await
    }

    /// Like [`unix_listen`](crate::unix_listen), with these settings. It has no port to reuse, and
    /// asking for that fails with [`Error::INVAL`].
    pub fn unix_listen(self, path: impl AsRef<Path>) -> Result<Listener> {
        if self.reuse_port {
            return Err(Error::INVAL);
        }
        let (socket, file) = unix::bind(path.as_ref())?;
        socket::listen(socket.borrowed(), self.backlog)?;
        Ok(Listener::new(socket, 0, file))
    }
}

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
    ListenOptions::new().tcp_listen(host, port)
}
