//! Making pipes. They have names, because those of `CreatePipe` allow only calls that block.

use crate::sys::handle::OwnedHandle;
use crate::{Error, Result};
use std::fs::File;
use std::hash::{BuildHasher, RandomState};
use std::os::windows::{fs::OpenOptionsExt, io as os};
use std::{process, ptr};
use windows_sys::Win32::Storage::FileSystem::{
    FILE_FLAG_FIRST_PIPE_INSTANCE, FILE_FLAG_OVERLAPPED, FILE_GENERIC_WRITE, FILE_READ_ATTRIBUTES,
    PIPE_ACCESS_INBOUND,
};
use windows_sys::Win32::System::Pipes::{CreateNamedPipeW, PIPE_REJECT_REMOTE_CLIENTS};

/// How many bytes a pipe holds.
pub(super) const CAPACITY: usize = 64 * 1024;

/// The reading and the writing end of a new pipe, both for streams.
pub(crate) fn open() -> Result<[OwnedHandle; 2]> {
    create(FILE_FLAG_OVERLAPPED, FILE_FLAG_OVERLAPPED)
}

/// A child's end of a new pipe, which is synchronous as programs expect, and then a stream's.
pub(crate) fn open_for_child(child_reads: bool) -> Result<[OwnedHandle; 2]> {
    match child_reads {
        true => create(0, FILE_FLAG_OVERLAPPED),
        false => create(FILE_FLAG_OVERLAPPED, 0).map(|[reader, writer]| [writer, reader]),
    }
}

fn create(reader_flags: u32, writer_flags: u32) -> Result<[OwnedHandle; 2]> {
    // The name cannot be guessed, and the pipe takes one client. If another program were to make it or
    // connect to it first, one of the two calls here would fail.
    let random = RandomState::new().hash_one(());
    let name = format!(r"\\.\pipe\coweave-{}-{random:016x}", process::id());
    let wide_name: Vec<u16> = name.encode_utf16().chain([0]).collect();
    // SAFETY: the name ends in a NUL, and the new handle is ours alone.
    let reader = unsafe {
        OwnedHandle::from_call(CreateNamedPipeW(
            wide_name.as_ptr(),
            PIPE_ACCESS_INBOUND | FILE_FLAG_FIRST_PIPE_INSTANCE | reader_flags,
            PIPE_REJECT_REMOTE_CLIENTS,
            1,
            CAPACITY as u32,
            CAPACITY as u32,
            0,
            ptr::null(),
        ))
    }?;
    let writer = File::options()
        .access_mode(FILE_GENERIC_WRITE | FILE_READ_ATTRIBUTES)
        .custom_flags(writer_flags)
        .open(name)
        .map_err(Error::from)?;
    Ok([reader, os::OwnedHandle::from(writer).into()])
}
