//! The event queue, on epoll through mio.

use super::poller::{self, Waker};
use crate::Result;
use crate::sys::descriptor::LAST_STANDARD;
use crate::sys::handle::RawSource;
use crate::sys::poller::{IRREGULAR, READ, Trigger, URGENT, WRITE};
use mio::unix::SourceFd;
use mio::{Poll, Token};
use std::io::ErrorKind;
use std::os::fd::AsRawFd;
use std::time::Duration;

pub(crate) struct Poller {
    poll: Poll,
    events: mio::Events,
}

impl Poller {
    /// The most events that one [`wait`](Self::wait) fetches.
    pub(crate) const BATCH: usize = 1024;

    pub(crate) fn new() -> Result<Poller> {
        // mio cannot move a queue to another number, so those that get 0 to 2 only hold the place.
        let mut placeholders = Vec::new();
        loop {
            let poll = Poll::new()?;
            if poll.as_raw_fd() > LAST_STANDARD {
                let events = mio::Events::with_capacity(Poller::BATCH);
                return Ok(Poller { poll, events });
            }
            placeholders.push(poll);
        }
    }

    /// The queue itself, which is readable while it has events.
    pub(crate) fn source(&self) -> Result<RawSource> {
        Ok(self.poll.as_raw_fd().into())
    }

    /// Makes a waker whose wake-ups are events with `token`.
    pub(crate) fn waker(&self, token: usize) -> Result<Waker> {
        Waker::new(self.poll.registry(), Token(token))
    }

    /// Registers a source, or replaces its registration, and has its present state reported. With a
    /// right guess in `is_registered` that takes one system call.
    ///
    /// Returns false if the queue did not have it. Closing a source ends its registration, so this
    /// tells when a number has come to stand for something else. A source that is always ready, such
    /// as a regular file, may fail with `EPERM`.
    pub(crate) fn register(
        &self,
        source: RawSource,
        token: usize,
        trigger: Trigger,
        is_registered: bool,
    ) -> Result<bool> {
        let registry = self.poll.registry();
        poller::register(registry, source.0, Token(token), trigger, is_registered)
    }

    /// Notes that an edge-triggered source would block in `direction`. The kernel knows that already.
    #[inline(always)]
    pub(crate) fn rearm(&self, _source: RawSource, _direction: u32) -> Result<()> {
        Ok(())
    }

    pub(crate) fn deregister(&self, source: RawSource) {
        // It fails only for a source that was closed behind our back, and so is gone anyway.
        let _ = self.poll.registry().deregister(&mut SourceFd(&source.0));
    }

    /// Fetches a batch of [`events`](Self::events). With `block`, it first waits for one, or for a signal.
    #[inline]
    pub(crate) fn wait(&mut self, block: bool) -> Result<()> {
        let timeout = (!block).then_some(Duration::ZERO);
        match self.poll.poll(&mut self.events, timeout) {
            Err(error) if error.kind() == ErrorKind::Interrupted => {
                self.events.clear();
                Ok(())
            }
            other => Ok(other?),
        }
    }

    /// The tokens of the last batch, and their readiness.
    #[inline]
    pub(crate) fn events(&self) -> impl Iterator<Item = (usize, u32)> {
        self.events.iter().map(|it| (it.token().0, readiness(it)))
    }
}

#[inline]
fn readiness(event: &mio::event::Event) -> u32 {
    let bits = |condition: bool, bits: u32| if condition { bits } else { 0 };
    let is_broken = event.is_error() || event.is_write_closed();
    bits(event.is_readable(), READ)
        | bits(event.is_writable(), WRITE)
        | bits(event.is_read_closed(), READ | IRREGULAR)
        | bits(event.is_priority(), READ | IRREGULAR | URGENT)
        | bits(is_broken, READ | WRITE | IRREGULAR)
}
