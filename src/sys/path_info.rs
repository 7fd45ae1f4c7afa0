//! What is known of a path, in the same terms on every system.

use std::fs::FileType;
use std::time::SystemTime;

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

impl PathKind {
    pub(super) fn of(kind: FileType) -> PathKind {
        match kind {
            _ if kind.is_file() => PathKind::File,
            _ if kind.is_dir() => PathKind::Directory,
            _ if kind.is_symlink() => PathKind::Link,
            _ => PathKind::Other,
        }
    }
}
