//! What mio does not offer on Linux: one-shot registrations, a readiness probe, and a waker that
//! avoids descriptors 0 to 2.

use crate::sys::check;
use crate::sys::descriptor::above_standard;
use crate::sys::poller::{READ, Trigger, WRITE};
use crate::{Error, Result};
use libc::{EPOLLET, EPOLLIN, EPOLLONESHOT, EPOLLOUT, EPOLLPRI, EPOLLRDHUP};
use mio::unix::SourceFd;
use mio::{Interest, Registry, Token};
use std::os::fd::{AsRawFd, FromRawFd, OwnedFd, RawFd};
use std::ptr;

/// See [`Poller::register`](crate::sys::poller::Poller::register).
pub(crate) fn register(
    registry: &Registry,
    fd: RawFd,
    token: Token,
    trigger: Trigger,
    is_registered: bool,
) -> Result<bool> {
    let events = match trigger {
        Trigger::Edge => EPOLLET | EPOLLIN | EPOLLOUT | EPOLLPRI | EPOLLRDHUP,
        Trigger::Once(READ) => EPOLLONESHOT | EPOLLIN,
        Trigger::Once(WRITE) => EPOLLONESHOT | EPOLLOUT,
        Trigger::Once(_) => EPOLLONESHOT | EPOLLIN | EPOLLOUT,
    };
    let control = |is_registered| {
        let operation = match is_registered {
            true => libc::EPOLL_CTL_MOD,
            false => libc::EPOLL_CTL_ADD,
        };
        let mut event = libc::epoll_event {
            events: events as u32,
            u64: token.0 as u64,
        };
        // SAFETY: the call only reads `event`.
        check(unsafe { libc::epoll_ctl(registry.as_raw_fd(), operation, fd, &mut event) })
            .map(|_| is_registered)
    };
    match control(is_registered) {
        Err(Error::ENOENT | Error::EEXIST) => control(!is_registered),
        done => done,
    }
}

/// `poll` with no timeout. It bypasses the C library's function, which a program may have replaced
/// with one that lets other tasks run.
pub(crate) fn poll_now(entries: &mut [libc::pollfd]) -> Result<()> {
    let (start, count, no_mask) = (entries.as_mut_ptr(), entries.len(), ptr::null::<u8>());
    // Zero, whether the kernel's `timespec` has fields of 32 bits or of 64.
    let mut now = [0_i64; 2];
    // SAFETY: the range is the slice's, and the signal mask may be null.
    check(unsafe { libc::syscall(libc::SYS_ppoll, start, count, &raw mut now, no_mask, 0usize) })
        .map(drop)
}

/// Lets any thread end a poller's wait.
pub(crate) struct Waker(OwnedFd);

impl Waker {
    pub(crate) fn new(registry: &Registry, token: Token) -> Result<Waker> {
        // SAFETY: the call takes no pointer, and the descriptor that it returns is ours alone.
        let counter = above_standard(unsafe {
            let flags = libc::EFD_CLOEXEC | libc::EFD_NONBLOCK;
            OwnedFd::from_raw_fd(check(libc::eventfd(0, flags))?)
        })?;
        let source = &mut SourceFd(&counter.as_raw_fd());
        registry.register(source, token, Interest::READABLE)?;
        Ok(Waker(counter))
    }

    /// Every addition to the counter is a new edge, so no one needs to read it. Adding fails only
    /// when it is full, after 2^64 calls.
    pub(crate) fn wake(&self) {
        // SAFETY: the call takes no pointer.
        unsafe { libc::eventfd_write(self.0.as_raw_fd(), 1) };
    }
}
