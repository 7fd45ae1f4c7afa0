//! Builds the module's table from the other files' functions and constants.

use super::{
    address, channel, cleanup, cooperate, descriptor, event, file, future, gather, group, inspect,
    mutex, process, resource_pool, run, scope, select, semaphore, signals, stream, task, tcp,
    ticker, time, udp, unix,
};
use crate::call::{require, thread_reuse};
use crate::frame::{At, Frame, Function};
use crate::state::Result;
use crate::sys;
use std::ffi::{CStr, c_int};

const PARTS: &[&[Function]] = &[
    address::FUNCTIONS,
    channel::FUNCTIONS,
    cleanup::FUNCTIONS,
    cooperate::FUNCTIONS,
    descriptor::FUNCTIONS,
    event::FUNCTIONS,
    file::FUNCTIONS,
    future::FUNCTIONS,
    gather::FUNCTIONS,
    group::FUNCTIONS,
    inspect::FUNCTIONS,
    tcp::FUNCTIONS,
    mutex::FUNCTIONS,
    process::FUNCTIONS,
    resource_pool::FUNCTIONS,
    run::FUNCTIONS,
    scope::FUNCTIONS,
    select::FUNCTIONS,
    semaphore::FUNCTIONS,
    signals::FUNCTIONS,
    stream::FUNCTIONS,
    task::FUNCTIONS,
    ticker::FUNCTIONS,
    time::FUNCTIONS,
    udp::FUNCTIONS,
    unix::FUNCTIONS,
];

pub(crate) static OPEN: Function = Function::new("require", |frame| push(frame).map(|_| 1));

/// Pushes the module's table.
fn push(frame: &Frame) -> Result<c_int> {
    require::wrap(frame)?;
    if let Some(module) = frame.state().module.get() {
        return frame.push(module);
    }
    let module = frame.push_table()?;
    frame.set_functions(module, PARTS.iter().copied().flatten())?;
    frame.set(module, "CANCELLED", frame.state().cancelled.get())?;
    frame.set(module, "VERSION", env!("CARGO_PKG_VERSION"))?;
    set_codes(frame, module)?;
    for &(name, number) in sys::os::SIGNALS {
        frame.set(module, name, i64::from(number))?;
    }
    frame.state().module.set(Some(frame.pin(module)?));
    Ok(module)
}

/// Codes are positive in Lua, like the `errno` that `io.open` returns. Where the core and the
/// system share a name, the system's code wins: the core's is raised, never returned.
fn set_codes(frame: &Frame, module: c_int) -> Result<()> {
    for code in (4096..4300).chain(1..200) {
        // SAFETY: it returns null, or a static NUL-terminated string.
        if let Some(name) = unsafe {
            sys::cw_error_name(-code)
                .as_ref()
                .map(|c| CStr::from_ptr(c))
        } {
            frame.set(module, name.to_bytes(), i64::from(code))?;
        }
    }
    Ok(())
}

/// Makes `require "coweave"` find this copy of the module.
pub(crate) fn preload(frame: &Frame) -> Result<()> {
    let module = push(frame)?;
    thread_reuse::begin(frame)?;
    let registry = frame.push_registry()?;
    if frame.is_nil(frame.get(registry, "_LOADED")?) {
        frame.set(registry, "_LOADED", At(frame.push_table()?))?;
    }
    let loaded = frame.get(registry, "_LOADED")?;
    frame.set(loaded, "coweave", At(module))?;
    // For a script that empties package.loaded to load its modules afresh.
    let preload = frame.get(frame.get(loaded, "package")?, "preload")?;
    if frame.type_of(preload) == sys::LUA_TTABLE {
        frame.set(preload, "coweave", &OPEN)?;
    }
    Ok(())
}
