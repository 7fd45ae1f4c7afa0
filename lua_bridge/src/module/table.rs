//! Builds the module's table from the other files' functions and constants.

use super::{
    address, channel, cleanup, connection_pool, cooperate, descriptor, event, file, future, gather,
    group, inspect, mutex, process, resource_pool, run, rwlock, scope, scripts, select, semaphore,
    signals, stream_methods, task, tcp, ticker, time, udp, unix,
};
use crate::call::{require, thread_reuse};
use crate::frame::{At, Frame, Function};
use crate::state::{Part, Result};
use crate::sys;
use std::ffi::{CStr, c_int};
use std::sync::LazyLock;

/// Each file's functions, with the part that they belong to. `None` is for those that reach nothing
/// outside the state, which every script has.
const FILES: &[(&[Function], Option<Part>)] = &[
    (address::FUNCTIONS, Some(Part::Network)),
    (channel::FUNCTIONS, None),
    (cleanup::FUNCTIONS, None),
    (connection_pool::FUNCTIONS, None),
    (cooperate::FUNCTIONS, Some(Part::Cooperate)),
    (descriptor::FUNCTIONS, Some(Part::Descriptors)),
    (event::FUNCTIONS, None),
    (file::FUNCTIONS, Some(Part::Files)),
    (super::path::FUNCTIONS, Some(Part::Files)),
    (future::FUNCTIONS, None),
    (gather::FUNCTIONS, None),
    (group::FUNCTIONS, None),
    (inspect::FUNCTIONS, Some(Part::Diagnostics)),
    (tcp::FUNCTIONS, Some(Part::Network)),
    (mutex::FUNCTIONS, None),
    (process::FUNCTIONS, Some(Part::Processes)),
    (resource_pool::FUNCTIONS, None),
    (run::FUNCTIONS, None),
    (rwlock::FUNCTIONS, None),
    (scope::FUNCTIONS, None),
    (select::FUNCTIONS, None),
    (semaphore::FUNCTIONS, None),
    (signals::FUNCTIONS, Some(Part::Signals)),
    (stream_methods::FUNCTIONS, None),
    (task::FUNCTIONS, None),
    (ticker::FUNCTIONS, None),
    (time::FUNCTIONS, None),
    (udp::FUNCTIONS, Some(Part::Network)),
    (unix::FUNCTIONS, Some(Part::UnixSockets)),
];

/// The functions that belong to another part than the rest of their file.
const EXCEPTIONS: &[(&str, Option<Part>)] = &[
    ("listener_adopt", Some(Part::Descriptors)),
    ("pipe", None),
    ("stream_adopt", Some(Part::Descriptors)),
    ("stream_pair", None),
    ("stream_pair_in_memory", None),
    ("task_name", None),
    ("udp_adopt", Some(Part::Descriptors)),
];

/// Every function of the module, with its part.
fn functions() -> impl Iterator<Item = (&'static Function, Option<Part>)> {
    FILES.iter().flat_map(|&(functions, part)| {
        functions.iter().map(move |function| {
            let exception = EXCEPTIONS.iter().find(|it| it.0 == function.name);
            (function, exception.map_or(part, |it| it.1))
        })
    })
}

/// Stands in for a function of a part, whose position in `functions` it has captured. It asks at
/// each call, so that a script gains nothing by keeping the function.
static IF_ALLOWED: Function = Function::new("coweave", |frame| {
    static ALL: LazyLock<Vec<(&Function, Option<Part>)>> = LazyLock::new(|| functions().collect());
    let position = frame.balanced(|| frame.push_captured().map(|at| frame.to_integer(at)))?;
    let Some(&(function, Some(part))) = position.and_then(|at| ALL.get(at as usize)) else {
        return Err(frame.misuse("the function's upvalue was changed"));
    };
    let frame = frame.owning(0).named(function.name);
    frame.require(part)?;
    (function.run)(&frame)
});

/// The loader of `coweave`, and of a module that is written in Lua if it is given the name of one.
pub(crate) static OPEN: Function = Function::new("require", |frame| {
    push(frame)?;
    Ok(scripts::open(frame)?.unwrap_or(1))
});

/// Pushes the module's table.
fn push(frame: &Frame) -> Result<c_int> {
    require::wrap(frame)?;
    if let Some(module) = frame.state().module.get() {
        return frame.push(module);
    }
    if !frame.state().is_preloaded.get() {
        thread_reuse::begin_if_unnoticed(frame)?;
    }
    scripts::register(frame)?;
    let module = frame.push_table()?;
    for (position, (function, part)) in (0i64..).zip(functions()) {
        frame.balanced(|| {
            let value = match part {
                Some(_) => frame.push_closure(&IF_ALLOWED, frame.push(position)?),
                None => frame.push(function),
            };
            frame.set(module, function.name, At(value?))
        })?;
    }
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
    frame.state().is_preloaded.set(true);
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
