//! The wait-for graph: which tasks hold each mutex and resource pool, and which wait for it.
//!
//! A cycle can only close when a task begins to wait, so that is when it is looked for. The search is
//! depth first, and ends at the first holder that can still run. Each lock remembers through which
//! holder the last search got out and tries that one first, so a large pool is not scanned every time.

use super::deadlock_report;
use crate::list::{Link, List, Node};
use crate::pointer::{NodeRef, OptionalRef};
use crate::registry::Registry;
use crate::runtime::{Cx, Reason, Task};
use crate::{Error, Result, fallible, report_error};
use std::cell::Cell;
use std::fmt;
use std::ptr;

/// The number of no task.
const NO_ONE: u64 = 0;

thread_local! {
    /// The thread's locks that have ever been taken.
    static LOCKS: List<LockNode> = List::default();
}

/// A loop's edges, by the number of the task that waits.
#[derive(Default)]
pub(crate) struct WaitForGraph(Registry<WaitEdge>);

impl WaitForGraph {
    /// The task with this number, or a wait of its future, and the lock that it waits for. The
    /// references must not be kept while any task runs.
    pub(crate) fn edge_of(&self, id: u64) -> Option<(&Task, &LockNode)> {
        let edge = self.0.get(id)?.get();
        Some((edge.task.get()?.get(), edge.lock.get()?.get()))
    }
}

/// The part of a wait's state that says which lock its task waits for.
#[derive(Default)]
pub(crate) struct WaitEdge {
    task: OptionalRef<Task>,
    lock: OptionalRef<LockNode>,
}

impl Drop for WaitEdge {
    #[inline]
    fn drop(&mut self) {
        if let Some(task) = self.task.get() {
            let edges = &task.scheduler().wait_for.0;
            // The waits of one future share its number, and the latest has the entry.
            if edges.get(task.id).is_some_and(|it| ptr::eq(it.get(), self)) {
                edges.remove(task.id);
            }
        }
    }
}

/// One mutex or pool in the graph. It does not move once it is in use.
#[repr(C)]
pub(crate) struct LockNode {
    link: Link,
    pub(crate) reason: Reason,
    /// Whether only a slot's taker can give it back. A Rust guard may move to another task unseen.
    is_exact: bool,
    is_visited: Cell<bool>,
    /// The task that took each slot.
    takers: Box<[Cell<u64>]>,
    /// The slot at which a search starts.
    first_to_try: Cell<usize>,
}

// SAFETY: it is `repr(C)`, and starts with its link.
unsafe impl Node for LockNode {}

impl LockNode {
    pub(crate) fn new(reason: Reason, slots: usize, is_exact: bool) -> Result<LockNode> {
        Ok(LockNode {
            link: Link::default(),
            reason,
            is_exact,
            is_visited: Cell::new(false),
            takers: fallible::collect((0..slots).map(|_| Cell::new(NO_ONE)))?.into(),
            first_to_try: Cell::new(0),
        })
    }

    /// # Safety
    /// The node stays in place from now on.
    #[inline]
    pub(crate) unsafe fn note_taken(&self, slot: usize, taker: Option<&Task>) {
        self.takers[slot].set(taker.map_or(NO_ONE, |task| task.id));
        if !self.link.is_linked() {
            // SAFETY: by the contract; the list is a thread-local, and both detach when dropped.
            let _ = LOCKS.try_with(|all| unsafe { all.push_back(NodeRef::new(self.into())) });
        }
    }

    #[inline]
    pub(crate) fn note_given(&self, slot: usize) {
        self.takers[slot].set(NO_ONE);
    }

    /// The tasks that hold its slots, once for each.
    pub(crate) fn holders(&self) -> impl Iterator<Item = u64> {
        self.takers.iter().map(Cell::get).filter(|&id| id != NO_ONE)
    }

    /// Visits this thread's locks. `visit` may make or free none.
    pub(crate) fn for_each(visit: &mut dyn FnMut(&LockNode)) {
        let _ = LOCKS.try_with(|all| all.iter().for_each(|lock| visit(&lock)));
    }

    /// Notes that the task is about to wait here, and reports any cycle that this closes. Fails if
    /// the cycle is certain. The error hook may run, so nothing must be registered yet.
    pub(crate) fn enter<'s>(&'s self, edge: &'s WaitEdge, cx: Cx<'s>) -> Result<()> {
        let task = cx.task;
        if edge.task.get().is_some() {
            return Ok(());
        }
        // SAFETY: the wait's state keeps the lock alive and the edge in place, and a task outlives
        // that state. Dropping the edge takes it out of the graph.
        unsafe {
            edge.task.set(Some(task));
            edge.lock.set(Some(NodeRef::new(self.into())));
            (task.scheduler().wait_for.0).insert(task.id, NodeRef::new(edge.into()));
        }
        let Some(cycle) = self.cycle_through(&task) else {
            return Ok(());
        };
        let is_certain = cycle.iter().all(|lock| lock.is_exact);
        // To take a guard, hand it to another task and wait for the next is a sound pattern.
        if is_certain || cycle.len() > 1 {
            report_error(Error::DEADLOCK, &deadlock_report::cycle(&task, &cycle));
        }
        if is_certain {
            Err(Error::DEADLOCK)
        } else {
            Ok(())
        }
    }

    /// The slot that a search looks at after `tried` others.
    fn slot_to_try(&self, tried: usize) -> usize {
        (self.first_to_try.get() + tried) % self.takers.len()
    }

    /// The locks that `task` depends on, if it holds one of them and nothing can free any.
    fn cycle_through<'a>(&'a self, task: &'a Task) -> Option<Vec<&'a LockNode>> {
        // A future may be waiting for something else as well, and a deadline ends any wait.
        let waits_for_ever = |task: &Task| {
            !task.is_future_waiter() && !task.scope().is_cancelled() && !task.scope().has_deadline()
        };
        let lock_that_blocks = |holder: u64| {
            let (other, lock) = task.scheduler().wait_for.edge_of(holder)?;
            let is_blocked = other.is_waiting() || ptr::eq(other, task);
            (is_blocked && waits_for_ever(other)).then_some(lock)
        };
        let first = self.takers.get(self.first_to_try.get())?;
        lock_that_blocks(first.get()).filter(|_| waits_for_ever(task))?;

        // The path has each lock with the number of its slots that have been tried.
        let (mut visited, mut path, mut holds_one) = (vec![self], vec![(self, 0)], false);
        self.is_visited.set(true);
        while let Some((lock, tried)) = path.last_mut() {
            if *tried == lock.takers.len() {
                path.pop();
                continue;
            }
            let holder = lock.takers[lock.slot_to_try(*tried)].get();
            *tried += 1;
            holds_one |= holder == task.id;
            let Some(next) = lock_that_blocks(holder) else {
                break;
            };
            if !next.is_visited.replace(true) {
                visited.push(next);
                path.push((next, 0));
            }
        }
        visited.iter().for_each(|lock| lock.is_visited.set(false));
        for (lock, tried) in &path {
            lock.first_to_try.set(lock.slot_to_try(tried - 1));
        }
        (holds_one && path.is_empty()).then_some(visited)
    }
}

/// Its kind and address, which in C is its handle.
impl fmt::Display for LockNode {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} {:p}", self.reason.name(), self)
    }
}
