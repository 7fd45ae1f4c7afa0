//! The untyped channel between threads: its sends and receives, as waits.

use super::channel_state::{ChannelState, Registration, Side};
use super::waiter_queue::Ticket;
use crate::lowlevel::Context;
use crate::runtime::{Cx, Progress, Reason, RemoteWait, Task, finish_at_once, wait};
use crate::sync::{AnyWaker, ByteChannel, ItemBox};
use crate::{Error, Result};
use std::cell::{Cell, OnceCell};
use std::ptr::NonNull;
use std::sync::Arc;

/// Its items are bytes. It has cache lines of its own, since threads contend for them.
#[repr(align(128))]
pub(crate) struct RawThreadChannel {
    pub(super) state: ChannelState,
    pub(crate) item_size: usize,
    capacity: usize,
}

/// The state of a wait to send or to receive.
struct Transfer {
    channel: Arc<RawThreadChannel>,
    side: Side,
    ticket: Cell<Option<Ticket>>,
    remote: RemoteWait,
    /// The item of a stackless sender, whose own variable is gone while it waits.
    copy: OnceCell<ItemBox>,
}

impl Transfer {
    #[inline(always)]
    fn new(channel: &Arc<RawThreadChannel>, side: Side) -> Transfer {
        Transfer {
            channel: Arc::clone(channel),
            side,
            ticket: Cell::new(None),
            remote: RemoteWait::default(),
            copy: OnceCell::new(),
        }
    }

    /// # Safety
    /// As for [`ChannelState::poll`].
    #[inline(always)]
    unsafe fn poll(&self, item: *mut u8, registration: Option<Registration<'_>>) -> Result<()> {
        let (state, mut ticket) = (&self.channel.state, self.ticket.get());
        // SAFETY: by the contract, and the ticket is this wait's.
        let result = unsafe { state.poll(self.side, item, &mut ticket, registration) };
        self.ticket.set(ticket);
        result
    }

    /// Where other threads may read a sender's item. A Rust future offers none: it may be dropped at
    /// any time, and must then have sent nothing.
    fn offer(&self, item: *mut u8, cx: Cx<'_>) -> Option<NonNull<u8>> {
        match self.copy.get() {
            Some(copy) => NonNull::new(copy.as_ptr()),
            None => NonNull::new(item).filter(|_| self.side == Side::Send && cx.has_stack()),
        }
    }

    /// Takes the wait out of the queue. Returns whether it was a send that has taken effect.
    fn leave(&self) -> bool {
        (self.ticket.take()).is_some_and(|ticket| self.channel.state.leave(self.side, ticket))
    }

    /// # Safety
    /// As for [`ByteChannel::send`] or [`ByteChannel::recv`].
    unsafe fn step<'s>(&'s self, item: *mut u8, cx: Cx<'s>) -> Progress<()> {
        let (channel, side) = (&self.channel, self.side);
        if side == Side::Send && cx.is_cancelled() {
            return match self.leave() {
                true => Progress::Done(Ok(())),
                false => cx.cut_short(),
            };
        }
        if side == Side::Send && cx.is_first() && !cx.has_stack() && !cx.task.is_future_waiter() {
            // SAFETY: by the contract.
            let copy = unsafe {
                match channel.try_send(item) {
                    Err(Error::WOULDBLOCK) => ItemBox::copy_of(item, channel.item_size),
                    done => return Progress::Done(done),
                }
            };
            match copy {
                Ok(copy) => self.copy.get_or_init(|| copy),
                Err(error) => return Progress::Done(Err(error)),
            };
        }
        let (offer, may_queue) = (self.offer(item, cx), !cx.is_cancelled());
        let waker = match self.remote.register_spinning(cx) {
            Ok(waker) => waker,
            Err(error) => return Progress::Done(Err(error)),
        };
        let waker = &|| AnyWaker::Task(waker.clone());
        let registration = may_queue.then_some(Registration { waker, item: offer });
        // SAFETY: by the contract. The offered item is on a stack that outlives the wait, or in `self`,
        // which leaves the queue when it is dropped.
        let result = unsafe { self.poll(item, registration) };
        // If another thread may act on the strength of this wait, a cancelled one looks once more.
        let is_relied_on = offer.is_some() || side == Side::Recv && channel.is_rendezvous();
        match result {
            Err(Error::WOULDBLOCK) if !may_queue => cx.cut_short(),
            Err(Error::WOULDBLOCK) if is_relied_on => Progress::ParkWakeOnCancel,
            Err(Error::WOULDBLOCK) => Progress::Park,
            result => Progress::Done(result),
        }
    }
}

impl Drop for Transfer {
    fn drop(&mut self) {
        self.leave();
    }
}

impl RawThreadChannel {
    /// Whether a send counts on a receive that is waiting.
    pub(crate) fn is_rendezvous(&self) -> bool {
        self.capacity == 0
    }

    /// A select's poll: moves the item, or fails with `WOULDBLOCK`. A send offers its item to no other
    /// thread, so only this call can make the case take effect.
    ///
    /// # Safety
    /// `item` is valid for one item: to read for a send, and to write for a receive.
    pub(crate) unsafe fn select_step(
        self: &Arc<Self>,
        side: Side,
        item: *mut u8,
        context: &Context<'_>,
    ) -> Result<()> {
        let key = (Arc::as_ptr(self).addr(), side as u32);
        // Unlike a task's waker, this one is not missed if a later case's poll is what calls it.
        let waker = &|| AnyWaker::of_future(context.waker());
        // SAFETY: by the contract.
        unsafe {
            let queued = context.with_state(
                key,
                || Transfer::new(self, side),
                |transfer, _| transfer.poll(item, Some(Registration { waker, item: None })),
            );
            queued.unwrap_or_else(|| match side {
                Side::Send => self.try_send(item),
                Side::Recv => self.try_recv(item),
            })
        }
    }

    /// Closes the channel and forgets its items.
    #[cfg(feature = "capi")]
    pub(crate) fn destroy(&self) {
        self.state.close(true);
    }

    /// # Safety
    /// As for [`ByteChannel::send`] or [`ByteChannel::recv`].
    #[inline(always)]
    unsafe fn transfer(self: &Arc<Self>, side: Side, reason: Reason, item: *mut u8) -> Result<()> {
        let mut result = Ok(());
        let has_finished = finish_at_once(
            #[inline(always)]
            || {
                // SAFETY: by the contract.
                result = unsafe { self.state.try_transfer(side, item) };
                result != Err(Error::WOULDBLOCK)
            },
        );
        match has_finished {
            true => result,
            // SAFETY: by the contract.
            false => unsafe { self.wait_to_transfer(side, reason, item) },
        }
    }

    /// # Safety
    /// As for [`transfer`](Self::transfer).
    #[inline(never)]
    unsafe fn wait_to_transfer(
        self: &Arc<Self>,
        side: Side,
        reason: Reason,
        item: *mut u8,
    ) -> Result<()> {
        let transfer = || Transfer::new(self, side);
        // SAFETY: by the contract.
        wait(reason, transfer, |transfer, cx| unsafe {
            transfer.step(item, cx)
        })
    }
}

// SAFETY: an item's bytes enter the ring once, exactly when its send succeeds, and leave it once. The
// exception is a protothread that walks away from a pending send, which `check_caller` refuses.
unsafe impl ByteChannel for Arc<RawThreadChannel> {
    fn create(item_size: usize, capacity: usize) -> Result<Self> {
        Ok(Arc::new(RawThreadChannel {
            state: ChannelState::new(item_size, capacity)?,
            item_size,
            capacity,
        }))
    }

    fn check_caller() -> Result<()> {
        Task::refuse_protothread()
    }

    unsafe fn send(&self, item: *const u8) -> Result<()> {
        // SAFETY: the contract is the same.
        unsafe { self.transfer(Side::Send, Reason::Send, item.cast_mut()) }
    }

    unsafe fn recv(&self, item: *mut u8) -> Result<()> {
        // SAFETY: the contract is the same.
        unsafe { self.transfer(Side::Recv, Reason::Recv, item) }
    }

    #[inline(never)]
    unsafe fn try_send(&self, item: *const u8) -> Result<()> {
        // SAFETY: the contract is the same.
        unsafe { self.state.try_transfer(Side::Send, item.cast_mut()) }
    }

    unsafe fn try_recv(&self, item: *mut u8) -> Result<()> {
        // SAFETY: the contract is the same.
        unsafe { self.state.try_recv(item) }
    }

    fn close(&self) {
        self.state.close(false);
    }
}
