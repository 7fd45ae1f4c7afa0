//! `cw_detached_stream`.

use super::stream::cw_stream;
use super::{boundary, create, handle, required};
use crate::{DetachedStream, Result};
use std::ffi::c_int;
use std::rc::Rc;

/// A stream that belongs to no thread, with what it had read ahead.
pub struct cw_detached_stream;

unsafe fn take(detached: *mut cw_detached_stream) -> Result<DetachedStream> {
    // SAFETY: the handle is the one count of a stream that has left its thread.
    Ok(DetachedStream(unsafe {
        Rc::from_raw(required(detached)?.cast())
    }))
}

/// Takes the stream out of this thread, and on success frees `stream`. Returns `CW_ESTATE` while a task
/// waits on it, and `-EOPNOTSUPP` for a stream in memory or from `cw_stream_create`. It needs no task.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn cw_stream_detach(
    stream: *mut cw_stream,
    detached: *mut *mut cw_detached_stream,
) -> c_int {
    // SAFETY: the module's contract.
    boundary(|| unsafe {
        let out = required(detached)?;
        handle(stream)?.leave_thread()?;
        out.write(stream.cast());
        Ok(())
    })
}

/// Makes it a stream of the calling thread, and on success frees `detached`. It needs no task.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn cw_stream_attach(
    stream: *mut *mut cw_stream,
    detached: *mut cw_detached_stream,
) -> c_int {
    // SAFETY: the module's contract.
    boundary(|| unsafe { create(stream, || Ok(take(detached)?.attach().0)) })
}

/// Closes and frees a stream that no thread has attached.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn cw_detached_stream_close(detached: *mut cw_detached_stream) -> c_int {
    // SAFETY: the module's contract.
    boundary(|| unsafe { take(detached) }.map(drop))
}
