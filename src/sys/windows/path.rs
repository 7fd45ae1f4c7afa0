//! The calls that take a path and open nothing. Each may block for the disk.

use super::file::NativePath;
use crate::sys::path_info::{PathInfo, PathKind};
use crate::{Error, Result, fallible};
use std::ffi::OsString;
use std::fs;
use std::os::windows::fs::FileTypeExt;

/// A path or an argument that C has given, which must be UTF-8.
#[cfg(feature = "capi")]
pub(crate) fn os_str(text: &std::ffi::CStr) -> Result<&std::ffi::OsStr> {
    Ok(text.to_str().or(Err(Error::EILSEQ))?.as_ref())
}

impl NativePath {
    pub(crate) fn stat(&self, follows_link: bool) -> Result<PathInfo> {
        let found = match follows_link {
            true => fs::metadata(&self.0)?,
            false => fs::symlink_metadata(&self.0)?,
        };
        Ok(PathInfo {
            kind: PathKind::of(found.file_type()),
            size: found.len(),
            modified: found.modified()?,
            // On a directory, the read-only attribute forbids nothing.
            permissions: match (found.is_dir(), found.permissions().readonly()) {
                (true, _) => 0o777,
                (false, true) => 0o444,
                (false, false) => 0o666,
            },
        })
    }

    pub(crate) fn list(&self) -> Result<Vec<(OsString, PathKind)>> {
        let entries = fs::read_dir(&self.0).map_err(|error| match error.into() {
            Error::ENOENT if self.0.is_file() => Error::ENOTDIR,
            error => error,
        })?;
        fallible::collect_results(entries.map(|entry| {
            let entry = entry?;
            Ok((entry.file_name(), PathKind::of(entry.file_type()?)))
        }))
    }

    pub(crate) fn rename(&self, to: &NativePath) -> Result<()> {
        Ok(fs::rename(&self.0, &to.0)?)
    }

    /// Removes a file, a link or an empty directory.
    pub(crate) fn remove(&self) -> Result<()> {
        let kind = fs::symlink_metadata(&self.0)?.file_type();
        match kind.is_dir() || kind.is_symlink_dir() {
            true => Ok(fs::remove_dir(&self.0)?),
            false => Ok(fs::remove_file(&self.0)?),
        }
    }

    /// The directory gets its parent's access rules, whatever the mode.
    pub(crate) fn create_directory(&self, _mode: u32) -> Result<()> {
        Ok(fs::create_dir(&self.0)?)
    }
}
