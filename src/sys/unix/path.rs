//! The calls that take a path and open nothing. Each may block for the disk.

use super::file::NativePath;
use super::{check, status, uninterrupted};
use crate::sys::path_info::{PathInfo, PathKind};
use crate::{Result, fallible};
use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::OsStrExt;
use std::time::{Duration, SystemTime};

/// A path or an argument that C has given.
#[cfg(feature = "capi")]
#[inline]
pub(crate) fn os_str(text: &std::ffi::CStr) -> Result<&OsStr> {
    Ok(OsStr::from_bytes(text.to_bytes()))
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
            let kind = entry.file_type().map_or(PathKind::Other, PathKind::of);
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
