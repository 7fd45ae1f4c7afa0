//! Making kqueues, and changing what they watch. A kqueue is itself a descriptor, readable while it has
//! events, so one with a single event stands in for Linux's timer and process descriptors.
//!
//! `fork` copies no kqueue. The child still has the objects that own those numbers, and would close or use
//! whatever took a number next. So a fork handler gives each such number an empty kqueue.

use crate::Result;
use crate::sys::fork_lock::NoFork;
use crate::sys::{check, descriptor};
use std::collections::BTreeSet;
use std::os::fd::{AsFd, AsRawFd, BorrowedFd, FromRawFd, OwnedFd, RawFd};
use std::sync::{Mutex, PoisonError};
use std::{mem, ptr};

/// The numbers of our kqueues, and of some that have since been closed.
fn with_numbers(change: impl FnOnce(&mut BTreeSet<RawFd>)) {
    static NUMBERS: Mutex<BTreeSet<RawFd>> = Mutex::new(BTreeSet::new());
    let _no_fork = NoFork::new();
    change(&mut NUMBERS.lock().unwrap_or_else(PoisonError::into_inner));
}

fn keep_number_across_forks(queue: OwnedFd) -> OwnedFd {
    with_numbers(|numbers| _ = numbers.insert(queue.as_raw_fd()));
    queue
}

fn is_open(fd: RawFd) -> bool {
    // SAFETY: the command takes no argument, and refuses a number that is not open.
    unsafe { libc::fcntl(fd, libc::F_GETFD) != -1 }
}

/// Leaves only open numbers, so that one which the child finds closed is a kqueue's.
pub(crate) extern "C" fn before_fork() {
    with_numbers(|numbers| numbers.retain(|&fd| is_open(fd)));
}

pub(crate) fn after_fork_in_child() {
    with_numbers(|numbers| {
        for &fd in numbers.iter().filter(|&&fd| !is_open(fd)) {
            // SAFETY: `fd` is free and its owner expects it open. The new descriptor is ours alone, and this is
            // the only thread. A handler has no one to tell of a failure.
            unsafe {
                let new = libc::kqueue();
                if new != fd && new != -1 {
                    libc::dup2(new, fd);
                    libc::close(new);
                }
                libc::fcntl(fd, libc::F_SETFD, libc::FD_CLOEXEC);
            }
        }
    });
}

pub(super) fn new() -> Result<OwnedFd> {
    // SAFETY: the call takes no pointer, and the new descriptor is ours alone.
    let queue = unsafe { OwnedFd::from_raw_fd(check(libc::kqueue())?) };
    descriptor::set_close_on_exec(queue.as_fd())?;
    descriptor::above_standard(queue).map(keep_number_across_forks)
}

/// A second descriptor for the same kqueue.
pub(super) fn duplicate(queue: &OwnedFd) -> Result<OwnedFd> {
    Ok(keep_number_across_forks(queue.try_clone()?))
}

/// A change to the event of the kind `filter` about `ident`.
pub(super) fn event(filter: i16, ident: usize, flags: u16) -> libc::kevent {
    // SAFETY: a zeroed event is valid.
    let mut event = unsafe { mem::zeroed::<libc::kevent>() };
    (event.filter, event.ident, event.flags) = (filter, ident, flags);
    event
}

pub(super) fn change(queue: &OwnedFd, event: libc::kevent) -> Result<()> {
    call(queue.as_fd(), &[event], &mut [], false).map(drop)
}

/// `kevent`: makes the `changes`, and returns how many `results` it has stored.
pub(super) fn call(
    queue: BorrowedFd<'_>,
    changes: &[libc::kevent],
    results: &mut [libc::kevent],
    block: bool,
) -> Result<usize> {
    let now = libc::timespec {
        tv_sec: 0,
        tv_nsec: 0,
    };
    // SAFETY: both ranges are the slices', and the timeout may be null.
    let count = check(unsafe {
        libc::kevent(
            queue.as_raw_fd(),
            changes.as_ptr(),
            changes.len() as _,
            results.as_mut_ptr(),
            results.len() as _,
            if block { ptr::null() } else { &now },
        )
    })?;
    Ok(count as usize)
}
