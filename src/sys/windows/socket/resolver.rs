//! The system's resolver. On Windows the standard library's wrapper keeps the code of a failure.

use crate::{Error, Result};
use std::net::{SocketAddr, ToSocketAddrs};

/// Blocks until it has the addresses of `host`, in the system's order of preference. There is at
/// least one.
pub(crate) fn look_up(host: &str, port: u16) -> Result<Vec<SocketAddr>> {
    // Windows would answer with every address of this machine.
    if host.is_empty() {
        return Err(Error::RESOLVE);
    }
    match (host, port).to_socket_addrs().map_err(Error::from) {
        Ok(addresses) if addresses.len() > 0 => Ok(addresses.collect()),
        Err(error) if error == Error::EAGAIN || error.is_shortage() => Err(error),
        _ => Err(Error::RESOLVE),
    }
}
