//! Connecting to a host, by racing its addresses as RFC 8305 ("Happy Eyeballs") describes.
//!
//! The addresses alternate between IPv6 and IPv4. Each is started when an earlier attempt fails, or
//! when the last one has had [`ATTEMPT_DELAY`] to succeed. Earlier attempts go on meanwhile; the
//! first to connect wins, and the others are closed.

use super::resolve::Lookup;
use crate::clock::{self, MILLISECOND};
use crate::io::public::Stream;
use crate::io::{Backend, RawStream, Turn};
use crate::number_map::NumberMap;
use crate::reactor::WRITE;
use crate::runtime::{Cx, Progress, Reason, wait};
use crate::sys::socket;
use crate::{Error, Result};
use std::cell::{Cell, OnceCell, RefCell};
use std::net::SocketAddr;
use std::rc::Rc;

/// The delay that the RFC recommends.
const ATTEMPT_DELAY: i64 = 250 * MILLISECOND;

/// Alternates the two families, starting with that of the first address. Each keeps its order.
fn interleave(addresses: Vec<SocketAddr>) -> Vec<SocketAddr> {
    let Some(first) = addresses.first().map(SocketAddr::is_ipv6) else {
        return addresses;
    };
    let mut counts = [0; 2];
    let placed = addresses.into_iter().map(|address| {
        let is_other = address.is_ipv6() != first;
        counts[usize::from(is_other)] += 2;
        (counts[usize::from(is_other)] + u64::from(is_other), address)
    });
    NumberMap::from_iter(placed).into_values().collect()
}

/// How much a failed attempt says about why the host cannot be reached. More is higher.
fn significance(error: Error) -> u8 {
    match error {
        // The address was never tried, and might have worked.
        _ if error.is_shortage() => 4,
        // The host itself has answered.
        Error::ECONNREFUSED | Error::ECONNRESET => 3,
        Error::EHOSTUNREACH => 1,
        #[cfg(unix)]
        Error::EHOSTDOWN => 1,
        // This machine cannot use such an address, as with IPv6 on many networks.
        Error::ENETUNREACH
        | Error::EADDRNOTAVAIL
        | Error::EAFNOSUPPORT
        | Error::EPROTONOSUPPORT
        | Error::EINVAL => 0,
        _ => 2,
    }
}

struct Race {
    /// Each address, and the wait's place in the queue of the socket that connects to it.
    candidates: Box<[(SocketAddr, Turn)]>,
    /// The local address of every attempt, if the system is not to choose.
    source: Option<SocketAddr>,
    /// The index of the next candidate to start, and the time at which it is due.
    next: Cell<usize>,
    next_due: Cell<i64>,
    /// The sockets that are connecting, oldest first, each with its candidate's index.
    attempts: RefCell<Vec<(usize, Rc<RawStream>)>>,
    /// The first of the most significant failures so far.
    failure: Cell<Option<Error>>,
}

impl Race {
    const AT_ONCE: i64 = i64::MIN;

    fn new(mut addresses: Vec<SocketAddr>, source: Option<SocketAddr>) -> Race {
        addresses.retain(|it| source.is_none_or(|source| source.is_ipv6() == it.is_ipv6()));
        let addresses = interleave(addresses).into_iter();
        Race {
            candidates: addresses.map(|it| (it, Turn::default())).collect(),
            source,
            next: Cell::new(0),
            next_due: Cell::new(Race::AT_ONCE),
            attempts: RefCell::default(),
            failure: Cell::new(None),
        }
    }

    fn note_failure(&self, error: Error) {
        if self.failure.get().map(significance) < Some(significance(error)) {
            self.failure.set(Some(error));
        }
        self.next_due.set(Race::AT_ONCE);
    }

    fn start_next(&self) {
        let index = self.next.get();
        let mut attempts = self.attempts.borrow_mut();
        self.next_due.set(clock::after(ATTEMPT_DELAY));
        match socket::start_connecting(self.candidates[index].0, self.source) {
            Ok(socket) => attempts.push((index, RawStream::new(socket, Backend::Tcp))),
            // The address keeps its place: an attempt that ends will free a descriptor for it.
            Err(error) if error.is_shortage() && !attempts.is_empty() => return,
            Err(error) => self.note_failure(error),
        }
        self.next.set(index + 1);
    }

    /// Returns the oldest attempt that has connected. It drops those that have failed, and has the
    /// others wake the task.
    fn poll_attempts<'s>(&'s self, cx: Cx<'s>) -> Option<Rc<RawStream>> {
        let mut winner = None;
        self.attempts.borrow_mut().retain(|(index, stream)| {
            if winner.is_some() {
                return false;
            }
            let turn = &self.candidates[*index].1;
            let result = stream.endpoint.attempt(WRITE, turn, cx, |source| {
                socket::connect_result(source.socket())
            });
            match result {
                Progress::Done(Ok(())) => winner = Some(Rc::clone(stream)),
                Progress::Done(Err(error)) => self.note_failure(error),
                _ => return true,
            }
            false
        });
        winner
    }

    fn step<'s>(&'s self, cx: Cx<'s>) -> Progress<Rc<RawStream>> {
        loop {
            if let Some(winner) = self.poll_attempts(cx) {
                return Progress::Done(Ok(winner));
            }
            if self.next.get() < self.candidates.len() {
                if clock::now() < self.next_due.get() {
                    return cx.park_until(self.next_due.get());
                }
                self.start_next();
            } else if self.attempts.borrow().is_empty() {
                // With no failure, the host has no address of the source's family.
                return Progress::Done(Err(self.failure.get().unwrap_or(Error::EAFNOSUPPORT)));
            } else {
                return Progress::Park;
            }
        }
    }
}

/// Connects to `host`, which is an IPv4 or IPv6 address or a name.
///
/// A name is [resolved](crate::resolve()), and its addresses are raced: IPv6 and IPv4 alternate, each
/// has 250 ms before the next starts beside it, and the first to connect wins. If all fail, the error
/// is the one that says most, such as a refusal rather than a missing route.
pub fn tcp_connect(host: &str, port: u16) -> Result<Stream> {
    connect(host, port, None)
}

/// Like [`tcp_connect`], from the local address `source`. With port 0, the system chooses the port.
///
/// Only the host's addresses of the source's family are tried. If it has none, this fails with
/// `EAFNOSUPPORT`.
///
/// ```
/// let listener = coweave::tcp_listen("127.0.0.1", 0)?;
/// let source = ([127, 0, 0, 1], 0).into();
/// let stream = coweave::run(|| coweave::tcp_connect_from("localhost", listener.port(), source))?;
/// assert_eq!(stream.local_address()?.ip(), source.ip());
/// # Ok::<(), coweave::Error>(())
/// ```
pub fn tcp_connect_from(host: &str, port: u16, source: SocketAddr) -> Result<Stream> {
    connect(host, port, Some(source))
}

fn connect(host: &str, port: u16, source: Option<SocketAddr>) -> Result<Stream> {
    let state = || (Lookup::default(), OnceCell::<Race>::new());
    let connected = wait(Reason::Connect, state, |(lookup, race), cx| {
        match race.get() {
            Some(race) => race.step(cx),
            None => lookup
                .step(host, port, cx)
                .and_then(|addresses| race.get_or_init(|| Race::new(addresses, source)).step(cx)),
        }
    });
    connected.map(Stream)
}

#[cfg(test)]
mod tests {
    use super::interleave;

    #[test]
    fn families_alternate_from_the_first_and_keep_their_order() {
        let parse = |list: &str| Vec::from_iter(list.split(' ').map(|it| it.parse().unwrap()));
        assert_eq!(
            interleave(parse(
                "[::1]:1 [::1]:2 [::1]:3 [::1]:4 127.0.0.1:5 127.0.0.1:6"
            )),
            parse("[::1]:1 127.0.0.1:5 [::1]:2 127.0.0.1:6 [::1]:3 [::1]:4")
        );
        assert_eq!(
            interleave(parse("127.0.0.1:1 [::1]:2 [::1]:3 127.0.0.1:4")),
            parse("127.0.0.1:1 [::1]:2 127.0.0.1:4 [::1]:3")
        );
    }
}
