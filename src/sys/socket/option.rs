//! Reading and changing a socket's settings.

use super::os;
use crate::Result;
use crate::sys::handle::BorrowedSocket;
use socket2::SockRef;
use std::time::Duration;

macro_rules! plain_options {
    ($($get:ident, $set:ident: $type:ty;)*) => {$(
        pub(crate) fn $get(socket: BorrowedSocket<'_>) -> Result<$type> {
            Ok(SockRef::from(&socket).$get()?)
        }

        pub(crate) fn $set(socket: BorrowedSocket<'_>, value: $type) -> Result<()> {
            Ok(SockRef::from(&socket).$set(value)?)
        }
    )*};
}

plain_options! {
    tcp_nodelay, set_tcp_nodelay: bool;
    send_buffer_size, set_send_buffer_size: usize;
    recv_buffer_size, set_recv_buffer_size: usize;
    linger, set_linger: Option<Duration>;
    broadcast, set_broadcast: bool;
}

/// The silence after which TCP probes the peer, if it ever does.
pub(crate) fn keep_alive(socket: BorrowedSocket<'_>) -> Result<Option<Duration>> {
    let socket = SockRef::from(&socket);
    let silence = socket.keepalive()?.then(|| os::keep_alive_time(&socket));
    silence.transpose()
}

pub(crate) fn set_keep_alive(socket: BorrowedSocket<'_>, silence: Option<Duration>) -> Result<()> {
    let socket = SockRef::from(&socket);
    let Some(silence) = silence else {
        return Ok(socket.set_keepalive(false)?);
    };
    // Probing is turned on before the time is looked at, so a refusal must undo it.
    let before = socket.keepalive()?;
    os::start_keep_alive(&socket, silence).inspect_err(|_| drop(socket.set_keepalive(before)))
}
