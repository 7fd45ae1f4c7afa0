//! Windows cannot move bytes through a pipe without copying them, so copies use a buffer.

use super::handle::{BorrowedHandle, BorrowedSource};
use crate::{Error, Result};

pub(crate) const IS_AVAILABLE: bool = false;

/// There is never one.
pub(crate) enum SplicePipe {}

pub(crate) fn is_refusal(_: Error) -> bool {
    true
}

impl SplicePipe {
    pub(crate) fn open() -> Option<SplicePipe> {
        None
    }

    pub(crate) fn fill(&self, _: BorrowedSource<'_>, _: usize) -> Result<usize> {
        match *self {}
    }

    pub(crate) fn fill_at(&self, _: BorrowedHandle<'_>, _: u64, _: usize) -> Result<usize> {
        match *self {}
    }

    pub(crate) fn drain(&self, _: BorrowedSource<'_>, _: usize) -> Result<usize> {
        match *self {}
    }

    pub(crate) fn read(&self, _: &mut [u8]) -> Result<usize> {
        match *self {}
    }
}
