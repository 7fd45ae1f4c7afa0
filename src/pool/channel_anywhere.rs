//! A thread channel's waits for callers that are no task of ours: a future of any executor, or a plain
//! thread. They queue beside the tasks, with a [`std::task::Waker`].

use super::channel_state::{Registration, Side};
use super::raw_channel::RawThreadChannel;
use super::waiter_queue::Ticket;
use crate::runtime::Task;
use crate::sync::{FutureWaker, block_thread_on, pending_if_blocked, recv_as_bytes, send_as_bytes};
use crate::{Error, Result, SendError, ThreadChannel};
use std::future::poll_fn;
use std::task::Context;

/// A future's place in a channel's queue. It offers no item to other threads, so dropping it has had
/// no effect, and leaking it is harmless.
struct Place<'a> {
    channel: &'a RawThreadChannel,
    side: Side,
    ticket: Option<Ticket>,
    waker: FutureWaker,
}

impl<'a> Place<'a> {
    fn new(channel: &'a RawThreadChannel, side: Side) -> Self {
        Place {
            channel,
            side,
            ticket: None,
            waker: FutureWaker::default(),
        }
    }

    /// Moves the item, or fails with `WOULDBLOCK` and has the future woken.
    ///
    /// # Safety
    /// `item` is valid for one item: to read for a send, and to write for a receive.
    unsafe fn step(&mut self, item: *mut u8, context: &Context<'_>) -> Result<()> {
        let state = &self.channel.state;
        if self.ticket.is_none() {
            // SAFETY: by the contract.
            match unsafe { state.try_transfer(self.side, item) } {
                Err(Error::WOULDBLOCK) => {}
                done => return done,
            }
        }
        self.waker.renew(context, |waker| {
            let registration = Registration { waker, item: None };
            // SAFETY: by the contract, and the ticket is this wait's.
            unsafe { state.poll(self.side, item, &mut self.ticket, Some(registration)) }
        })
    }
}

impl Drop for Place<'_> {
    fn drop(&mut self) {
        if let Some(ticket) = self.ticket {
            self.channel.state.leave(self.side, ticket);
        }
    }
}

impl<T> ThreadChannel<T> {
    /// Like [`send_async`](Self::send_async), for any executor. The future is `Send` if `T` is, and knows
    /// nothing of scopes: to give up, drop it, which drops the item unsent.
    pub async fn send_anywhere(&self, item: T) -> Result<(), SendError<T>> {
        let (mut place, mut unsent) = (Place::new(self.raw(), Side::Send), Some(item));
        let sent = poll_fn(|context| {
            // SAFETY: the channel's items are `T`s, and the bytes are taken exactly on success.
            let sent = unsafe {
                send_as_bytes(unsent.take().ok_or(Error::STATE)?, |bytes| {
                    place.step(bytes.cast_mut(), context)
                })
            };
            pending_if_blocked(sent.map_err(|failure| {
                unsent = Some(failure.item);
                failure.error
            }))
        });
        match (sent.await, unsent) {
            (Err(error), Some(item)) => Err(SendError { error, item }),
            _ => Ok(()),
        }
    }

    /// Like [`recv_async`](Self::recv_async), for any executor. The future is `Send` if `T` is, and knows
    /// nothing of scopes: to give up, drop it, and it has taken nothing.
    pub async fn recv_anywhere(&self) -> Result<T> {
        let mut place = Place::new(self.raw(), Side::Recv);
        poll_fn(|context| {
            // SAFETY: the channel's items are `T`s, and one is written exactly on success.
            pending_if_blocked(unsafe { recv_as_bytes(|item| place.step(item, context)) })
        })
        .await
    }

    /// Like [`send`](Self::send), but outside a task it blocks the thread.
    pub fn send_blocking(&self, item: T) -> Result<(), SendError<T>> {
        match Task::with_current(|_| ()) {
            Ok(()) => self.send(item),
            Err(_) => block_thread_on(self.send_anywhere(item)),
        }
    }

    /// Like [`recv`](Self::recv), but outside a task it blocks the thread.
    ///
    /// ```
    /// let channel = coweave::ThreadChannel::new(0)?;
    /// let far_end = channel.clone();
    /// let thread = std::thread::spawn(move || far_end.recv_blocking());
    /// coweave::run(|| Ok(channel.send(7)?))?;
    /// assert_eq!(thread.join().unwrap(), Ok(7));
    /// # Ok::<(), coweave::Error>(())
    /// ```
    pub fn recv_blocking(&self) -> Result<T> {
        match Task::with_current(|_| ()) {
            Ok(()) => self.recv(),
            Err(_) => block_thread_on(self.recv_anywhere()),
        }
    }
}
