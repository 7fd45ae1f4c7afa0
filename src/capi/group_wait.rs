//! Waiting for a `cw_group` or a `cw_parallel` to have no tasks.

use super::group::cw_group;
use super::parallel::cw_parallel;
use super::{boundary, counted, handle};
use crate::pool::RawParallel;
use std::ffi::c_int;

/// Waits until the group has no tasks. Unlike a join this can be cancelled, and leaves the group open:
/// a scope entered around this call alone times out without cancelling the tasks. Their failures are
/// left for the join.
///
/// Returns `CW_ESTATE` to one of the group's own tasks, which would wait for itself.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn cw_group_wait(group: *mut cw_group) -> c_int {
    // SAFETY: the module's contract.
    boundary(|| unsafe { handle(group) }?.wait_until_empty())
}

/// Like `cw_group_wait`. Returns `CW_ETHREAD` on any thread but the one that opened the group.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn cw_parallel_wait(group: *mut cw_parallel) -> c_int {
    // SAFETY: the module's contract.
    boundary(|| unsafe { counted::<_, RawParallel>(group) }?.wait_until_empty())
}
