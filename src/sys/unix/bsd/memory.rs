//! How stacks are mapped and guarded.

use std::ffi::{c_int, c_void};

/// Neither system reserves swap for a mapping, and FreeBSD's `MAP_STACK` would make one that grows.
pub(crate) const MAP_FLAGS: c_int = 0;
/// The system takes the pages when it wants them. `MADV_DONTNEED` would keep their contents.
pub(crate) const DISCARD: c_int = libc::MADV_FREE;

/// Nothing to do: a first touch commits no huge page here.
pub(crate) fn keep_pages_small(_: *mut c_void, _: usize) {}

/// See [`guard_within_mapping`].
///
/// # Safety
/// Nothing needs the range's contents.
pub(crate) unsafe fn can_guard_within_mapping(_: *mut c_void, _: usize) -> bool {
    false
}

/// Every guard is a mapping of its own here, and their number has no fixed limit.
///
/// # Safety
/// Nothing needs the range's contents.
pub(crate) unsafe fn guard_within_mapping(_: *mut c_void, _: usize) -> bool {
    false
}
