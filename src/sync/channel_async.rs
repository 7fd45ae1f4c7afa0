//! The typed channel's `async` forms. Dropping one neither loses nor doubles an item.

use super::raw_channel::{PendingItem, RawChannel, SharedItem};
use super::typed_channel::recv_as_bytes;
use crate::runtime::awaited;
use crate::{Channel, Result, SendError};
use std::rc::Rc;

/// An item on its way out. Once a receiver has taken its bytes, it is not ours to drop.
struct Outgoing<T> {
    item: Option<T>,
    pending: Rc<PendingItem>,
}

impl<T> Drop for Outgoing<T> {
    fn drop(&mut self) {
        if self.pending.outcome() == Some(Ok(())) {
            std::mem::forget(self.item.take());
        }
    }
}

/// A receive that has not returned. An item that it was handed goes back.
struct Incoming<'a> {
    channel: &'a RawChannel,
    pending: Option<Rc<PendingItem>>,
}

impl Drop for Incoming<'_> {
    fn drop(&mut self) {
        if let Some(pending) = self.pending.take().and_then(Rc::into_inner) {
            self.channel.take_back(pending);
        }
    }
}

impl<T> Channel<T> {
    /// The `async` form of [`send`](Self::send). If it is dropped, so is the item, unless a
    /// receiver has taken it already.
    pub async fn send_async(&self, item: T) -> Result<(), SendError<T>> {
        let mut outgoing = Outgoing {
            item: Some(item),
            pending: Rc::default(),
        };
        let bytes = outgoing
            .item
            .as_ref()
            .map_or(std::ptr::null(), std::ptr::from_ref)
            .cast();
        let pending = || SharedItem(Rc::clone(&outgoing.pending));
        // SAFETY: the channel's items are `T`s, and `outgoing` is pinned in this future. The bytes
        // are taken exactly when the send succeeds or the pending item says so.
        let sent = awaited(|| unsafe { self.raw().send_in(pending, bytes) }).await;
        // A poll outside any task fails, although a receiver may have taken the bytes by then.
        let sent = outgoing.pending.outcome().unwrap_or(sent);
        match (sent, outgoing.item.take()) {
            (Err(error), Some(item)) => Err(SendError { error, item }),
            (_, item) => {
                std::mem::forget(item);
                Ok(())
            }
        }
    }

    /// The `async` form of [`recv`](Self::recv). If it is dropped, it has taken nothing.
    pub async fn recv_async(&self) -> Result<T> {
        let mut incoming = Incoming {
            channel: self.raw(),
            pending: Some(Rc::default()),
        };
        let pending = || SharedItem(incoming.pending.clone().unwrap_or_default());
        // SAFETY: the channel's items are `T`s, and a wait with no stack keeps no pointer to `item`.
        let received =
            awaited(|| unsafe { recv_as_bytes(|item| self.raw().recv_in(pending, item)) }).await;
        if received.is_ok() {
            incoming.pending = None;
        }
        received
    }
}
