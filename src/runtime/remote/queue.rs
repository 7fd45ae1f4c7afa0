//! The loop's side of cross-thread wake-ups.
//!
//! By default a posted key reaches the loop as an event from the kernel. A loop that uses a pool or a
//! thread channel also checks the queue between rounds and spins briefly before it sleeps, so that
//! most wake-ups need no system call.

use super::RemoteReporter;
use super::worker::Unlinked;
use crate::reactor::Unparker;
use crate::registry::Registry;
use crate::runtime::cancellation::{RawGroup, RawScope};
use crate::runtime::scheduler::IoDriver;
use crate::runtime::task::Task;
use crate::sys::fork;
use crate::{Result, clock};
use std::cell::{Cell, OnceCell, RefCell};
use std::rc::Rc;
use std::sync::{Arc, OnceLock};
use std::time::Instant;

/// About what it takes to wake a thread. With less, two loops that have both slept would each give
/// up just before the other's answer.
const SPIN_TIME: i64 = 50_000;
/// After spins that came to nothing, up to this many sleeps go without one.
const MOST_SKIPPED: u32 = 256;

/// Where other threads post keys for one loop.
pub(super) struct Sender {
    unparker: Arc<Unparker>,
    /// In a forked child, the child's own. The inherited one would wake the parent.
    after_fork: OnceLock<Arc<Sender>>,
}

impl Sender {
    /// A key is lost if it is posted between a fork and [`RemoteQueue::renew`], which makes up for it.
    pub(super) fn post(&self, key: u64) {
        let mut sender = self;
        while let Some(next) = sender.after_fork.get() {
            sender = next;
        }
        sender.unparker.post(key);
    }
}

pub(in crate::runtime) struct RemoteQueue {
    /// Made on first use, since it takes a descriptor.
    sender: RefCell<Option<Arc<Sender>>>,
    fork_generation: Cell<u32>,
    /// What each key stands for: a task to wake, or a scope to cancel.
    pub(super) tasks: Registry<Task>,
    pub(super) scopes: Registry<RawScope>,
    /// How many open groups stand for tasks on other threads.
    pub(super) proxies: Cell<usize>,
    /// On a pool's loop: the task that is in its first turn, and a group for the next to use.
    pub(super) unlinked: Cell<Option<Unlinked>>,
    pub(super) spare_group: Cell<Option<Rc<RawGroup>>>,
    /// Whether the loop checks the queue itself.
    is_spinning: Cell<bool>,
    /// Whether the loop has something to do that is not in its ready queue.
    pub(super) has_work: Cell<bool>,
    /// An empty buffer, kept for its capacity.
    keys: Cell<Vec<u64>>,
    backoff: Backoff,
    pub(super) reporter: OnceCell<Arc<RemoteReporter>>,
}

/// Whether spinning has been paying off.
#[derive(Default)]
struct Backoff {
    /// Whether a key has come since the last sleep. A loop that only does I/O never spins.
    had_key: Cell<bool>,
    /// How many spins to leave out now, and after the next that fails.
    skip: Cell<u32>,
    penalty: Cell<u32>,
}

impl Backoff {
    /// Waits without sleeping until `has_keys`, for a moment and at most until `deadline`.
    fn spin(&self, deadline: i64, has_keys: impl Fn() -> bool) {
        if !self.had_key.take() {
            return;
        }
        if let Some(skip) = self.skip.get().checked_sub(1) {
            return self.skip.set(skip);
        }
        let limit = SPIN_TIME.min(deadline.saturating_sub(clock::now()));
        let start = Instant::now();
        while (start.elapsed().as_nanos() as i64) < limit {
            for _ in 0..16 {
                if has_keys() {
                    return self.penalty.set(self.penalty.get() / 2);
                }
                std::hint::spin_loop();
            }
        }
        self.skip.set(self.penalty.get());
        (self.penalty).set((self.penalty.get() * 2 + 1).min(MOST_SKIPPED));
    }
}

impl RemoteQueue {
    pub(in crate::runtime) fn new() -> RemoteQueue {
        RemoteQueue {
            sender: RefCell::new(None),
            fork_generation: Cell::new(fork::generation()),
            tasks: Registry::default(),
            scopes: Registry::default(),
            proxies: Cell::new(0),
            unlinked: Cell::new(None),
            spare_group: Cell::new(None),
            is_spinning: Cell::new(false),
            has_work: Cell::new(false),
            keys: Cell::default(),
            backoff: Backoff::default(),
            reporter: OnceCell::new(),
        }
    }

    pub(super) fn sender(&self, io: &IoDriver) -> Result<Arc<Sender>> {
        if self.has_forked() {
            self.renew(io)?;
        }
        let sender = self.sender.borrow().clone();
        sender.map_or_else(|| self.replace_sender(io), Ok)
    }

    /// For a loop that has made one. After a fork it passes keys on, once it has been renewed.
    pub(super) fn existing_sender(&self) -> Arc<Sender> {
        (self.sender.borrow().clone()).expect("the loop has made a waker")
    }

    fn replace_sender(&self, io: &IoDriver) -> Result<Arc<Sender>> {
        let new = Arc::new(Sender {
            unparker: io.reactor.borrow_mut().unparker()?,
            after_fork: OnceLock::new(),
        });
        if let Some(old) = self.sender.replace(Some(Arc::clone(&new))) {
            old.after_fork.get_or_init(|| Arc::clone(&new));
        }
        Ok(new)
    }

    /// Whether this is a forked child that has not yet called [`renew`](Self::renew).
    #[inline]
    pub(in crate::runtime) fn has_forked(&self) -> bool {
        self.fork_generation.get() != fork::generation()
    }

    /// Makes the inherited wakers work in a forked child, and has each wait look for what it missed.
    #[cold]
    pub(in crate::runtime) fn renew(&self, io: &IoDriver) -> Result<()> {
        if self.sender.borrow().is_some() {
            self.replace_sender(io)?;
        }
        self.fork_generation.set(fork::generation());
        for key in self.tasks.keys() {
            self.wake(key);
        }
        Ok(())
    }

    /// From now on the loop checks the queue itself.
    pub(super) fn start_spinning(&self) {
        if !self.is_spinning.replace(true) {
            self.backoff.had_key.set(true);
        }
    }

    /// Lets the group of a remote task that is in its first turn cancel it.
    #[inline]
    pub(super) fn link_running_task(&self) {
        if let Some(task) = self.unlinked.take() {
            task.link();
        }
    }

    /// Acts on a key that has come through the queue.
    pub(in crate::runtime) fn dispatch(&self, key: u64) {
        self.backoff.had_key.set(true);
        self.wake(key);
    }

    /// Returns whether the key stands for anything.
    pub(super) fn wake(&self, key: u64) -> bool {
        let woken = self.tasks.get(key).map(|task| task.wake());
        (woken.or_else(|| self.scopes.get(key).map(|scope| scope.cancel()))).is_some()
    }

    /// Acts on the keys that have come, and returns whether there were any.
    fn drain(&self) -> bool {
        let mut keys = match &*self.sender.borrow() {
            Some(sender) if sender.unparker.inbox.has_keys() && !self.has_forked() => {
                let mut keys = self.keys.take();
                sender.unparker.inbox.take(&mut keys);
                keys
            }
            _ => return false,
        };
        keys.drain(..).for_each(|key| self.dispatch(key));
        self.keys.set(keys);
        true
    }

    /// Returns whether the loop may sleep, as far as other threads are concerned. From then on, a key
    /// goes through the kernel. `next_step` is when the loop has something to do anyway.
    #[inline]
    pub(in crate::runtime) fn prepare_to_sleep(&self, next_step: impl Fn() -> i64) -> bool {
        !self.is_spinning.get() || self.check_and_spin(&next_step)
    }

    #[inline(never)]
    fn check_and_spin(&self, next_step: &dyn Fn() -> i64) -> bool {
        let sender = self.sender.borrow();
        let Some(inbox) = sender.as_ref().map(|sender| &sender.unparker.inbox) else {
            return true;
        };
        inbox.start_polling();
        if self.drain() || self.has_work.get() || next_step() == 0 {
            return false;
        }
        self.backoff.spin(next_step(), || inbox.has_keys());
        if !inbox.has_keys() && inbox.stop_polling() {
            return true;
        }
        inbox.start_polling();
        !self.drain()
    }
}

impl Task {
    /// Like [`is_cancelled`](Self::is_cancelled), for a task that computes and so keeps its loop
    /// from learning of a cancellation on another thread, or from passing one on.
    pub(crate) fn is_cancelled_from_anywhere(&self) -> bool {
        let scheduler = self.scheduler();
        if scheduler.remote.proxies.get() > 0 {
            scheduler.timers.fire_overdue();
        }
        drain_remote_queue();
        self.is_cancelled()
    }
}

/// Has this thread's loop act on what has been posted to it, if the caller is one of its tasks.
pub(crate) fn drain_remote_queue() {
    let _ = Task::with_current(|task| {
        let remote = &task.scheduler().remote;
        remote.link_running_task();
        // Cancelling one scope may post the cancellation of another.
        while remote.is_spinning.get() && remote.drain() {}
    });
}
