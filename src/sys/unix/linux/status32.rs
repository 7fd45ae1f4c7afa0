//! Asking what a descriptor or a path leads to, on a 32-bit processor. There the C library's `stat` fails
//! for a file of 2 GiB or more, and even `stat64` for one that is dated after 2038. The standard library
//! knows which calls to make.

use super::handle::RawSource;
use super::uninterrupted;
use crate::{Error, Result};
use std::ffi::{CStr, OsStr, c_int};
use std::fs::{self, File, Metadata};
use std::mem::ManuallyDrop;
use std::os::fd::FromRawFd;
use std::os::unix::{ffi::OsStrExt, fs::MetadataExt};

/// The fields of a 64-bit system's `struct stat` that the crate reads.
pub(super) struct Status {
    pub(super) st_dev: u64,
    pub(super) st_ino: Inode,
    pub(super) st_mode: u32,
    pub(super) st_size: i64,
    pub(super) st_mtime: i64,
    pub(super) st_mtime_nsec: i64,
}

pub(super) type Inode = u64;

/// The flag that an open needs for a file of 2 GiB or more.
pub(super) const LARGE_FILE: c_int = libc::O_LARGEFILE;

fn convert(found: Metadata) -> Status {
    Status {
        st_dev: found.dev(),
        st_ino: found.ino(),
        st_mode: found.mode(),
        st_size: found.size().cast_signed(),
        st_mtime: found.mtime(),
        st_mtime_nsec: found.mtime_nsec(),
    }
}

pub(super) fn of_source(source: RawSource) -> Result<Status> {
    if source.0 < 0 {
        return Err(Error::EBADF);
    }
    // SAFETY: this `File` only asks about the number, which the kernel checks, and never closes it.
    let file = ManuallyDrop::new(unsafe { File::from_raw_fd(source.0) });
    Ok(convert(file.metadata()?))
}

pub(super) fn of_path(path: &CStr, follows_link: bool) -> Result<Status> {
    let path = OsStr::from_bytes(path.to_bytes());
    uninterrupted(|| match follows_link {
        true => Ok(fs::metadata(path)?),
        false => Ok(fs::symlink_metadata(path)?),
    })
    .map(convert)
}
