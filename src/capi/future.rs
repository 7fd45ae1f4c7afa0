//! `cw_future` and `cw_promise`.

use super::offload::cw_release_fn;
use super::{boundary, counted, put, required};
use crate::sync::RawFuture;
use crate::{Error, Result};
use std::ffi::{c_int, c_void};
use std::mem::ManuallyDrop;
use std::sync::Arc;

/// A pointer or an error that arrives later. Any thread may use it.
pub struct cw_future;

/// The right to complete a future, once, from any thread.
pub struct cw_promise;

/// Borrows the object behind either handle. Each is one count of it.
pub(super) unsafe fn shared<H>(handle: *mut H) -> Result<ManuallyDrop<Arc<RawFuture>>> {
    // SAFETY: the module's contract.
    unsafe { counted(handle) }
}

/// Frees either handle after its `last` act, and releases the value if that leaves it to no one.
unsafe fn give_up<H>(
    handle: *mut H,
    last: impl FnOnce(&RawFuture) -> Option<*mut c_void>,
) -> Result<()> {
    // SAFETY: the module's contract; the future's creator vouched for `release`.
    unsafe {
        let future = ManuallyDrop::into_inner(shared(handle)?);
        last(&future)
            .zip(future.release)
            .inspect(|&(value, release)| release(value));
    }
    Ok(())
}

/// Makes a future and the promise that completes it. Each is freed by itself, in either order, so a
/// task may give up on a future whose promise a callback still has. It needs no loop yet.
///
/// If no wait ever receives the value, `release(value)` is called once both are freed, on the thread
/// that frees the second. `release` may be NULL.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn cw_future_create(
    future: *mut *mut cw_future,
    promise: *mut *mut cw_promise,
    release: cw_release_fn,
) -> c_int {
    // SAFETY: the module's contract.
    boundary(|| unsafe {
        let (future, promise) = (required(future)?, required(promise)?);
        let raw = RawFuture::new(release);
        promise.write(Arc::into_raw(Arc::clone(&raw)).cast_mut().cast());
        future.write(Arc::into_raw(raw).cast_mut().cast());
        Ok(())
    })
}

/// Waits until the future is complete. Returns 0 and stores its value in `value`, or returns the code
/// that it failed with. Every wait gets the same answer. With a NULL `value`, the value does not count
/// as received.
///
/// A task that waits here is never counted as deadlocked.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn cw_future_wait(future: *mut cw_future, value: *mut *mut c_void) -> c_int {
    // SAFETY: the module's contract.
    boundary(|| unsafe {
        shared(future)?
            .wait(!value.is_null())
            .map(|got| put(value, got.pointer))
    })
}

/// Like `cw_future_wait`, but returns `CW_EWOULDBLOCK` rather than wait. It needs no task.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn cw_future_try_wait(
    future: *mut cw_future,
    value: *mut *mut c_void,
) -> c_int {
    // SAFETY: the module's contract.
    boundary(|| unsafe {
        let outcome = shared(future)?.poll(!value.is_null());
        outcome
            .ok_or(Error::WOULDBLOCK)?
            .map(|got| put(value, got.pointer))
    })
}

/// Frees the future. Tasks that wait on it get `CW_ECLOSED`. Its promise must still be completed or
/// failed.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn cw_future_destroy(future: *mut cw_future) -> c_int {
    // SAFETY: the module's contract.
    boundary(|| unsafe { give_up(future, RawFuture::close) })
}

/// Completes the future with `value`, and frees the promise. It needs no task, and any thread may call
/// it, but not a signal handler.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn cw_promise_complete(
    promise: *mut cw_promise,
    value: *mut c_void,
) -> c_int {
    // SAFETY: the module's contract.
    boundary(|| unsafe { give_up(promise, |future| future.complete(Ok(value))) })
}

/// Like `cw_promise_complete`, but makes the waits return `code`. Returns `CW_EINVAL`, and frees
/// nothing, unless `code` is negative.
///
/// If no wait ever receives a code other than `CW_ECANCELED` or `CW_ECLOSED`, it goes to the error hook
/// of the thread that frees the second handle.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn cw_promise_fail(promise: *mut cw_promise, code: c_int) -> c_int {
    boundary(|| {
        let error = Error::from_code(code).ok_or(Error::INVAL)?;
        // SAFETY: the module's contract.
        unsafe { give_up(promise, |future| future.complete(Err(error))) }
    })
}
