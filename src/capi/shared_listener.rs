//! `cw_shared_listener`.

use super::listener::cw_listener;
use super::stream::cw_stream;
use super::{boundary, counted, create, handle, release, required};
use crate::Result;
use crate::net::{Acceptor, ListeningSocket, OnShortage};
use std::ffi::c_int;
use std::mem::ManuallyDrop;
use std::sync::Arc;

/// A listener that the tasks of any thread may accept from.
pub struct cw_shared_listener;

unsafe fn borrow(shared: *const cw_shared_listener) -> Result<ManuallyDrop<Arc<ListeningSocket>>> {
    // SAFETY: the module's contract.
    unsafe { counted(shared) }
}

/// Moves the socket into a listener for every thread, and on success frees `listener` as
/// `cw_listener_close` would. It needs no task.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn cw_listener_share(
    listener: *mut cw_listener,
    shared: *mut *mut cw_shared_listener,
) -> c_int {
    // SAFETY: the module's contract.
    boundary(|| unsafe {
        let out = required(shared)?;
        let shared = handle(listener)?.share();
        out.write(Arc::into_raw(shared).cast_mut().cast());
        release(listener).map(drop)
    })
}

/// Returns the port that it listens at, or 0 for a Unix socket.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn cw_shared_listener_port(shared: *const cw_shared_listener) -> c_int {
    // SAFETY: the module's contract.
    boundary(|| unsafe { borrow(shared) }.map(|shared| c_int::from(shared.port)))
}

/// Returns the listener's descriptor, which stays the listener's.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn cw_shared_listener_fd(shared: *const cw_shared_listener) -> c_int {
    // SAFETY: the module's contract.
    boundary(|| unsafe { borrow(shared) }?.raw().map(c_int::from))
}

/// Like `cw_listener_unlink_on_close_set`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn cw_shared_listener_unlink_on_close_set(
    shared: *mut cw_shared_listener,
    unlink: c_int,
) -> c_int {
    // SAFETY: the module's contract.
    boundary(|| unsafe { borrow(shared) }?.set_unlink_on_close(unlink != 0))
}

/// Like `cw_listener_accept`. The stream belongs to the calling thread.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn cw_shared_listener_accept(
    shared: *mut cw_shared_listener,
    stream: *mut *mut cw_stream,
) -> c_int {
    // SAFETY: the module's contract.
    boundary(|| unsafe {
        create(stream, || {
            Acceptor::for_shared(&*borrow(shared)?)?.accept(OnShortage::Retry)
        })
    })
}

/// Makes present and future accepts, on every thread, return `CW_ECLOSED`, and frees nothing.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn cw_shared_listener_shutdown(shared: *mut cw_shared_listener) -> c_int {
    // SAFETY: the module's contract.
    boundary(|| unsafe { borrow(shared) }.map(|shared| shared.shutdown()))
}

/// Closes and frees the listener. Tasks that wait on it get `CW_ECLOSED`, but no thread may be about
/// to make a call: shut it down, and close it after the join.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn cw_shared_listener_close(shared: *mut cw_shared_listener) -> c_int {
    // SAFETY: the module's contract; the caller gives the handle up.
    boundary(|| unsafe { borrow(shared) }.map(|shared| ManuallyDrop::into_inner(shared).close()))
}
