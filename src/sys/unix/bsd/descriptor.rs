//! Making descriptors. On macOS close-on-exec takes a second call, which another thread's `fork` may precede.

use crate::Result;
use crate::sys::check;
use crate::sys::descriptor::{
    Kind, above_standard, control, describe, flags, open, set_close_on_exec,
};
use std::ffi::{CStr, c_int};
use std::os::fd::{AsFd, AsRawFd, BorrowedFd, OwnedFd, RawFd};

/// Marks the writing end of our pipes on FreeBSD, where both ends are open for reading and writing. The flag
/// has no other effect on a pipe, and every copy of the descriptor has it.
const WRITING_END: c_int = libc::O_APPEND;

/// Whether a descriptor with these `flags` has that mark.
pub(crate) fn is_marked_for_writing(fd: BorrowedFd<'_>, flags: c_int) -> Result<bool> {
    Ok(flags & WRITING_END != 0 && describe(fd.into())?.kind == Kind::Fifo)
}

/// The reading and the writing end of a new pipe. Both block.
pub(crate) fn pipe() -> Result<[OwnedFd; 2]> {
    let (reader, writer) = std::io::pipe()?;
    if cfg!(target_os = "freebsd") {
        control(writer.as_fd(), libc::F_SETFL, WRITING_END)?;
    }
    Ok([
        above_standard(reader.into())?,
        above_standard(writer.into())?,
    ])
}

/// Only a read's `EIO` makes this matter, and here a master side reports its end as zero bytes.
pub(crate) fn is_terminal_master(_: BorrowedFd<'_>) -> bool {
    false
}

/// On FreeBSD a master side has the name of its other side.
fn is_master(fd: BorrowedFd<'_>) -> bool {
    // SAFETY: the call takes no pointer. On FreeBSD it does nothing but refuse any other descriptor.
    cfg!(target_os = "freebsd") && unsafe { libc::grantpt(fd.as_raw_fd()) } == 0
}

/// Opens a terminal again, non-blocking, with flags that no one else shares. A pipe cannot be:
/// `/dev/fd` only copies the descriptor.
pub(crate) fn reopen(fd: BorrowedFd<'_>) -> Option<OwnedFd> {
    let mut path = [0; libc::PATH_MAX as usize];
    // SAFETY: the range is `path`'s.
    if unsafe { libc::ttyname_r(fd.as_raw_fd(), path.as_mut_ptr().cast(), path.len()) } != 0 {
        return None;
    }
    let path = CStr::from_bytes_until_nul(&path).ok()?;
    // A master side would come back as another terminal.
    let is_named = |start: &[u8]| path.to_bytes().starts_with(start);
    if !is_named(b"/dev/tty") && !is_named(b"/dev/pts/") || is_master(fd) {
        return None;
    }
    open(
        path,
        flags(fd).ok()? & libc::O_ACCMODE | libc::O_NONBLOCK,
        0,
    )
    .ok()
}

/// Closes what the number `fd` stands for, and has it stand for `other`'s object instead.
///
/// # Safety
/// The caller owns `fd`.
pub(crate) unsafe fn replace(fd: RawFd, other: OwnedFd) -> Result<()> {
    // SAFETY: by the contract.
    unsafe {
        check(libc::dup2(other.as_raw_fd(), fd))?;
        set_close_on_exec(BorrowedFd::borrow_raw(fd))
    }
}
