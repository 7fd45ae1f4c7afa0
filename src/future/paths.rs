//! The `async` forms of the calls on paths.

use crate::runtime::awaited;
use crate::{PathInfo, PathKind, Result};
use std::ffi::OsString;
use std::path::Path;

/// The `async` form of [`coweave::path_stat`](crate::path_stat()).
pub async fn path_stat(path: impl AsRef<Path>) -> Result<PathInfo> {
    awaited(|| crate::path_stat(path.as_ref())).await
}

/// The `async` form of [`coweave::path_lstat`](crate::path_lstat()).
pub async fn path_lstat(path: impl AsRef<Path>) -> Result<PathInfo> {
    awaited(|| crate::path_lstat(path.as_ref())).await
}

/// The `async` form of [`coweave::directory_list`](crate::directory_list()).
pub async fn directory_list(path: impl AsRef<Path>) -> Result<Vec<(OsString, PathKind)>> {
    awaited(|| crate::directory_list(path.as_ref())).await
}

/// The `async` form of [`coweave::directory_create`](crate::directory_create()).
/// If it is dropped once a worker has begun, the change is still made.
pub async fn directory_create(path: impl AsRef<Path>, mode: u32) -> Result<()> {
    awaited(|| crate::directory_create(path.as_ref(), mode)).await
}

/// The `async` form of [`coweave::path_rename`](crate::path_rename()).
/// If it is dropped once a worker has begun, the change is still made.
pub async fn path_rename(from: impl AsRef<Path>, to: impl AsRef<Path>) -> Result<()> {
    awaited(|| crate::path_rename(from.as_ref(), to.as_ref())).await
}

/// The `async` form of [`coweave::path_remove`](crate::path_remove()).
/// If it is dropped once a worker has begun, the change is still made.
pub async fn path_remove(path: impl AsRef<Path>) -> Result<()> {
    awaited(|| crate::path_remove(path.as_ref())).await
}
