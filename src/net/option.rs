//! The common socket options.

use crate::sys::handle::BorrowedSocket;
use crate::sys::socket::option;
use crate::{Error, Result};
#[cfg(unix)]
use std::os::fd::AsFd;
#[cfg(windows)]
use std::os::windows::io::AsSocket;
use std::time::Duration;

const SECOND: u64 = 1_000_000_000;

/// A setting of a socket. A switch is 0 or 1. A TCP connection inherits its listener's settings;
/// a Unix connection does not.
///
/// ```
/// use coweave::SocketOption;
///
/// let listener = coweave::tcp_listen("127.0.0.1", 0)?;
/// SocketOption::NoDelay.set(&listener, 0)?;
/// assert_eq!(SocketOption::NoDelay.get(&listener)?, 0);
/// # Ok::<(), coweave::Error>(())
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum SocketOption {
    /// A switch: TCP sends small writes at once. It starts on.
    NoDelay,
    /// The nanoseconds of silence after which TCP probes the peer, rounded up to seconds; 0 for never.
    KeepAlive,
    /// The bytes of the system's buffer for sending. The system may adjust the value.
    SendBuffer,
    /// The bytes of the system's buffer for receiving. The system may adjust the value.
    RecvBuffer,
    /// A switch: closing resets the TCP connection, and drops what has not been sent.
    ResetOnClose,
    /// A switch: UDP may send to a broadcast address.
    Broadcast,
}

#[cfg(unix)]
impl SocketOption {
    /// Changes the setting. A value out of its range fails with [`Error::INVAL`].
    pub fn set(self, socket: impl AsFd, value: i64) -> Result<()> {
        self.set_on(socket.as_fd().into(), value)
    }

    /// Reads the setting.
    pub fn get(self, socket: impl AsFd) -> Result<i64> {
        self.get_from(socket.as_fd().into())
    }
}

#[cfg(windows)]
impl SocketOption {
    /// Changes the setting. A value out of its range fails with [`Error::INVAL`].
    pub fn set(self, socket: impl AsSocket, value: i64) -> Result<()> {
        self.set_on(socket.as_socket().into(), value)
    }

    /// Reads the setting.
    pub fn get(self, socket: impl AsSocket) -> Result<i64> {
        self.get_from(socket.as_socket().into())
    }
}

impl SocketOption {
    fn set_on(self, socket: BorrowedSocket<'_>, value: i64) -> Result<()> {
        const MAX_BYTES: i64 = i32::MAX as i64;
        match (self, value) {
            (Self::NoDelay, 0 | 1) => option::set_tcp_nodelay(socket, value == 1),
            (Self::KeepAlive, 0..) => {
                let silence = Duration::from_secs((value as u64).div_ceil(SECOND));
                option::set_keep_alive(socket, (value > 0).then_some(silence))
            }
            (Self::SendBuffer, 1..=MAX_BYTES) => {
                option::set_send_buffer_size(socket, value as usize)
            }
            (Self::RecvBuffer, 1..=MAX_BYTES) => {
                option::set_recv_buffer_size(socket, value as usize)
            }
            // Any longer time would make `close` block the loop.
            (Self::ResetOnClose, 0 | 1) => {
                option::set_linger(socket, (value == 1).then_some(Duration::ZERO))
            }
            (Self::Broadcast, 0 | 1) => option::set_broadcast(socket, value == 1),
            _ => Err(Error::INVAL),
        }
    }

    fn get_from(self, socket: BorrowedSocket<'_>) -> Result<i64> {
        Ok(match self {
            Self::NoDelay => option::tcp_nodelay(socket)?.into(),
            Self::KeepAlive => option::keep_alive(socket)?.map_or(0, |it| it.as_nanos() as i64),
            Self::SendBuffer => option::send_buffer_size(socket)? as i64,
            Self::RecvBuffer => option::recv_buffer_size(socket)? as i64,
            Self::ResetOnClose => (option::linger(socket)? == Some(Duration::ZERO)).into(),
            Self::Broadcast => option::broadcast(socket)?.into(),
        })
    }
}
