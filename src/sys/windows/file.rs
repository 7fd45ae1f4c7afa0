//! Opening a file, and the calls on one that may block for the disk.

use super::console;
use super::descriptor::{self, Kind};
use super::handle::{BorrowedHandle, BorrowedSource, OwnedHandle, RawSource};
use crate::{Error, Result};
use std::collections::BTreeSet;
use std::ffi::OsString;
use std::fs::{self, File};
use std::io::{Read, Seek, SeekFrom, Write};
use std::mem::ManuallyDrop;
use std::os::windows::fs::{FileExt, OpenOptionsExt};
use std::os::windows::io::{self as os, FromRawHandle};
use std::path::{Path, PathBuf};
use std::sync::{Condvar, Mutex, PoisonError};
use windows_sys::Wdk::Foundation::{NtQueryObject, ObjectBasicInformation};
use windows_sys::Win32::Foundation::GENERIC_WRITE;
use windows_sys::Win32::Storage::FileSystem::{
    FILE_APPEND_DATA, FILE_ATTRIBUTE_READONLY, FILE_ATTRIBUTE_TEMPORARY, FILE_FLAG_DELETE_ON_CLOSE,
    FILE_FLAG_RANDOM_ACCESS, FILE_FLAG_SEQUENTIAL_SCAN, FILE_GENERIC_READ, FILE_GENERIC_WRITE,
    FILE_READ_ATTRIBUTES, FILE_READ_DATA, FILE_TYPE_DISK, FILE_TYPE_PIPE, FILE_WRITE_DATA,
};
use windows_sys::Win32::System::WindowsProgramming::PUBLIC_OBJECT_BASIC_INFORMATION;

/// Unbuffered I/O wants its buffers and positions to be multiples of the device's sector, which is at
/// most this on nearly every device.
pub(crate) const DIRECT_ALIGNMENT: usize = 4096;

/// The flags and the mode of the C library's `_open`.
#[derive(Clone, Copy)]
pub(crate) struct OpenOptions {
    pub(crate) flags: i32,
    pub(crate) mode: u32,
}

/// The bit of a mode that lets the owner write. Windows has nothing for the others to mean.
const OWNER_MAY_WRITE: u32 = 0o200;
const ACCESS_MODE: i32 = libc::O_RDONLY | libc::O_WRONLY | libc::O_RDWR;
/// The flags that stand for one of `CreateFile`'s.
const HINTS: [(i32, u32); 4] = [
    (libc::O_TEMPORARY, FILE_FLAG_DELETE_ON_CLOSE),
    (libc::_O_SHORT_LIVED, FILE_ATTRIBUTE_TEMPORARY),
    (libc::O_SEQUENTIAL, FILE_FLAG_SEQUENTIAL_SCAN),
    (libc::O_RANDOM, FILE_FLAG_RANDOM_ACCESS),
];
/// Every stream is binary, and none is inherited.
const OTHER_FLAGS: i32 = libc::O_APPEND
    | libc::O_CREAT
    | libc::O_EXCL
    | libc::O_TRUNC
    | libc::O_BINARY
    | libc::O_NOINHERIT;

/// What an open has given.
pub(crate) struct Opened {
    pub(crate) handle: OwnedHandle,
    pub(crate) kind: Kind,
    /// Always `None`: Windows cannot promise that a read will come from its cache.
    pub(crate) cached_size: Option<u64>,
}

/// A path that a worker can own.
pub(crate) struct NativePath(pub(super) PathBuf);

impl NativePath {
    /// Refuses a path that the system would, before it is copied.
    pub(crate) fn check_length(path: &Path) -> Result<()> {
        // The limit is in UTF-16 units, and each of those comes from at most three bytes.
        let fits = path.as_os_str().len() <= 3 * i16::MAX as usize;
        fits.then_some(()).ok_or(Error::ENAMETOOLONG)
    }

    pub(crate) fn new(path: &Path) -> Result<NativePath> {
        let mut copy = OsString::new();
        copy.try_reserve_exact(path.as_os_str().len())?;
        copy.push(path);
        Ok(NativePath(copy.into()))
    }
}

impl OpenOptions {
    fn has(self, flags: i32) -> bool {
        self.flags & flags != 0
    }

    /// Whether opening creates or truncates.
    pub(crate) fn has_effect(self) -> bool {
        self.has(libc::O_CREAT | libc::O_TRUNC | libc::O_TEMPORARY)
    }

    pub(crate) fn is_nonblocking(self) -> bool {
        false
    }

    pub(crate) fn is_read_only(self) -> bool {
        self.flags & ACCESS_MODE == libc::O_RDONLY
    }

    /// Every open is left to a worker.
    pub(crate) fn open_cached(self, _: &NativePath) -> Option<Result<Opened>> {
        None
    }

    /// Others may read, write, rename and remove the file while it is open, as on Unix.
    pub(crate) fn open(self, path: &NativePath) -> Result<Opened> {
        let known = (HINTS.iter()).fold(ACCESS_MODE | OTHER_FLAGS, |all, hint| all | hint.0);
        if self.has(!known) {
            return Err(Error::EOPNOTSUPP);
        }
        let access = match self.flags & ACCESS_MODE {
            libc::O_RDONLY => FILE_GENERIC_READ,
            libc::O_WRONLY => FILE_GENERIC_WRITE | FILE_READ_ATTRIBUTES,
            libc::O_RDWR => FILE_GENERIC_READ | FILE_GENERIC_WRITE,
            _ => return Err(Error::EINVAL),
        };
        let mut options = fs::OpenOptions::new();
        // `access_mode` overrides `write`, without which the standard library refuses to create.
        options.write(true).access_mode(access);
        if self.has(libc::O_TRUNC) {
            // `TRUNCATE_EXISTING` wants this very bit, and not the rights that it stands for.
            options.access_mode(access | GENERIC_WRITE);
        }
        options.create(self.has(libc::O_CREAT));
        options.create_new(self.has(libc::O_CREAT) && self.has(libc::O_EXCL));
        options.truncate(self.has(libc::O_TRUNC));
        let hints = HINTS.iter().filter(|hint| self.has(hint.0));
        options.custom_flags(hints.map(|hint| hint.1).sum());
        if self.has(libc::O_CREAT) && self.mode & OWNER_MAY_WRITE == 0 {
            options.attributes(FILE_ATTRIBUTE_READONLY);
        }
        let file = options.open(&path.0).map_err(|error| match error.into() {
            Error::EACCES if path.0.is_dir() => Error::EISDIR,
            error => error,
        })?;
        let mut handle = OwnedHandle::from(os::OwnedHandle::from(file));
        if self.has(libc::O_APPEND) && handle.borrowed().has_position() {
            // A handle that may append and not overwrite always writes at the end. It could not have
            // truncated the file, so the right is given up only now.
            handle = handle
                .borrowed()
                .copy_with_access(access & !FILE_WRITE_DATA)?;
        } else if self.has(libc::O_TRUNC) && self.is_read_only() {
            handle = handle.borrowed().copy_with_access(access)?;
        }
        Ok(Opened {
            kind: descriptor::describe(handle.borrowed().into())?.kind,
            handle,
            cached_size: None,
        })
    }
}

/// Keeps other threads from using a file's position. On Windows a call at an offset moves the position,
/// which then has to be put back.
struct PositionLock(RawSource);

static LOCKED_POSITIONS: Mutex<BTreeSet<RawSource>> = Mutex::new(BTreeSet::new());
static POSITION_UNLOCKED: Condvar = Condvar::new();

impl PositionLock {
    fn new(file: BorrowedHandle<'_>) -> PositionLock {
        let source = BorrowedSource::from(file).raw();
        let locked = (LOCKED_POSITIONS.lock()).unwrap_or_else(PoisonError::into_inner);
        drop(POSITION_UNLOCKED.wait_while(locked, |locked| !locked.insert(source)));
        PositionLock(source)
    }
}

impl Drop for PositionLock {
    fn drop(&mut self) {
        let mut locked = (LOCKED_POSITIONS.lock()).unwrap_or_else(PoisonError::into_inner);
        locked.remove(&self.0);
        POSITION_UNLOCKED.notify_all();
    }
}

impl BorrowedHandle<'_> {
    fn has_position(self) -> bool {
        self.file_type() == FILE_TYPE_DISK
    }

    /// The `FILE_*` rights that the handle has.
    pub(super) fn access(self) -> Result<u32> {
        let mut info = PUBLIC_OBJECT_BASIC_INFORMATION::default();
        let (record, size) = ((&raw mut info).cast(), size_of_val(&info) as u32);
        // SAFETY: the call writes no more than `size` bytes.
        match unsafe { NtQueryObject(self.raw(), ObjectBasicInformation, record, size, &mut 0) } {
            0.. => Ok(info.GrantedAccess),
            _ => Err(Error::EBADF),
        }
    }

    fn copy_with_access(self, access: u32) -> Result<OwnedHandle> {
        use windows_sys::Win32::Foundation::DuplicateHandle;
        use windows_sys::Win32::System::Threading::GetCurrentProcess;
        let mut copy = std::ptr::null_mut();
        // SAFETY: the call only stores the copy, which is ours alone.
        unsafe {
            let process = GetCurrentProcess();
            super::check(DuplicateHandle(
                process,
                self.raw(),
                process,
                &mut copy,
                access,
                0,
                0,
            ))?;
            OwnedHandle::from_call(copy)
        }
    }

    /// Makes a call that needs one of `rights`. Without any, it fails with `EBADF`, as on Unix.
    fn as_file<T>(self, rights: u32, call: impl FnOnce(&File) -> std::io::Result<T>) -> Result<T> {
        // SAFETY: the handle is open during the call, and this `File` never closes it.
        let file = ManuallyDrop::new(unsafe { File::from_raw_handle(self.raw()) });
        call(&file).map_err(|error| match error.into() {
            Error::EACCES if self.access().is_ok_and(|it| it & rights == 0) => Error::EBADF,
            error => error,
        })
    }

    fn at_position<T>(
        self,
        rights: u32,
        call: impl FnOnce(&File) -> std::io::Result<T>,
    ) -> Result<T> {
        let _lock = self.has_position().then(|| PositionLock::new(self));
        self.as_file(rights, call)
    }

    fn at_offset(
        self,
        rights: u32,
        offset: u64,
        call: impl FnOnce(&File) -> std::io::Result<usize>,
    ) -> Result<usize> {
        if !self.has_position() {
            return Err(Error::ESPIPE);
        } else if i64::try_from(offset).is_err() {
            return Err(Error::EINVAL); // Two of these would mean the end, and the position.
        }
        self.at_position(rights, |mut file| {
            let position = file.stream_position()?;
            let count = call(file);
            file.seek(SeekFrom::Start(position)).and(count)
        })
    }

    pub(crate) fn read(self, space: &mut [u8]) -> Result<usize> {
        self.at_position(FILE_READ_DATA, |mut file| file.read(space))
    }

    /// Reads without using or moving the position.
    pub(crate) fn read_at(self, space: &mut [u8], offset: u64) -> Result<usize> {
        self.at_offset(FILE_READ_DATA, offset, |file| file.seek_read(space, offset))
    }

    /// Never called, since no file has a [`cached_size`](Opened::cached_size).
    pub(crate) fn read_cached(self, _: &mut [u8], _: u64) -> Result<usize> {
        Err(Error::ENOSYS)
    }

    pub(crate) fn write(self, data: &[u8]) -> Result<usize> {
        if console::is_console(self) {
            console::write(self, data)
        } else if self.file_type() == FILE_TYPE_PIPE && self.access()? & WRITE_RIGHTS != 0 {
            self.write_to_pipe(data)
        } else {
            self.at_position(WRITE_RIGHTS, |mut file| file.write(data))
        }
    }

    pub(crate) fn write_at(self, data: &[u8], offset: u64) -> Result<usize> {
        self.at_offset(WRITE_RIGHTS, offset, |file| file.seek_write(data, offset))
    }

    pub(crate) fn seek(self, target: SeekFrom) -> Result<u64> {
        match self.has_position() {
            true => self.at_position(!0, |mut file| file.seek(target)),
            false => Err(Error::ESPIPE),
        }
    }

    pub(crate) fn sync(self) -> Result<()> {
        if !self.has_position() {
            Err(Error::ESPIPE)
        } else if self.access()? & WRITE_RIGHTS == 0 {
            Ok(()) // Nothing was written through it, and Windows would refuse.
        } else {
            self.as_file(WRITE_RIGHTS, File::sync_all)
        }
    }

    pub(crate) fn size(self) -> Result<u64> {
        match self.has_position() {
            true => self.as_file(!0, |file| Ok(file.metadata()?.len())),
            false => Err(Error::ESPIPE),
        }
    }
}

const WRITE_RIGHTS: u32 = FILE_WRITE_DATA | FILE_APPEND_DATA;
