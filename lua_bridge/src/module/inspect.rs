//! Diagnostics for scripts: the task dump, metrics, stall reports and the trace.

use super::signals;
use crate::call::with_descriptor_count;
use crate::frame::{Frame, Function};
use crate::state::{Part, Result};
use crate::sys;
use std::ffi::{CStr, c_char, c_int, c_void};
use std::ptr::null_mut;

pub(super) const FUNCTIONS: &[Function] = &[
    Function::new("dump", dump),
    Function::new("dump_signal", dump_signal),
    Function::new("metrics", metrics),
    Function::new("report_stalls", report_stalls),
    Function::new("task_name", task_name),
    Function::new("trace_export", trace_export),
    Function::new("trace_start", trace_start),
    Function::new("trace_stop", trace_stop),
];

/// About what the core keeps for each turn of a trace.
const TRACE_ENTRY_SIZE: usize = 64;

fn flags(frame: &Frame, index: c_int) -> Result<u32> {
    match frame.optional(index, Frame::bytes)? {
        None | Some(b"text") => Ok(0),
        Some(b"json") => Ok(sys::CW_JSON as u32),
        Some(_) => Err(frame.bad_argument(index, r#""text" or "json" expected"#)),
    }
}

/// Returns the text that a call of the core makes.
///
/// # Safety
/// If `make` succeeds, it stores a string from `malloc`.
unsafe fn return_text(
    frame: &Frame,
    make: impl FnOnce(*mut *mut c_char) -> c_int,
) -> Result<c_int> {
    let mut text = null_mut();
    let made = match make(&raw mut text) {
        // Only an export has this failure.
        sys::CW_ESTATE => Err(frame.misuse("no trace is being kept; call cw.trace_start")),
        status => frame.check_or_raise(status),
    };
    // SAFETY: the caller's promise; after a failure `text` is null.
    unsafe {
        let pushed = made.and_then(|_| frame.push_results(CStr::from_ptr(text).to_bytes()));
        sys::os::free(text);
        pushed
    }
}

fn dump(frame: &Frame) -> Result<c_int> {
    let flags = flags(frame, 1)?;
    // SAFETY: that is what `cw_dump` stores.
    unsafe { return_text(frame, |text| sys::cw_dump(text, flags)) }
}

fn dump_signal(frame: &Frame) -> Result<c_int> {
    frame.require(Part::Signals)?;
    let number = frame.optional(1, signals::number)?.unwrap_or(0);
    let flags = flags(frame, 2)?;
    // SAFETY: any number is valid.
    let set = || match unsafe { sys::cw_dump_signal_set(number, flags) } {
        sys::CW_EINVAL => Err(frame.bad_argument(1, "the signal cannot be caught")),
        status => frame.check(status).and(Ok(0)),
    };
    with_descriptor_count(frame, 0, set).map_err(|error| frame.raise_failure(error))
}

fn metrics(frame: &Frame) -> Result<c_int> {
    // SAFETY: zero is valid for every field.
    let mut now = unsafe { std::mem::zeroed::<sys::cw_metrics>() };
    now.size = size_of_val(&now);
    // SAFETY: its size is set.
    frame.check_or_raise(unsafe { sys::cw_metrics_get(&mut now) })?;
    let table = frame.push_table()?;
    for (name, count) in [
        ("tasks", now.tasks),
        ("ready", now.ready),
        ("waiting_to_send", now.waiting_to_send),
        ("waiting_to_recv", now.waiting_to_recv),
        ("waiting_to_acquire", now.waiting_to_acquire),
        ("waiting_outside", now.waiting_outside),
        ("timers", now.timers),
        ("offload_queue", now.offload_queue),
        ("stacks", now.stacks),
        ("stack_reserved", now.stack_reserved),
        ("stack_resident", now.stack_resident),
    ] {
        frame.set(table, name, count as i64)?;
    }
    frame.set(table, "blocking_calls", now.blocking_calls as i64)?;
    for (name, time) in [
        ("lag", now.lag),
        ("lag_max", now.lag_max),
        ("busy", now.busy),
    ] {
        frame.set(table, name, time as f64 / 1e9)?;
    }
    Ok(1)
}

fn task_name(frame: &Frame) -> Result<c_int> {
    let name = frame.c_string(1)?;
    // SAFETY: it is a string, which is copied.
    frame.check_or_raise(unsafe { sys::cw_task_name_set(name.as_ptr()) })?;
    Ok(0)
}

/// The hook is called outside any task, perhaps after the state is closed, so it runs no Lua.
fn report_stalls(frame: &Frame) -> Result<c_int> {
    unsafe extern "C" fn report(_: *mut c_void, task: u64, name: *const c_char, duration: i64) {
        // SAFETY: the core passes a string.
        let name = unsafe { CStr::from_ptr(name) }.to_string_lossy();
        let milliseconds = duration / 1_000_000;
        let text = format!("task {task} {name:?} held the loop for {milliseconds} ms\0");
        // SAFETY: the text ends in a NUL.
        unsafe { sys::cw_error_report(sys::CW_ETIMEDOUT, text.as_ptr().cast()) };
    }
    let limit = frame.optional(1, Frame::duration)?;
    if limit.is_some_and(i64::is_negative) {
        return Err(frame.bad_argument(1, "the limit is negative"));
    }
    let hook: sys::cw_stall_hook = limit.and(Some(report as _));
    frame
        // SAFETY: the hook needs no context, and the library is never unloaded.
        .check_or_raise(unsafe { sys::cw_stall_hook_set(limit.unwrap_or(0), hook, null_mut()) })?;
    Ok(0)
}

fn trace_start(frame: &Frame) -> Result<c_int> {
    let capacity = frame.integer(1, 1..=u32::MAX.into())?;
    let charge = frame.hold((capacity as usize).saturating_mul(TRACE_ENTRY_SIZE))?;
    // SAFETY: any number is valid.
    frame.check_or_raise(unsafe { sys::cw_trace_start(capacity as usize) })?;
    frame.state().trace_memory.set(Some(charge));
    Ok(0)
}

fn trace_export(frame: &Frame) -> Result<c_int> {
    // SAFETY: that is what `cw_trace_export` stores.
    unsafe { return_text(frame, |text| sys::cw_trace_export(text)) }
}

fn trace_stop(frame: &Frame) -> Result<c_int> {
    frame.state().trace_memory.take();
    // SAFETY: it takes no arguments and may be called anywhere.
    unsafe { sys::cw_trace_stop() };
    Ok(0)
}
