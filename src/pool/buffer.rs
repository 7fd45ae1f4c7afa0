//! A thread channel's items, and its two lines of waiters.
//!
//! Nothing is handed to a waiter. With `n` items, the first `n` in the receivers' line may take one,
//! and so with room and the senders. A waiter moves its own item, so one that gives up has had no
//! effect, and those behind it move up. Without a capacity, each waiting receiver is room for one.

use crate::coro::Locked;
use crate::runtime::RemoteWaker;
use crate::{Error, Result, fallible};
use std::collections::VecDeque;
use std::mem::MaybeUninit;
use std::ptr;

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Side {
    Send,
    Recv,
}

/// A waiter's number in its line, or `None` while it is in none.
pub(super) type Place = Option<u64>;

#[derive(Default)]
struct Line {
    /// By number. A waiter that has been rung has no waker until it has looked.
    waiters: VecDeque<(u64, Option<RemoteWaker>)>,
    /// How many at the front have been told that it is their turn.
    called: usize,
}

impl Line {
    #[inline]
    fn position(&self, place: Place) -> Option<usize> {
        let number = place?;
        self.waiters.binary_search_by_key(&number, |it| it.0).ok()
    }

    fn remove(&mut self, position: usize) {
        self.waiters.remove(position);
        self.called -= usize::from(position < self.called);
    }
}

/// Wakers to ring once the lock is free. There is seldom more than one.
#[derive(Default)]
struct Calls(Option<RemoteWaker>, Vec<RemoteWaker>);

impl Calls {
    #[inline(never)]
    fn ring(&self) {
        self.0.iter().chain(&self.1).for_each(RemoteWaker::wake);
    }
}

#[derive(Default)]
struct State {
    /// A ring of whole items, which starts at the byte `first`.
    ring: Box<[MaybeUninit<u8>]>,
    first: usize,
    items: usize,
    capacity: usize,
    is_closed: bool,
    lines: [Line; 2],
    arrivals: u64,
}

/// # Safety
/// As for [`ptr::copy_nonoverlapping`].
#[inline(always)]
unsafe fn copy(from: *const MaybeUninit<u8>, to: *mut MaybeUninit<u8>, size: usize) {
    // SAFETY: by the contract. The usual size saves a call while the lock is held.
    unsafe {
        match size {
            8 => ptr::copy_nonoverlapping(from, to, 8),
            _ => ptr::copy_nonoverlapping(from, to, size),
        }
    }
}

impl State {
    /// How many on this side can finish now.
    #[inline]
    fn turns(&self, side: Side) -> usize {
        let receivers = self.lines[Side::Recv as usize].waiters.len();
        match side {
            Side::Recv if self.items > 0 || !self.is_closed => self.items,
            _ if self.is_closed => usize::MAX,
            _ if self.capacity == 0 => receivers.saturating_sub(self.items),
            _ => self.capacity - self.items,
        }
    }

    /// Whether the waiters that have been called are those whose turn it is.
    #[inline(always)]
    fn is_settled(&self) -> bool {
        [Side::Send, Side::Recv].into_iter().all(|side| {
            let line = &self.lines[side as usize];
            line.waiters.is_empty() || line.called == self.turns(side).min(line.waiters.len())
        })
    }

    /// Finds the waiters whose turn has come.
    #[inline(never)]
    fn call(&mut self) -> Calls {
        let mut calls = Calls::default();
        for side in [Side::Send, Side::Recv] {
            let turns = self.turns(side);
            let line = &mut self.lines[side as usize];
            let due = turns.min(line.waiters.len());
            for position in line.called..due {
                match &mut calls {
                    Calls(first @ None, _) => *first = line.waiters[position].1.take(),
                    Calls(_, more) => more.extend(line.waiters[position].1.take()),
                }
            }
            line.called = due;
        }
        calls
    }

    /// Doubles a full ring. Only a channel with no capacity does so, as its receivers multiply.
    #[cold]
    #[inline(never)]
    fn grow(&mut self) -> Result<()> {
        let mut ring = fallible::uninit(self.ring.len() * 2)?;
        self.ring.rotate_left(std::mem::take(&mut self.first));
        ring[..self.ring.len()].copy_from_slice(&self.ring);
        self.ring = ring;
        Ok(())
    }

    /// # Safety
    /// As for [`Buffer::attempt`], and this side has a turn to give.
    #[inline(always)]
    unsafe fn transfer(&mut self, side: Side, item: *mut u8, size: usize) -> Result<()> {
        if self.is_closed && (side == Side::Send || self.items == 0) {
            return Err(Error::CLOSED);
        }
        let wrap = |at: usize, ring: &[_]| at.checked_sub(ring.len()).unwrap_or(at);
        if side == Side::Send {
            let used = self.items * size;
            if used + size > self.ring.len() {
                self.grow()?;
            }
            let at = wrap(self.first + used, &self.ring);
            // SAFETY: by the contract; the ring has room for a whole item there.
            unsafe { copy(item.cast(), self.ring.as_mut_ptr().add(at), size) };
            self.items += 1;
        } else {
            // SAFETY: by the contract; a whole item starts there.
            unsafe { copy(self.ring.as_ptr().add(self.first), item.cast(), size) };
            self.first = wrap(self.first + size, &self.ring);
            self.items -= 1;
        }
        Ok(())
    }
}

pub(super) struct Buffer {
    state: Locked<State>,
    pub(super) item_size: usize,
    pub(super) capacity: usize,
}

impl Buffer {
    pub(super) fn new(item_size: usize, capacity: usize) -> Result<Buffer> {
        let size = item_size.checked_mul(capacity.max(1));
        let size = size.filter(|&size| isize::try_from(size).is_ok());
        let state = State {
            ring: fallible::uninit(size.ok_or(Error::INVAL)?)?,
            capacity,
            ..State::default()
        };
        Ok(Buffer {
            state: Locked::new(state),
            item_size,
            capacity,
        })
    }

    #[inline(always)]
    fn change<R>(&self, change: impl FnOnce(&mut State) -> R) -> R {
        let mut calls = None;
        let result = self.state.with(|state| {
            let result = change(state);
            if !state.is_settled() {
                calls = Some(state.call());
            }
            result
        });
        calls.inspect(Calls::ring);
        result
    }

    /// Like [`attempt`](Self::attempt) with neither a place nor a waker, which is the usual case.
    ///
    /// # Safety
    /// As there.
    pub(super) unsafe fn attempt_at_once(&self, side: Side, item: *mut u8) -> Result<()> {
        self.change(|state| {
            if state.lines[side as usize].waiters.len() >= state.turns(side) {
                return Err(Error::WOULDBLOCK);
            }
            // SAFETY: by the contract.
            unsafe { state.transfer(side, item, self.item_size) }
        })
    }

    /// Sends or receives if it is the caller's turn, and otherwise fails with `WOULDBLOCK`. Only in
    /// that case, and only with a `waker`, is the caller in the line afterwards.
    ///
    /// # Safety
    /// `item` can be read, for a send, or written for `item_size` bytes.
    pub(super) unsafe fn attempt(
        &self,
        side: Side,
        item: *mut u8,
        place: &mut Place,
        waker: Option<&RemoteWaker>,
    ) -> Result<()> {
        self.change(|state| {
            let turns = state.turns(side);
            let line = &mut state.lines[side as usize];
            let position = line.position(*place);
            let has_turn = position.unwrap_or(line.waiters.len()) < turns;
            match (waker.filter(|_| !has_turn), position) {
                (Some(waker), Some(at)) => line.waiters[at].1 = Some(waker.clone()),
                (Some(waker), None) => {
                    state.arrivals += 1;
                    *place = Some(state.arrivals);
                    (line.waiters).push_back((state.arrivals, Some(waker.clone())));
                }
                (None, Some(at)) => {
                    line.remove(at);
                    *place = None;
                }
                (None, None) => {}
            }
            if !has_turn {
                return Err(Error::WOULDBLOCK);
            }
            // SAFETY: by the contract.
            unsafe { state.transfer(side, item, self.item_size) }
        })
    }

    /// Receives without a place in the line. From a closed channel it does so out of turn, or an item
    /// that a waiter never comes for could not be got out.
    ///
    /// # Safety
    /// As for [`attempt`](Self::attempt).
    pub(super) unsafe fn take(&self, item: *mut u8) -> Result<()> {
        self.change(|state| {
            if !state.is_closed && state.items <= state.lines[Side::Recv as usize].waiters.len() {
                return Err(Error::WOULDBLOCK);
            }
            // SAFETY: by the contract.
            unsafe { state.transfer(Side::Recv, item, self.item_size) }
        })
    }

    /// Gives up a place in the line.
    pub(super) fn leave(&self, side: Side, place: Place) {
        self.change(|state| {
            let line = &mut state.lines[side as usize];
            line.position(place).inspect(|&at| line.remove(at));
        });
    }

    /// Makes sends fail, and receives once there is no item left. With `discard`, there is none.
    pub(super) fn close(&self, discard: bool) {
        self.change(|state| {
            state.is_closed = true;
            if discard {
                (state.ring, state.first, state.items) = Default::default();
            }
        });
    }
}
