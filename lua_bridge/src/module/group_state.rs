//! A group's record, and starting tasks in it: what `group` and `task` share.

use crate::call::job::{self, Spawned};
use crate::call::{Job, ShieldWatch, Wait};
use crate::frame::Frame;
use crate::state::{Error, Result};
use crate::sys;
use std::cell::{Cell, RefCell};
use std::ffi::c_int;
use std::rc::Rc;

#[derive(Default)]
pub(super) struct Group {
    /// Null once joined.
    pub raw: Cell<*mut sys::cw_group>,
    /// That of the call which opened it.
    pub shield_watch: RefCell<Option<Rc<ShieldWatch>>>,
    pub limit: usize,
    pub isolated: bool,
    pub failure: RefCell<Option<Error>>,
}

impl Group {
    /// Keeps the first failure to raise it, and reports later ones. Returns the code for the core.
    pub fn fail(&self, frame: &Frame, error: Error) -> c_int {
        if !error.is_failure() {
            // Also for a closed state, which the core would report as a failure of every task.
            sys::CW_ECANCELED
        } else if self.failure.borrow().is_some() {
            frame.report(&error);
            0
        } else {
            self.failure.replace(Some(error));
            sys::CW_ELUA
        }
    }
}

/// Starts `task` in an open group, or with none, in the background.
pub(super) fn spawn_task(
    frame: &Frame,
    group: Option<&Group>,
    job: Job,
    task: impl FnOnce(&Spawned) -> c_int + 'static,
) -> Result<c_int> {
    let (raw, may_wait) = match group {
        Some(group) => (group.raw.get(), group.limit > 0),
        None if sys::task_id() != 0 => (std::ptr::null_mut(), false),
        None => return Err(frame.misuse("cannot spawn outside a task; use cw.run or cw_lua_await")),
    };
    let watch = group.and_then(|group| group.shield_watch.borrow().clone());
    // SAFETY: the group is open, or null for the root group.
    let start = || unsafe { job::spawn(frame, raw, watch, job, task) };
    // Not `wait`: a loop that spawns without ever waiting must use up its CPU budget.
    frame.check_or_raise(if may_wait {
        frame.as_task(|_| start())?
    } else {
        start()?
    })
}

/// Passes on the error of a task that nobody will join. Returns the code for the core.
pub(super) fn pass_on_failure(group: Option<&Group>, job: &Job, error: Error) -> c_int {
    match group {
        Some(group) if !group.isolated => group.fail(&job.frame(), error),
        // The core would report only a code; this reports the message and the traceback in its place.
        _ => {
            job.frame().report(&error);
            0
        }
    }
}
