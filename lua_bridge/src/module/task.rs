//! `cw.start`: tasks that can be joined for their results, or cancelled alone.

use super::group_state::{Group, pass_on_failure, spawn_task};
use super::outcome::Outcome;
use crate::call::Job;
use crate::call::job::Spawned;
use crate::frame::{Frame, Function};
use crate::handle::{Handle, Handles};
use crate::state::Result;
use crate::sys;
use std::cell::Cell;
use std::ffi::c_int;
use std::rc::Rc;

pub(super) const FUNCTIONS: &[Function] = &[Function::new("start", |frame| start(frame, None))];

pub(super) struct Task {
    outcome: Rc<Outcome>,
    /// The task's number and its scope, while it runs.
    running: Cell<Option<(u64, *mut sys::cw_scope)>>,
    cancelled: Cell<bool>,
    detached: Cell<bool>,
    ended: Cell<bool>,
}

impl Handle for Task {
    const NAME: &'static str = "task";
    const METHODS: &'static [Function] = &[
        Function::new("cancel", cancel),
        Function::new("detach", detach),
        Function::new("has_ended", |frame| {
            frame.push_results(frame.handle::<Task>(1)?.ended.get())
        }),
        Function::new("join", |frame| joinable(frame, 1)?.receive(frame, true)),
    ];

    fn close(&self) {
        if !self.is_closed() {
            self.cancel();
            self.on_collect();
        }
    }

    /// What a task does must not depend on when the collector runs.
    fn on_collect(&self) {
        self.outcome.discard();
    }

    fn is_closed(&self) -> bool {
        self.outcome.is_discarded()
    }
}

impl Task {
    fn cancel(&self) {
        self.cancelled.set(true);
        if let Some((_, scope)) = self.running.get() {
            // SAFETY: `run` forgets the scope before it is exited.
            unsafe { sys::cw_scope_cancel(scope) };
        }
    }

    /// Returns the code for the core.
    fn run(&self, spawned: &Spawned, group: Option<&Group>) -> c_int {
        let observe = |scope: Option<_>| {
            self.running.set(scope.map(|scope| (sys::task_id(), scope)));
            if self.cancelled.get() {
                self.cancel();
            }
        };
        let job = &spawned.job;
        let result = spawned
            .run_observed(observe)
            .and_then(|count| job.anchor_results(count));
        self.ended.set(true);

        match result {
            Err(error) if error.is_failure() && self.detached.get() => {
                pass_on_failure(group, job, error)
            }
            result => {
                self.outcome.settle(&job.frame(), result);
                0
            }
        }
    }
}

/// `cw.start(f, ...)`, or `group:start(f, ...)`.
pub(super) fn start(frame: &Frame, group: Option<Rc<Group>>) -> Result<c_int> {
    let job = Job::of_arguments(frame, if group.is_some() { 2 } else { 1 })?;
    let task = Rc::new(Task {
        outcome: Outcome::new(frame)?,
        running: Cell::new(None),
        cancelled: Cell::new(false),
        detached: Cell::new(false),
        ended: Cell::new(false),
    });
    // First, so that running out of memory starts no task.
    frame.push_handle::<Task>(task.clone())?;
    let parent = group.clone();
    spawn_task(frame, group.as_deref(), job, move |spawned| {
        task.run(spawned, parent.as_deref())
    })?;
    Ok(1)
}

/// The outcome of the task at `index`, unless the caller would be waiting for itself.
pub(super) fn joinable(frame: &Frame, index: c_int) -> Result<Rc<Outcome>> {
    let task = frame.handle::<Task>(index)?;
    if task
        .running
        .get()
        .is_some_and(|(id, _)| id == sys::task_id())
    {
        return Err(frame.misuse("a task cannot join itself"));
    }
    Ok(task.outcome.clone())
}

fn cancel(frame: &Frame) -> Result<c_int> {
    frame.handle::<Task>(1)?.cancel();
    frame.push_results(true)
}

fn detach(frame: &Frame) -> Result<c_int> {
    let task = frame.handle::<Task>(1)?;
    task.detached.set(true);
    task.on_collect();
    frame.push_results(true)
}
