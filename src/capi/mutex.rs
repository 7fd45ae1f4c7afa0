//! `cw_mutex`.

use super::{Handle, boundary, create, handle, release};
use crate::owner::Owner;
use crate::sync::RawResourcePool;
use std::ffi::c_int;

/// A lock between the tasks of one thread, which may be held across waits.
pub struct cw_mutex;

impl Handle for cw_mutex {
    type Object = RawResourcePool;

    fn owner(object: &RawResourcePool) -> Owner {
        object.owner
    }
}

/// Makes an unlocked mutex. It needs no loop yet.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn cw_mutex_create(mutex: *mut *mut cw_mutex) -> c_int {
    // SAFETY: the module's contract.
    boundary(|| unsafe { create(mutex, || Ok(RawResourcePool::mutex())) })
}

/// Waits for the lock. Unless it returns 0, it was not taken. Returns `CW_ESTATE` if the task holds it
/// already.
///
/// If the task ends without unlocking, the mutex is unlocked. The error hook is then told, unless the
/// task was cancelled.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn cw_mutex_lock(mutex: *mut cw_mutex) -> c_int {
    // SAFETY: the module's contract.
    boundary(|| unsafe { handle(mutex) }?.lock())
}

/// Takes the lock, or returns `CW_EWOULDBLOCK` if anyone holds it. It needs no task.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn cw_mutex_try_lock(mutex: *mut cw_mutex) -> c_int {
    // SAFETY: the module's contract.
    boundary(|| unsafe { handle(mutex) }?.try_acquire().map(drop))
}

/// Unlocks the mutex, and hands it to the first waiter.
///
/// Returns `CW_ESTATE` if it is not locked, or if the caller is a task that did not lock it.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn cw_mutex_unlock(mutex: *mut cw_mutex) -> c_int {
    // SAFETY: the module's contract.
    boundary(|| unsafe { handle(mutex) }?.release(std::ptr::null_mut()))
}

/// Frees the mutex, locked or not. Tasks that wait for it get `CW_ECLOSED`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn cw_mutex_destroy(mutex: *mut cw_mutex) -> c_int {
    // SAFETY: the module's contract.
    boundary(|| unsafe { release(mutex) }.map(|mutex| mutex.destroy()))
}
