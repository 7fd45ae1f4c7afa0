//! Asking what is behind a handle, which decides how a stream makes its calls on it.

use super::handle::{BorrowedHandle, BorrowedSource, RawSource};
use super::{check, console, pipe};
use crate::Result;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use windows_sys::Win32::Foundation::{
    ERROR_INVALID_HANDLE, HANDLE_FLAG_INHERIT, SetHandleInformation,
};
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

pub(crate) struct Description {
    pub(crate) kind: Kind,
    pub(crate) identity: Identity,
}

pub(crate) fn describe(source: BorrowedSource<'_>) -> Result<Description> {
    static LAST_UNIQUE: AtomicU64 = AtomicU64::new(0);
    let handle = source.handle();
    source.raw().check_open()?;
    let kind = match handle.file_type() {
        _ if source.raw().is_socket() => Kind::Socket,
        FILE_TYPE_DISK => return Ok(describe_on_disk(source)),
        FILE_TYPE_PIPE if pipe::can_be_driven(handle)? => Kind::Fifo,
        FILE_TYPE_CHAR if console::is_input(handle) => Kind::Device,
        FILE_TYPE_PIPE | FILE_TYPE_CHAR => Kind::File,
        // An event, a process or the like.
        _ => return Err(super::from_os_code(ERROR_INVALID_HANDLE as i32)),
    };
    let identity = match kind {
        Kind::File => Identity::Unique(LAST_UNIQUE.fetch_add(1, Relaxed)),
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

/// Fails with `EBADF` if the source is not open.
pub(crate) fn describe_raw(source: RawSource) -> Result<Description> {
    source.check_open()?;
    // SAFETY: it is open, and is only asked about.
    describe(unsafe { source.assume_open() })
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
