//! Waiting on a channel between threads.

use super::buffer::{Buffer, Place, Side};
use crate::runtime::{Cx, Progress, Reason, RemoteWait, finish_at_once, wait};
use crate::{Error, Result};
use std::cell::Cell;
use std::sync::Arc;

/// Its items are bytes, which are copied in and out by the task that sends or receives them.
#[repr(align(128))]
pub(crate) struct RawThreadChannel(Buffer);

/// The state of a wait to send or to receive.
pub(super) struct Transfer {
    channel: Arc<RawThreadChannel>,
    side: Side,
    place: Cell<Place>,
    remote: RemoteWait,
}

impl Transfer {
    pub(super) fn new(channel: &Arc<RawThreadChannel>, side: Side) -> Transfer {
        Transfer {
            channel: Arc::clone(channel),
            side,
            place: Cell::new(None),
            remote: RemoteWait::default(),
        }
    }

    /// # Safety
    /// As for [`RawThreadChannel::send`] or [`recv`](RawThreadChannel::recv).
    pub(super) unsafe fn step<'s>(&'s self, item: *mut u8, cx: Cx<'s>) -> Progress<()> {
        let waker = match self.remote.listen_closely(cx) {
            Ok(waker) => Some(waker).filter(|_| !cx.is_cancelled()),
            Err(error) => return Progress::Done(Err(error)),
        };
        let (buffer, mut place) = (&self.channel.0, self.place.get());
        // SAFETY: by the contract.
        let result = unsafe { buffer.attempt(self.side, item, &mut place, waker) };
        self.place.set(place);
        match result {
            Err(Error::WOULDBLOCK) if waker.is_none() => cx.cut_short(),
            // A send may have succeeded on the strength of this wait, so it looks once more.
            Err(Error::WOULDBLOCK) if buffer.capacity == 0 && self.side == Side::Recv => {
                Progress::ParkWakeOnCancel
            }
            Err(Error::WOULDBLOCK) => Progress::Park,
            result => Progress::Done(result),
        }
    }
}

impl Drop for Transfer {
    fn drop(&mut self) {
        if self.place.get().is_some() {
            self.channel.0.leave(self.side, self.place.get());
        }
    }
}

impl RawThreadChannel {
    pub(crate) fn new(item_size: usize, capacity: usize) -> Result<Arc<RawThreadChannel>> {
        Ok(Arc::new(RawThreadChannel(Buffer::new(
            item_size, capacity,
        )?)))
    }

    pub(crate) fn item_size(&self) -> usize {
        self.0.item_size
    }

    unsafe fn transfer(self: &Arc<Self>, side: Side, reason: Reason, item: *mut u8) -> Result<()> {
        // SAFETY: by the callers' contracts.
        unsafe {
            let mut result = Ok(());
            let attempt = || {
                result = self.0.attempt_at_once(side, item);
                result != Err(Error::WOULDBLOCK)
            };
            if finish_at_once(attempt) {
                return result;
            }
            wait(
                reason,
                || Transfer::new(self, side),
                |transfer, cx| transfer.step(item, cx),
            )
        }
    }

    /// Takes the item's bytes exactly when it succeeds.
    ///
    /// # Safety
    /// `item` is readable for the item size. A stackless task repeats the very same call.
    pub(crate) unsafe fn send(self: &Arc<Self>, item: *const u8) -> Result<()> {
        // SAFETY: by the contract.
        unsafe { self.transfer(Side::Send, Reason::Send, item.cast_mut()) }
    }

    /// # Safety
    /// `item` is writable for the item size. A stackless task repeats the very same call.
    pub(crate) unsafe fn recv(self: &Arc<Self>, item: *mut u8) -> Result<()> {
        // SAFETY: by the contract.
        unsafe { self.transfer(Side::Recv, Reason::Recv, item) }
    }

    /// # Safety
    /// As for [`send`](Self::send).
    pub(crate) unsafe fn try_send(&self, item: *const u8) -> Result<()> {
        // SAFETY: by the contract.
        unsafe { self.0.attempt_at_once(Side::Send, item.cast_mut()) }
    }

    /// # Safety
    /// As for [`recv`](Self::recv).
    pub(crate) unsafe fn try_recv(&self, item: *mut u8) -> Result<()> {
        // SAFETY: by the contract.
        unsafe { self.0.take(item) }
    }

    /// Makes sends fail. With `discard`, so do receives.
    pub(crate) fn close(&self, discard: bool) {
        self.0.close(discard);
    }
}
