//! `cw_resource_pool`.

use super::{Handle, boundary, create, handle, range, release, required};
use crate::owner::Owner;
use crate::sync::RawResourcePool;
use std::ffi::{c_int, c_void};

/// A fixed set of resources, each lent to one task at a time. For connections, see `cw_connection_pool`.
pub struct cw_resource_pool;

impl Handle for cw_resource_pool {
    type Object = RawResourcePool;

    fn owner(pool: &RawResourcePool) -> Owner {
        pool.owner
    }
}

/// Makes a pool of `count` pointers, at least one. The array is copied, and what the pointers mean is
/// the caller's business. It needs no loop yet.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn cw_resource_pool_create(
    pool: *mut *mut cw_resource_pool,
    resources: *const *mut c_void,
    count: usize,
) -> c_int {
    // SAFETY: the module's contract.
    boundary(|| unsafe {
        create(pool, || {
            RawResourcePool::new(&*range(resources.cast_mut(), count)?)
        })
    })
}

/// Waits for a free resource and stores it in `resource`. Unless it returns 0, nothing was taken.
///
/// If the task ends without releasing it, the resource goes back as it is. The error hook is then told,
/// unless the task was cancelled.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn cw_resource_pool_acquire(
    pool: *mut cw_resource_pool,
    resource: *mut *mut c_void,
) -> c_int {
    // SAFETY: the module's contract.
    boundary(|| unsafe {
        let out = required(resource)?;
        handle(pool)?.acquire().map(|taken| out.write(taken))
    })
}

/// Like `cw_resource_pool_acquire`, but returns `CW_EWOULDBLOCK` rather than wait. It needs no task.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn cw_resource_pool_try_acquire(
    pool: *mut cw_resource_pool,
    resource: *mut *mut c_void,
) -> c_int {
    // SAFETY: the module's contract.
    boundary(|| unsafe {
        let out = required(resource)?;
        handle(pool)?.try_acquire().map(|taken| out.write(taken))
    })
}

/// Gives a resource back, to the first waiter if there is one. It never waits, so a cancelled task can
/// call it.
///
/// Returns `CW_ESTATE` if the resource is not out, or if the caller is a task that did not acquire it.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn cw_resource_pool_release(
    pool: *mut cw_resource_pool,
    resource: *mut c_void,
) -> c_int {
    // SAFETY: the module's contract.
    boundary(|| unsafe { handle(pool) }?.release(resource))
}

/// Like `cw_resource_pool_release`, for a resource that must not be lent again, and is the caller's from
/// now on. `replacement` takes its place. With NULL the pool is one smaller, and once it has none left,
/// acquires return `CW_ECLOSED`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn cw_resource_pool_discard(
    pool: *mut cw_resource_pool,
    resource: *mut c_void,
    replacement: *mut c_void,
) -> c_int {
    // SAFETY: the module's contract.
    boundary(|| unsafe { handle(pool) }?.discard(resource, replacement))
}

/// Frees the pool, but not its resources. Tasks that wait on it get `CW_ECLOSED`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn cw_resource_pool_destroy(pool: *mut cw_resource_pool) -> c_int {
    // SAFETY: the module's contract.
    boundary(|| unsafe { release(pool) }.map(|pool| pool.destroy()))
}
