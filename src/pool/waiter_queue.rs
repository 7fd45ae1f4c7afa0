//! The waiters on one side of a thread channel, in order of arrival.
//!
//! The first few are *ready*: an item, or room for one, is set aside for each until it runs. Every
//! operation costs O(log n), wherever in the queue the waiter is.

use crate::sync::AnyWaker;
use std::collections::BTreeMap;

/// A waiter's number in its queue. Later waiters have greater ones, and none is used twice.
pub(super) type Ticket = u64;

struct Entry<T> {
    /// `None` from when it is woken until it has looked.
    waker: Option<AnyWaker>,
    data: T,
}

/// Wakers to call once the lock is free. There is seldom more than one.
#[derive(Default)]
pub(super) struct WakeList(Option<(AnyWaker, Vec<AnyWaker>)>);

impl WakeList {
    fn add(&mut self, waker: Option<AnyWaker>) {
        match &mut self.0 {
            Some((_, more)) => more.extend(waker),
            none => *none = waker.map(|first| (first, Vec::new())),
        }
    }

    #[inline(always)]
    pub(super) fn wake(self) {
        #[inline(never)]
        fn wake_all(first: AnyWaker, more: Vec<AnyWaker>) {
            first.wake();
            more.iter().for_each(AnyWaker::wake);
        }
        if let Some((first, more)) = self.0 {
            wake_all(first, more);
        }
    }
}

pub(super) struct WaiterQueue<T> {
    /// Apart from the rest, since it is usually alone. It is `None` only if the queue is empty.
    first: Option<(Ticket, Entry<T>)>,
    rest: BTreeMap<Ticket, Entry<T>>,
    /// The waiters with a smaller ticket than this are ready. `ready` counts them.
    ready_below: Ticket,
    ready: usize,
    next_ticket: Ticket,
}

impl<T> WaiterQueue<T> {
    pub(super) fn new() -> Self {
        WaiterQueue {
            first: None,
            rest: BTreeMap::new(),
            ready_below: 0,
            ready: 0,
            next_ticket: 0,
        }
    }

    #[inline(always)]
    pub(super) fn len(&self) -> usize {
        usize::from(self.first.is_some()) + self.rest.len()
    }

    /// Whether [`set_ready`](Self::set_ready) with this count would change nothing.
    #[inline(always)]
    pub(super) fn has_ready(&self, count: usize) -> bool {
        self.ready == count.min(self.len())
    }

    /// For a ticket that is in the queue.
    pub(super) fn is_ready(&self, ticket: Ticket) -> bool {
        ticket < self.ready_below
    }

    pub(super) fn push(&mut self, waker: AnyWaker, data: T) -> Ticket {
        let (ticket, waker) = (self.next_ticket, Some(waker));
        self.next_ticket += 1;
        let entry = Entry { waker, data };
        match self.first {
            None => self.first = Some((ticket, entry)),
            Some(_) => _ = self.rest.insert(ticket, entry),
        }
        ticket
    }

    /// For a waiter that has to wait again.
    pub(super) fn set_waker(&mut self, ticket: Ticket, waker: AnyWaker) {
        let entry = match &mut self.first {
            Some((first, entry)) if *first == ticket => Some(entry),
            _ => self.rest.get_mut(&ticket),
        };
        if let Some(entry) = entry {
            entry.waker = Some(waker);
        }
    }

    pub(super) fn first(&self) -> Option<(Ticket, &T)> {
        let (ticket, entry) = self.first.as_ref()?;
        Some((*ticket, &entry.data))
    }

    /// Returns the waker, unless it has been used.
    #[inline]
    pub(super) fn remove(&mut self, ticket: Ticket) -> Option<AnyWaker> {
        let entry = match self.first.take_if(|(first, _)| *first == ticket) {
            Some((_, entry)) => {
                if !self.rest.is_empty() {
                    self.first = self.rest.pop_first();
                }
                entry
            }
            None => self.rest.remove(&ticket)?,
        };
        self.ready -= usize::from(self.is_ready(ticket));
        entry.waker
    }

    pub(super) fn remove_and_wake(&mut self, ticket: Ticket, wakes: &mut WakeList) {
        wakes.add(self.remove(ticket));
    }

    pub(super) fn retain(&mut self, keep: impl Fn(&T) -> bool) {
        self.rest.extend(self.first.take());
        self.rest.retain(|_, entry| keep(&entry.data));
        self.ready = self.rest.range(..self.ready_below).count();
        self.first = self.rest.pop_first();
    }

    /// Makes the first `count` waiters the ready ones, and wakes those to whom that is news.
    #[inline(always)]
    pub(super) fn set_ready(&mut self, count: usize, wakes: &mut WakeList) {
        let count = count.min(self.len());
        if self.ready == 0
            && count > 0
            && let Some((ticket, entry)) = &mut self.first
        {
            wakes.add(entry.waker.take());
            (self.ready_below, self.ready) = (*ticket + 1, 1);
        }
        if count != self.ready {
            self.move_boundary(count, wakes);
        }
    }

    /// The rest of [`set_ready`](Self::set_ready), once the first waiter is ready.
    #[inline(never)]
    fn move_boundary(&mut self, count: usize, wakes: &mut WakeList) {
        if count > self.ready {
            let waiting = self.rest.range_mut(self.ready_below..);
            for (&ticket, entry) in waiting.take(count - self.ready) {
                wakes.add(entry.waker.take());
                self.ready_below = ticket + 1;
            }
        } else if count == 0 {
            self.ready_below = 0;
        } else {
            let ready = self.rest.range(..self.ready_below);
            for (&ticket, _) in ready.rev().take(self.ready - count) {
                self.ready_below = ticket;
            }
        }
        self.ready = count;
    }
}
