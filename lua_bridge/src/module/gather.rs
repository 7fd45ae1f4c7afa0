//! Running a list of functions at once, for all their results or for the first.
//!
//! `cw_gather` and `cw_race` give their tasks stacks that are too small for Lua, so these use a group.

use crate::call::{Job, Wait, job};
use crate::frame::{At, Frame, Function};
use crate::state::{Anchor, Error, Result};
use crate::sys;
use std::cell::{Cell, RefCell};
use std::ffi::c_int;
use std::rc::Rc;

pub(super) const FUNCTIONS: &[Function] =
    &[Function::new("gather", gather), Function::new("race", race)];

#[derive(Default)]
struct Contest {
    /// Whether the first job to end cancels the rest.
    is_race: bool,
    /// Open while any of the jobs runs.
    group: Cell<*mut sys::cw_group>,
    /// The position and the results of each job that has returned, in the order of their ends.
    finished: RefCell<Vec<(i64, Vec<Anchor>)>>,
    failure: RefCell<Option<Error>>,
}

impl Contest {
    fn cancel(&self) {
        // SAFETY: only the jobs and their opener call this, before the join has returned.
        unsafe { sys::cw_group_cancel(self.group.get()) };
    }

    /// Keeps the first failure to raise it, and reports later ones.
    fn fail(&self, frame: &Frame, error: Error) {
        if self.failure.borrow().is_some() {
            frame.report(&error);
        } else if !matches!(error, Error::Cancelled) {
            self.failure.replace(Some(error));
            self.cancel();
        }
    }

    fn run_job(&self, job: &Job, position: i64) -> c_int {
        let result = job.run().and_then(|count| job.anchor_results(count));
        let is_won = self.is_race && !self.finished.borrow().is_empty();
        match result {
            // The winner's values must not be lost to a loser's error.
            Err(error) if is_won => job.frame().report(&error),
            Err(error) => self.fail(&job.frame(), error),
            Ok(results) => {
                self.finished.borrow_mut().push((position, results));
                if self.is_race {
                    self.cancel();
                }
            }
        }
        0
    }

    fn spawn_all(self: &Rc<Self>, frame: &Frame, functions: &[Anchor]) -> Result<()> {
        for (position, function) in (1..).zip(functions) {
            let job = frame.balanced(|| Job::take(frame, frame.push_results(function)?))?;
            let contest = self.clone();
            let task = move || contest.run_job(&job, position);
            // SAFETY: the group is open.
            frame.check_or_raise(unsafe { job::spawn(self.group.get(), task) })?;
        }
        Ok(())
    }

    /// Runs the functions, and returns `finished`. It lacks those that were cancelled.
    fn run(
        self,
        frame: &Frame,
        functions: &[Anchor],
        limit: usize,
    ) -> Result<Vec<(i64, Vec<Anchor>)>> {
        if functions.is_empty() || sys::task_cancelled() {
            // This is a wait even if none of the functions makes one.
            // SAFETY: it takes no arguments.
            frame.wait(|| unsafe { sys::cw_pause() })?;
        }
        let contest = Rc::new(self);
        frame.as_task(|_| {
            // SAFETY: the cell is valid for writing.
            frame
                .check_or_raise(unsafe { sys::cw_group_open(contest.group.as_ptr(), limit, 0) })?;
            if let Err(error) = contest.spawn_all(frame, functions) {
                contest.fail(frame, error);
            }
            // SAFETY: opened above, on this stack.
            Ok(unsafe { sys::cw_group_join(contest.group.get()) })
        })?;
        let resumed = frame.after_wait(0);
        match contest.failure.take() {
            Some(error) => Err(error),
            None => resumed.map(|_| contest.finished.take()),
        }
    }
}

fn functions(frame: &Frame) -> Result<Vec<Anchor>> {
    frame.list(1, |item| {
        frame.callable(item).and_then(|()| frame.anchor(item))
    })
}

fn gather(frame: &Frame) -> Result<c_int> {
    let functions = functions(frame)?;
    frame.optional(2, |frame, options| frame.options(options, &["limit"]))?;
    let limit = frame
        .field(2, "limit", |frame, limit| frame.size(limit))?
        .unwrap_or(0);
    let finished = Contest::default().run(frame, &functions, limit)?;
    if finished.len() < functions.len() {
        return Err(Error::Cancelled);
    }
    let list = frame.push_table()?;
    for (position, results) in &finished {
        frame.set(list, *position, results.first())?;
    }
    frame.push_results(At(list))
}

fn race(frame: &Frame) -> Result<c_int> {
    let functions = functions(frame)?;
    if functions.is_empty() {
        return Err(frame.bad_argument(1, "at least one function expected"));
    }
    let finished = Contest {
        is_race: true,
        ..Contest::default()
    }
    .run(frame, &functions, 0)?;
    let (position, results) = finished.first().ok_or(Error::Cancelled)?;
    frame.push_results((*position, &results[..]))
}
