//! The kernel's event queue (epoll or kqueue), and asking what is ready right now.

use super::handle::RawSource;
use super::{os, uninterrupted};
use crate::{Error, Result};

#[cfg(target_os = "linux")]
pub(crate) use super::os::epoll::Poller;
#[cfg(not(target_os = "linux"))]
pub(crate) use super::os::poller::Poller;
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
