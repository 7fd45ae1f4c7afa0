//! Asking what a descriptor or a path leads to, where the C library's plain calls have 64-bit sizes and
//! times. `linux/status32.rs` stands in for this on a 32-bit processor.

use super::handle::RawSource;
use super::{check, uninterrupted};
use crate::Result;
use std::ffi::{CStr, c_int};
use std::mem;

pub(super) type Status = libc::stat;
pub(super) type Inode = libc::ino_t;

/// The flag that an open needs for a file of 2 GiB or more.
pub(super) const LARGE_FILE: c_int = 0;

pub(super) fn of_source(source: RawSource) -> Result<Status> {
    // SAFETY: a zeroed record is valid, and the call only fills it in.
    unsafe {
        let mut status = mem::zeroed();
        check(libc::fstat(source.0, &mut status)).map(|_| status)
    }
}

pub(super) fn of_path(path: &CStr, follows_link: bool) -> Result<Status> {
    let flags = if follows_link {
        0
    } else {
        libc::AT_SYMLINK_NOFOLLOW
    };
    // SAFETY: the path ends in a NUL, a zeroed record is valid, and the call only fills it in.
    unsafe {
        let mut status = mem::zeroed();
        uninterrupted(|| {
            check(libc::fstatat(
                libc::AT_FDCWD,
                path.as_ptr(),
                &mut status,
                flags,
            ))
        })?;
        Ok(status)
    }
}
