//! The calls that take a path and open nothing. Each may block for the disk.

use super::file::NativePath;
use super::{check, status, uninterrupted};
use crate::{Result, fallible};
use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::OsStrExt;
use std::time::{Duration, SystemTime};

/// What a path leads to.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum PathKind {
    /// A regular file.
    File,
    /// A directory.
    Directory,
    /// A symbolic link.
    Link,
    /// A socket, a named pipe or a device.
    Other,
}

/// What [`path_stat`](crate::path_stat) finds.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct PathInfo {
    /// What it is.
    pub kind: PathKind,
    /// Its size in bytes.
    pub size: u64,
    /// When its contents last changed.
    pub modified: SystemTime,
    /// Its permission bits, such as `0o644`.
    pub permissions: u32,
}

impl NativePath {
    #[allow(
        clippy::useless_conversion,
        reason = "`mode_t` differs between systems"
    )]
    pub(crate) fn stat(&self, follows_link: bool) -> Result<PathInfo> {
        let status = status::of_path(self.as_c_str(), follows_link)?;
        let kind = match status.st_mode & libc::S_IFMT {
            libc::S_IFREG => PathKind::File,
            libc::S_IFDIR => PathKind::Directory,
            libc::S_IFLNK => PathKind::Link,
            _ => PathKind::Other,
        };
        let seconds = Duration::from_secs(status.st_mtime.unsigned_abs().into());
        let second = match status.st_mtime < 0 {
            true => SystemTime::UNIX_EPOCH - seconds,
            false => SystemTime::UNIX_EPOCH + seconds,
        };
        let fraction = Duration::from_nanos(status.st_mtime_nsec as u64);
        Ok(PathInfo {
            kind,
            size: status.st_size as u64,
            modified: second.checked_add(fraction).unwrap_or(second),
            permissions: u32::from(status.st_mode) & 0o7777,
        })
    }

    pub(crate) fn list(&self) -> Result<Vec<(OsString, PathKind)>> {
        let entries = std::fs::read_dir(OsStr::from_bytes(self.as_c_str().to_bytes()))?;
        fallible::collect_results(entries.map(|entry| {
            let entry = entry?;
            // Some file systems must be asked again, and the entry may have gone by then.
            let kind = match entry.file_type() {
                Ok(kind) if kind.is_file() => PathKind::File,
                Ok(kind) if kind.is_dir() => PathKind::Directory,
                Ok(kind) if kind.is_symlink() => PathKind::Link,
                _ => PathKind::Other,
            };
            Ok((entry.file_name(), kind))
        }))
    }

    pub(crate) fn rename(&self, to: &NativePath) -> Result<()> {
        let (from, to) = (self.as_c_str().as_ptr(), to.as_c_str().as_ptr());
        // SAFETY: both paths end in a NUL.
        uninterrupted(|| check(unsafe { libc::rename(from, to) })).map(drop)
    }

    /// Removes a file, a link or an empty directory.
    pub(crate) fn remove(&self) -> Result<()> {
        // SAFETY: the path ends in a NUL.
        uninterrupted(|| check(unsafe { libc::remove(self.as_c_str().as_ptr()) })).map(drop)
    }

    pub(crate) fn create_directory(&self, mode: u32) -> Result<()> {
        let path = self.as_c_str().as_ptr();
        // SAFETY: the path ends in a NUL.
        uninterrupted(|| check(unsafe { libc::mkdir(path, mode as _) })).map(drop)
    }
}
