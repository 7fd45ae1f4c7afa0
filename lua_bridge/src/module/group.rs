//! `cw.group` and its methods, and `cw.spawn`, which starts a task in the background.

use super::group_state::{Group, pass_on_failure, spawn_task};
use super::task;
use crate::call::{Invoke, Job, Wait};
use crate::frame::{At, Frame, Function};
use crate::handle::{Handle, Handles};
use crate::state::Result;
use crate::sys;
use std::ffi::c_int;
use std::rc::Rc;

pub(super) const FUNCTIONS: &[Function] = &[
    Function::new("group", group),
    Function::new("spawn", spawn_in_background),
];

impl Handle for Group {
    const NAME: &'static str = "group";
    const METHODS: &'static [Function] = &[
        Function::new("cancel", cancel),
        Function::new("spawn", spawn),
        Function::new("start", |frame| task::start(frame, Some(frame.handle(1)?))),
        Function::new("wait", wait),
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

fn group(frame: &Frame) -> Result<c_int> {
    let has_options = frame.starts_with_options();
    let body = if has_options { 2 } else { 1 };
    frame.callable(body)?;
    let group = Rc::new(if has_options {
        group_of_options(frame, 1)?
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
        frame.check_or_raise(unsafe {
            sys::cw_group_open(group.raw.as_ptr(), group.limit, flags)
        })?;
        group.shield_watch.replace(call.shield_watch().cloned());
        let arguments = (At(object), frame.arguments_from(body + 1));
        let results = call
            .interrupt
            .in_scope(|| frame.call(body, arguments))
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
        None => frame.check_or_raise(joined).and(Ok(results)),
    }
}

fn cancel(frame: &Frame) -> Result<c_int> {
    frame.handle::<Group>(1)?.close();
    Ok(0)
}

fn wait(frame: &Frame) -> Result<c_int> {
    let group = frame.handle::<Group>(1)?;
    // SAFETY: the group is open.
    match frame.as_task(|_| Ok(unsafe { sys::cw_group_wait(group.raw.get()) }))? {
        sys::CW_ESTATE => Err(frame.misuse("a task cannot wait for its own group")),
        status => (frame.after_wait(status)).and_then(|_| frame.push_results(true)),
    }
}

fn spawn(frame: &Frame) -> Result<c_int> {
    let job = Job::of_arguments(frame, 2)?;
    let group = frame.handle::<Group>(1)?;
    let parent = group.clone();
    spawn_task(frame, Some(&group), job, move |task| {
        task.run().map_or_else(
            |error| pass_on_failure(Some(&parent), &task.job, error),
            |_| 0,
        )
    })
    .and(Ok(0))
}

fn spawn_in_background(frame: &Frame) -> Result<c_int> {
    let job = Job::of_arguments(frame, 1)?;
    spawn_task(frame, None, job, |task| {
        task.run()
            .map_or_else(|error| pass_on_failure(None, &task.job, error), |_| 0)
    })
    .and(Ok(0))
}

fn group_of_options(frame: &Frame, options: c_int) -> Result<Group> {
    frame.options(options, &["isolate", "limit"])?;
    Ok(Group {
        limit: frame
            .field(options, "limit", |frame, limit| frame.size(limit))?
            .unwrap_or(0),
        isolated: frame.is_true(frame.get(options, "isolate")?),
        ..Group::default()
    })
}
