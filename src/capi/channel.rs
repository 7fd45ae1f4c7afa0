//! `cw_chan`.

use super::{Handle, boundary, check_count, create, handle, put, release, required};
use crate::Result;
use crate::owner::Owner;
use crate::sync::RawChannel;
use std::ffi::{c_int, c_void};
use std::rc::Rc;

/// A bounded queue of equally sized items, between the tasks of one thread.
pub struct cw_chan;

impl Handle for cw_chan {
    type Object = RawChannel;

    fn owner(channel: &RawChannel) -> Owner {
        channel.owner
    }
}

/// An item of no size may be null.
#[inline(always)]
pub(super) fn place(channel: &RawChannel, item: *const c_void) -> Result<*mut u8> {
    match item.is_null() && channel.item_size() == 0 {
        true => Ok(std::ptr::dangling_mut()),
        false => required(item.cast_mut().cast()),
    }
}

/// Makes a channel that holds up to `capacity` items. With 0, a send waits for its receiver. It needs
/// no loop yet.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn cw_chan_create(
    chan: *mut *mut cw_chan,
    item_size: usize,
    capacity: usize,
) -> c_int {
    let make = || check_count::<u8>(item_size).and_then(|()| RawChannel::new(item_size, capacity));
    // SAFETY: the module's contract.
    boundary(|| unsafe { create(chan, make) })
}

/// Waits for room and copies `item` in. Unless it returns 0, nothing was sent.
///
/// Returns `CW_ECLOSED` once the channel is closed.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn cw_chan_send(chan: *mut cw_chan, item: *const c_void) -> c_int {
    // SAFETY: the module's contract.
    boundary(|| unsafe { handle(chan).and_then(|chan| chan.send(place(&chan, item)?)) })
}

/// Waits for the next item and copies it to `item`. Unless it returns 0, nothing was taken.
///
/// Returns `CW_ECLOSED` once the channel is closed and drained.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn cw_chan_recv(chan: *mut cw_chan, item: *mut c_void) -> c_int {
    // SAFETY: the module's contract.
    boundary(|| unsafe { handle(chan).and_then(|chan| chan.recv(place(&chan, item)?)) })
}

/// Like `cw_chan_send`, but returns `CW_EWOULDBLOCK` rather than wait. It needs no task.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn cw_chan_try_send(chan: *mut cw_chan, item: *const c_void) -> c_int {
    // SAFETY: the module's contract.
    boundary(|| unsafe { handle(chan).and_then(|chan| chan.try_send(place(&chan, item)?)) })
}

/// Like `cw_chan_recv`, but returns `CW_EWOULDBLOCK` rather than wait. It needs no task.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn cw_chan_try_recv(chan: *mut cw_chan, item: *mut c_void) -> c_int {
    // SAFETY: the module's contract.
    boundary(|| unsafe { handle(chan).and_then(|chan| chan.try_recv(place(&chan, item)?)) })
}

/// Makes present and future sends return `CW_ECLOSED`. Items that were sent can still be received.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn cw_chan_close(chan: *mut cw_chan) -> c_int {
    // SAFETY: the module's contract.
    boundary(|| unsafe { handle(chan) }.map(|chan| chan.close()))
}

/// Frees the channel and any items in it. Tasks that wait on it get `CW_ECLOSED`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn cw_chan_destroy(chan: *mut cw_chan) -> c_int {
    // SAFETY: the module's contract.
    boundary(|| unsafe { release(chan) }.map(|chan| chan.destroy()))
}

/// Stores the size of one item.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn cw_chan_item_size(chan: *const cw_chan, size: *mut usize) -> c_int {
    // SAFETY: the module's contract.
    boundary(|| unsafe { handle(chan).map(|chan| put(size, chan.item_size())) })
}

/// Keeps the handle valid until a matching `cw_chan_release`, even if its owner destroys the channel:
/// sends and receives then return `CW_ECLOSED`. For bindings to languages that collect garbage.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn cw_chan_retain(chan: *mut cw_chan) -> c_int {
    // SAFETY: the module's contract.
    boundary(|| unsafe { handle(chan) }.map(|chan| std::mem::forget(Rc::clone(&chan))))
}

/// Undoes one `cw_chan_retain`. It does not close the channel.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn cw_chan_release(chan: *mut cw_chan) -> c_int {
    // SAFETY: the module's contract.
    boundary(|| unsafe { release(chan) }.map(drop))
}
