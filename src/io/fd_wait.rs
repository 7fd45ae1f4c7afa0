//! The waits on descriptors that someone else owns.

use crate::runtime::{FdWait, Progress, Reason, wait};
use crate::sys::handle::{BorrowedSource, RawSource};
use crate::sys::poller::Probe;
use crate::{Result, Sides, fallible};
#[cfg(unix)]
use std::os::fd::{AsFd, BorrowedFd};
#[cfg(windows)]
use std::os::windows::io::{AsSocket, BorrowedSocket};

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
    raw_fd_wait(BorrowedSource::from(fd.as_fd()).raw(), sides)
}

/// Waits until a read or a write on `socket` would not block, and returns which of `sides` is ready.
#[cfg(windows)]
pub fn fd_wait(socket: impl AsSocket, sides: Sides) -> Result<Sides> {
    raw_fd_wait(BorrowedSource::from(socket.as_socket()).raw(), sides)
}

/// Returns the ready events of each descriptor, of which at least one has some. A descriptor that
/// asks for no events is not looked at.
pub(crate) fn raw_fd_wait_many(
    wanted: impl Iterator<Item = (impl Into<RawSource>, u32)>,
) -> Result<Vec<u32>> {
    fn probe(waits: &[FdWait]) -> Result<Vec<u32>> {
        let mut probes = fallible::collect(waits.iter().map(FdWait::probe))?;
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
/// # #[cfg(unix)] {
/// use coweave::Sides;
/// use std::os::{fd::AsFd, unix::net::UnixStream};
///
/// let (left, right) = UnixStream::pair()?;
/// let wanted = [(left.as_fd(), Sides::READ), (right.as_fd(), Sides::WRITE)];
/// let ready = coweave::run(|| coweave::fd_wait_many(&wanted))?;
/// assert_eq!(ready, [None, Some(Sides::WRITE)]);
/// # }
/// # Ok::<(), coweave::Error>(())
/// ```
pub fn fd_wait_many(
    #[cfg(unix)] wanted: &[(BorrowedFd<'_>, Sides)],
    #[cfg(windows)] wanted: &[(BorrowedSocket<'_>, Sides)],
) -> Result<Vec<Option<Sides>>> {
    let entry = |&(fd, sides): &(_, Sides)| (BorrowedSource::from(fd).raw(), sides.0);
    let ready = raw_fd_wait_many(wanted.iter().map(entry))?;
    let sides = |events| (events != 0).then_some(Sides(events));
    fallible::collect(ready.into_iter().map(sides))
}
