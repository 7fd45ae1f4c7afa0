//! A job: a parallel group's task that has not started, and so may still go to any loop. Once it has,
//! the job stays with the task, and tells the group how that ended.
//!
//! ```text
//!   spawn --+--------------------------------> queued ---> started ---> ended
//!           |                                   ^   |
//!           +--> blocked on its dependencies ---+   +--> never runs: it found no stack, a dependency
//!                                                        failed, or it was cancelled while blocked
//! ```

use super::loop_pool::{PoolHandle, SharedPool};
use super::raw_group::RawParallel;
use crate::countdown::{Blocked, Countdown};
use crate::runtime::{FreeList, GroupRules, RemoteOwner, RemoteWaker, Task, TaskFn, Worker};
use crate::sync::RawFuture;
use crate::{Error, Options, Result};
use std::ffi::c_void;
use std::mem::ManuallyDrop;
use std::sync::Arc;

thread_local! {
    /// It has room only inside [`reusing_records`], and is empty otherwise.
    static FREE_JOBS: ManuallyDrop<FreeList<Job>> = const { ManuallyDrop::new(FreeList::closed()) };
}

/// Runs `body` on a pool's thread, which meanwhile keeps the memory of ended jobs for its next ones.
pub(super) fn reusing_records(worker: &Worker, body: impl FnOnce()) {
    FREE_JOBS.with(|free| {
        free.open(worker.thread());
        body();
        free.close();
    });
}

/// What a task is to run.
#[derive(Clone, Copy)]
pub(crate) struct Work {
    pub(crate) function: TaskFn,
    pub(crate) argument: *mut c_void,
    /// Releases the argument of a task that can never start.
    pub(crate) discard: Option<unsafe extern "C" fn(*mut c_void)>,
}

enum Settings {
    Stackless,
    Default,
    /// The options without their name, and the name.
    Own(Box<(Options<'static>, Box<str>)>),
}

impl Settings {
    #[inline(never)]
    fn own(options: &Options<'_>) -> Settings {
        let nameless = Options {
            name: &[],
            ..*options
        };
        Settings::Own(Box::new((nameless, options.short_name().into())))
    }
}

pub(super) struct Job {
    work: Work,
    settings: Settings,
    pub(super) pinned_to: Option<usize>,
    group: Arc<RawParallel>,
    /// Where the group keeps what cancels the task.
    slot: Option<usize>,
    /// The future that its end completes.
    pub(super) done: Option<Arc<RawFuture>>,
    /// Why it is not to run: a dependency's failure, or the group's cancellation.
    pub(super) unmet: Option<Error>,
    /// Whether its lack of a stack is the group's failure.
    has_failed_group: bool,
}

// SAFETY: whoever spawns vouches that the work, and any memory in the options, may go to another thread.
unsafe impl Send for Job {}

impl Job {
    /// # Safety
    /// As for [`RawParallel::spawn`]. It is submitted only once the group has admitted it.
    #[inline(always)]
    pub(super) unsafe fn new(
        group: &Arc<RawParallel>,
        work: Work,
        options: Option<&Options<'_>>,
        pinned_to: Option<usize>,
    ) -> Box<Job> {
        let settings = match options {
            None => Settings::Stackless,
            Some(options) if options.is_default() => Settings::Default,
            Some(options) => Settings::own(options),
        };
        let job = Job {
            work,
            settings,
            pinned_to,
            group: Arc::clone(group),
            slot: None,
            done: None,
            unmet: None,
            has_failed_group: false,
        };
        Box::write(FREE_JOBS.with(|free| free.take()), job)
    }

    pub(super) fn pool(&self) -> &Arc<PoolHandle> {
        &self.group.pool
    }

    /// Submits the job once each of `dependencies` has succeeded, one has failed, or the group is
    /// cancelled.
    pub(super) fn submit_after(self: Box<Self>, dependencies: &[Arc<RawFuture>]) {
        if dependencies.is_empty() {
            return SharedPool::submit(self);
        }
        let group = Arc::clone(&self.group);
        let countdown = Countdown::new(dependencies.len(), self);
        if group.state.add_blocked(&countdown) {
            (dependencies.iter()).for_each(|future| future.add_dependent(&countdown));
        }
        group.state.tsan_release();
    }

    /// The first attempt to start it has failed.
    pub(super) fn found_no_stack(&mut self, error: Error) {
        self.has_failed_group = self.group.fail_first(error);
    }

    /// Ends a job that has never found a stack.
    pub(super) fn give_up(self: Box<Self>, error: Error) {
        if !self.has_failed_group {
            self.report("a task with no stack", error);
        }
        self.end_without_running(error, false);
    }

    /// Ends a job whose dependencies were not met, because of `error`.
    #[cold]
    pub(super) fn skip(self: Box<Self>, error: Error) {
        let group = &self.group;
        // A task that obeys a cancellation drops its promises.
        let is_cut_short = matches!(error, Error::CANCELED | Error::CLOSED) && group.is_cancelled();
        // However many jobs depend on a failure, it is only one.
        if !is_cut_short && !group.fail_first(error) && group.state.failure() != Some(error) {
            self.report("the dependency of a task", error);
        }
        self.end_without_running(error, is_cut_short);
    }

    fn report(&self, subject: &str, error: Error) {
        let what = format!("{error} ({})", error.code());
        self.group.report_task(error, subject, &what);
    }

    fn end_without_running(self: Box<Self>, error: Error, was_cut_short: bool) {
        if let Some(discard) = self.work.discard {
            // SAFETY: the function has not run, and never will.
            unsafe { discard(self.work.argument) };
        }
        self.end(Err(error), was_cut_short);
    }

    /// The group has dealt with any failure. So its dependents in that group find it cancelled, and
    /// cannot make another failure of this one.
    fn end(self: Box<Self>, outcome: Result<()>, was_cut_short: bool) {
        if let Some(done) = &self.done {
            // A task may have failed the group by a call, with an exception or an error of its own type.
            done.complete_for_job(outcome.and(self.group.state.failure().map_or(Ok(()), Err)));
        }
        self.group.task_ended(self.slot, was_cut_short);
        FREE_JOBS.with(|free| free.give(self));
    }
}

impl Blocked for Job {
    fn unblock(mut self: Box<Self>, outcome: Result<()>) {
        self.unmet = outcome.err();
        SharedPool::submit(self);
    }
}

// SAFETY: whoever spawns vouches for the work until the group has heard of its end.
unsafe impl RemoteOwner for Job {
    #[inline(always)]
    fn task(&self) -> (TaskFn, *mut c_void, Option<Options<'_>>) {
        let options = match &self.settings {
            Settings::Stackless => None,
            Settings::Default => Some(Options::new()),
            Settings::Own(own) => Some(own.0.name(&own.1)),
        };
        (self.work.function, self.work.argument, options)
    }

    fn may_be_cancelled(&self) -> bool {
        self.group.state.may_be_cancelled()
    }

    fn link(&mut self, cancel: &RemoteWaker) -> bool {
        self.slot = self.group.state.add_scope(cancel);
        self.slot.is_some()
    }

    fn succeeded_at_once(self: Box<Self>) {
        self.end(Ok(()), false);
    }

    fn ended(self: Box<Self>, task: &Task, failure: Option<Error>, was_cut_short: bool) {
        // If the group did not cancel it, its loop has failed. That must not look like success.
        let failure = failure.or(was_cut_short.then_some(Error::CANCELED));
        if let Some(error) = failure {
            self.group.task_failed(task, error);
        }
        // A cancelled task may return `CANCELED` without a wait, which is no failure and no success.
        let own = Error::from_code(task.result.get());
        self.end(failure.or(own).map_or(Ok(()), Err), was_cut_short);
    }
}
