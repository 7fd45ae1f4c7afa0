//! `cw_semaphore`.

use super::owned::Owned;
use super::{Handle, boundary, create, handle, release};
use crate::lowlevel;
use crate::owner::Owner;
use crate::sync::semaphore::{NAME, PermitCount};
use std::ffi::c_int;
use std::rc::Rc;

/// A count of permits for the tasks of one thread.
pub struct cw_semaphore;

impl Handle for cw_semaphore {
    type Object = Owned<PermitCount>;

    fn owner(object: &Self::Object) -> Owner {
        object.owner
    }
}

/// Makes a semaphore with this many permits, which may be none. It needs no loop yet.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn cw_semaphore_create(
    semaphore: *mut *mut cw_semaphore,
    permits: usize,
) -> c_int {
    // SAFETY: the module's contract.
    boundary(|| unsafe { create(semaphore, || Ok(Owned::new(PermitCount::new(permits)))) })
}

/// Waits for a permit. Unless it returns 0, none was taken.
///
/// A permit has no holder, so it does not go back when the task ends. A `cw_resource_pool` does that.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn cw_semaphore_acquire(semaphore: *mut cw_semaphore) -> c_int {
    boundary(|| {
        // SAFETY: the module's contract.
        let permits = unsafe { handle(semaphore) }?;
        lowlevel::wait_with(
            NAME,
            || Rc::clone(&permits),
            |permits, context| permits.poll_take(context),
        )
    })
}

/// Like `cw_semaphore_acquire`, but returns `CW_EWOULDBLOCK` rather than wait. It needs no task.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn cw_semaphore_try_acquire(semaphore: *mut cw_semaphore) -> c_int {
    // SAFETY: the module's contract.
    boundary(|| unsafe { handle(semaphore) }?.try_take())
}

/// Adds a permit, for the first waiter if there is one. Any code on its thread may.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn cw_semaphore_release(semaphore: *mut cw_semaphore) -> c_int {
    // SAFETY: the module's contract.
    boundary(|| unsafe { handle(semaphore) }.map(|semaphore| semaphore.give()))
}

/// Frees the semaphore. Tasks that wait on it get `CW_ECLOSED`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn cw_semaphore_destroy(semaphore: *mut cw_semaphore) -> c_int {
    // SAFETY: the module's contract.
    boundary(|| unsafe { release(semaphore) }.map(|semaphore| semaphore.close()))
}
