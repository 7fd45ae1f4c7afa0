//! Asking what is behind a handle, which decides how a stream makes its calls on it.

use super::handle::{BorrowedHandle, BorrowedSource, RawSource};
use super::{check, console, pipe};
use crate::{Error, Result};
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use windows_sys::Win32::Foundation::{HANDLE_FLAG_INHERIT, SetHandleInformation};
use windows_sys::Win32::Storage::FileSystem::{
    BY_HANDLE_FILE_INFORMATION, FILE_ATTRIBUTE_DIRECTORY, FILE_TYPE_CHAR, FILE_TYPE_DISK,
    FILE_TYPE_PIPE, GetFileInformationByHandle, GetFileType,
};

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Kind {
    /// What only blocking calls can use, and so is left to workers: a file, a disk, a device, the
    /// console's screen, or the writing end of a pipe that was made elsewhere.
    File,
    Directory,
    Socket,
    /// Any other pipe.
    Fifo,
    /// The console's keyboard.
    Device,
}

/// Equal for the sources that share a position, or bytes that were read ahead.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Identity {
    File {
        volume: u32,
        index: [u32; 2],
    },
    /// Windows does not tell which handles lead to one pipe or socket.
    Handle(RawSource),
    /// Equal to no other. Such a source has no position, and no one should wait for a worker that
    /// is blocked on it.
    Unique(u64),
}

impl Identity {
    fn unique() -> Identity {
        static COUNT: AtomicU64 = AtomicU64::new(0);
        Identity::Unique(COUNT.fetch_add(1, Relaxed))
    }
}

pub(crate) struct Description {
    pub(crate) kind: Kind,
    pub(crate) identity: Identity,
}

pub(crate) fn describe(source: BorrowedSource<'_>) -> Result<Description> {
    describe_with(source, pipe::can_be_driven)
}

/// The identity under which to look for the streams on a source. Unlike [`describe`] it does not peek
/// at a pipe, which would wait for any read that another thread is blocked in.
pub(crate) fn identify(source: BorrowedSource<'_>) -> Result<Identity> {
    Ok(describe_with(source, |_| Ok(true))?.identity)
}

fn describe_with(
    source: BorrowedSource<'_>,
    can_be_driven: fn(BorrowedHandle<'_>) -> Result<bool>,
) -> Result<Description> {
    let handle = source.handle();
    source.raw().check_open()?;
    let kind = match handle.file_type() {
        FILE_TYPE_CHAR if console::is_input(handle) => Kind::Device,
        FILE_TYPE_CHAR => Kind::File,
        _ if source.raw().is_socket() => Kind::Socket,
        FILE_TYPE_DISK => return Ok(describe_on_disk(source)),
        FILE_TYPE_PIPE if can_be_driven(handle)? => Kind::Fifo,
        FILE_TYPE_PIPE => Kind::File,
        _ => return Err(Error::EBADF), // An event, a process or the like.
    };
    let identity = match kind {
        Kind::File => Identity::unique(),
        _ => Identity::Handle(source.raw()),
    };
    Ok(Description { kind, identity })
}

fn describe_on_disk(source: BorrowedSource<'_>) -> Description {
    let mut info = BY_HANDLE_FILE_INFORMATION::default();
    // SAFETY: the call only fills in the record.
    let has_entry = unsafe { GetFileInformationByHandle(source.handle().raw(), &mut info) } != 0;
    Description {
        kind: match info.dwFileAttributes & FILE_ATTRIBUTE_DIRECTORY {
            0 => Kind::File,
            _ => Kind::Directory,
        },
        identity: match has_entry {
            true => Identity::File {
                volume: info.dwVolumeSerialNumber,
                index: [info.nFileIndexHigh, info.nFileIndexLow],
            },
            false => Identity::Handle(source.raw()), // A whole disk is in no directory.
        },
    }
}

/// For a standard stream that a child is about to inherit. Fails with `EBADF` if it is not open.
///
/// Only a file is looked at, for its position, and all else counts as a device. A question to a pipe
/// would wait for any read that another thread is blocked in.
pub(crate) fn describe_raw(source: RawSource) -> Result<Description> {
    source.check_open()?;
    // SAFETY: it is open, and is only asked about.
    let source = unsafe { source.assume_open() };
    Ok(match source.handle().file_type() {
        FILE_TYPE_DISK => describe_on_disk(source),
        _ => Description {
            kind: Kind::Device,
            identity: Identity::unique(),
        },
    })
}

/// Keeps children from inheriting a source. The standard three are left alone.
pub(crate) fn set_close_on_exec<'a>(source: impl Into<BorrowedSource<'a>>) -> Result<()> {
    let source = source.into().raw();
    if (0..3).any(|index| RawSource::from(index) == source) {
        return Ok(());
    }
    // SAFETY: the call takes no pointer.
    check(unsafe { SetHandleInformation(source.handle(), HANDLE_FLAG_INHERIT, 0) })
}

impl BorrowedHandle<'_> {
    /// One of `FILE_TYPE_*`.
    pub(super) fn file_type(self) -> u32 {
        // SAFETY: the call takes no pointer.
        unsafe { GetFileType(self.raw()) }
    }
}
