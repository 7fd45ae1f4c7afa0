//! `cw_wait_queue`.

use super::owned::Owned;
use super::{Handle, boundary, create, handle, put, release};
use crate::lowlevel::WaitQueue;
use crate::owner::Owner;
use std::ffi::c_int;

/// Tasks of one thread that are in a `cw_wait`, in the order in which they joined.
pub struct cw_wait_queue;

impl Handle for cw_wait_queue {
    type Object = Owned<WaitQueue>;

    fn owner(object: &Self::Object) -> Owner {
        object.owner
    }
}

/// Makes an empty queue. It needs no loop yet.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn cw_wait_queue_create(queue: *mut *mut cw_wait_queue) -> c_int {
    // SAFETY: the module's contract.
    boundary(|| unsafe { create(queue, || Ok(Owned::new(WaitQueue::new()))) })
}

/// Has the first waiter polled again. Returns 1 if there was one, and otherwise 0.
///
/// This can hand something over, which the waiter learns from `cw_waiter_woken_by`: a cancellation that
/// comes later does not stop that poll. If the wait ends without it all the same, as when another case
/// wins its select, the next waiter is woken instead, and with none the wake-up is unclaimed.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn cw_wait_queue_wake_one(queue: *mut cw_wait_queue) -> c_int {
    // SAFETY: the module's contract.
    boundary(|| unsafe { handle(queue) }.map(|queue| c_int::from(queue.wake_one())))
}

/// Has every waiter polled again.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn cw_wait_queue_wake_all(queue: *mut cw_wait_queue) -> c_int {
    // SAFETY: the module's contract.
    boundary(|| unsafe { handle(queue) }.map(|queue| queue.wake_all()))
}

/// Stores how many calls of `cw_wait_queue_wake_one`, since this was last asked, returned 1 and yet
/// reached no poll. What they handed over is the caller's again.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn cw_wait_queue_take_unclaimed(
    queue: *mut cw_wait_queue,
    count: *mut usize,
) -> c_int {
    // SAFETY: the module's contract.
    boundary(|| unsafe { handle(queue).map(|queue| put(count, queue.take_unclaimed())) })
}

/// Frees the queue. Tasks that are in it, or have just been woken from it, get `CW_ECLOSED` with no
/// further poll.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn cw_wait_queue_destroy(queue: *mut cw_wait_queue) -> c_int {
    // SAFETY: the module's contract.
    boundary(|| unsafe { release(queue) }.map(drop))
}
