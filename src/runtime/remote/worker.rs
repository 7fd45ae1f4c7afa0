//! The loop of a pool's thread, which runs tasks that belong to groups on other threads.
//!
//! Each such *remote task* is the one member of a local group that has no opener. So it has a scope to
//! be cancelled through, and ends as any task does.
//!
//! Many tasks end in their first turn, and nothing could have cancelled them meanwhile. So a task is
//! *linked* to its owner, which lets the owner cancel it, only when it first waits, asks whether it is
//! cancelled, or fails. One that needs no link leaves its group as it found it, for the next task.

use super::waker::RemoteCancel;
use super::{Peer, RemoteLink, RemoteWaker};
use crate::coro::{Options, Thread};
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
/// The task's function may be called with its argument until its owner is told that it has ended.
pub(crate) unsafe trait RemoteOwner {
    /// The task's function and argument, and unless it is stackless its options.
    fn task(&self) -> (TaskFn, *mut c_void, Option<Options<'_>>);

    /// Whether the task may have to start cancelled.
    fn may_be_cancelled(&self) -> bool;

    /// From now on, posting to `cancel` cancels the task. Returns false if it is to be cancelled now.
    fn link(&mut self, cancel: &RemoteWaker) -> bool;

    /// In place of [`ended`](Self::ended), for a task that has succeeded and was never linked.
    fn succeeded_at_once(self: Box<Self>);

    /// The task has ended, and its stack is free. `was_cut` says whether a wait of its was cancelled.
    fn ended(self: Box<Self>, task: &Task, failure: Option<Error>, was_cut: bool);
}

/// A remote task in its first turn that is not linked to its owner.
pub(super) struct Unlinked {
    group: Rc<RawGroup>,
    owner: Box<dyn RemoteOwner>,
}

impl Unlinked {
    #[inline(never)]
    pub(super) fn link(self) {
        let Unlinked { group, mut owner } = self;
        // SAFETY: the group keeps it until it is left.
        let cancel = unsafe { RemoteCancel::on_pool(group.scope_ref()) };
        let is_cancelled = !owner.link(&cancel.waker);
        let peer = Peer::Owner(owner);
        (group.remote).replace(Some(Box::new(RemoteLink { cancel, peer })));
        if is_cancelled {
            group.cancel();
        }
    }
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
            (scheduler.remote.spare_group.take()).inspect(RawGroup::leave);
        });
        // The error hook has had any failure of the loop itself.
        scheduler.close();
        served
    }

    /// Tells debuggers the loop's index in its pool.
    pub(crate) fn set_index(&self, index: usize) {
        self.scheduler.debugger_entry.set_pool_index(index);
    }

    pub(crate) fn thread(&self) -> &Thread {
        self.scheduler.thread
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

    pub(crate) fn run_round(&self) {
        self.scheduler.statistics.count_timed_round();
        self.scheduler.run_round();
    }

    /// Starts the owner's task, and runs it until it first waits. It goes ahead of the ready tasks:
    /// behind a long one, it would be better off on another loop.
    pub(crate) fn start<O: RemoteOwner + 'static>(
        &self,
        owner: Box<O>,
    ) -> Result<(), (Error, Box<O>)> {
        let remote = &self.scheduler.remote;
        self.scheduler.ready.set_aside(|| {
            let ((function, argument, options), group) = (owner.task(), self.new_group());
            // SAFETY: the owner vouches for the task.
            if let Err(error) = unsafe { group.spawn(function, argument, options.as_ref()) } {
                group.leave();
                return Err((error, owner));
            }
            group.poll_empty();
            match owner.may_be_cancelled() {
                true => Unlinked { group, owner }.link(),
                false => remote.unlinked.set(Some(Unlinked { group, owner })),
            }
            self.run_round();
            remote.link_running_task();
            Ok(())
        })
    }

    /// An empty group inside the root group.
    #[inline(always)]
    fn new_group(&self) -> Rc<RawGroup> {
        let (scheduler, root) = (&self.scheduler, self.scheduler.root().scope_ref());
        // SAFETY: the loop and its root group outlive the remote tasks, by the contract of `with`. A
        // spare group has been popped from the root, and keeps itself in place until it is left.
        unsafe {
            match scheduler.remote.spare_group.take() {
                Some(spare) if root.is_undisturbed() => {
                    spare.scope_ref().push();
                    spare
                }
                unfit => {
                    unfit.inspect(RawGroup::leave);
                    let scope = RawScope::new(scheduler.node_ref(), Some(root), None, Kind::Group);
                    RawGroup::push(scope, 0, false)
                }
            }
        }
    }
}

/// Tells the owner of a remote task that it has ended, and frees the task's group or keeps it as the spare.
#[inline(never)]
pub(in crate::runtime) fn end_remote_task(group: NodeRef<'_, RawGroup>, task: &Task) {
    let remote = &task.scheduler().remote;
    // A task in its first turn is alone in its round, so an unlinked one is this one.
    match remote.unlinked.take() {
        // A failure would have cancelled the group.
        Some(Unlinked { group, owner }) if group.scope.is_undisturbed() => {
            let _ = group.scope.pop();
            remote.spare_group.set(Some(group));
            return owner.succeeded_at_once();
        }
        unlinked => _ = unlinked.map(Unlinked::link),
    }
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
