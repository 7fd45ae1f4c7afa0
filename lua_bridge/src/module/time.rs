//! `cw.now`, `cw.sleep`, `cw.pause`, `cw.step_wait` and `cw.budget`.

use crate::call::{Wait, interrupt};
use crate::frame::{Frame, Function};
use crate::state::Result;
use crate::state::budget::Setter;
use crate::sys;
use std::ffi::c_int;

pub(super) const FUNCTIONS: &[Function] = &[
    Function::new("budget", budget),
    Function::new("now", now),
    Function::new("pause", pause),
    Function::new("sleep", sleep),
    Function::new("step_wait", step_wait),
];

fn now(frame: &Frame) -> Result<c_int> {
    // SAFETY: it takes no arguments and may be called anywhere.
    frame.push_results(unsafe { sys::cw_now() } as f64 / 1e9)
}

fn sleep(frame: &Frame) -> Result<c_int> {
    let duration = frame.duration(1)?;
    // SAFETY: any duration is valid.
    frame.wait(|| unsafe { sys::cw_sleep(duration) })?;
    frame.push_results(true)
}

fn pause(frame: &Frame) -> Result<c_int> {
    // SAFETY: it takes no arguments.
    frame.wait(|| unsafe { sys::cw_pause() })?;
    frame.push_results(true)
}

fn step_wait(frame: &Frame) -> Result<c_int> {
    // SAFETY: it takes no arguments.
    frame.wait(|| unsafe { sys::cw_step_wait() })?;
    frame.push_results(true)
}

fn budget(frame: &Frame) -> Result<c_int> {
    let limit = frame.duration(1)?;
    if limit <= 0 {
        return Err(frame.bad_argument(1, "the budget must be positive"));
    }
    interrupt::set_budget(frame, Setter::Script, limit)?;
    Ok(0)
}
