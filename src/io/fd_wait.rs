//! Waiting on a descriptor that someone else owns.
//!
//! Its owner may close it, and its number may be reused, at any time between waits. So each wait
//! registers it anew.

use crate::fallible;
use crate::reactor::{READ, WRITE};
use crate::runtime::{BorrowedWatch, Cx, Progress, Reason, wait};
use crate::sys::handle::RawSource;
use crate::sys::poller::{self, Probe};
use crate::{Error, Result};
use std::cell::Cell;
use std::ops::BitOr;
#[cfg(unix)]
use std::os::fd::{AsFd, AsRawFd, BorrowedFd};

/// Reading, writing or both.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Sides(pub(crate) u32);

impl Sides {
    /// The reading side.
    pub const READ: Sides = Sides(READ);
    /// The writing side.
    pub const WRITE: Sides = Sides(WRITE);

    /// Whether all of `other` is in this.
    pub fn contains(self, other: Sides) -> bool {
        self.0 & other.0 == other.0
    }

    #[cfg(feature = "capi")]
    pub(crate) fn from_bits(bits: u32) -> Result<Sides> {
        if (1..=READ | WRITE).contains(&bits) {
            Ok(Sides(bits))
        } else {
            Err(Error::INVAL)
        }
    }
}

impl BitOr for Sides {
    type Output = Sides;

    fn bitor(self, other: Sides) -> Sides {
        Sides(self.0 | other.0)
    }
}

/// One descriptor's part of a wait's state. Dropping it ends the watch.
pub(crate) struct FdWait {
    source: RawSource,
    events: u32,
    watch: BorrowedWatch,
    /// Whether it is of a kind that the reactor refuses, because no call on it says `EAGAIN`.
    is_always_ready: Cell<bool>,
}

impl FdWait {
    pub(crate) fn new(source: impl Into<RawSource>, sides: Sides) -> FdWait {
        FdWait {
            source: source.into(),
            events: sides.0,
            watch: BorrowedWatch::default(),
            is_always_ready: Cell::new(false),
        }
    }

    /// The events that have been reported since the last [`watch`](Self::watch). It fails if the
    /// descriptor is known to have been closed.
    fn reported(&self) -> Result<u32> {
        match self.is_always_ready.get() {
            true => Ok(self.events),
            false => Ok(self.watch.reported()? & self.events),
        }
    }

    /// The events that are ready: the kernel is asked at a wait's first step, and tells after that.
    pub(crate) fn ready(&self, is_first: bool) -> Result<u32> {
        if is_first {
            poller::probe(self.source, self.events)
        } else {
            self.reported()
        }
    }

    /// Has the task woken once any of the events is ready, even if it is already. Returns false, and
    /// wakes nothing, for a descriptor that is always ready, such as a regular file.
    pub(crate) fn watch<'s>(&'s self, cx: Cx<'s>) -> Result<bool> {
        if self.events == 0 {
            return Ok(true);
        }
        let started = self.watch.start(self.source, self.events, cx);
        self.is_always_ready.set(started == Err(Error::EPERM));
        match started {
            Err(Error::EPERM) => Ok(false),
            other => other.map(|()| true),
        }
    }

    /// Like [`watch`](Self::watch), for a descriptor that has just been found not ready.
    pub(crate) fn join<'s>(&'s self, cx: Cx<'s>) -> Result<()> {
        // If it has become a regular file, the one that we were waiting for was closed.
        self.watch(cx)?.then_some(()).ok_or(Error::EBADF)
    }
}

pub(crate) fn raw_fd_wait(fd: impl Into<RawSource>, sides: Sides) -> Result<Sides> {
    wait(
        Reason::Descriptor,
        || FdWait::new(fd, sides),
        |state, cx| match state.ready(cx.is_first()) {
            Ok(0) => Progress::park_unless(state.join(cx)),
            done => Progress::Done(done.map(Sides)),
        },
    )
}

/// Waits until a read or a write on `fd` would not block, and returns which of `sides` is ready.
#[cfg(unix)]
pub fn fd_wait(fd: impl AsFd, sides: Sides) -> Result<Sides> {
    raw_fd_wait(fd.as_fd().as_raw_fd(), sides)
}

/// Returns the ready events of each descriptor, of which at least one has some. A descriptor that
/// asks for no events is not looked at.
pub(crate) fn raw_fd_wait_many(
    wanted: impl Iterator<Item = (impl Into<RawSource>, u32)>,
) -> Result<Vec<u32>> {
    fn probe(waits: &[FdWait]) -> Result<Vec<u32>> {
        let question = |wait: &FdWait| Probe::new(wait.source, wait.events);
        let mut probes = fallible::collect(waits.iter().map(question))?;
        Probe::ask(&mut probes)?;
        fallible::collect_results(probes.iter().map(Probe::answer))
    }
    let one = |(fd, events)| FdWait::new(fd, Sides(events));
    wait(
        Reason::Descriptor,
        || fallible::collect(wanted.map(one)),
        |waits, cx| {
            let waits = match waits {
                Ok(waits) => waits,
                Err(error) => return Progress::Done(Err(*error)),
            };
            match if cx.is_first() {
                probe(waits)
            } else {
                fallible::collect_results(waits.iter().map(FdWait::reported))
            } {
                Ok(ready) if ready.iter().all(|&events| events == 0) => {
                    Progress::park_unless(waits.iter().try_for_each(|wait| wait.join(cx)))
                }
                done => Progress::Done(done),
            }
        },
    )
}

/// Waits until at least one of the descriptors is ready, and returns what is ready of each. With no
/// descriptors it waits until it is cancelled.
///
/// ```
/// use coweave::Sides;
/// use std::os::{fd::AsFd, unix::net::UnixStream};
///
/// let (left, right) = UnixStream::pair()?;
/// let wanted = [(left.as_fd(), Sides::READ), (right.as_fd(), Sides::WRITE)];
/// let ready = coweave::run(|| coweave::fd_wait_many(&wanted))?;
/// assert_eq!(ready, [None, Some(Sides::WRITE)]);
/// # Ok::<(), coweave::Error>(())
/// ```
#[cfg(unix)]
pub fn fd_wait_many(wanted: &[(BorrowedFd<'_>, Sides)]) -> Result<Vec<Option<Sides>>> {
    let ready = raw_fd_wait_many(wanted.iter().map(|(fd, sides)| (fd.as_raw_fd(), sides.0)))?;
    let sides = |events| (events != 0).then_some(Sides(events));
    fallible::collect(ready.into_iter().map(sides))
}
