//! Groups, and tasks in the background.

use crate::error::{Error, Result};
use crate::frame::{At, Frame, Function};
use crate::handle::Handle;
use crate::job::{self, Job};
use crate::sys;
use std::cell::{Cell, RefCell};
use std::ffi::c_int;
use std::rc::Rc;

pub(super) const FUNCTIONS: &[Function] = &[
    Function::new("group", group),
    Function::new("spawn", spawn_in_background),
];

#[derive(Default)]
pub(crate) struct Group {
    /// Null once joined.
    raw: Cell<*mut sys::cw_group>,
    limit: usize,
    isolated: bool,
    failure: RefCell<Option<Error>>,
}

impl Handle for Group {
    const NAME: &'static str = "group";
    const METHODS: &'static [Function] = &[
        Function::new("cancel", cancel),
        Function::new("spawn", spawn),
        Function::new("start", |frame| super::task::start(frame, true)),
    ];

    /// Only `cw.group` joins, so the most that closing can do is cancel.
    fn close(&self) {
        if !self.is_closed() {
            // SAFETY: the group is open.
            unsafe { sys::cw_group_cancel(self.raw.get()) };
        }
    }

    fn is_closed(&self) -> bool {
        self.raw.get().is_null()
    }
}

impl Group {
    fn with_options(frame: &Frame, options: c_int) -> Result<Group> {
        frame.options(options, &["isolate", "limit"])?;
        Ok(Group {
            limit: frame
                .field(options, "limit", |frame, limit| frame.size(limit))?
                .unwrap_or(0),
            isolated: frame.is_true(frame.get(options, "isolate")?),
            ..Group::default()
        })
    }

    /// Keeps the first failure to raise it, and reports later ones. Returns the code for the core.
    fn fail(&self, frame: &Frame, error: Error) -> c_int {
        if !error.is_failure() {
            error.code()
        } else if self.failure.borrow().is_some() {
            frame.report(&error);
            0
        } else {
            self.failure.replace(Some(error));
            sys::CW_ELUA
        }
    }
}

fn group(frame: &Frame) -> Result<c_int> {
    let has_options = frame.starts_with_options();
    let body = if has_options { 2 } else { 1 };
    frame.callable(body)?;
    let group = Rc::new(if has_options {
        Group::with_options(frame, 1)?
    } else {
        Group::default()
    });
    let object = frame.push_handle::<Group>(group.clone())?;

    let (results, joined) = frame.as_task(|call| {
        let flags = if group.isolated {
            sys::CW_ISOLATE as u32
        } else {
            0
        };
        // SAFETY: the cell is valid for writing.
        frame.insist(unsafe { sys::cw_group_open(group.raw.as_ptr(), group.limit, flags) })?;
        let arguments = (At(object), frame.arguments_from(body + 1));
        let results = call
            .interrupt
            .aside(|| frame.call(body, arguments))
            .unwrap_or_else(|error| {
                group.fail(frame, error);
                group.close();
                0
            });
        // SAFETY: opened above, on this stack. Children may use it until the join returns.
        let joined = unsafe { sys::cw_group_join(group.raw.get()) };
        group.raw.take();
        Ok((results, joined))
    })?;
    match group.failure.take() {
        Some(error) => Err(error),
        None => frame.insist(joined).and(Ok(results)),
    }
}

fn cancel(frame: &Frame) -> Result<c_int> {
    frame.handle::<Group>(1)?.close();
    Ok(0)
}

fn spawn(frame: &Frame) -> Result<c_int> {
    let job = Job::of_arguments(frame, 2)?;
    let group = frame.handle::<Group>(1)?;
    let parent = group.clone();
    let task = move || {
        job.run()
            .map_or_else(|error| failed(Some(&parent), &job, error), |_| 0)
    };
    launch(frame, Some(&group), task).and(Ok(0))
}

fn spawn_in_background(frame: &Frame) -> Result<c_int> {
    let job = Job::of_arguments(frame, 1)?;
    let task = move || {
        job.run()
            .map_or_else(|error| failed(None, &job, error), |_| 0)
    };
    launch(frame, None, task).and(Ok(0))
}

/// Starts `task` in an open group, or with none, in the background.
pub(super) fn launch(
    frame: &Frame,
    group: Option<&Group>,
    task: impl FnOnce() -> c_int + 'static,
) -> Result<c_int> {
    let (raw, may_wait) = match group {
        Some(group) => (group.raw.get(), group.limit > 0),
        None if sys::task_id() != 0 => (std::ptr::null_mut(), false),
        None => return Err(frame.misuse("cannot spawn outside a task; use cw.run or cw_lua_await")),
    };
    // SAFETY: the group is open, or null for the root group.
    let start = || unsafe { job::spawn(raw, task) };
    // Not `wait`: a loop that spawns without ever waiting must use up its CPU budget.
    frame.insist(if may_wait {
        frame.as_task(|_| Ok(start()))?
    } else {
        start()
    })
}

/// Passes on the error of a task that nobody will join. Returns the code for the core.
pub(super) fn failed(group: Option<&Group>, job: &Job, error: Error) -> c_int {
    match group {
        Some(group) if !group.isolated => group.fail(&job.frame(), error),
        // The core would report only a code; this reports the message and the traceback in its place.
        _ => {
            job.frame().report(&error);
            0
        }
    }
}
