//! The futures of one [`Group`](super::Group), and which of them have been woken.
//!
//! Each has a waker of its own, so a poll of the group costs only as much as the members that were
//! woken. They are polled first come, first served.

use super::nested::Nested;
use super::timeout::poll_state;
use crate::locked::Locked;
use crate::runtime::has_budget;
use std::cell::{Cell, RefCell};
use std::collections::VecDeque;
use std::mem::ManuallyDrop;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::SeqCst;
use std::task::{Poll, Wake, Waker};

/// What the members' wakers share, from any thread.
#[derive(Default)]
struct Woken {
    indices: VecDeque<usize>,
    /// The group's own waker, while it waits for a member's.
    group: Option<Arc<Waker>>,
}

struct MemberWaker {
    index: usize,
    is_queued: AtomicBool,
    woken: Arc<Locked<Woken>>,
}

impl Wake for MemberWaker {
    fn wake(self: Arc<Self>) {
        self.wake_by_ref();
    }

    fn wake_by_ref(self: &Arc<Self>) {
        if !self.is_queued.swap(true, SeqCst) {
            let group = self.woken.with(|woken| {
                woken.indices.push_back(self.index);
                woken.group.take()
            });
            group.inspect(|waker| waker.wake_by_ref());
        }
    }
}

struct Slot<M> {
    member: M,
    level: Nested,
    waker: Arc<MemberWaker>,
    /// Whether code other than our waits had a clone of the waker after the last poll.
    is_waker_kept: bool,
}

pub(super) struct Members<M> {
    /// A member is out of its slot while it is polled, so that it can add others. The members may
    /// borrow whatever holds this, so it is [`close`](Self::close) that drops them.
    slots: ManuallyDrop<RefCell<Vec<Option<Slot<M>>>>>,
    free: RefCell<Vec<usize>>,
    woken: Arc<Locked<Woken>>,
    wakers_kept: Cell<usize>,
    /// A clone of the group's waker while any member's is kept. A task finds a deadlock only if no one
    /// has a clone of its waker.
    kept_waker: Cell<Option<Waker>>,
}

impl<M> Members<M> {
    pub(super) fn new() -> Members<M> {
        Members {
            slots: ManuallyDrop::default(),
            free: RefCell::default(),
            woken: Arc::default(),
            wakers_kept: Cell::new(0),
            kept_waker: Cell::new(None),
        }
    }

    /// Adds a member, and queues its first poll.
    pub(super) fn add(&self, member: M) {
        let index = self.free.borrow_mut().pop().unwrap_or_else(|| {
            self.slots.borrow_mut().push(None);
            self.slots.borrow().len() - 1
        });
        let waker = Arc::new(MemberWaker {
            index,
            is_queued: AtomicBool::new(false),
            woken: Arc::clone(&self.woken),
        });
        self.slots.borrow_mut()[index] = Some(Slot {
            member,
            level: Nested::new(Arc::new(Arc::clone(&waker).into())),
            waker: Arc::clone(&waker),
            is_waker_kept: false,
        });
        waker.wake();
    }

    pub(super) fn wake_all(&self) {
        for index in 0..self.slots.borrow().len() {
            let slot = self.slots.borrow()[index]
                .as_ref()
                .map(|it| Arc::clone(&it.waker));
            slot.inspect(|waker| waker.wake_by_ref());
        }
    }

    /// Calls `poll` for the members that have been woken, for as long as the task's budget lasts, and
    /// removes those that are ready. It is ready once none is left.
    pub(super) fn poll(
        &self,
        waker: &Waker,
        mut poll: impl FnMut(&mut M, &mut Nested) -> Poll<()>,
    ) -> Poll<()> {
        let (count, _stale) = self.woken.with(|it| (it.indices.len(), it.group.take()));
        for _ in 0..count {
            if let Some(index) = self.woken.with(|it| it.indices.pop_front()) {
                self.poll_one(index, &mut poll);
            }
            if !has_budget() {
                break;
            }
        }
        if self.free.borrow().len() == self.slots.borrow().len() {
            return Poll::Ready(());
        }
        self.park(waker);
        Poll::Pending
    }

    fn poll_one(&self, index: usize, poll: impl FnOnce(&mut M, &mut Nested) -> Poll<()>) {
        // A waker may be called after its member has ended.
        let Some(mut slot) = self.slots.borrow_mut()[index].take() else {
            return;
        };
        slot.waker.is_queued.swap(false, SeqCst);
        let is_pending = poll(&mut slot.member, &mut slot.level).is_pending();
        // The slot has one count of the waker, and its level another.
        let is_kept = is_pending && Arc::strong_count(&slot.waker) > 2;
        let was_kept = std::mem::replace(&mut slot.is_waker_kept, is_kept);
        (self.wakers_kept)
            .set(self.wakers_kept.get() + usize::from(is_kept) - usize::from(was_kept));
        match is_pending {
            true => self.slots.borrow_mut()[index] = Some(slot),
            false => self.free.borrow_mut().push(index),
        }
    }

    /// Has `waker` called once a member has been woken.
    fn park(&self, waker: &Waker) {
        (self.kept_waker).set((self.wakers_kept.get() > 0).then(|| waker.clone()));
        let shared = poll_state().map(|state| Arc::clone(&state.waker));
        let shared = shared.filter(|shared| shared.will_wake(waker));
        let shared = shared.unwrap_or_else(|| Arc::new(waker.clone()));
        let due = self.woken.with(|woken| match woken.indices.is_empty() {
            true => woken.group.replace(shared),
            false => Some(shared),
        });
        due.inspect(|waker| waker.wake_by_ref());
    }

    /// Takes out the members that are left. No more may be added or polled.
    pub(super) fn close(&self) -> impl Iterator<Item = M> {
        drop(self.woken.with(std::mem::take));
        (self.slots.take().into_iter().flatten()).map(|slot| slot.member)
    }
}
