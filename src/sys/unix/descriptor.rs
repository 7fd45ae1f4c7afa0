//! Making descriptors, asking what is behind them, and changing how they behave.

use super::handle::{BorrowedSource, RawSource};
use super::status::{self, Inode, Status};
use super::{check, uninterrupted};
use crate::Result;
use std::ffi::{CStr, c_int};
use std::os::fd::{AsRawFd, BorrowedFd, FromRawFd, OwnedFd};

pub(crate) use super::os::descriptor::{pipe, reopen, replace};

/// Standard input, output and error have the numbers up to this.
pub(super) const LAST_STANDARD: c_int = libc::STDERR_FILENO;

/// Moves a new descriptor off the numbers 0 to 2, which are free in a daemon that has closed them.
/// There it would receive whatever the program prints. Every call that makes a descriptor passes its
/// result through here, which costs nothing for any other number. The copy is close-on-exec.
#[inline]
pub(crate) fn above_standard<T: From<OwnedFd> + Into<OwnedFd>>(new: T) -> Result<T> {
    let fd: OwnedFd = new.into();
    if fd.as_raw_fd() > LAST_STANDARD {
        return Ok(fd.into());
    }
    Ok(fd.try_clone()?.into()) // The standard library asks for 3 or above.
}

pub(crate) fn open(path: &CStr, flags: c_int, mode: u32) -> Result<OwnedFd> {
    let flags = flags | libc::O_CLOEXEC | libc::O_NOCTTY | status::LARGE_FILE;
    // SAFETY: the path ends in a NUL, and the new descriptor is ours alone.
    unsafe {
        uninterrupted(|| check(libc::open(path.as_ptr(), flags, mode)))
            .and_then(|fd| above_standard(OwnedFd::from_raw_fd(fd)))
    }
}

pub(super) fn status_of(fd: BorrowedFd<'_>) -> Result<Status> {
    status::of_source(fd.as_raw_fd().into())
}

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Kind {
    /// A regular file or a disk.
    File,
    Directory,
    Socket,
    /// A pipe, with or without a name.
    Fifo,
    /// A terminal, or anything else.
    Device,
}

/// Equal for all sources that lead to the same object, such as the copies of a descriptor.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Identity(libc::dev_t, Inode);

pub(crate) struct Description {
    pub(crate) kind: Kind,
    pub(crate) identity: Identity,
}

pub(crate) fn describe(source: BorrowedSource<'_>) -> Result<Description> {
    describe_raw(source.raw())
}

/// Fails with `EBADF` if the source is not open.
pub(crate) fn describe_raw(source: RawSource) -> Result<Description> {
    let status = status::of_source(source)?;
    let identity = Identity(status.st_dev, status.st_ino);
    #[cfg(not(target_os = "linux"))]
    let identity = match (kind_of(&status), identity) {
        (Kind::Socket, Identity(device, 0)) => {
            // SAFETY: it has just been found open, and is only asked for its addresses.
            let socket = unsafe { BorrowedFd::borrow_raw(source.0) };
            Identity(device, super::os::socket::hash_of_addresses(socket))
        }
        _ => identity,
    };
    Ok(Description {
        kind: kind_of(&status),
        identity,
    })
}

pub(super) fn kind_of(status: &Status) -> Kind {
    match status.st_mode & libc::S_IFMT {
        libc::S_IFREG | libc::S_IFBLK => Kind::File,
        libc::S_IFDIR => Kind::Directory,
        libc::S_IFSOCK => Kind::Socket,
        libc::S_IFIFO => Kind::Fifo,
        _ => Kind::Device,
    }
}

pub(super) fn control(fd: BorrowedFd<'_>, command: c_int, argument: c_int) -> Result<c_int> {
    // SAFETY: no caller passes a command that takes a pointer or makes a descriptor.
    check(unsafe { libc::fcntl(fd.as_raw_fd(), command, argument) })
}

/// The `O_*` flags, which every copy of the descriptor shares.
pub(crate) fn flags(fd: BorrowedFd<'_>) -> Result<c_int> {
    control(fd, libc::F_GETFL, 0)
}

pub(crate) fn is_nonblocking(fd: BorrowedFd<'_>) -> Result<bool> {
    Ok(flags(fd)? & libc::O_NONBLOCK != 0)
}

pub(crate) fn set_nonblocking(fd: BorrowedFd<'_>, nonblocking: bool) -> Result<()> {
    let flag = if nonblocking { libc::O_NONBLOCK } else { 0 };
    control(fd, libc::F_SETFL, flags(fd)? & !libc::O_NONBLOCK | flag).map(drop)
}

/// The standard three are left alone: children count on inheriting them.
pub(crate) fn set_close_on_exec(fd: BorrowedFd<'_>) -> Result<()> {
    if fd.as_raw_fd() > LAST_STANDARD {
        control(fd, libc::F_SETFD, libc::FD_CLOEXEC)?;
    }
    Ok(())
}
