//! A task that has not started, and so may still go to any loop.

use super::raw_group::RawParallel;
use crate::runtime::{RemoteWaker, Sponsor, Task, TaskFn};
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
    group: Arc<RawParallel>,
    seat: Option<usize>,
}

// SAFETY: whoever spawns vouches that the work, and any memory in the options, may go to another thread.
unsafe impl Send for Job {}

impl Job {
    /// # Safety
    /// As for [`RawParallel::spawn`]. The group has admitted the task.
    pub(super) unsafe fn new(
        group: &Arc<RawParallel>,
        work: Work,
        options: Option<&Options<'_>>,
    ) -> Box<Job> {
        Box::new(Job {
            work,
            options: options.map(|options| Options {
                name: &[],
                ..*options
            }),
            name: options.map_or("", Options::short_name).into(),
            group: Arc::clone(group),
            seat: None,
        })
    }

    pub(super) fn fail_to_start(&self, error: Error) {
        if !self.group.isolate {
            self.group.roster.cancel(Some(error));
        }
    }

    pub(super) fn discard(self, error: Error) {
        if let Some(discard) = self.work.discard {
            // SAFETY: the function has not run, and never will.
            unsafe { discard(self.work.argument) };
        }
        self.group.fail(error, &|| "a task with no stack".into());
        self.group.task_ended(None, false);
    }
}

// SAFETY: whoever spawns vouches for the work until the group has heard of its end.
unsafe impl Sponsor for Job {
    fn task(&self) -> (TaskFn, *mut c_void, Option<Options<'_>>) {
        let options = self.options.map(|options| options.name(&self.name));
        (self.work.function, self.work.argument, options)
    }

    fn started(&mut self, cancel: &RemoteWaker) -> bool {
        self.seat = self.group.roster.seat(cancel);
        self.seat.is_some()
    }

    fn ended(self: Box<Self>, task: &Task, failure: Option<Error>, was_cut: bool) {
        failure.inspect(|&error| self.group.fail(error, &|| task.label()));
        self.group.task_ended(self.seat, was_cut);
    }
}
