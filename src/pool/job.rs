//! A job: a parallel group's task that has not started, and so may still go to any loop. Once it has,
//! the job stays with the task, and tells the group how that ended.

use super::raw_group::RawParallel;
use crate::runtime::{GroupRules, RemoteOwner, RemoteWaker, Task, TaskFn};
use crate::{Error, Options};
use std::ffi::c_void;
use std::sync::Arc;

/// What a task is to run.
#[derive(Clone, Copy)]
pub(crate) struct Work {
    pub(crate) function: TaskFn,
    pub(crate) argument: *mut c_void,
    /// Releases the argument of a task that can never start.
    pub(crate) discard: Option<unsafe fn(*mut c_void)>,
}

pub(super) struct Job {
    work: Work,
    /// Without their name.
    options: Option<Options<'static>>,
    name: Box<str>,
    pub(super) pinned_to: Option<usize>,
    group: Arc<RawParallel>,
    /// Where the group keeps what cancels the task.
    slot: Option<usize>,
    /// Whether its lack of a stack is the group's failure.
    has_failed_group: bool,
}

// SAFETY: whoever spawns vouches that the work, and any memory in the options, may go to another thread.
unsafe impl Send for Job {}

impl Job {
    /// # Safety
    /// As for [`RawParallel::spawn`]. It is submitted only once the group has admitted it.
    pub(super) unsafe fn new(
        group: &Arc<RawParallel>,
        work: Work,
        options: Option<&Options<'_>>,
        pinned_to: Option<usize>,
    ) -> Box<Job> {
        Box::new(Job {
            work,
            options: options.map(|options| Options {
                name: &[],
                ..*options
            }),
            name: options.map_or("", Options::short_name).into(),
            pinned_to,
            group: Arc::clone(group),
            slot: None,
            has_failed_group: false,
        })
    }

    /// The first attempt to start it has failed.
    pub(super) fn found_no_stack(&mut self, error: Error) {
        self.has_failed_group = self.group.fail_first(error);
    }

    /// Ends a job that has never found a stack.
    pub(super) fn give_up(self, error: Error) {
        if let Some(discard) = self.work.discard {
            // SAFETY: the function has not run, and never will.
            unsafe { discard(self.work.argument) };
        }
        if !self.has_failed_group {
            let what = format!("{error} ({})", error.code());
            (self.group).report_task(error, "a task with no stack", &what);
        }
        self.group.task_ended(None, false);
    }
}

// SAFETY: whoever spawns vouches for the work until the group has heard of its end.
unsafe impl RemoteOwner for Job {
    fn task(&self) -> (TaskFn, *mut c_void, Option<Options<'_>>) {
        let options = self.options.map(|options| options.name(&self.name));
        (self.work.function, self.work.argument, options)
    }

    fn started(&mut self, cancel: &RemoteWaker) -> bool {
        self.slot = self.group.state.add_scope(cancel);
        self.slot.is_some()
    }

    fn ended(self: Box<Self>, task: &Task, failure: Option<Error>, was_cut_short: bool) {
        // If the group did not cancel it, its loop has failed. That must not look like success.
        if let Some(error) = failure.or(was_cut_short.then_some(Error::CANCELED)) {
            self.group.task_failed(task, error);
        }
        self.group.task_ended(self.slot, was_cut_short);
    }
}
