//! `cw_rwlock`.

use super::{Handle, boundary, create, handle, release};
use crate::owner::Owner;
use crate::sync::{Access, TaskRwLock};
use std::ffi::c_int;

/// A lock that many tasks of one thread may hold for reading, or one for writing, across waits. It is
/// first come, first served: a reader does not pass a writer that waits.
pub struct cw_rwlock;

impl Handle for cw_rwlock {
    type Object = TaskRwLock;

    fn owner(lock: &TaskRwLock) -> Owner {
        lock.owner
    }
}

/// Makes a lock that no one holds. It needs no loop yet.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn cw_rwlock_create(lock: *mut *mut cw_rwlock) -> c_int {
    // SAFETY: the module's contract.
    boundary(|| unsafe { create(lock, || Ok(TaskRwLock::new())) })
}

/// Waits to hold the lock beside other readers. Unless it returns 0, it was not taken. Returns
/// `CW_ESTATE` if the task holds it already, in either way.
///
/// If the task ends without unlocking, its hold ends too. The error hook is then told, unless the task
/// was cancelled.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn cw_rwlock_read(lock: *mut cw_rwlock) -> c_int {
    // SAFETY: the module's contract.
    boundary(|| unsafe { handle(lock) }?.lock(Access::Read))
}

/// Like `cw_rwlock_read`, but waits to hold the lock alone.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn cw_rwlock_write(lock: *mut cw_rwlock) -> c_int {
    // SAFETY: the module's contract.
    boundary(|| unsafe { handle(lock) }?.lock(Access::Write))
}

/// Like `cw_rwlock_read`, but returns `CW_EWOULDBLOCK` if it would wait, or the task holds the lock
/// already. It needs no task.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn cw_rwlock_try_read(lock: *mut cw_rwlock) -> c_int {
    // SAFETY: the module's contract.
    boundary(|| unsafe { handle(lock) }?.try_lock(Access::Read))
}

/// Like `cw_rwlock_try_read`, to hold the lock alone.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn cw_rwlock_try_write(lock: *mut cw_rwlock) -> c_int {
    // SAFETY: the module's contract.
    boundary(|| unsafe { handle(lock) }?.try_lock(Access::Write))
}

/// Ends the caller's hold, of either kind. Returns `CW_ESTATE` if it has none: a task unlocks what it
/// took itself, and code outside any task what was taken there.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn cw_rwlock_unlock(lock: *mut cw_rwlock) -> c_int {
    // SAFETY: the module's contract.
    boundary(|| unsafe { handle(lock) }?.unlock())
}

/// Frees the lock, held or not. Tasks that wait for it get `CW_ECLOSED`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn cw_rwlock_destroy(lock: *mut cw_rwlock) -> c_int {
    // SAFETY: the module's contract.
    boundary(|| unsafe { release(lock) }.map(|lock| lock.destroy()))
}
