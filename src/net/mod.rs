//! TCP, UDP and Unix sockets, and looking up host names.

pub(crate) mod address;
mod connect;
mod listener;
mod option;
mod resolve;
mod udp;
mod unix;
mod weak_map;

pub(crate) mod public {
    pub use super::connect::{tcp_connect, tcp_connect_from};
    pub use super::listener::{ListenOptions, Listener, SharedListener, tcp_listen};
    pub use super::option::SocketOption;
    pub use super::resolve::resolve;
    pub use super::udp::{Udp, udp_bind, udp_connect};
    pub use super::unix::{stream_pair, unix_connect, unix_listen};
}

#[cfg(feature = "capi")]
pub(crate) use {
    listener::{Acceptor, ListeningSocket, OnShortage},
    udp::RawUdp,
};
