//! Waiting on a descriptor that someone else owns.
//!
//! Its owner may close it, and its number may be reused, at any time between waits. So each wait
//! registers it anew, and leaves nothing behind.

use crate::fallible;
use crate::reactor::{READ, WRITE};
use crate::runtime::{Cx, IoRegistration, Progress, Reason, Waiter, wait};
use crate::{Error, Result, sys};
use std::ops::BitOr;
use std::os::fd::{AsFd, AsRawFd, BorrowedFd, RawFd};
use std::rc::Rc;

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

/// One descriptor's part of a wait's state.
pub(crate) struct FdWait {
    fd: RawFd,
    events: u32,
    watch: Rc<IoRegistration>,
    reader: Waiter,
    writer: Waiter,
}

impl FdWait {
    pub(crate) fn new(fd: RawFd, sides: Sides) -> FdWait {
        FdWait {
            fd,
            events: sides.0,
            watch: IoRegistration::new(fd, 0),
            reader: Waiter::default(),
            writer: Waiter::default(),
        }
    }

    fn wanted(&self) -> impl Iterator<Item = (u32, libc::c_short)> {
        [(READ, libc::POLLIN), (WRITE, libc::POLLOUT)]
            .into_iter()
            .filter(|(side, _)| self.events & side != 0)
    }

    fn question(&self) -> libc::pollfd {
        libc::pollfd {
            fd: self.fd,
            events: self.wanted().map(|(_, event)| event).sum(),
            revents: 0,
        }
    }

    fn answer(&self, entry: &libc::pollfd) -> Result<u32> {
        if self.events != 0 && (self.fd < 0 || entry.revents & libc::POLLNVAL != 0) {
            return Err(Error::from_errno(libc::EBADF));
        }
        // After an error or a hang-up no call blocks, and the call is what reports it.
        let is_ready = |event| entry.revents & (event | libc::POLLERR | libc::POLLHUP) != 0;
        let ready = self.wanted().filter(|&(_, event)| is_ready(event));
        Ok(ready.map(|(side, _)| side).sum())
    }

    /// Asks the kernel which of the events are ready now. A regular file always is.
    fn probe(&self) -> Result<u32> {
        let mut entry = [self.question()];
        ask(&mut entry).and_then(|()| self.answer(&entry[0]))
    }

    /// The events that have been reported since [`join`](Self::join).
    fn reported(&self) -> u32 {
        self.watch.ready(self.events)
    }

    /// The events that are ready: the kernel is asked at a wait's first step, and tells after that.
    pub(crate) fn ready(&self, is_first: bool) -> Result<u32> {
        if is_first {
            self.probe()
        } else {
            Ok(self.reported())
        }
    }

    pub(crate) fn join<'s>(&'s self, cx: Cx<'s>) -> Result<()> {
        for (direction, waiter) in [(READ, &self.reader), (WRITE, &self.writer)] {
            if self.events & direction != 0 {
                self.watch.join(direction, waiter, cx)?;
            }
        }
        Ok(())
    }
}

impl Drop for FdWait {
    fn drop(&mut self) {
        self.watch.unregister();
    }
}

fn ask(entries: &mut [libc::pollfd]) -> Result<()> {
    // SAFETY: the range is the slice's.
    let poll = || sys::check(unsafe { libc::poll(entries.as_mut_ptr(), entries.len() as _, 0) });
    sys::uninterrupted(poll).map(drop)
}

pub(crate) fn raw_fd_wait(fd: RawFd, sides: Sides) -> Result<Sides> {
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
pub fn fd_wait(fd: impl AsFd, sides: Sides) -> Result<Sides> {
    raw_fd_wait(fd.as_fd().as_raw_fd(), sides)
}

/// Returns the ready events of each descriptor, of which at least one has some. A descriptor that
/// asks for no events is not looked at.
pub(crate) fn raw_fd_wait_many(wanted: impl Iterator<Item = (RawFd, u32)>) -> Result<Vec<u32>> {
    fn probe(waits: &[FdWait]) -> Result<Vec<u32>> {
        let mut entries = fallible::collect(waits.iter().map(FdWait::question))?;
        ask(&mut entries)?;
        let answers = waits.iter().zip(&entries);
        fallible::collect_results(answers.map(|(wait, entry)| wait.answer(entry)))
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
                fallible::collect(waits.iter().map(FdWait::reported))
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
pub fn fd_wait_many(wanted: &[(BorrowedFd<'_>, Sides)]) -> Result<Vec<Option<Sides>>> {
    let ready = raw_fd_wait_many(wanted.iter().map(|(fd, sides)| (fd.as_raw_fd(), sides.0)))?;
    let sides = |events| (events != 0).then_some(Sides(events));
    fallible::collect(ready.into_iter().map(sides))
}
