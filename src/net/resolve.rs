//! Host names to addresses, without blocking the loop.

use super::address;
use crate::offload::{Call, LOOKUPS};
use crate::runtime::{Cx, Progress, Reason, Task, wait};
use crate::sys::handle::OwnedSocket;
use crate::sys::socket::resolver::look_up;
use crate::{Error, Result};
use std::net::SocketAddr;

/// The part of a wait's state that looks a name up.
pub(super) struct Lookup(Call<Vec<SocketAddr>>);

impl Default for Lookup {
    fn default() -> Lookup {
        Lookup(Call::on(&LOOKUPS))
    }
}

fn numeric(host: &str, port: u16) -> Option<Vec<SocketAddr>> {
    address::parse(host, port).map(|address| vec![address])
}

fn check_length(host: &str) -> Result<()> {
    /// No name in the DNS is longer.
    const LONGEST_NAME: usize = 255;
    if host.len() > LONGEST_NAME {
        return Err(Error::ENAMETOOLONG);
    }
    Ok(())
}

impl Lookup {
    /// Done with at least one address, in the system's order of preference.
    pub(super) fn step<'s>(
        &'s self,
        host: &str,
        port: u16,
        cx: Cx<'s>,
    ) -> Progress<Vec<SocketAddr>> {
        if let Some(addresses) = numeric(host, port) {
            return Progress::Done(Ok(addresses));
        }
        Progress::Done(check_length(host)).and_then(|()| {
            self.0.step(cx, || {
                let host = host.to_owned();
                move || look_up(&host, port)
            })
        })
    }
}

/// Waits for the addresses of `host`, in the system's order of preference. There is at least one.
///
/// The lookup runs on a thread that is kept for lookups. Cancellation ends the wait at once, and leaves
/// the lookup to finish alone. A name with no address fails with [`Error::RESOLVE`]. A failure that may
/// pass has a system error instead: `EAGAIN` when no name server answers, `ENOMEM` or `EMFILE`.
///
/// ```
/// let addresses = coweave::run(|| coweave::resolve("::1", 80))?;
/// assert_eq!(addresses[0].to_string(), "[::1]:80");
/// # Ok::<(), coweave::Error>(())
/// ```
pub fn resolve(host: &str, port: u16) -> Result<Vec<SocketAddr>> {
    wait(Reason::Resolve, Lookup::default, |lookup, cx| {
        lookup.step(host, port, cx)
    })
}

/// Opens a socket for the first of the host's addresses that this machine can use. Only a name, and
/// only in a task, makes this a wait.
pub(super) fn first_usable(
    host: &str,
    port: u16,
    open: fn(SocketAddr) -> Result<OwnedSocket>,
) -> Result<OwnedSocket> {
    let addresses = match numeric(host, port) {
        Some(addresses) => addresses,
        None if Task::with_current(|_| ()).is_err() => {
            check_length(host).and_then(|()| look_up(host, port))?
        }
        None => resolve(host, port)?,
    };
    // One socket has one address, and IPv4 is the one that every user of a name will try.
    let of_family = |is_ipv6| addresses.iter().filter(move |it| it.is_ipv6() == is_ipv6);
    let mut opened = Err(Error::RESOLVE);
    for &address in of_family(false).chain(of_family(true)) {
        opened = open(address);
        // Only an address that this machine lacks is passed over. A port in use must be reported.
        if !matches!(
            opened,
            Err(Error::EADDRNOTAVAIL | Error::EAFNOSUPPORT | Error::ENETUNREACH)
        ) {
            break;
        }
    }
    opened
}
