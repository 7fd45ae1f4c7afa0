//! A loop that works closely with other threads: it finds their rings without the kernel's help, and
//! spins briefly before it sleeps. A loop has none of this until it uses a pool or a shared handle.

use super::directory::Directory;
use super::relay::Link;
use super::scheduler::{Scheduler, next_id};
use super::scope::RawScope;
use super::{RemoteWaker, Task};
use crate::reactor::Bell;
use crate::{Result, clock};
use std::cell::Cell;
use std::sync::Arc;
use std::time::Instant;

/// About what it takes to wake a thread. With less, two loops that have both slept would each give
/// up just before the other's answer.
const SPIN_TIME: i64 = 50_000;
/// After spins that came to nothing, up to this many sleeps go without one.
const MOST_SKIPPED: u32 = 256;

pub(super) struct Hearing {
    bell: Arc<Bell>,
    keys: Cell<Vec<u64>>,
    /// The scopes that another thread may cancel, by the key that it rings.
    scopes: Directory<RawScope>,
    /// Each is boxed, and is found by the address of its group.
    pub(super) relays: Directory<Link>,
    /// Whether there has been a ring since the last sleep. A loop that only does I/O never spins.
    was_rung: Cell<bool>,
    /// How many spins to leave out now, and after the next that fails.
    skip: Cell<u32>,
    penalty: Cell<u32>,
    /// Whether the loop has something to do that is not in its ready queue.
    pub(super) has_work: Cell<bool>,
}

impl Hearing {
    /// Waits for a ring without sleeping, if that has been paying off.
    fn spin(&self, deadline: i64) {
        if !self.was_rung.take() {
            return;
        }
        if let Some(skip) = self.skip.get().checked_sub(1) {
            return self.skip.set(skip);
        }
        let limit = SPIN_TIME.min(deadline.saturating_sub(clock::now()));
        let start = Instant::now();
        while (start.elapsed().as_nanos() as i64) < limit {
            for _ in 0..16 {
                if self.bell.inbox.has_keys() {
                    return self.penalty.set(self.penalty.get() / 2);
                }
                std::hint::spin_loop();
            }
        }
        self.skip.set(self.penalty.get());
        self.penalty
            .set((self.penalty.get() * 2 + 1).min(MOST_SKIPPED));
    }

    /// Acts on a key that is no task's.
    pub(super) fn cancel(&self, key: u64) {
        let scope = self.scopes.get(key);
        // SAFETY: a `RemoteCancel` takes its key out before its scope is freed.
        scope.inspect(|scope| unsafe { &**scope }.cancel());
    }

    pub(super) fn note_ring(&self) {
        self.was_rung.set(true);
    }
}

impl Scheduler {
    pub(super) fn start_hearing(&self) -> Result<&Hearing> {
        if let Some(hearing) = self.hearing.get() {
            return Ok(hearing);
        }
        let hearing = Box::new(Hearing {
            bell: self.reactor.borrow_mut().bell()?,
            keys: Cell::default(),
            scopes: Directory::default(),
            relays: Directory::default(),
            was_rung: Cell::new(true),
            skip: Cell::new(0),
            penalty: Cell::new(0),
            has_work: Cell::new(false),
        });
        Ok(self.hearing.get_or_init(|| hearing))
    }

    /// Acts on the rings that have come, and returns whether there were any.
    pub(super) fn hear(&self, hearing: &Hearing) -> bool {
        let has_keys = hearing.bell.inbox.has_keys() && hearing.bell.is_own();
        if has_keys {
            let mut keys = hearing.keys.take();
            hearing.bell.inbox.take(&mut keys);
            keys.drain(..).for_each(|key| self.wake_remote(key));
            hearing.keys.set(keys);
            hearing.note_ring();
        }
        has_keys
    }

    /// Returns whether the loop may sleep, as far as other threads are concerned. From then on, a
    /// ring goes through the kernel.
    #[inline(never)]
    pub(super) fn hear_before_sleep(&self, hearing: &Hearing) -> bool {
        let inbox = &hearing.bell.inbox;
        inbox.watch();
        if self.hear(hearing) || hearing.has_work.get() || self.next_step() == 0 {
            return false;
        }
        hearing.spin(self.next_step());
        if !inbox.has_keys() && inbox.unwatch() {
            return true;
        }
        inbox.watch();
        !self.hear(hearing)
    }
}

impl Task {
    /// Like [`is_cancelled`](Self::is_cancelled), for a task that computes and so keeps its loop
    /// from hearing of a cancellation on another thread, or from passing one on.
    pub(crate) fn is_cancelled_from_anywhere(&self) -> bool {
        let scheduler = self.scheduler();
        if let Some(hearing) = scheduler.hearing.get() {
            if !hearing.relays.is_empty() {
                scheduler.fire_timers(clock::now());
            }
            hear_now();
        }
        self.is_cancelled()
    }
}

/// Has this thread's loop act on what has been posted to it, if the caller is one of its tasks.
pub(crate) fn hear_now() {
    if let Ok(scheduler) = Task::current().map(Task::scheduler)
        && let Some(hearing) = scheduler.hearing.get()
    {
        // Cancelling one scope may post the cancellation of another.
        while scheduler.hear(hearing) {}
    }
}

/// Lets another thread cancel a scope, until this is dropped.
pub(super) struct RemoteCancel {
    pub(super) waker: RemoteWaker,
    hearing: *const Hearing,
}

impl RemoteCancel {
    /// # Safety
    /// Once `scope` is left, the result is dropped before the loop hears another ring.
    pub(super) unsafe fn new(scope: *const RawScope) -> Result<RemoteCancel> {
        // SAFETY: by the contract.
        let scheduler = unsafe { &*scope }.scheduler();
        let hearing = scheduler.start_hearing()?;
        let (bell, key) = (scheduler.reactor.borrow_mut().bell()?, next_id());
        hearing.scopes.insert(key, scope);
        Ok(RemoteCancel {
            waker: RemoteWaker::new(bell, key),
            hearing,
        })
    }
}

impl Drop for RemoteCancel {
    fn drop(&mut self) {
        // SAFETY: a loop outlives its scopes.
        let hearing = unsafe { &*self.hearing };
        hearing.scopes.remove(self.waker.key);
    }
}
