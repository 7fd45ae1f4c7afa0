//! Moving bytes into and out of a pipe without copying them.

use crate::Result;
use crate::sys::check;
use crate::sys::descriptor::control;
use std::os::fd::{AsRawFd, BorrowedFd};
use std::ptr;

pub(crate) const IS_AVAILABLE: bool = true;

/// One side must be a pipe, and no pipe blocks. With an `offset`, a file's position is not used.
pub(crate) fn splice(
    from: BorrowedFd<'_>,
    mut offset: Option<i64>,
    to: BorrowedFd<'_>,
    most: usize,
) -> Result<usize> {
    let (from, to, flags) = (from.as_raw_fd(), to.as_raw_fd(), libc::SPLICE_F_NONBLOCK);
    let offset = offset.as_mut().map_or(ptr::null_mut(), ptr::from_mut);
    // SAFETY: the one pointer is null or to a local.
    Ok(check(unsafe { libc::splice(from, offset, to, ptr::null_mut(), most, flags) })? as usize)
}

pub(crate) fn resize(pipe: BorrowedFd<'_>, capacity: usize) -> Result<()> {
    control(pipe, libc::F_SETPIPE_SZ, capacity as _).map(drop)
}
