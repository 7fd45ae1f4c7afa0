//! What stands in for the handling of `fork`, which Windows does not have.

use std::sync::OnceLock;

pub(crate) fn watch() {}

#[inline]
pub(crate) fn generation() -> u32 {
    0
}

/// A static that the process initialises once.
pub(crate) type PerProcess<T> = OnceLock<T>;
