//! Registering with kqueue, and a readiness probe.

use crate::Result;
use crate::sys::check;
use crate::sys::poller::{READ, Trigger, WRITE};
use mio::unix::SourceFd;
use mio::{Interest, Registry, Token};
use std::os::fd::RawFd;

/// See [`Poller::register`](crate::sys::poller::Poller::register). kqueue does not say whether it had
/// the descriptor. mio has no one-shot mode, and the extra events of an edge trigger are ignored.
pub(crate) fn register(
    registry: &Registry,
    fd: RawFd,
    token: Token,
    trigger: Trigger,
    _: bool,
) -> Result<bool> {
    let interest = match trigger {
        Trigger::Once(READ) => Interest::READABLE,
        Trigger::Once(WRITE) => Interest::WRITABLE,
        _ => Interest::READABLE | Interest::WRITABLE,
    };
    registry.reregister(&mut SourceFd(&fd), token, interest)?;
    Ok(true)
}

/// `poll` with no timeout.
pub(crate) fn poll_now(entries: &mut [libc::pollfd]) -> Result<()> {
    // SAFETY: the range is the slice's.
    check(unsafe { libc::poll(entries.as_mut_ptr(), entries.len() as _, 0) }).map(drop)
}

/// Lets any thread end a poller's wait. It holds a copy of the queue, which mio numbers above 2.
pub(crate) struct Waker(mio::Waker);

impl Waker {
    pub(crate) fn new(registry: &Registry, token: Token) -> Result<Waker> {
        Ok(Waker(mio::Waker::new(registry, token)?))
    }

    /// Triggering an event that exists does not fail.
    pub(crate) fn wake(&self) {
        let _ = self.0.wake();
    }
}
