//! The first-in, first-out queue of tasks that are ready to run.

use crate::pointer::OptionalRef;
use crate::runtime::task::{Task, TaskRef};

/// Two singly linked lists through `Task::next_ready`. A task is in them at most once, which its
/// `queued` flag records, and is never freed while that is set.
#[derive(Default)]
pub(in crate::runtime) struct ReadyQueue {
    /// The tasks that have yet to have their turn in this round.
    round: OptionalRef<Task>,
    /// Those of the next round.
    first: OptionalRef<Task>,
    last: OptionalRef<Task>,
}

impl ReadyQueue {
    /// Whether no task is ready for the next round.
    #[inline(always)]
    pub(in crate::runtime) fn is_empty(&self) -> bool {
        self.first.get().is_none()
    }

    /// Adds `task`, unless it is queued already. Returns whether it has become the first.
    #[inline(always)]
    pub(super) fn push(&self, task: TaskRef<'_>) -> bool {
        !task.queued.replace(true) && self.link(task)
    }

    /// Adds a task that has its `queued` flag and is in no list. Returns whether it is the first.
    #[inline(always)]
    pub(super) fn link(&self, task: TaskRef<'_>) -> bool {
        task.next_ready.take();
        let last = self.last.get();
        // SAFETY: a queued task is not freed.
        unsafe {
            self.last.set(Some(task));
            match last {
                Some(last) => last.next_ready.set(Some(task)),
                None => self.first.set(Some(task)),
            }
        }
        last.is_none()
    }

    /// Empties the queue. Its tasks keep their `queued` flag, and must be linked again or run.
    #[inline(always)]
    pub(super) fn take_all(&self) -> impl Iterator<Item = TaskRef<'_>> {
        self.last.take();
        let mut next = self.first.take();
        // The successor is read first, since the caller may free the task.
        std::iter::from_fn(move || next.inspect(|task| next = task.get().next_ready.get()))
    }

    /// Starts a round with the tasks that are ready, once the last is over. Returns the first.
    #[inline(always)]
    pub(super) fn start_round(&self) -> Option<TaskRef<'_>> {
        debug_assert!(self.peek().is_none());
        self.last.take();
        let first = self.first.take();
        // SAFETY: a queued task is not freed.
        unsafe { self.round.set(first) };
        first
    }

    /// The task whose turn is next in this round.
    #[inline(always)]
    pub(super) fn peek(&self) -> Option<TaskRef<'_>> {
        self.round.get()
    }

    /// Takes out the task that [`peek`](Self::peek) gave.
    #[inline(always)]
    pub(super) fn pass(&self, task: TaskRef<'_>) {
        // SAFETY: a queued task is not freed.
        unsafe { self.round.set(task.next_ready.get()) };
        task.queued.set(false);
    }

    /// Runs `body` with an empty queue, and then puts the earlier tasks back at the front.
    pub(in crate::runtime) fn set_aside<T>(&self, body: impl FnOnce() -> T) -> T {
        let (first, last) = (self.first.take(), self.last.take());
        let result = body();
        if let Some(last) = last {
            // SAFETY: all these tasks have been queued throughout.
            unsafe {
                last.next_ready.set(self.first.get());
                self.first.set(first);
                self.last.set(self.last.get().or(Some(last)));
            }
        }
        result
    }
}
