//! Running Lua for a host: what `cw_lua_await` and the Rust API share.

use super::invoke::Invoke;
use super::job::Job;
use crate::frame::{Frame, Function};
use crate::state::{Error, Result};
use crate::sys;
use std::ffi::c_int;

/// Takes all that the frame pushed, `count` values: a function and its arguments. Calls it, and
/// returns the finished job and the number of results on its thread. The native stack must be of
/// Lua's size.
pub(crate) fn run(frame: &Frame, count: c_int) -> Result<(Job, c_int)> {
    if sys::task_cancelled() {
        frame.truncate(0);
        // An await is a wait, so the scope must learn that it cut one short. Only a real wait can
        // tell the core so.
        // SAFETY: it takes no arguments.
        unsafe { sys::cw_pause() };
        return Err(Error::Cancelled);
    }
    let job = Job::take(frame, count).inspect_err(|_| frame.truncate(0))?;
    let results = job.run()?;
    Ok((job, results))
}

/// `(coroutine, ...) -> whether it yielded, values...`
pub(crate) static RESUME: Function = Function::new("resume", |frame| {
    // SAFETY: it takes no operands.
    let resume = frame.protected(|lua| unsafe { sys::cwl_push_resumer(lua) })?;
    let count = frame.call(resume, frame.arguments_from(1))?;
    let first = frame.top() - count + 1;
    if frame.is_nil(first) {
        let error = frame.raised(first + 2, frame.copy_string(first + 1).unwrap_or_default());
        return Err(match count {
            4 => frame.after_cleanup(error, frame.raised(first + 3, Vec::new())),
            _ => error,
        });
    }
    Ok(count)
});
