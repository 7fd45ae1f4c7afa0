//! The handle with which another thread wakes a wait or cancels a scope, and what registers each.

use super::queue::Sender;
use crate::Result;
use crate::owner::Owner;
use crate::runtime::cancellation::ScopeRef;
use crate::runtime::scheduler::{Scheduler, next_id};
use crate::runtime::wait::Cx;
use std::cell::OnceCell;
use std::rc::Rc;
use std::sync::Arc;

/// Wakes one wait, from any thread. Using it after the wait has ended does nothing.
#[derive(Clone)]
pub(crate) struct RemoteWaker {
    sender: Arc<Sender>,
    key: u64,
    owner: Owner,
}

impl RemoteWaker {
    /// One with a new key, which stands for nothing yet.
    pub(super) fn new(scheduler: &Scheduler) -> Result<RemoteWaker> {
        (scheduler.remote.sender(&scheduler.io)).map(RemoteWaker::through)
    }

    fn through(sender: Arc<Sender>) -> RemoteWaker {
        RemoteWaker {
            sender,
            key: next_id(),
            owner: Owner::current(),
        }
    }

    /// Like [`wake`](Self::wake), but the loop acts on it later even if this is its thread.
    pub(crate) fn post(&self) {
        self.sender.post(self.key);
    }

    pub(crate) fn wake(&self) {
        // On the loop's own thread there is no need to go through the kernel.
        if self.owner.is_current()
            && let Ok(scheduler) = Scheduler::current()
            && (scheduler.remote.wake(self.key) || !scheduler.shadows_another())
        {
            return;
        }
        self.post();
    }
}

/// The part of a wait's state that lets another thread wake it. A wake-up says only "look again": the
/// step must find what happened in state that the two threads share.
#[derive(Default)]
pub(crate) struct RemoteWait {
    registered: OnceCell<(RemoteWaker, Rc<Scheduler>)>,
}

impl RemoteWait {
    /// Call it in every step that parks.
    pub(crate) fn register<'s>(&'s self, cx: Cx<'s>) -> Result<&'s RemoteWaker> {
        self.register_local(cx).inspect(|_| cx.expect_outside())
    }

    /// Like [`register`](Self::register), for a wake-up that is likely to come soon, and often.
    pub(crate) fn register_spinning<'s>(&'s self, cx: Cx<'s>) -> Result<&'s RemoteWaker> {
        cx.task.scheduler().remote.start_spinning();
        self.register(cx)
    }

    /// Like [`register`](Self::register), when no other thread can get hold of the waker.
    pub(crate) fn register_local<'s>(&'s self, cx: Cx<'s>) -> Result<&'s RemoteWaker> {
        match self.registered.get() {
            Some((waker, _)) => Ok(waker),
            None => Ok(self.register_as(RemoteWaker::new(cx.task.scheduler())?, cx)),
        }
    }

    /// Makes `waker`, which no other wait has now, this wait's. Does nothing if the wait has one.
    pub(super) fn register_as<'s>(&'s self, waker: RemoteWaker, cx: Cx<'s>) -> &'s RemoteWaker {
        let scheduler = cx.task.scheduler();
        let (waker, _) = self.registered.get_or_init(|| {
            // SAFETY: dropping `self` takes the key out, and a task outlives the state of its wait.
            unsafe { scheduler.remote.tasks.insert(waker.key, cx.task) };
            (waker, scheduler.share())
        });
        waker
    }
}

impl Drop for RemoteWait {
    fn drop(&mut self) {
        if let Some((waker, scheduler)) = self.registered.get() {
            scheduler.remote.tasks.remove(waker.key);
        }
    }
}

/// Lets another thread cancel a scope, by posting to `waker`, until this is dropped.
pub(super) struct RemoteCancel {
    pub(super) waker: RemoteWaker,
    pub(super) scheduler: Rc<Scheduler>,
}

impl RemoteCancel {
    /// # Safety
    /// The result is dropped before `scope` moves or is freed.
    pub(super) unsafe fn new(scope: ScopeRef<'_>) -> Result<RemoteCancel> {
        let waker = RemoteWaker::new(scope.scheduler())?;
        // SAFETY: the contract is the same.
        Ok(unsafe { RemoteCancel::register(scope, waker) })
    }

    /// Like [`new`](Self::new), on a pool's loop, where it cannot fail.
    ///
    /// # Safety
    /// As for `new`.
    pub(super) unsafe fn on_pool(scope: ScopeRef<'_>) -> RemoteCancel {
        let waker = RemoteWaker::through(scope.scheduler().remote.existing_sender());
        // SAFETY: the contract is the same.
        unsafe { RemoteCancel::register(scope, waker) }
    }

    /// # Safety
    /// As for [`new`](Self::new).
    unsafe fn register(scope: ScopeRef<'_>, waker: RemoteWaker) -> RemoteCancel {
        let scheduler = scope.scheduler().share();
        scheduler.remote.start_spinning();
        // SAFETY: by the contract, since dropping the result takes the key out.
        unsafe { scheduler.remote.scopes.insert(waker.key, scope) };
        RemoteCancel { waker, scheduler }
    }
}

impl Drop for RemoteCancel {
    fn drop(&mut self) {
        self.scheduler.remote.scopes.remove(self.waker.key);
    }
}
