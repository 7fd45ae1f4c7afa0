//! `cw_thread_chan`.

use super::{boundary, check_count, counted, put, range, required};
use crate::Result;
use crate::pool::RawThreadChannel;
use crate::sync::ByteChannel;
use std::ffi::{c_int, c_void};
use std::mem::ManuallyDrop;
use std::sync::Arc;

/// A bounded queue of equally sized items, between the tasks of any threads. A task that waits on it
/// is never counted as deadlocked.
pub struct cw_thread_chan;

type Borrowed = ManuallyDrop<Arc<RawThreadChannel>>;

/// An item of no size may be null.
pub(super) unsafe fn parts(
    chan: *mut cw_thread_chan,
    item: *const c_void,
) -> Result<(Borrowed, *mut u8)> {
    // SAFETY: the module's contract.
    let chan: Borrowed = unsafe { counted(chan) }?;
    let item = range(item.cast::<u8>().cast_mut(), chan.item_size)?;
    Ok((chan, item.cast()))
}

/// Makes a channel that holds up to `capacity` items. With 0, a send waits until a receive is waiting.
/// It needs no loop.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn cw_thread_chan_create(
    chan: *mut *mut cw_thread_chan,
    item_size: usize,
    capacity: usize,
) -> c_int {
    boundary(|| {
        let out = required(chan)?;
        check_count::<u8>(item_size)?;
        let chan = Arc::into_raw(Arc::<RawThreadChannel>::create(item_size, capacity)?);
        // SAFETY: the module's contract.
        unsafe { out.write(chan.cast_mut().cast()) };
        Ok(())
    })
}

/// Waits for room and copies `item` in. Unless it returns 0, nothing was sent.
///
/// Returns `CW_ECLOSED` once the channel is closed.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn cw_thread_chan_send(
    chan: *mut cw_thread_chan,
    item: *const c_void,
) -> c_int {
    // SAFETY: the module's contract.
    boundary(|| unsafe { parts(chan, item).and_then(|(chan, item)| chan.send(item)) })
}

/// Waits for the next item and copies it to `item`. Unless it returns 0, nothing was taken.
///
/// Returns `CW_ECLOSED` once the channel is closed and drained.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn cw_thread_chan_recv(
    chan: *mut cw_thread_chan,
    item: *mut c_void,
) -> c_int {
    // SAFETY: the module's contract.
    boundary(|| unsafe { parts(chan, item).and_then(|(chan, item)| chan.recv(item)) })
}

/// Like `cw_thread_chan_send`, but returns `CW_EWOULDBLOCK` rather than wait. It needs no task.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn cw_thread_chan_try_send(
    chan: *mut cw_thread_chan,
    item: *const c_void,
) -> c_int {
    // SAFETY: the module's contract.
    boundary(|| unsafe { parts(chan, item).and_then(|(chan, item)| chan.try_send(item)) })
}

/// Like `cw_thread_chan_recv`, but returns `CW_EWOULDBLOCK` rather than wait. It needs no task. With no
/// capacity, it takes nothing from a sender that is waiting. Once the channel is closed it goes ahead
/// of the tasks that wait, so that the owner can release every item that is left.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn cw_thread_chan_try_recv(
    chan: *mut cw_thread_chan,
    item: *mut c_void,
) -> c_int {
    // SAFETY: the module's contract.
    boundary(|| unsafe { parts(chan, item).and_then(|(chan, item)| chan.try_recv(item)) })
}

/// Stores the size of one item.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn cw_thread_chan_item_size(
    chan: *const cw_thread_chan,
    size: *mut usize,
) -> c_int {
    // SAFETY: the module's contract.
    boundary(|| unsafe { counted(chan).map(|chan: Borrowed| put(size, chan.item_size)) })
}

/// Makes present and future sends return `CW_ECLOSED`. Items that were sent can still be received.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn cw_thread_chan_close(chan: *mut cw_thread_chan) -> c_int {
    // SAFETY: the module's contract.
    boundary(|| unsafe { counted(chan) }.map(|chan: Borrowed| chan.close()))
}

/// Frees the channel and any items in it. Tasks that wait on it get `CW_ECLOSED`, but no thread may be
/// about to make a call: close it, and destroy it after the join.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn cw_thread_chan_destroy(chan: *mut cw_thread_chan) -> c_int {
    // SAFETY: the module's contract; the caller gives the handle up.
    let chan: Result<Borrowed> = unsafe { counted(chan) };
    boundary(|| chan.map(|chan| ManuallyDrop::into_inner(chan).destroy()))
}
