//! A kqueue for one event. It is itself a descriptor, readable while the event is pending, and so
//! stands in for Linux's timer and process descriptors.

use crate::Result;
use crate::sys::{check, descriptor};
use std::os::fd::{AsFd, AsRawFd, FromRawFd, OwnedFd};
use std::ptr;

pub(super) fn new() -> Result<OwnedFd> {
    // SAFETY: the call takes no pointer, and the new descriptor is ours alone.
    let queue = unsafe { OwnedFd::from_raw_fd(check(libc::kqueue())?) };
    descriptor::set_close_on_exec(queue.as_fd())?;
    descriptor::above_standard(queue)
}

/// An event of the kind `filter` about `ident`, with no flags yet.
pub(super) fn event(filter: i16, ident: usize) -> libc::kevent {
    libc::kevent {
        ident,
        filter,
        flags: 0,
        fflags: 0,
        data: 0,
        udata: ptr::null_mut(),
    }
}

pub(super) fn change(queue: &OwnedFd, event: libc::kevent) -> Result<()> {
    let fd = queue.as_raw_fd();
    // SAFETY: one change is read, and with no room for results the call does not wait.
    check(unsafe { libc::kevent(fd, &event, 1, ptr::null_mut(), 0, ptr::null()) }).map(drop)
}
