//! Asking the kernel about a descriptor, and making one call on it without blocking.
//!
//! Nothing is remembered between calls. `dup`, `close` and `fcntl` are not replaced, and another process
//! may change what it shares with this one.

use crate::call::{Result, check};
use crate::calls::polling;
use std::ffi::{c_int, c_short};
use std::mem::{self, MaybeUninit};
use std::sync::atomic::{AtomicU32, Ordering::SeqCst};

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Kind {
    Socket,
    Pipe,
    Terminal,
    /// An eventfd, a timerfd, a signalfd or the like.
    Event,
    /// A file or a device, for which the kernel reports no readiness that can be trusted.
    Other,
}

pub(crate) fn kind(fd: c_int) -> Result<Kind> {
    let mut status = MaybeUninit::<libc::stat>::uninit();
    // SAFETY: the record is valid for writing, and is read only once it has been filled in.
    unsafe {
        check(libc::fstat(fd, status.as_mut_ptr()))?;
        Ok(match status.assume_init().st_mode & libc::S_IFMT {
            libc::S_IFSOCK => Kind::Socket,
            libc::S_IFIFO => Kind::Pipe,
            libc::S_IFCHR if libc::isatty(fd) == 1 => Kind::Terminal,
            0 => Kind::Event,
            _ => Kind::Other,
        })
    }
}

/// Odd while some thread has set `O_NONBLOCK` for a moment. It is a lock for those that do, and tells
/// those that read the flag whether it may have been the program's own.
static FLAG_CHANGES: AtomicU32 = AtomicU32::new(0);

fn with_flags_locked<T>(body: impl FnOnce() -> T) -> T {
    let lock = |count: u32| count.is_multiple_of(2).then(|| count.wrapping_add(1));
    // The holder is in a few system calls that do not block.
    while FLAG_CHANGES.fetch_update(SeqCst, SeqCst, lock).is_err() {
        std::thread::yield_now();
    }
    let result = body();
    FLAG_CHANGES.fetch_add(1, SeqCst);
    result
}

/// The thread that held the lock does not exist in the child.
pub(crate) fn reset_after_fork() {
    FLAG_CHANGES.store(0, SeqCst);
}

fn lacks_flag(fd: c_int) -> Result<bool> {
    // SAFETY: the command takes no pointer.
    check(unsafe { libc::fcntl(fd, libc::F_GETFL) }).map(|flags| flags & libc::O_NONBLOCK == 0)
}

/// Whether the program has left `fd` blocking.
pub(crate) fn is_blocking(fd: c_int) -> Result<bool> {
    let changes = FLAG_CHANGES.load(SeqCst);
    let is_blocking = lacks_flag(fd)?;
    if is_blocking || (changes.is_multiple_of(2) && changes == FLAG_CHANGES.load(SeqCst)) {
        return Ok(is_blocking);
    }
    with_flags_locked(|| lacks_flag(fd))
}

/// Makes one system call with `O_NONBLOCK` set, where there is no `MSG_DONTWAIT`. Every copy of the
/// descriptor shares the flag, so it is never left set.
pub(crate) fn without_blocking<T>(fd: c_int, call: impl FnOnce() -> Result<T>) -> Result<T> {
    // SAFETY: the command reads one integer. Unlike `F_SETFL`, it leaves the other flags alone.
    let set_flag = |value: c_int| check(unsafe { libc::ioctl(fd, libc::FIONBIO, &value) });
    with_flags_locked(|| {
        if !lacks_flag(fd)? {
            return call();
        }
        set_flag(1)?;
        let result = call();
        // It fails only if another thread has closed the descriptor.
        _ = set_flag(0);
        result
    })
}

/// # Safety
/// Any bytes are a valid `T`.
unsafe fn socket_option<T>(fd: c_int, option: c_int) -> Option<T> {
    let mut length = size_of::<T>() as libc::socklen_t;
    // SAFETY: the value has that length, and is valid by the contract.
    unsafe {
        let mut value = mem::zeroed::<T>();
        let place = (&raw mut value).cast();
        (libc::getsockopt(fd, libc::SOL_SOCKET, option, place, &mut length) == 0).then_some(value)
    }
}

/// An option such as `SO_TYPE`, if `fd` is a socket.
pub(crate) fn integer_option(fd: c_int, option: c_int) -> Option<c_int> {
    // SAFETY: any bytes are an integer.
    unsafe { socket_option(fd, option) }
}

pub(crate) fn is_unix(fd: c_int) -> bool {
    integer_option(fd, libc::SO_DOMAIN) == Some(libc::AF_UNIX)
}

/// `SO_RCVTIMEO` or `SO_SNDTIMEO` in nanoseconds, if `fd` is a socket that has one.
pub(crate) fn timeout_option(fd: c_int, option: c_int) -> Option<i64> {
    // SAFETY: any bytes are a pair of integers.
    let time: libc::timeval = unsafe { socket_option(fd, option) }?;
    crate::wait::nanoseconds(time.tv_sec, time.tv_usec * 1000).filter(|&time| time > 0)
}

/// Whether `poll` reports all of `events` now.
pub(crate) fn reports(fd: c_int, events: c_short) -> bool {
    let mut entry = libc::pollfd {
        fd,
        events,
        revents: 0,
    };
    // SAFETY: there is one entry.
    unsafe { polling::next::poll(&mut entry, 1, 0) == 1 && entry.revents & events == events }
}

pub(crate) fn has_unread_bytes(fd: c_int) -> bool {
    let mut count: c_int = 0;
    // SAFETY: the command writes one integer.
    unsafe { libc::ioctl(fd, libc::FIONREAD, &mut count) == 0 && count > 0 }
}

/// A terminal's `VMIN`, and its `VTIME` in nanoseconds, if reads from `fd` go by them.
pub(crate) fn terminal_thresholds(fd: c_int) -> Option<(usize, i64)> {
    let mut number: libc::c_uint = 0;
    // SAFETY: zeros are valid settings, and each call writes no more than the value that it is given.
    unsafe {
        let mut settings = mem::zeroed::<libc::termios>();
        let is_raw =
            libc::tcgetattr(fd, &mut settings) == 0 && settings.c_lflag & libc::ICANON == 0;
        // A pseudo-terminal's master reports the settings of the other side.
        (is_raw && libc::ioctl(fd, libc::TIOCGPTN, &mut number) != 0).then(|| {
            let tenths = i64::from(settings.c_cc[libc::VTIME]);
            (settings.c_cc[libc::VMIN].into(), tenths * 100_000_000)
        })
    }
}
