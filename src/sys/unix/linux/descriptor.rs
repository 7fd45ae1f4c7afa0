//! Making descriptors that are close-on-exec from the start.

use crate::Result;
use crate::sys::check;
use crate::sys::descriptor::{Kind, above_standard, describe, flags, open};
use std::ffi::CStr;
use std::io::{IsTerminal, Write};
use std::os::fd::{AsRawFd, BorrowedFd, FromRawFd, OwnedFd, RawFd};

/// The reading and the writing end of a new pipe. Both block.
pub(crate) fn pipe() -> Result<[OwnedFd; 2]> {
    let mut ends = [0; 2];
    // SAFETY: there is room for two descriptors, and they are ours alone.
    let [reader, writer] = unsafe {
        check(libc::pipe2(ends.as_mut_ptr(), libc::O_CLOEXEC))?;
        ends.map(|fd| OwnedFd::from_raw_fd(fd))
    };
    Ok([above_standard(reader)?, above_standard(writer)?])
}

pub(crate) fn is_terminal_master(fd: BorrowedFd<'_>) -> bool {
    let (raw, mut index) = (fd.as_raw_fd(), 0u32);
    // SAFETY: on a terminal the request stores one number. Only a master side answers it.
    unsafe { libc::isatty(raw) == 1 && libc::ioctl(raw, libc::TIOCGPTN, &mut index) == 0 }
}

/// Opens a pipe or a terminal again, non-blocking, with flags that no one else shares. Anything
/// else might come back as a different object, and gets `None`.
pub(crate) fn reopen(fd: BorrowedFd<'_>) -> Option<OwnedFd> {
    let raw = fd.as_raw_fd();
    let is_terminal = || fd.is_terminal() && !is_terminal_master(fd);
    if describe(fd.into()).ok()?.kind != Kind::Fifo && !is_terminal() {
        return None;
    }
    let mut path = [0; 32];
    write!(&mut path[..], "/proc/self/fd/{raw}").ok()?;
    let flags = flags(fd).ok()? & libc::O_ACCMODE | libc::O_NONBLOCK;
    open(CStr::from_bytes_until_nul(&path).ok()?, flags, 0).ok()
}

/// Closes what the number `fd` stands for, and has it stand for `other`'s object instead.
///
/// # Safety
/// The caller owns `fd`.
pub(crate) unsafe fn replace(fd: RawFd, other: OwnedFd) -> Result<()> {
    let is_standard = fd <= libc::STDERR_FILENO;
    let flags = if is_standard { 0 } else { libc::O_CLOEXEC };
    // SAFETY: by the contract.
    check(unsafe { libc::dup3(other.as_raw_fd(), fd, flags) }).map(drop)
}
