//! Opening a file, and the calls on one that may block for the disk.

use super::descriptor::{self, Kind};
use super::handle::{BorrowedHandle, OwnedHandle};
use super::status::Status;
use super::{page_cache, uninterrupted};
use crate::{Error, Result, fallible};
use std::ffi::{CStr, CString};
use std::fs::File;
use std::io::{Read, Seek, SeekFrom, Write};
use std::mem::ManuallyDrop;
use std::os::fd::{AsFd, AsRawFd, FromRawFd, OwnedFd};
use std::os::unix::{ffi::OsStrExt, fs::FileExt};
use std::path::Path;

/// Direct I/O wants its buffers and positions to be multiples of the device's block, which is at
/// most this on nearly every device.
pub(crate) const DIRECT_ALIGNMENT: usize = 4096;

/// The flags and the mode of `open(2)`.
#[derive(Clone, Copy)]
pub(crate) struct OpenOptions {
    pub(crate) flags: i32,
    pub(crate) mode: u32,
}

/// What an open has given.
pub(crate) struct Opened {
    pub(crate) handle: OwnedHandle,
    pub(crate) kind: Kind,
    /// The size of a file that may be [read from the cache](super::page_cache).
    pub(crate) cached_size: Option<u64>,
}

/// A path in the system's encoding.
pub(crate) struct NativePath(CString);

impl NativePath {
    /// Refuses a path that the system would, before it is copied.
    pub(crate) fn check_length(path: &Path) -> Result<()> {
        let fits = path.as_os_str().len() < libc::PATH_MAX as usize;
        fits.then_some(()).ok_or(Error::ENAMETOOLONG)
    }

    pub(crate) fn new(path: &Path) -> Result<NativePath> {
        fallible::c_string(path.as_os_str().as_bytes()).map(NativePath)
    }

    pub(super) fn as_c_str(&self) -> &CStr {
        &self.0
    }
}

impl OpenOptions {
    /// Whether opening creates or truncates.
    pub(crate) fn has_effect(self) -> bool {
        self.flags & (libc::O_CREAT | libc::O_TRUNC) != 0
    }

    pub(crate) fn is_nonblocking(self) -> bool {
        self.flags & libc::O_NONBLOCK != 0
    }

    pub(crate) fn is_read_only(self) -> bool {
        self.flags & libc::O_ACCMODE == libc::O_RDONLY
    }

    /// Opens a file without waiting for anyone: not for a FIFO's other end, nor for a process that
    /// holds a lease, in which case it fails with `EAGAIN`. A pipe or device is left non-blocking.
    #[allow(clippy::unnecessary_cast, reason = "`dev_t` differs between systems")]
    pub(crate) fn open(self, path: &NativePath) -> Result<Opened> {
        let fd = descriptor::open(&path.0, self.flags | libc::O_NONBLOCK, self.mode)?;
        let status = descriptor::status_of(fd.as_fd())?;
        let is_local = is_regular(&status) && page_cache::learn(fd.as_fd(), status.st_dev as u64);
        self.finish(fd, &status, is_local)
    }

    /// Gives a file that was opened non-blocking the mode that was asked for.
    pub(super) fn finish(self, fd: OwnedFd, status: &Status, is_local: bool) -> Result<Opened> {
        let kind = descriptor::kind_of(status);
        if kind == Kind::File && !self.is_nonblocking() {
            match descriptor::control(fd.as_fd(), libc::F_SETFL, self.flags) {
                Ok(_) | Err(Error::EBADF) => {} // One that only stands for a path has no mode to set.
                Err(error) => return Err(error),
            }
        }
        let uses_cache = is_local && is_regular(status) && self.reads_from_cache();
        Ok(Opened {
            handle: fd.into(),
            kind,
            cached_size: uses_cache.then_some(status.st_size as u64),
        })
    }
}

fn is_regular(status: &Status) -> bool {
    status.st_mode & libc::S_IFMT == libc::S_IFREG
}

impl BorrowedHandle<'_> {
    fn as_file<T>(self, mut call: impl FnMut(&File) -> std::io::Result<T>) -> Result<T> {
        // SAFETY: the descriptor is open during the call, and this `File` never closes it.
        let file = ManuallyDrop::new(unsafe { File::from_raw_fd(self.as_fd().as_raw_fd()) });
        uninterrupted(|| Ok(call(&file)?))
    }

    pub(crate) fn read(self, space: &mut [u8]) -> Result<usize> {
        self.as_file(|mut file| file.read(space))
    }

    /// Reads without using or moving the position.
    pub(crate) fn read_at(self, space: &mut [u8], offset: u64) -> Result<usize> {
        self.as_file(|file| file.read_at(space, offset))
    }

    pub(crate) fn write(self, data: &[u8]) -> Result<usize> {
        self.as_file(|mut file| file.write(data))
    }

    pub(crate) fn write_at(self, data: &[u8], offset: u64) -> Result<usize> {
        self.as_file(|file| file.write_at(data, offset))
    }

    pub(crate) fn seek(self, target: SeekFrom) -> Result<u64> {
        self.as_file(|mut file| file.seek(target))
    }

    pub(crate) fn sync(self) -> Result<()> {
        self.as_file(File::sync_all)
    }

    pub(crate) fn size(self) -> Result<u64> {
        Ok(descriptor::status_of(self.as_fd())?.st_size as u64)
    }
}
