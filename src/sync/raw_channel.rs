//! The untyped channel between the tasks of one thread. It moves items as bytes.
//!
//! Whoever comes second does the copy for both, so a waiter is woken only once its item has moved.
//! That is why a cancelled wait loses nothing, and why no one can overtake a waiter.

use super::ring::{ItemBox, Ring, copy_item};
use super::typed_channel::ByteChannel;
use crate::owner::Owner;
use crate::runtime::{
    Cx, Progress, Reason, Task, WaitQueue, Waiter, finish_at_once, wait, wait_in_queue,
};
use crate::{Error, Result};
use std::borrow::Borrow;
use std::cell::{Cell, OnceCell, RefCell};
use std::rc::Rc;

pub(crate) struct RawChannel {
    pub(crate) owner: Owner,
    ring: Ring,
    /// Items that a receiver was handed and dropped without seeing. The last is the next.
    returned: RefCell<Vec<ItemBox>>,
    closed: Cell<bool>,
    senders: WaitQueue,
    receivers: WaitQueue,
}

/// The part of a wait's state that queues one send or receive, and says where its item is.
pub(crate) struct PendingItem {
    waiter: Waiter,
    /// The item of a stackless task, whose own variable is gone while it waits.
    copy: OnceCell<ItemBox>,
}

impl Default for PendingItem {
    /// Inlined, so that it is built in place.
    #[inline(always)]
    fn default() -> PendingItem {
        PendingItem {
            waiter: Waiter::default(),
            copy: OnceCell::new(),
        }
    }
}

/// One that outlasts its wait, so that whoever drops the wait can see how it stood.
pub(super) struct SharedItem(pub(super) Rc<PendingItem>);

impl Borrow<PendingItem> for SharedItem {
    fn borrow(&self) -> &PendingItem {
        &self.0
    }
}

impl Drop for SharedItem {
    fn drop(&mut self) {
        self.0.waiter.leave();
    }
}

impl PendingItem {
    /// The outcome of a queued send, if it has one.
    pub(super) fn outcome(&self) -> Option<Result<()>> {
        self.waiter.outcome()
    }

    /// Tells the other side where to copy from or to.
    #[inline(always)]
    fn locate(&self, item: *mut u8, size: usize, cx: Cx<'_>) -> Result<()> {
        let place = if cx.has_stack() {
            item
        } else {
            let copy = ItemBox::new(size)?;
            self.copy.get_or_init(|| copy).as_ptr()
        };
        self.waiter.item.set(place);
        Ok(())
    }
}

impl RawChannel {
    pub(crate) fn new(item_size: usize, capacity: usize) -> Result<Rc<RawChannel>> {
        Ok(Rc::new(RawChannel {
            owner: Owner::current(),
            ring: Ring::new(item_size, capacity)?,
            returned: RefCell::default(),
            closed: Cell::new(false),
            senders: WaitQueue::default(),
            receivers: WaitQueue::default(),
        }))
    }

    #[inline(always)]
    pub(crate) fn item_size(&self) -> usize {
        self.ring.item_size()
    }

    pub(crate) fn close(&self) {
        self.closed.set(true);
        self.senders.wake_all(Err(Error::CLOSED));
        self.receivers.wake_all(Err(Error::CLOSED));
    }

    /// Closes the channel and forgets its items, so that a wait which is yet to start gets none.
    #[cfg(feature = "capi")]
    pub(crate) fn destroy(&self) {
        self.close();
        self.ring.clear();
    }

    /// # Safety
    /// Both hold one item.
    #[inline(always)]
    unsafe fn copy(&self, from: *const u8, to: *mut u8) {
        // SAFETY: by the contract.
        unsafe { copy_item(from, to, self.item_size()) }
    }

    /// # Safety
    /// `item` holds one item.
    #[inline(always)]
    pub(crate) unsafe fn try_send(&self, item: *const u8) -> Result<()> {
        if self.closed.get() {
            return Err(Error::CLOSED);
        }
        // SAFETY: by the contract; a waiter's item is valid for as long as it is in a queue.
        unsafe {
            if self
                .receivers
                .serve_first(Ok(()), |receiver| self.copy(item, receiver.item.get()))
            {
                return Ok(());
            }
            if self.ring.is_full() {
                return Err(Error::WOULDBLOCK);
            }
            self.ring.push(item);
        }
        Ok(())
    }

    /// # Safety
    /// `item` has room for one item.
    #[inline(always)]
    pub(crate) unsafe fn try_recv(&self, item: *mut u8) -> Result<()> {
        // SAFETY: as in `try_send`. Taking an item makes the room for a sender's.
        unsafe {
            if !self.returned.borrow().is_empty() {
                let returned = self.returned.borrow_mut().pop();
                returned.inspect(|bytes| self.copy(bytes.as_ptr(), item));
                return Ok(());
            }
            if self.ring.len() > 0 {
                self.ring.pop(item);
                self.senders
                    .serve_first(Ok(()), |sender| self.ring.push(sender.item.get()));
                return Ok(());
            }
            if self
                .senders
                .serve_first(Ok(()), |sender| self.copy(sender.item.get(), item))
            {
                return Ok(());
            }
        }
        Err(if self.closed.get() {
            Error::CLOSED
        } else {
            Error::WOULDBLOCK
        })
    }

    /// Queues a send that [`try_send`](Self::try_send) has just refused.
    ///
    /// # Safety
    /// `item` holds one item, and does so for the whole wait if the task has a stack.
    #[inline(always)]
    pub(crate) unsafe fn queue_send<'s>(
        &'s self,
        pending: &'s PendingItem,
        item: *const u8,
        cx: Cx<'s>,
    ) -> Result<()> {
        pending.locate(item.cast_mut(), self.item_size(), cx)?;
        if !cx.has_stack() {
            // SAFETY: the pending item's copy has room for one item.
            unsafe { self.copy(item, pending.waiter.item.get()) };
        }
        self.senders.join(&pending.waiter, cx);
        Ok(())
    }

    /// Queues a receive that [`try_recv`](Self::try_recv) has just refused.
    ///
    /// # Safety
    /// `item` has room for one item, and does so for the whole wait if the task has a stack.
    #[inline(always)]
    pub(crate) unsafe fn queue_recv<'s>(
        &'s self,
        pending: &'s PendingItem,
        item: *mut u8,
        cx: Cx<'s>,
    ) -> Result<()> {
        pending.locate(item, self.item_size(), cx)?;
        self.receivers.join(&pending.waiter, cx);
        Ok(())
    }

    /// Passes on the item, if any, that a stackless receive was handed and will not collect.
    pub(super) fn take_back(&self, pending: PendingItem) {
        let was_served = pending.outcome() == Some(Ok(()));
        let Some(bytes) = pending.copy.into_inner().filter(|_| was_served) else {
            return;
        };
        // SAFETY: a sender filled the copy, and a waiter's item is valid while it is in a queue.
        let pass_on = |next: &Waiter| unsafe { self.copy(bytes.as_ptr(), next.item.get()) };
        if !self.receivers.serve_first(Ok(()), pass_on) {
            self.returned.borrow_mut().push(bytes);
        }
    }

    /// The outcome of a queued receive, if it has one, with the item then in `item`.
    ///
    /// # Safety
    /// `item` has room for one item. If the task has a stack, it is what was queued.
    #[inline(always)]
    pub(crate) unsafe fn collect(
        &self,
        pending: &PendingItem,
        item: *mut u8,
    ) -> Option<Result<()>> {
        let outcome = pending.waiter.outcome();
        if outcome == Some(Ok(())) && pending.copy.get().is_some() {
            // SAFETY: a sender has filled the copy.
            unsafe { self.copy(pending.waiter.item.get(), item) };
        }
        outcome
    }

    /// # Safety
    /// `item` holds one item.
    #[inline(always)]
    pub(crate) unsafe fn send(self: &Rc<Self>, item: *const u8) -> Result<()> {
        // SAFETY: by the contract. A send that fails has done nothing.
        unsafe {
            let is_sent = finish_at_once(
                #[inline(always)]
                || self.try_send(item).is_ok(),
            );
            if is_sent {
                return Ok(());
            }
            self.wait_to_send(item)
        }
    }

    /// # Safety
    /// As for [`send`](Self::send).
    #[inline(never)]
    unsafe fn wait_to_send(self: &Rc<Self>, item: *const u8) -> Result<()> {
        // The caller's count may be C's handle, which another task can give up meanwhile.
        let this = Rc::clone(self);
        let must_wait = this.ring.is_full() && this.receivers.is_empty() && !this.closed.get();
        if must_wait && let Some(sent) = wait_in_queue(Reason::Send, &this.senders, item.cast_mut())
        {
            return sent;
        }
        // SAFETY: by the contract.
        unsafe { this.send_in(PendingItem::default, item) }
    }

    /// Like [`send`](Self::send), with a pending item that the caller may share.
    ///
    /// # Safety
    /// As there.
    #[inline(never)]
    pub(super) unsafe fn send_in<P: Borrow<PendingItem> + 'static>(
        self: &Rc<Self>,
        pending: impl FnOnce() -> P,
        item: *const u8,
    ) -> Result<()> {
        wait(
            Reason::Send,
            || (pending(), Rc::clone(self)),
            // SAFETY: by the contract, and the caller's frame outlives a stackful wait.
            |(pending, channel), cx| unsafe {
                let pending: &PendingItem = pending.borrow();
                match pending.outcome().unwrap_or_else(|| channel.try_send(item)) {
                    Err(Error::WOULDBLOCK) => {
                        Progress::park_unless(channel.queue_send(pending, item, cx))
                    }
                    done => Progress::Done(done),
                }
            },
        )
    }

    /// # Safety
    /// `item` has room for one item.
    #[inline(always)]
    pub(crate) unsafe fn recv(self: &Rc<Self>, item: *mut u8) -> Result<()> {
        let has_item = self.ring.len() > 0 || !self.senders.is_empty();
        let is_received = has_item
            && finish_at_once(
                // SAFETY: by the contract. A receive that fails has done nothing.
                #[inline(always)]
                || unsafe { self.try_recv(item) }.is_ok(),
            );
        if is_received {
            return Ok(());
        }
        // As in `wait_to_send`.
        let this = Rc::clone(self);
        let must_wait = !has_item && !this.closed.get() && this.returned.borrow().is_empty();
        if must_wait && let Some(received) = wait_in_queue(Reason::Recv, &this.receivers, item) {
            return received;
        }
        // SAFETY: by the contract.
        unsafe { this.recv_in(PendingItem::default, item) }
    }

    /// Like [`recv`](Self::recv), with a pending item that the caller may share.
    ///
    /// # Safety
    /// As there.
    #[inline(never)]
    pub(super) unsafe fn recv_in<P: Borrow<PendingItem> + 'static>(
        self: &Rc<Self>,
        pending: impl FnOnce() -> P,
        item: *mut u8,
    ) -> Result<()> {
        wait(
            Reason::Recv,
            || (pending(), Rc::clone(self)),
            // SAFETY: as in `send`.
            |(pending, channel), cx| unsafe {
                let pending: &PendingItem = pending.borrow();
                let collected = channel.collect(pending, item);
                match collected.unwrap_or_else(|| channel.try_recv(item)) {
                    Err(Error::WOULDBLOCK) => {
                        Progress::park_unless(channel.queue_recv(pending, item, cx))
                    }
                    done => Progress::Done(done),
                }
            },
        )
    }
}

// SAFETY: an item's bytes are copied once, exactly when its send succeeds. Only a stackless task's
// send can be pending although its item has moved, and `check_caller` refuses those.
unsafe impl ByteChannel for Rc<RawChannel> {
    fn create(item_size: usize, capacity: usize) -> Result<Self> {
        RawChannel::new(item_size, capacity)
    }

    #[inline(always)]
    fn check_caller() -> Result<()> {
        Task::require_stackful()
    }

    #[inline(always)]
    unsafe fn send(&self, item: *const u8) -> Result<()> {
        // SAFETY: the contract is the same.
        unsafe { RawChannel::send(self, item) }
    }

    #[inline(always)]
    unsafe fn recv(&self, item: *mut u8) -> Result<()> {
        // SAFETY: the contract is the same.
        unsafe { RawChannel::recv(self, item) }
    }

    #[inline(always)]
    unsafe fn try_send(&self, item: *const u8) -> Result<()> {
        // SAFETY: the contract is the same.
        unsafe { RawChannel::try_send(self, item) }
    }

    #[inline(always)]
    unsafe fn try_recv(&self, item: *mut u8) -> Result<()> {
        // SAFETY: the contract is the same.
        unsafe { RawChannel::try_recv(self, item) }
    }

    fn close(&self) {
        RawChannel::close(self);
    }
}
