//! What the threads share of a thread channel: its items, and its two queues of waiters.
//!
//! With `n` items the first `n` receivers are ready, and likewise with room and the senders. A ready
//! waiter is woken and moves its own item, so one that gives up has had no effect.
//!
//! A ready waiter's loop may be busy for a long time. Two rules keep that from holding up the others:
//!
//! - There is room for an item for each waiting receiver, even beyond the capacity. This is also how
//!   a channel with no capacity works.
//! - When a receiver finds no item while senders wait behind the ready ones, the first sender's item
//!   is moved for it.

use super::waiter_queue::{Ticket, WaiterQueue, WakeList};
use crate::locked::Locked;
use crate::number_map::NumberMap;
use crate::sync::{AnyWaker, Ring};
use crate::sys::{fork, fork_lock};
use crate::{Error, Result};
use std::ptr::NonNull;

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Side {
    Send,
    Recv,
}

struct Waiter {
    /// Where a sender's item can be read for as long as it is in the queue, if anywhere.
    item: Option<NonNull<u8>>,
    thread: fork_lock::ThreadNumber,
}

// SAFETY: the item is only read, under the lock, and is on its way to another thread anyway.
unsafe impl Send for Waiter {}

struct State {
    ring: Ring,
    capacity: usize,
    is_closed: bool,
    /// The process that the waiters are in.
    generation: u32,
    /// By [`Side`].
    queues: [WaiterQueue<Waiter>; 2],
    /// The senders that have left the queue because their item was moved, and do not know yet.
    sent: NumberMap<()>,
}

impl State {
    #[inline(always)]
    fn waiting(&self, side: Side) -> usize {
        self.queues[side as usize].len()
    }

    /// How many calls on this side could finish now, with an item moved or with `CLOSED`.
    #[inline(always)]
    fn available(&self, side: Side) -> usize {
        let items = self.ring.len();
        match side {
            Side::Recv if items > 0 || !self.is_closed => items,
            _ if self.is_closed => usize::MAX,
            _ => (self.capacity.max(self.waiting(Side::Recv))).saturating_sub(items),
        }
    }

    /// Whether the holder of `ticket`, or with none a newcomer, may move an item now.
    #[inline(always)]
    fn is_ready(&self, side: Side, ticket: Option<Ticket>) -> bool {
        match ticket {
            Some(ticket) => self.queues[side as usize].is_ready(ticket),
            None => self.waiting(side) < self.available(side),
        }
    }

    #[inline(always)]
    fn can_finish(&self, side: Side, ticket: Option<Ticket>) -> bool {
        let was_sent = |ticket| side == Side::Send && self.sent.get(ticket).is_some();
        ticket.is_some_and(was_sent) || self.is_ready(side, ticket)
    }

    /// Whether some sender waits behind those that are ready.
    #[inline(always)]
    fn is_sender_held_up(&self) -> bool {
        self.waiting(Side::Send) > self.available(Side::Send)
    }

    /// Moves the first sender's item into the ring. Returns whether it could.
    fn send_for_first_sender(&mut self, wakes: &mut WakeList) -> bool {
        let senders = &mut self.queues[Side::Send as usize];
        let first = senders.first();
        let Some((ticket, item)) = first.and_then(|(ticket, it)| Some((ticket, it.item?))) else {
            return false;
        };
        if self.ring.make_room().is_err() {
            return false;
        }
        // SAFETY: the sender is in the queue, and there is room.
        unsafe { self.ring.push(item.as_ptr()) };
        senders.remove_and_wake(ticket, wakes);
        self.sent.insert(ticket, ());
        true
    }

    /// Whether a receiver finds no item while senders wait behind the ready ones.
    #[inline(always)]
    fn is_receiver_held_up(&self) -> bool {
        self.waiting(Side::Recv) > self.ring.len() && self.is_sender_held_up()
    }

    /// Brings the queues up to date after a change. Most changes leave them so: no one waits, or those
    /// who do have been woken already.
    #[inline(always)]
    fn update_waiters(&mut self, wakes: &mut WakeList) {
        let [senders, receivers] = &self.queues;
        if senders.len() + receivers.len() > 0
            && !(senders.has_ready(self.available(Side::Send))
                && receivers.has_ready(self.available(Side::Recv))
                && !self.is_receiver_held_up())
        {
            self.change_waiters(wakes);
        }
    }

    #[inline(never)]
    fn change_waiters(&mut self, wakes: &mut WakeList) {
        while self.is_receiver_held_up() && self.send_for_first_sender(wakes) {}
        let (room, items) = (self.available(Side::Send), self.available(Side::Recv));
        self.queues[Side::Send as usize].set_ready(room, wakes);
        self.queues[Side::Recv as usize].set_ready(items, wakes);
    }

    /// In a forked child, forgets the waiters of the threads that were left behind. What is set aside
    /// for them would never be collected.
    #[cold]
    fn forget_lost_waiters(&mut self, wakes: &mut WakeList) {
        self.generation = fork::generation();
        let survivor = fork_lock::last_to_fork();
        (self.queues.iter_mut()).for_each(|queue| queue.retain(|it| it.thread == survivor));
        self.change_waiters(wakes);
    }

    /// Takes a waiter out. Returns whether it was a sender whose item has been moved for it.
    fn remove(&mut self, side: Side, ticket: Ticket) -> bool {
        self.queues[side as usize].remove(ticket);
        side == Side::Send && !self.sent.is_empty() && self.sent.remove(ticket).is_some()
    }

    /// # Safety
    /// `item` is valid for one item: to read for a send, and to write for a receive. Something is
    /// [`available`](Self::available) on this side.
    #[inline(always)]
    unsafe fn transfer(&mut self, side: Side, item: *mut u8, wakes: &mut WakeList) -> Result<()> {
        let result = match side {
            _ if self.is_closed && (side == Side::Send || self.ring.len() == 0) => {
                Err(Error::CLOSED)
            }
            // SAFETY: by the contract, and there is room.
            Side::Send => (self.ring.make_room()).map(
                #[inline(always)]
                |()| unsafe { self.ring.push(item) },
            ),
            Side::Recv => {
                // SAFETY: by the contract, the ring has an item.
                unsafe { self.ring.pop(item) };
                Ok(())
            }
        };
        self.update_waiters(wakes);
        result
    }
}

/// How a call that cannot finish now is to wait.
#[derive(Clone, Copy)]
pub(super) struct Registration<'a> {
    pub(super) waker: &'a dyn Fn() -> AnyWaker,
    /// For a send: where other threads may read the item, until the waiter has left the queue.
    pub(super) item: Option<NonNull<u8>>,
}

pub(super) struct ChannelState(Locked<State>);

impl ChannelState {
    pub(super) fn new(item_size: usize, capacity: usize) -> Result<ChannelState> {
        Ok(ChannelState(Locked::new(State {
            ring: Ring::new(item_size, capacity.max(1))?,
            capacity,
            is_closed: false,
            generation: fork::generation(),
            queues: [WaiterQueue::new(), WaiterQueue::new()],
            sent: NumberMap::default(),
        })))
    }

    /// Runs `change` under the lock, and then wakes the waiters that it has listed.
    #[inline(always)]
    fn locked<R>(&self, change: impl FnOnce(&mut State, &mut WakeList) -> R) -> R {
        let mut wakes = WakeList::default();
        let result = self.0.with_inlined(
            #[inline(always)]
            |state| {
                if state.generation != fork::generation() {
                    state.forget_lost_waiters(&mut wakes);
                }
                change(state, &mut wakes)
            },
        );
        wakes.wake();
        result
    }

    /// Sends or receives if that overtakes no waiter, and otherwise fails with `WOULDBLOCK`.
    ///
    /// # Safety
    /// `item` is valid for one item: to read for a send, and to write for a receive.
    #[inline(always)]
    pub(super) unsafe fn try_transfer(&self, side: Side, item: *mut u8) -> Result<()> {
        self.locked(
            #[inline(always)]
            |state, wakes| {
                if !state.is_ready(side, None) {
                    return Err(Error::WOULDBLOCK);
                }
                // SAFETY: by the contract, and the caller is ready.
                unsafe { state.transfer(side, item, wakes) }
            },
        )
    }

    /// Like [`try_transfer`](Self::try_transfer), for a receiver that will not go on to wait. From a
    /// closed channel it overtakes the waiters, or an item that one of them never comes for could not
    /// be got out.
    ///
    /// # Safety
    /// `item` has room for one item.
    pub(super) unsafe fn try_recv(&self, item: *mut u8) -> Result<()> {
        self.locked(|state, wakes| {
            let has_item = state.is_ready(Side::Recv, None)
                || state.capacity > 0
                    && state.waiting(Side::Recv) == state.ring.len()
                    && state.is_sender_held_up()
                    && state.send_for_first_sender(wakes);
            if !has_item && !state.is_closed {
                return Err(Error::WOULDBLOCK);
            }
            // SAFETY: by the contract, and there is an item or the channel is closed.
            unsafe { state.transfer(Side::Recv, item, wakes) }
        })
    }

    /// One step of a wait, which starts with no `ticket`. It finishes if the caller is ready, and
    /// otherwise fails with `WOULDBLOCK`. Only in that case, and only with a `registration`, is the
    /// caller in the queue afterwards.
    ///
    /// # Safety
    /// As for [`try_transfer`](Self::try_transfer), and as [`Registration`] says. `ticket` is as the
    /// wait's last step left it.
    pub(super) unsafe fn poll(
        &self,
        side: Side,
        item: *mut u8,
        ticket: &mut Option<Ticket>,
        registration: Option<Registration<'_>>,
    ) -> Result<()> {
        self.locked(
            #[inline(always)]
            |state, wakes| {
                if let Some(Registration { waker, item }) = registration
                    && !state.can_finish(side, *ticket)
                {
                    let (queue, thread) =
                        (&mut state.queues[side as usize], fork_lock::this_thread());
                    match *ticket {
                        Some(ticket) => queue.set_waker(ticket, waker()),
                        None => *ticket = Some(queue.push(waker(), Waiter { item, thread })),
                    }
                    // Joining may be what makes the caller ready, and a running task cannot be woken.
                    state.update_waiters(wakes);
                    if !state.can_finish(side, *ticket) {
                        return Err(Error::WOULDBLOCK);
                    }
                }
                let is_ready = state.is_ready(side, *ticket);
                let was_sent = ticket.take().is_some_and(|it| state.remove(side, it));
                if is_ready && !was_sent {
                    // SAFETY: by the contract, and the caller is ready.
                    return unsafe { state.transfer(side, item, wakes) };
                }
                state.change_waiters(wakes);
                was_sent.then_some(()).ok_or(Error::WOULDBLOCK)
            },
        )
    }

    /// Gives up a wait. Returns whether it was a send that has taken effect already.
    pub(super) fn leave(&self, side: Side, ticket: Ticket) -> bool {
        self.locked(|state, wakes| {
            let was_sent = state.remove(side, ticket);
            state.change_waiters(wakes);
            was_sent
        })
    }

    /// Makes sends fail, and receives once there is no item left. With `discard`, there is none.
    pub(super) fn close(&self, discard: bool) {
        self.locked(|state, wakes| {
            state.is_closed = true;
            if discard {
                state.ring.clear();
            }
            state.change_waiters(wakes);
        });
    }
}
