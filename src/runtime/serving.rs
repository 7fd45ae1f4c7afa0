//! Running a loop whose tasks come from other threads.

use super::RemoteWaker;
use super::group::RawGroup;
use super::hearing::RemoteCancel;
use super::scheduler::{Scheduler, next_id};
use super::scope::{Kind, RawScope};
use super::task::{Task, TaskFn};
use crate::coro::Options;
use crate::{Error, Result, clock};
use std::cell::Cell;
use std::ffi::c_void;
use std::rc::Rc;

/// Whoever a task from another thread belongs to.
///
/// # Safety
/// The task's function may be called with its argument until [`ended`](Self::ended).
pub(crate) unsafe trait Sponsor {
    /// The task's function and argument, and unless it is stackless its options.
    fn task(&self) -> (TaskFn, *mut c_void, Option<Options<'_>>);

    /// The task is about to start. Posting to `cancel` cancels it. Returns false if it is to start
    /// cancelled.
    fn started(&mut self, cancel: &RemoteWaker) -> bool;

    /// The task has ended, and its stack is free. `was_cut` says whether a wait of its was cancelled.
    fn ended(self: Box<Self>, task: &Task, failure: Option<Error>, was_cut: bool);
}

/// A group of one task, whose opener is on another thread.
#[repr(C)]
struct Visit {
    /// First, so that a group with no opener here is its visit.
    group: RawGroup,
    ties: Cell<Option<(RemoteCancel, Box<dyn Sponsor>)>>,
    server: *const Server,
}

/// The thread's loop, turned by its owner.
pub(crate) struct Server {
    scheduler: *const Scheduler,
    /// Posting to it ends a sleep.
    pub(crate) waker: RemoteWaker,
    /// The last visit to end, which could not be freed from within its own group's code.
    ended: Cell<Option<Rc<Visit>>>,
}

impl Server {
    /// Lends `serve` a new loop, and then cancels and waits for what is left in its root group.
    ///
    /// # Safety
    /// `serve` returns only when every visit has ended.
    pub(crate) unsafe fn with(serve: impl FnOnce(&Server)) -> Result<()> {
        let scheduler = Scheduler::open()?;
        let bell = scheduler
            .start_hearing()
            .and_then(|_| scheduler.reactor.borrow_mut().bell());
        let served = bell.map(|bell| {
            let server = Server {
                scheduler,
                waker: RemoteWaker::new(bell, next_id()),
                ended: Cell::new(None),
            };
            // Work may come at any time, so having none is no deadlock.
            scheduler.external.set(scheduler.external.get() + 1);
            scheduler.stepping(|| serve(&server));
            scheduler.external.set(scheduler.external.get() - 1);
        });
        // SAFETY: it was opened above, and the step is over.
        unsafe { Scheduler::close(scheduler) };
        served
    }

    fn scheduler(&self) -> &Scheduler {
        // SAFETY: `with` closes it only after lending `self` out.
        unsafe { &*self.scheduler }
    }

    pub(crate) fn has_ready_tasks(&self) -> bool {
        self.scheduler().has_ready()
    }

    /// Queues the tasks that have been woken. With `may_sleep`, waits if there are none, though a
    /// ring of any kind ends that.
    pub(crate) fn gather(&self, may_sleep: bool) {
        let scheduler = self.scheduler();
        if let Some(hearing) = scheduler.hearing.get() {
            hearing.has_work.set(!may_sleep);
            scheduler.gather_events(true);
            hearing.has_work.set(false);
        }
    }

    /// Has a sleep end after `timeout` at the latest.
    pub(crate) fn wake_after(&self, timeout: i64) {
        // A failure shows again in the poll.
        let _ = (self.scheduler().reactor.borrow_mut()).wake_by(clock::after(timeout));
    }

    #[inline(never)]
    pub(crate) fn run_round(&self) {
        self.scheduler().run_round();
    }

    /// Starts the sponsor's task, and runs it until it first waits. It goes ahead of the ready
    /// tasks: behind a long one, it would be better off on another loop.
    pub(crate) fn visit<S: Sponsor + 'static>(
        &self,
        mut sponsor: Box<S>,
    ) -> Result<(), (Error, Box<S>)> {
        let scheduler = self.scheduler();
        let root = &scheduler.root().scope;
        let mut scope = RawScope::new(scheduler, None, Kind::Group);
        (scope.parent, scope.depth) = (root, 1);
        scope.cancelled_by.set(root.cancelled_by.get());
        let visit = Rc::new(Visit {
            group: RawGroup::unshared(scope, 0, false),
            ties: Cell::new(None),
            server: self,
        });
        let this = Rc::as_ptr(&visit);
        let (first, last) = (scheduler.first_ready.take(), scheduler.last_ready.take());
        let (function, argument, options) = sponsor.task();
        // SAFETY: the sponsor vouches for the task. The visit stays in place, with a count of its
        // own, until its task has ended; `end_visit` then drops the `RemoteCancel`. Tasks in the
        // queue are alive.
        unsafe {
            let added = RemoteCancel::new(this.cast()).and_then(|cancel| {
                (*this.cast::<RawGroup>()).add(function, argument, options.as_ref())?;
                Ok(cancel)
            });
            let started = match added {
                Ok(cancel) => {
                    root.children.push_back(this.cast());
                    visit.group.poll_empty();
                    if !sponsor.started(&cancel.waker) {
                        visit.group.cancel();
                    }
                    visit.ties.set(Some((cancel, sponsor)));
                    std::mem::forget(visit);
                    self.run_round();
                    Ok(())
                }
                Err(error) => Err((error, sponsor)),
            };
            if let Some(task) = last.as_ref() {
                task.next_ready.set(scheduler.first_ready.replace(first));
                if scheduler.last_ready.get().is_null() {
                    scheduler.last_ready.set(last);
                }
            }
            started
        }
    }
}

/// # Safety
/// `task` is a visit's, and has just been retired.
#[cold]
#[inline(never)]
pub(super) unsafe fn end_visit(task: &Task) {
    // SAFETY: by the contract. This is the count that `visit` kept, and a server outlives its visits.
    let (visit, server) = unsafe {
        let visit = Rc::from_raw(task.group.cast::<Visit>());
        let server = &*visit.server;
        (visit, server)
    };
    let scope = &visit.group.scope;
    scope.sibling.unlink();
    scope.pass_guests_to(&scope.scheduler().root().scope);
    if let Some((cancel, sponsor)) = visit.ties.take() {
        drop(cancel);
        sponsor.ended(task, visit.group.failure.get(), scope.is_charged());
    }
    server.ended.set(Some(visit));
}
