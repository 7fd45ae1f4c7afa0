//! Asking which descriptors are ready now.

use crate::Result;
use crate::sys::check;

/// Whether kqueue takes such a descriptor, and yet misses some of its changes.
pub(crate) fn has_missed_events(_: &libc::stat) -> bool {
    false
}

/// `poll` with no timeout.
pub(crate) fn poll_now(entries: &mut [libc::pollfd]) -> Result<()> {
    // SAFETY: the range is the slice's.
    check(unsafe { libc::poll(entries.as_mut_ptr(), entries.len() as _, 0) }).map(drop)
}
