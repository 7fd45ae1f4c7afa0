//! Asking whether a socket listens, and whether it is TCP.

use crate::Result;
use socket2::{Protocol, Socket};

pub(crate) fn is_listener(socket: &Socket) -> Result<bool> {
    Ok(socket.is_listener()?)
}

pub(crate) fn is_tcp(socket: &Socket) -> bool {
    matches!(socket.protocol(), Ok(Some(Protocol::TCP)))
}
