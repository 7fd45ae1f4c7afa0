//! `cw.gather` and `cw.race`: running a list of functions at once, for all results or for the first.
//!
//! The rules are those of the core's `cw_batch_run`. This file spawns the jobs, on stacks of Lua's
//! size, and keeps their values and errors.

use crate::call::job::{self, Spawned};
use crate::call::{Call, Job, Wait};
use crate::frame::{At, Frame, Function};
use crate::state::{Anchor, Error, Result};
use crate::sys;
use std::cell::{Cell, RefCell};
use std::ffi::{c_int, c_void};
use std::rc::Rc;

pub(super) const FUNCTIONS: &[Function] =
    &[Function::new("gather", gather), Function::new("race", race)];

/// What the jobs' tasks share with the caller.
struct Batch {
    /// Set by the core while any of the jobs runs.
    raw: Cell<*mut sys::cw_batch>,
    /// How each job ended, until the caller takes it. A failure that was reported is left out.
    results: RefCell<Vec<Option<Result<Vec<Anchor>>>>>,
}

impl Batch {
    /// The body of a job's task. Returns the code for the core.
    fn run_job(&self, task: &Spawned, index: usize) -> c_int {
        let job = &task.job;
        let result = task.run().and_then(|count| job.anchor_results(count));
        let code = result.as_ref().map_or_else(Error::code, |_| 0);
        // SAFETY: the batch lasts until its tasks have ended, and this is the task of that job.
        let status = unsafe { sys::cw_batch_job_end(self.raw.get(), index, code) };
        match result {
            Err(too_late) if status == 0 => job.frame().report(&too_late),
            result => self.results.borrow_mut()[index] = Some(result),
        }
        status
    }
}

/// What `spawn_job` gets from the caller, through the core.
struct Spawner<'a> {
    frame: &'a Frame<'a>,
    functions: &'a [Anchor],
    batch: Rc<Batch>,
    /// Why the latest job could not be spawned.
    error: Cell<Option<Error>>,
}

impl Spawner<'_> {
    /// # Safety
    /// `group` is open.
    unsafe fn spawn(&self, group: *mut sys::cw_group, index: usize) -> Result<c_int> {
        let (frame, batch) = (self.frame, self.batch.clone());
        let job =
            frame.balanced(|| Job::take(frame, frame.push_results(&self.functions[index])?))?;
        let watch = Call::current(frame.state()).and_then(|call| call.shield_watch().cloned());
        let body = move |task: &Spawned| batch.run_job(task, index);
        // SAFETY: the caller's promise, and the running call opened the group.
        frame.check_or_raise(unsafe { job::spawn(frame, group, watch, job, body) }?)
    }
}

unsafe extern "C" fn spawn_job(
    spawner: *mut c_void,
    group: *mut sys::cw_group,
    index: usize,
) -> c_int {
    // SAFETY: `run` lends it for as long as the core may call this.
    let spawner = unsafe { &*spawner.cast::<Spawner>() };
    // SAFETY: the core passes the batch's group.
    unsafe { spawner.spawn(group, index) }.unwrap_or_else(|error| {
        let code = error.code();
        spawner.error.set(Some(error));
        code
    })
}

/// Runs the functions. Returns the results of each that returned, and the index of a race's winner.
fn run(
    frame: &Frame,
    functions: &[Anchor],
    limit: usize,
    flags: u32,
) -> Result<(Vec<Vec<Anchor>>, usize)> {
    if functions.is_empty() || sys::task_cancelled() {
        // This is a wait even if none of the functions makes one.
        // SAFETY: it takes no arguments.
        frame.wait(|| unsafe { sys::cw_pause() })?;
    }
    let batch = Rc::new(Batch {
        raw: Cell::default(),
        results: RefCell::new(functions.iter().map(|_| None).collect()),
    });
    let spawner = Spawner {
        frame,
        functions,
        batch: batch.clone(),
        error: Cell::new(None),
    };
    let (count, argument, mut first) = (functions.len(), (&raw const spawner).cast_mut().cast(), 0);
    // SAFETY: the pointers outlive the call, and every task ends with `cw_batch_job_end`.
    let status = frame.as_task(|_| unsafe {
        Ok(sys::cw_batch_run(
            batch.raw.as_ptr(),
            count,
            limit,
            flags,
            Some(spawn_job),
            argument,
            &mut first,
        ))
    })?;
    let resumed = frame.after_wait(status);

    // Besides the job that decided the result, a spawn may have failed.
    let results = batch.results.take();
    let failures = results
        .iter()
        .filter_map(|result| result.as_ref()?.as_ref().err().cloned());
    let mut failures = failures
        .chain(spawner.error.take())
        .filter(Error::is_failure);
    let raised = if status == 0 { None } else { failures.next() };
    failures.for_each(|other| frame.report(&other));
    if let Some(error) = raised {
        return Err(error);
    }
    resumed.map_err(|error| frame.raise_failure(error))?;
    let values = results
        .into_iter()
        .map(|result| result.and_then(Result::ok).unwrap_or_default());
    Ok((values.collect(), first))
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
    let (results, _) = run(frame, &functions, limit, 0)?;
    let list = frame.push_table()?;
    for (position, values) in (1i64..).zip(&results) {
        frame.set(list, position, values.first())?;
    }
    frame.push_results(At(list))
}

fn race(frame: &Frame) -> Result<c_int> {
    let functions = functions(frame)?;
    if functions.is_empty() {
        return Err(frame.bad_argument(1, "at least one function expected"));
    }
    let (results, winner) = run(frame, &functions, 0, sys::CW_BATCH_RACE as u32)?;
    frame.push_results((winner as i64 + 1, &results[winner][..]))
}
