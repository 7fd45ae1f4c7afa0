//! The environment, and learning of a child's end.

use super::queue;
use crate::Error;
use crate::sys::process::status;
use std::ffi::c_char;
use std::os::fd::{AsRawFd, BorrowedFd, OwnedFd};

pub(crate) fn environ() -> *const *mut c_char {
    // SAFETY: whoever changes it must exclude its readers.
    unsafe { *libc::_NSGetEnviron() }
}

/// A descriptor that becomes readable when the child ends. One that is ending already gets none.
pub(crate) fn exit_descriptor(pid: libc::pid_t) -> Option<OwnedFd> {
    let mut exit = queue::event(libc::EVFILT_PROC, pid as usize);
    (exit.flags, exit.fflags) = (libc::EV_ADD, libc::NOTE_EXIT);
    queue::new()
        .ok()
        .filter(|fd| queue::change(fd, exit).is_ok())
}

/// The descriptor becomes readable a moment before the status is there, and gets no second edge.
/// If it is readable, this waits that moment out.
pub(crate) fn finish_exit(fd: BorrowedFd<'_>, pid: libc::pid_t) {
    let mut entry = libc::pollfd {
        fd: fd.as_raw_fd(),
        events: libc::POLLIN,
        revents: 0,
    };
    // SAFETY: the call reads and writes the one entry.
    if unsafe { libc::poll(&mut entry, 1, 0) } == 1 && entry.revents & libc::POLLIN != 0 {
        while status(pid, libc::WNOWAIT) == Err(Error::EINTR) {}
    }
}
