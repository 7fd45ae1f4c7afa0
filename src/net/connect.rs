//! Connecting to a host, one address after another.

use super::resolve::{self, Lookup};
use crate::io::public::Stream;
use crate::io::{RawStream, Transport, Turn};
use crate::reactor::WRITE;
use crate::runtime::{Cx, Progress, Reason, wait};
use crate::sys::handle::BorrowedSource;
use crate::{Error, Result};
use socket2::SockRef;
use std::cell::RefCell;
use std::net::SocketAddr;
use std::rc::Rc;

#[derive(Default)]
struct Connecting {
    lookup: Lookup,
    turn: Turn,
    /// The socket that is connecting, and the addresses that are left if it fails.
    attempt: RefCell<Option<(Rc<RawStream>, std::vec::IntoIter<SocketAddr>)>>,
}

fn start(address: SocketAddr) -> Result<Rc<RawStream>> {
    let socket = super::tcp_socket(address)?;
    match socket.connect(&address.into()) {
        Err(error) if !matches!(error.raw_os_error(), Some(libc::EINPROGRESS | libc::EINTR)) => {
            Err(error.into())
        }
        _ => Ok(RawStream::new(socket, Transport::Tcp)),
    }
}

/// `EAGAIN` while the socket is still connecting.
fn outcome(source: BorrowedSource<'_>) -> Result<()> {
    let fd = source.socket();
    let socket = SockRef::from(&fd);
    match socket.peer_addr() {
        // macOS says `EINVAL` of a socket whose connection has failed.
        Err(error) if matches!(error.raw_os_error(), Some(libc::ENOTCONN | libc::EINVAL)) => {}
        known => return Ok(known.map(drop)?),
    }
    Err(socket
        .take_error()?
        .map_or(Error::from_errno(libc::EAGAIN), Error::from))
}

impl Connecting {
    /// Starts on the first of `addresses` that allows it. If none does, the last error stands.
    fn try_next(
        &self,
        mut addresses: std::vec::IntoIter<SocketAddr>,
        mut error: Error,
    ) -> Result<()> {
        while let Some(address) = addresses.next() {
            match start(address) {
                Ok(stream) => {
                    self.attempt.replace(Some((stream, addresses)));
                    return Ok(());
                }
                Err(refusal) => error = refusal,
            }
        }
        Err(error)
    }

    fn step<'s>(&'s self, cx: Cx<'s>) -> Progress<Rc<RawStream>> {
        while let Some((stream, rest)) = self.attempt.take() {
            match stream.endpoint.attempt(WRITE, &self.turn, cx, outcome) {
                Progress::Done(Err(error)) => {
                    drop(stream);
                    if let Err(error) = self.try_next(rest, error) {
                        return Progress::Done(Err(error));
                    }
                }
                Progress::Done(Ok(())) => return Progress::Done(Ok(stream)),
                _ => {
                    self.attempt.replace(Some((stream, rest)));
                    break;
                }
            }
        }
        Progress::Park
    }
}

/// Connects to `host`, which is an IPv4 or IPv6 address or a name. A name is resolved on a worker
/// thread, and its addresses are tried in turn.
pub fn tcp_connect(host: &str, port: u16) -> Result<Stream> {
    let connected = wait(Reason::Connect, Connecting::default, |state, cx| {
        if state.attempt.borrow().is_some() {
            return state.step(cx);
        }
        resolve::step(&state.lookup, host, port, cx)
            .and_then(|addresses| {
                Progress::Done(state.try_next(addresses.into_iter(), Error::RESOLVE))
            })
            .and_then(|()| state.step(cx))
    });
    connected.map(Stream)
}
