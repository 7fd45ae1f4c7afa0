//! The kernel's event queue (epoll or kqueue, through mio), and asking what is ready right now.

use super::descriptor::LAST_STANDARD;
use super::handle::RawSource;
use super::{os, uninterrupted};
use crate::{Error, Result};
use mio::unix::SourceFd;
use mio::{Poll, Token};
use std::io::ErrorKind;
use std::os::fd::AsRawFd;
use std::time::Duration;

pub(crate) use super::os::poller::Waker;

/// A read would not block.
pub(crate) const READ: u32 = 1;
/// A write would not block.
pub(crate) const WRITE: u32 = 2;
/// A hang-up, an error or urgent data: from now on a short read does not prove a socket empty.
pub(crate) const IRREGULAR: u32 = 4;
/// Urgent data, which comes with `READ` even if no ordinary data does.
pub(crate) const URGENT: u32 = 8;

/// Whether the kernel itself notices that a source has been drained, or closed.
pub(crate) const TRACKS_SOURCES: bool = true;

/// When a registered source is reported.
#[derive(Clone, Copy)]
pub(crate) enum Trigger {
    /// At every change in either direction, until it is deregistered.
    Edge,
    /// Once, as soon as any of these directions is ready.
    Once(u32),
}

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
        os::poller::register(registry, source.0, Token(token), trigger, is_registered)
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

/// A question about one source's readiness and, after [`Probe::ask`], its answer.
#[repr(transparent)]
pub(crate) struct Probe(libc::pollfd);

impl Probe {
    const EVENTS: [(u32, libc::c_short); 2] = [(READ, libc::POLLIN), (WRITE, libc::POLLOUT)];

    pub(crate) fn new(source: RawSource, directions: u32) -> Probe {
        let wanted = Probe::EVENTS.iter().filter(|it| directions & it.0 != 0);
        Probe(libc::pollfd {
            fd: source.0,
            events: wanted.map(|it| it.1).sum(),
            revents: 0,
        })
    }

    /// Answers all the probes with one system call, which does not block.
    pub(crate) fn ask(probes: &mut [Probe]) -> Result<()> {
        // SAFETY: a probe has the layout of a `pollfd`.
        let entries = unsafe { &mut *(std::ptr::from_mut(probes) as *mut [libc::pollfd]) };
        uninterrupted(|| os::poller::poll_now(entries))
    }

    /// Which of the directions are ready. A regular file always is.
    pub(crate) fn answer(&self) -> Result<u32> {
        let libc::pollfd {
            fd,
            events,
            revents,
        } = self.0;
        if events != 0 && (fd < 0 || revents & libc::POLLNVAL != 0) {
            return Err(Error::EBADF);
        }
        // After an error or a hang-up no call blocks, and the call is what reports it.
        let is_broken = revents & (libc::POLLERR | libc::POLLHUP) != 0;
        let ready = if is_broken { events } else { events & revents };
        let found = Probe::EVENTS.iter().filter(|it| ready & it.1 != 0);
        Ok(found.map(|it| it.0).sum())
    }

    pub(super) fn has_hung_up(&self) -> bool {
        self.0.revents & libc::POLLHUP != 0
    }
}

/// Which of `directions` are ready now.
pub(crate) fn probe(source: RawSource, directions: u32) -> Result<u32> {
    let mut probes = [Probe::new(source, directions)];
    Probe::ask(&mut probes).and_then(|()| probes[0].answer())
}
