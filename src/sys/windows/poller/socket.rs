//! Watching a socket of any kind, which someone else owns, through mio.

use super::queue::Key;
use super::{READ, WRITE};
use crate::Result;
use crate::sys::handle::RawSource;
use mio::Interest;
use mio::net::TcpStream;
use std::os::windows::io::{FromRawSocket, IntoRawSocket};

pub(super) struct SocketWatch {
    source: RawSource,
    /// On Windows mio registers only its own types. This one is never read, written or closed.
    registered: Option<TcpStream>,
}

impl SocketWatch {
    pub(super) fn new(source: RawSource) -> SocketWatch {
        SocketWatch {
            source,
            registered: None,
        }
    }

    /// Has each of `directions` reported once, in place of what was asked before.
    pub(super) fn arm(
        &mut self,
        registry: &mio::Registry,
        key: Key,
        directions: u32,
    ) -> Result<()> {
        let interest = match directions {
            READ => Interest::READABLE,
            WRITE => Interest::WRITABLE,
            _ => Interest::READABLE | Interest::WRITABLE,
        };
        Ok(match &mut self.registered {
            Some(socket) => registry.reregister(socket, key.token(), interest),
            none => {
                // SAFETY: the number is a socket's. It is only ever passed to the kernel's poll, which
                // refuses one that has been closed, and dropping the watch gives it up unclosed.
                let socket = none.insert(unsafe { TcpStream::from_raw_socket(self.source.0 as _) });
                registry.register(socket, key.token(), interest)
            }
        }?)
    }
}

impl Drop for SocketWatch {
    fn drop(&mut self) {
        // This also cancels the poll.
        self.registered.take().map(TcpStream::into_raw_socket);
    }
}
