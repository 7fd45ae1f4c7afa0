//! The untyped parallel group: a group whose tasks run on a pool's loops.
//!
//! On the opener's loop a plain group is its proxy, so scopes and joins know nothing of threads. The
//! proxy has one member, which lasts as long as the remote tasks do and fails as they have.

use super::group_state::{GroupState, Ticket};
use super::job::{Job, Work};
use super::loop_pool::{LoopPool, PoolHandle, SharedPool, loop_index};
use crate::owner::Owner;
use crate::runtime::{
    Cx, GroupProxy, GroupRules, PT_WAITING, Progress, RawGroup, Reason, RemoteWait, RemoteWaker,
    Task, drain_remote_queue, is_repeating_a_wait, set_awaiting, wait, wait_always,
};
use crate::sync::RawFuture;
use crate::{Error, Options, Result, report_error};
use std::cell::Cell;
use std::ffi::{c_int, c_void};
use std::ptr;
use std::rc::Rc;
use std::sync::Arc;
use std::sync::atomic::{AtomicPtr, Ordering::Relaxed};

pub(crate) struct RawParallel {
    /// First, so that ThreadSanitizer sees every use before the rest is dropped.
    pub(super) state: GroupState<Box<Job>>,
    pub(super) pool: Arc<PoolHandle>,
    pub(super) isolate: bool,
    /// The opener's thread, which alone uses `proxy`. That is null unless the group is open.
    pub(super) owner: Owner,
    proxy: AtomicPtr<RawGroup>,
}

impl GroupProxy for RawParallel {
    fn opened(&self, cancel: &RemoteWaker) {
        self.state.add_scope(cancel);
    }

    fn cancelled(&self) {
        self.state.cancel();
    }

    fn blocked_tasks(&self) -> usize {
        self.state.blocked_jobs()
    }

    fn left(&self) {
        self.proxy.store(ptr::null_mut(), Relaxed);
        self.pool.group_left();
        self.state.tsan_release();
    }
}

impl GroupRules for RawParallel {
    /// A task may learn of it before its own loop does.
    fn is_cancelled(&self) -> bool {
        self.state.is_cancelled()
    }

    fn has_failed(&self) -> bool {
        self.state.failure().is_some()
    }

    fn fail_first(&self, error: Error) -> bool {
        let is_first = !self.isolate && self.state.fail_first(error);
        drain_remote_queue();
        is_first
    }

    fn report_task(&self, error: Error, task: &str, description: &str) {
        let index = loop_index().unwrap_or_default();
        self.report(
            error,
            format!("{task} on loop {index} failed: {description}"),
        );
    }
}

/// The step of the proxy's member. It passes reports on, and ends when the last task has.
unsafe extern "C" fn await_remote_tasks(group: *mut c_void) -> c_int {
    // SAFETY: the proxy keeps the parallel group until its member has ended.
    let group = unsafe { &*group.cast::<RawParallel>() };
    if !is_repeating_a_wait() {
        // Short tasks have often ended before this first step, which then needs no name and no waker.
        if group.state.has_simply_succeeded() && group.pool.is_in_this_process() {
            return 0;
        }
        let _ = crate::set_task_name("parallel group");
    }
    let mut reports = Vec::new();
    set_awaiting(true);
    let waited = wait_always(Reason::Join, RemoteWait::default, |remote, cx| {
        // Opening the group made what a waker needs, so only a fork can make this fail.
        let waker = remote.register_spinning(cx).ok();
        let Some(waker) = waker.filter(|_| group.pool.is_in_this_process()) else {
            return Progress::Done(Err(Error::STATE));
        };
        let status = group.state.poll_status(waker);
        reports = status.reports;
        if !status.is_finished {
            return Progress::ParkUninterruptible;
        }
        if status.was_cut_short {
            cx.task.charge();
        }
        Progress::Done(group.state.failure().map_or(Ok(()), Err))
    });
    reports.iter().for_each(|it| report_error(it.0, &it.1));
    match waited {
        Err(Error::PENDING) => PT_WAITING,
        ended => ended.map_or_else(Error::code, |()| 0),
    }
}

type MakeJob<'a> = &'a dyn Fn(&Arc<RawParallel>) -> Box<Job>;

/// The state of a spawn that waits for room in the group.
struct SpawnWait {
    group: Arc<RawParallel>,
    dependencies: Vec<Arc<RawFuture>>,
    ticket: Cell<Option<Ticket>>,
    remote: RemoteWait,
}

impl SpawnWait {
    /// A stackful spawner leaves its job with the group. A stackless one still owns the job's argument
    /// while its call is pending, so it gets only the place, and submits the job itself. So does one whose
    /// job has dependencies, since blocking a job takes the group's lock.
    fn step<'s>(&'s self, job: MakeJob<'_>, cx: Cx<'s>) -> Progress<()> {
        let (group, dependencies) = (&self.group, &self.dependencies);
        let leaves_job = cx.has_stack() && dependencies.is_empty();
        let waker = match self.remote.register_spinning(cx) {
            Ok(waker) => waker,
            Err(error) => return Progress::Done(Err(error)),
        };
        let Some(ticket) = self.ticket.take() else {
            let mut left = leaves_job.then(|| job(group));
            return Progress::Done(group.state.admit_or_wait(&mut left, waker)).and_then(
                |ticket| {
                    self.ticket.set(ticket);
                    if ticket.is_some() {
                        return Progress::ParkWakeOnCancel;
                    }
                    (left.unwrap_or_else(|| job(group))).submit_after(dependencies);
                    Progress::Done(Ok(()))
                },
            );
        };
        let is_forked = !group.pool.is_in_this_process();
        Progress::Done(
            match (group.state).poll_admission(ticket, is_forked || cx.is_cancelled()) {
                Err(Error::WOULDBLOCK) => {
                    self.ticket.set(Some(ticket));
                    return Progress::ParkWakeOnCancel;
                }
                Ok(()) if leaves_job => Ok(()),
                _ if is_forked => Err(Error::STATE),
                admitted => admitted.map(|()| job(group).submit_after(dependencies)),
            },
        )
    }
}

impl Drop for SpawnWait {
    /// Only a stackless task can walk away from a pending wait.
    fn drop(&mut self) {
        if let Some(ticket) = self.ticket.get()
            && self.group.state.poll_admission(ticket, true).is_ok()
        {
            self.group.task_ended(None, false);
        }
    }
}

impl RawParallel {
    /// Opens a group around the calling task. Its loop has a count of it until it is left.
    pub(crate) fn open(pool: &LoopPool, limit: usize, isolate: bool) -> Result<Arc<RawParallel>> {
        let group = Arc::new(RawParallel {
            state: GroupState::new(limit),
            pool: pool.handle(),
            isolate,
            owner: Owner::current(),
            proxy: AtomicPtr::default(),
        });
        group.pool.group_opened()?;
        // SAFETY: `await_remote_tasks` takes the address of a parallel group.
        let proxy = unsafe { RawGroup::open_proxy(group.clone(), await_remote_tasks) };
        let proxy = proxy.inspect_err(|_| group.pool.group_left())?;
        group.proxy.store(Rc::as_ptr(&proxy).cast_mut(), Relaxed);
        Ok(group)
    }

    /// The plain group that stands for this one, if it is open on the calling thread.
    pub(super) fn proxy(&self) -> Result<Rc<RawGroup>> {
        if !self.owner.is_current() {
            return Err(Error::THREAD);
        }
        // SAFETY: this is its thread, and `left` clears the pointer before the proxy can be freed.
        let proxy = unsafe { self.proxy.load(Relaxed).as_ref() };
        proxy.and_then(RawGroup::share).ok_or(Error::SCOPE)
    }

    /// Queues a task, stackless if it has no `options`. Waits only if the group is full.
    ///
    /// # Safety
    /// If this succeeds, the work may be run on another thread until the group has been left.
    pub(crate) unsafe fn spawn(
        self: &Arc<Self>,
        pinned_to: Option<usize>,
        work: Work,
        options: Option<&Options<'_>>,
    ) -> Result<()> {
        self.check_settings(pinned_to, options)?;
        // SAFETY: by the contract. A job is submitted only if this succeeds.
        let job = |group: &Arc<Self>| unsafe { Job::new(group, work, options, pinned_to) };
        match self.try_admit() {
            Ok(()) => SharedPool::submit(job(self)),
            Err(refusal) => self.wait_to_spawn(refusal, &job, Vec::new())?,
        }
        Ok(())
    }

    /// Like [`spawn`](Self::spawn), for a task that starts once `dependencies` have succeeded. Returns a
    /// future for its end. A call that repeats a wait goes on with the first call's dependencies.
    ///
    /// # Safety
    /// As for `spawn`.
    pub(crate) unsafe fn spawn_after(
        self: &Arc<Self>,
        dependencies: Vec<Arc<RawFuture>>,
        pinned_to: Option<usize>,
        work: Work,
        options: Option<&Options<'_>>,
    ) -> Result<Arc<RawFuture>> {
        self.check_settings(pinned_to, options)?;
        let done = RawFuture::new(None);
        let job = |group: &Arc<Self>| {
            // SAFETY: as in `spawn`.
            let mut job = unsafe { Job::new(group, work, options, pinned_to) };
            job.done = Some(Arc::clone(&done));
            job
        };
        match self.try_admit() {
            Ok(()) => job(self).submit_after(&dependencies),
            Err(refusal) => self.wait_to_spawn(refusal, &job, dependencies)?,
        }
        Ok(done)
    }

    #[inline(always)]
    fn check_settings(
        &self,
        pinned_to: Option<usize>,
        options: Option<&Options<'_>>,
    ) -> Result<()> {
        if pinned_to.is_some_and(|index| index >= self.pool.size()) {
            return Err(Error::INVAL);
        }
        options.map(Options::checked_size).transpose().map(drop)
    }

    #[inline(always)]
    fn try_admit(&self) -> Result<()> {
        match is_repeating_a_wait() {
            true => Err(Error::WOULDBLOCK),
            false if self.pool.is_in_this_process() => self.state.admit(),
            false => Err(Error::STATE),
        }
    }

    /// Waits for room, if its lack is why [`try_admit`](Self::try_admit) refused.
    #[inline(never)]
    fn wait_to_spawn(
        self: &Arc<Self>,
        refusal: Error,
        job: MakeJob<'_>,
        dependencies: Vec<Arc<RawFuture>>,
    ) -> Result<()> {
        let spawned = match refusal {
            Error::WOULDBLOCK => {
                let state = || SpawnWait {
                    group: Arc::clone(self),
                    dependencies,
                    ticket: Cell::new(None),
                    remote: RemoteWait::default(),
                };
                wait(Reason::Spawn, state, |state, cx| state.step(job, cx))
            }
            _ => Err(refusal),
        };
        if spawned == Err(Error::CANCELED) {
            // If the cancellation reaches the caller too, it has cut this call short.
            drain_remote_queue();
            let _ = Task::with_current(|task| task.is_cancelled().then(|| task.charge()));
        }
        spawned
    }

    pub(super) fn task_ended(&self, slot: Option<usize>, was_cut_short: bool) {
        (self.state).end(slot, was_cut_short, SharedPool::submit);
    }

    /// Hands a failure to the opener's error hook, or if that is out of reach to this thread's.
    pub(crate) fn report(&self, error: Error, message: String) {
        let refused = match self.pool.is_in_this_process() {
            true => self.state.report((error, message)),
            false => Some((error, message)),
        };
        refused.inspect(|(error, message)| report_error(*error, message));
    }

    pub(crate) fn cancel(&self) {
        self.state.cancel();
        drain_remote_queue();
    }

    /// Waits for every task, and leaves the group. A join that is refused changes nothing.
    pub(crate) fn join(self: Arc<Self>) -> Result<()> {
        let proxy = self.proxy()?;
        proxy.check_joinable()?;
        // Nothing else can refuse a stackful task. A stackless one has begun once it is pending.
        if Task::require_stackful().is_ok() {
            self.state.begin_join();
        }
        let joined = proxy.join();
        if joined == Err(Error::PENDING) {
            self.state.begin_join();
        }
        let was_left = self.proxy.load(Relaxed).is_null();
        (self.state.failure().filter(|_| was_left)).map_or(joined, Err)
    }
}
