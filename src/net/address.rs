//! Numeric addresses, and those of open sockets.

use crate::Result;
use crate::io::Endpoint;
use crate::io::public::Stream;
use crate::sys::socket;
use std::net::{SocketAddr, SocketAddrV6};

/// An IPv4 or IPv6 address. The latter may end in `%` and its interface's number.
pub(crate) fn parse(host: &str, port: u16) -> Option<SocketAddr> {
    Some(match host.split_once('%') {
        Some((ip, scope)) => {
            SocketAddrV6::new(ip.parse().ok()?, port, 0, scope.parse().ok()?).into()
        }
        None => SocketAddr::new(host.parse().ok()?, port),
    })
}

pub(crate) fn local(endpoint: &Endpoint) -> Result<SocketAddr> {
    socket::local_address(endpoint.share()?.borrowed().socket())
}

pub(crate) fn peer(endpoint: &Endpoint) -> Result<SocketAddr> {
    socket::peer_address(endpoint.share()?.borrowed().socket())
}

impl Stream {
    /// The address of this end of a TCP connection. A Unix socket fails with `EAFNOSUPPORT`.
    pub fn local_address(&self) -> Result<SocketAddr> {
        local(&self.0.endpoint)
    }

    /// The address of the other end of a TCP connection. A Unix socket fails with `EAFNOSUPPORT`.
    pub fn peer_address(&self) -> Result<SocketAddr> {
        peer(&self.0.endpoint)
    }
}
