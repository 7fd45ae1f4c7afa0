//! The loop of a pool's thread, which runs tasks that belong to groups on other threads.
//!
//! Each such *remote task* is the one member of a local group that has no opener. So it has a scope to
//! be cancelled through, and ends as any task does.

use super::waker::RemoteCancel;
use super::{Peer, RemoteLink, RemoteWaker};
use crate::coro::Options;
use crate::pointer::NodeRef;
use crate::runtime::cancellation::{Kind, RawGroup, RawScope};
use crate::runtime::scheduler::Scheduler;
use crate::runtime::task::{Task, TaskFn};
use crate::{Error, Result, clock};
use std::ffi::c_void;
use std::rc::Rc;

/// Whoever a remote task belongs to.
///
/// # Safety
/// The task's function may be called with its argument until [`ended`](Self::ended).
pub(crate) unsafe trait RemoteOwner {
    /// The task's function and argument, and unless it is stackless its options.
    fn task(&self) -> (TaskFn, *mut c_void, Option<Options<'_>>);

    /// The task is about to start. Posting to `cancel` cancels it. Returns false if it is to start
    /// cancelled.
    fn started(&mut self, cancel: &RemoteWaker) -> bool;

    /// The task has ended, and its stack is free. `was_cut` says whether a wait of its was cancelled.
    fn ended(self: Box<Self>, task: &Task, failure: Option<Error>, was_cut: bool);
}

/// The thread's loop, for the pool to drive.
pub(crate) struct Worker {
    scheduler: Rc<Scheduler>,
    /// Posting to it ends a sleep.
    pub(crate) waker: RemoteWaker,
}

impl Worker {
    /// Lends `serve` a new loop, and then cancels and waits for what is left in its root group.
    ///
    /// # Safety
    /// `serve` returns only when every remote task has ended.
    pub(crate) unsafe fn with(serve: impl FnOnce(&Worker)) -> Result<()> {
        let scheduler = Scheduler::open()?;
        scheduler.remote.start_spinning();
        let served = RemoteWaker::new(&scheduler).map(|waker| {
            let worker = Worker {
                scheduler: Rc::clone(&scheduler),
                waker,
            };
            // Work may come at any time, so having none is no deadlock.
            scheduler.io.add_outside_wait();
            scheduler.stepping(|| serve(&worker));
            scheduler.io.remove_outside_wait();
        });
        // The error hook has had any failure of the loop itself.
        scheduler.close();
        served
    }

    /// Tells debuggers the loop's index in its pool.
    pub(crate) fn set_index(&self, index: usize) {
        self.scheduler.debugger_entry.set_pool_index(index);
    }

    pub(crate) fn has_ready_tasks(&self) -> bool {
        !self.scheduler.ready.is_empty()
    }

    /// Queues the tasks that have been woken. With `may_sleep`, waits if there are none, though any
    /// key that is posted ends that.
    pub(crate) fn poll_events(&self, may_sleep: bool) {
        self.scheduler.remote.has_work.set(!may_sleep);
        self.scheduler.poll_every_source(true);
        self.scheduler.remote.has_work.set(false);
    }

    /// Has a sleep end after `timeout` at the latest.
    pub(crate) fn wake_after(&self, timeout: i64) {
        // A failure shows again in the poll.
        let _ = self.scheduler.io.wake_by(clock::after(timeout));
    }

    #[inline(never)]
    pub(crate) fn run_round(&self) {
        self.scheduler.statistics.count_timed_round();
        self.scheduler.run_round();
    }

    /// Starts the owner's task, and runs it until it first waits. It goes ahead of the ready tasks:
    /// behind a long one, it would be better off on another loop.
    pub(crate) fn start<O: RemoteOwner + 'static>(
        &self,
        mut owner: Box<O>,
    ) -> Result<(), (Error, Box<O>)> {
        let scheduler = &self.scheduler;
        scheduler.ready.set_aside(|| {
            let (function, argument, options) = owner.task();
            // SAFETY: the loop and its root group outlive the remote tasks, by the contract of `with`.
            // The group keeps the `RemoteCancel` until it is left. The owner vouches for the task.
            let (group, spawned) = unsafe {
                let root = Some(scheduler.root().scope_ref());
                let scope = RawScope::new(scheduler.node_ref(), root, None, Kind::Group);
                let group = RawGroup::push(scope, 0, false);
                let spawned = RemoteCancel::new(group.scope_ref()).and_then(|cancel| {
                    (group.spawn(function, argument, options.as_ref())).map(|()| cancel)
                });
                (group, spawned)
            };
            let cancel = match spawned {
                Ok(cancel) => cancel,
                Err(error) => {
                    group.leave();
                    return Err((error, owner));
                }
            };
            group.poll_empty();
            if !owner.started(&cancel.waker) {
                group.cancel();
            }
            let peer = Peer::Owner(owner);
            (group.remote).replace(Some(Box::new(RemoteLink { cancel, peer })));
            self.run_round();
            Ok(())
        })
    }
}

/// Tells the owner of a remote task that it has ended, and frees the task's group.
#[cold]
#[inline(never)]
pub(in crate::runtime) fn end_remote_task(group: NodeRef<'_, RawGroup>, task: &Task) {
    let Some((group, link)) = group.share().zip(group.remote.take()) else {
        return;
    };
    let RemoteLink { cancel, peer } = *link;
    drop(cancel);
    group.leave();
    if let Peer::Owner(owner) = peer {
        owner.ended(task, group.failure.get(), group.scope.is_charged());
    }
}
