//! Making descriptors. Close-on-exec takes a second call, which another thread's `fork` may precede.

use crate::Result;
use crate::sys::check;
use crate::sys::descriptor::{above_standard, flags, open, set_close_on_exec};
use std::ffi::CStr;
use std::os::fd::{AsRawFd, BorrowedFd, OwnedFd, RawFd};

/// The reading and the writing end of a new pipe. Both block.
pub(crate) fn pipe() -> Result<[OwnedFd; 2]> {
    let (reader, writer) = std::io::pipe()?;
    Ok([
        above_standard(reader.into())?,
        above_standard(writer.into())?,
    ])
}

/// Only a read's `EIO` makes this matter, and here a master side reports its end as zero bytes.
pub(crate) fn is_terminal_master(_: BorrowedFd<'_>) -> bool {
    false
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
    // A master side would come back as a new terminal.
    if !path.to_bytes().starts_with(b"/dev/tty") {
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
