//! Being woken by another thread.

use super::scheduler::{Scheduler, next_id};
use super::wait::Cx;
use crate::Result;
use crate::owner::Owner;
use crate::reactor::Bell;
use std::cell::OnceCell;
use std::sync::Arc;

/// Wakes one wait, from any thread. Ringing after the wait has ended does nothing.
#[derive(Clone)]
pub(crate) struct RemoteWaker {
    bell: Arc<Bell>,
    pub(super) key: u64,
    owner: Owner,
}

impl RemoteWaker {
    /// For a key of this thread's loop.
    pub(super) fn new(bell: Arc<Bell>, key: u64) -> RemoteWaker {
        let owner = Owner::current();
        RemoteWaker { bell, key, owner }
    }

    /// Like [`wake`](Self::wake), but the loop acts on it later even if this is its thread.
    pub(crate) fn post(&self) {
        self.bell.ring(self.key);
    }

    pub(crate) fn wake(&self) {
        // On the loop's own thread there is no need to go through the kernel.
        match Scheduler::current() {
            Ok(scheduler) if self.owner.is_current() => scheduler.wake_remote(self.key),
            _ => self.bell.ring(self.key),
        }
    }
}

/// The part of a wait's state that lets another thread wake it. A ring says only "look again": the
/// step must find what happened in state that the two threads share.
#[derive(Default)]
pub(crate) struct RemoteWait {
    registered: OnceCell<(RemoteWaker, *const Scheduler)>,
}

impl RemoteWait {
    /// Call it in every step that parks.
    pub(crate) fn listen<'s>(&'s self, cx: Cx<'s>) -> Result<&'s RemoteWaker> {
        self.listen_locally(cx).inspect(|_| cx.expect_outside())
    }

    /// Like [`listen`](Self::listen), for a ring that is likely to come soon, and often.
    pub(crate) fn listen_closely<'s>(&'s self, cx: Cx<'s>) -> Result<&'s RemoteWaker> {
        cx.task.scheduler().start_hearing()?;
        self.listen(cx)
    }

    /// Like [`listen`](Self::listen), when no other thread has a way to ring.
    pub(crate) fn listen_locally<'s>(&'s self, cx: Cx<'s>) -> Result<&'s RemoteWaker> {
        let scheduler = cx.task.scheduler();
        let (waker, _) = match self.registered.get() {
            Some(registered) => registered,
            None => {
                let waker = RemoteWaker::new(scheduler.reactor.borrow_mut().bell()?, next_id());
                scheduler.remote.insert(waker.key, cx.task);
                self.registered.get_or_init(|| (waker, scheduler))
            }
        };
        Ok(waker)
    }
}

impl Drop for RemoteWait {
    fn drop(&mut self) {
        if let Some((waker, scheduler)) = self.registered.get() {
            // SAFETY: a wait's state is dropped before its task is, and a loop outlives its tasks.
            // A guest has a count of its loop.
            unsafe { &**scheduler }.remote.remove(waker.key);
        }
    }
}
