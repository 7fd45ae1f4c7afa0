//! Writing to a pipe, which has no `MSG_NOSIGNAL`, without raising SIGPIPE.

use std::os::fd::RawFd;
use std::{mem, ptr};

/// Runs `write` with SIGPIPE blocked, and takes back the signal if the write raised it.
pub(crate) fn suppressed<T>(fd: RawFd, write: impl FnOnce() -> T) -> T {
    suppressed_if(fd, write, |_| true)
}

/// Like [`suppressed`], but saves a system call unless the result says that the write `may_have_raised` it.
pub(crate) fn suppressed_if<T>(
    _: RawFd,
    write: impl FnOnce() -> T,
    may_have_raised: impl FnOnce(&T) -> bool,
) -> T {
    // SAFETY: a zeroed set is valid, and every pointer is to a local or may be null.
    unsafe {
        let [mut pipe, mut before, mut pending] = mem::zeroed::<[libc::sigset_t; 3]>();
        libc::sigaddset(&mut pipe, libc::SIGPIPE);
        libc::pthread_sigmask(libc::SIG_BLOCK, &pipe, &mut before);
        let was_blocked = libc::sigismember(&before, libc::SIGPIPE) == 1;
        // A signal that the host had blocked and pending is the host's to keep.
        let hosts = was_blocked
            && libc::sigpending(&mut pending) == 0
            && libc::sigismember(&pending, libc::SIGPIPE) == 1;
        let result = write();
        if !hosts && may_have_raised(&result) {
            libc::sigtimedwait(&pipe, ptr::null_mut(), &mem::zeroed());
        }
        if !was_blocked {
            libc::pthread_sigmask(libc::SIG_UNBLOCK, &pipe, ptr::null_mut());
        }
        result
    }
}
