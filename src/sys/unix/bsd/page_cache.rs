//! These systems have no calls that use only what is cached, so no file system counts as one that allows them.

use crate::{Error, Result};
use std::ffi::{CStr, c_int};
use std::os::fd::{BorrowedFd, OwnedFd};

pub(crate) const HARMLESS_FLAGS: c_int = 0;
pub(crate) const UNCACHED_FLAGS: c_int = !0;

pub(crate) fn read_at(_: BorrowedFd<'_>, _: &mut [u8], _: u64) -> Result<usize> {
    Err(Error::ENOSYS)
}

pub(crate) fn open(_: &CStr, _: c_int, _: bool) -> Result<OwnedFd> {
    Err(Error::ENOSYS)
}

pub(crate) fn device_at(_: &CStr, _: c_int) -> Result<Option<u64>> {
    Err(Error::ENOSYS)
}

pub(crate) fn is_local(_: BorrowedFd<'_>) -> bool {
    false
}
