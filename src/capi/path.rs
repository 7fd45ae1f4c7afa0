//! The calls that take a path and open nothing.

use super::file::path as native;
use super::{boundary, put, required};
use crate::{Error, PathInfo, PathKind, Result};
use std::ffi::{OsString, c_char, c_int};
use std::ptr;
use std::time::SystemTime;

/// A regular file.
pub const CW_PATH_FILE: u32 = 1;
/// A directory.
pub const CW_PATH_DIRECTORY: u32 = 2;
/// A symbolic link.
pub const CW_PATH_LINK: u32 = 3;
/// A socket, a named pipe or a device.
pub const CW_PATH_OTHER: u32 = 4;

/// What `cw_path_stat` finds.
#[repr(C)]
pub struct cw_path_info {
    /// `CW_PATH_FILE`, `CW_PATH_DIRECTORY`, `CW_PATH_LINK` or `CW_PATH_OTHER`.
    pub kind: u32,
    /// Its permission bits, such as 0644.
    pub permissions: u32,
    /// Its size in bytes.
    pub size: u64,
    /// When its contents last changed, in nanoseconds since 1970 UTC.
    pub modified: i64,
}

/// One entry of a directory.
#[repr(C)]
pub struct cw_directory_entry {
    /// Its name within the directory.
    pub name: *const c_char,
    /// As in `cw_path_info`. A link is not followed.
    pub kind: u32,
}

fn code(kind: PathKind) -> u32 {
    match kind {
        PathKind::File => CW_PATH_FILE,
        PathKind::Directory => CW_PATH_DIRECTORY,
        PathKind::Link => CW_PATH_LINK,
        PathKind::Other => CW_PATH_OTHER,
    }
}

fn for_c(info: PathInfo) -> cw_path_info {
    let modified = match info.modified.duration_since(SystemTime::UNIX_EPOCH) {
        Ok(after) => crate::clock::nanoseconds(after),
        Err(before) => -crate::clock::nanoseconds(before.duration()),
    };
    cw_path_info {
        kind: code(info.kind),
        permissions: info.permissions,
        size: info.size,
        modified,
    }
}

/// Stores what is at `path`, after following any symbolic link. It waits for a worker.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn cw_path_stat(path: *const c_char, info: *mut cw_path_info) -> c_int {
    // SAFETY: the module's contract.
    boundary(|| unsafe { crate::path_stat(native(path)?).map(|it| put(info, for_c(it))) })
}

/// Like `cw_path_stat`, but describes a symbolic link itself.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn cw_path_lstat(path: *const c_char, info: *mut cw_path_info) -> c_int {
    // SAFETY: the module's contract.
    boundary(|| unsafe { crate::path_lstat(native(path)?).map(|it| put(info, for_c(it))) })
}

/// Gives a file or a directory a new path on the same file system, in place of any file that is there.
///
/// If it is cancelled, it is withdrawn unless a worker has begun it, and is otherwise finished and
/// reported. So are `cw_path_remove` and `cw_directory_create`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn cw_path_rename(from: *const c_char, to: *const c_char) -> c_int {
    // SAFETY: the module's contract.
    boundary(|| unsafe { crate::path_rename(native(from)?, native(to)?) })
}

/// Removes a file, a symbolic link or an empty directory.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn cw_path_remove(path: *const c_char) -> c_int {
    // SAFETY: the module's contract.
    boundary(|| unsafe { crate::path_remove(native(path)?) })
}

/// Makes a directory, whose parent must exist. `mode` is that of `mkdir(2)`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn cw_directory_create(path: *const c_char, mode: u32) -> c_int {
    // SAFETY: the module's contract.
    boundary(|| unsafe { crate::directory_create(native(path)?, mode) })
}

/// Copies the entries, a last one with no name, and then the names, into one block from `malloc`.
fn allocate(list: &[(OsString, PathKind)]) -> Result<*mut cw_directory_entry> {
    let table_size = (list.len() + 1) * size_of::<cw_directory_entry>();
    let names_size: usize = list.iter().map(|(name, _)| name.len() + 1).sum();
    // SAFETY: the block is aligned for any type and has room for both parts. It starts as zeros, which
    // make the last entry and each name's NUL.
    unsafe {
        let table = libc::calloc(table_size + names_size, 1).cast::<cw_directory_entry>();
        if table.is_null() {
            return Err(Error::NO_MEMORY);
        }
        let mut name = table.byte_add(table_size).cast::<c_char>();
        for (index, (text, kind)) in list.iter().enumerate() {
            let kind = code(*kind);
            table.add(index).write(cw_directory_entry { name, kind });
            ptr::copy_nonoverlapping(text.as_encoded_bytes().as_ptr(), name.cast(), text.len());
            name = name.add(text.len() + 1);
        }
        Ok(table)
    }
}

/// Stores a directory's entries and their `count`, without `.` and `..`, in no particular order. After
/// them comes one whose name is NULL. One `free` of `*entries` frees the names too. It waits for a worker.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn cw_directory_list(
    path: *const c_char,
    entries: *mut *mut cw_directory_entry,
    count: *mut usize,
) -> c_int {
    // SAFETY: the module's contract.
    boundary(|| unsafe {
        let (entries, list) = (required(entries)?, crate::directory_list(native(path)?)?);
        entries.write(allocate(&list)?);
        put(count, list.len());
        Ok(())
    })
}
