//! These systems cannot move bytes through a pipe without copying them.

use crate::{Error, Result};
use std::os::fd::BorrowedFd;

pub(crate) const IS_AVAILABLE: bool = false;

pub(crate) fn splice(
    _: BorrowedFd<'_>,
    _: Option<i64>,
    _: BorrowedFd<'_>,
    _: usize,
) -> Result<usize> {
    Err(Error::ENOSYS)
}

pub(crate) fn resize(_: BorrowedFd<'_>, _: usize) -> Result<()> {
    Err(Error::ENOSYS)
}
