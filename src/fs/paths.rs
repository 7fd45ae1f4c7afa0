//! Looking at and changing the entries of directories, on worker threads.

use crate::offload::Call;
use crate::runtime::{Reason, wait};
use crate::sys::file::NativePath;
use crate::sys::path_info::{PathInfo, PathKind};
use crate::{Error, Result};
use std::ffi::OsString;
use std::path::Path;

/// One type for every call, so that one copy of the waiting code serves them all.
#[derive(Clone, Copy)]
enum Request {
    Stat { follows_link: bool },
    List,
    Rename,
    Remove,
    CreateDirectory { mode: u32 },
}

enum Answer {
    Info(PathInfo),
    Entries(Vec<(OsString, PathKind)>),
    Changed,
}

impl Request {
    fn run(self, path: &NativePath, other: &NativePath) -> Result<Answer> {
        let changed = |()| Answer::Changed;
        match self {
            Request::Stat { follows_link } => path.stat(follows_link).map(Answer::Info),
            Request::List => path.list().map(Answer::Entries),
            Request::Rename => path.rename(other).map(changed),
            Request::Remove => path.remove().map(changed),
            Request::CreateDirectory { mode } => path.create_directory(mode).map(changed),
        }
    }

    /// Waits for a worker to make the call. Only a rename uses `other`.
    fn on_both(self, path: &Path, other: &Path) -> Result<Answer> {
        NativePath::check_length(path).and(NativePath::check_length(other))?;
        let prepare = || {
            let (path, other) = (NativePath::new(path), NativePath::new(other));
            move || self.run(&path?, &other?)
        };
        wait(Reason::File, Call::default, |call, cx| match self {
            Request::Stat { .. } | Request::List => call.step(cx, prepare),
            _ => call.step_to_end(cx, prepare),
        })
    }

    fn on(self, path: &Path) -> Result<Answer> {
        self.on_both(path, Path::new(""))
    }
}

fn stat(path: &Path, follows_link: bool) -> Result<PathInfo> {
    match (Request::Stat { follows_link }).on(path)? {
        Answer::Info(info) => Ok(info),
        _ => Err(Error::STATE), // A protothread has repeated a different call.
    }
}

/// Finds out what is at `path`, after following any symbolic link.
///
/// ```
/// let info = coweave::run(|| coweave::path_stat("src"))?;
/// assert_eq!(info.kind, coweave::PathKind::Directory);
/// # Ok::<(), coweave::Error>(())
/// ```
pub fn path_stat(path: impl AsRef<Path>) -> Result<PathInfo> {
    stat(path.as_ref(), true)
}

/// Like [`path_stat`], but describes a symbolic link itself.
pub fn path_lstat(path: impl AsRef<Path>) -> Result<PathInfo> {
    stat(path.as_ref(), false)
}

/// The names and kinds of a directory's entries, without `.` and `..`, in no particular order.
pub fn directory_list(path: impl AsRef<Path>) -> Result<Vec<(OsString, PathKind)>> {
    match Request::List.on(path.as_ref())? {
        Answer::Entries(entries) => Ok(entries),
        _ => Err(Error::STATE), // A protothread has repeated a different call.
    }
}

/// Makes a directory, whose parent must exist. `mode` is that of `mkdir(2)`.
///
/// If it is cancelled, it is withdrawn unless a worker has begun it, and is otherwise finished and
/// reported. So are [`path_rename`] and [`path_remove`].
pub fn directory_create(path: impl AsRef<Path>, mode: u32) -> Result<()> {
    Request::CreateDirectory { mode }
        .on(path.as_ref())
        .map(drop)
}

/// Gives a file or a directory a new path on the same file system, in place of any file that is there.
pub fn path_rename(from: impl AsRef<Path>, to: impl AsRef<Path>) -> Result<()> {
    Request::Rename
        .on_both(from.as_ref(), to.as_ref())
        .map(drop)
}

/// Removes a file, a symbolic link or an empty directory.
pub fn path_remove(path: impl AsRef<Path>) -> Result<()> {
    Request::Remove.on(path.as_ref()).map(drop)
}
