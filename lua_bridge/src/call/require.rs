//! Makes tasks take turns at `require`, so that a module whose body waits is loaded once.

use super::invoke::Invoke;
use super::wait::Wait;
use crate::frame::{At, Frame, Function, Nil};
use crate::state::loading::Load;
use crate::state::{Error, Result};
use crate::sys::{self, Owned};
use std::ffi::c_int;
use std::rc::Rc;

/// Wraps the global `require`, once.
pub(crate) fn wrap(frame: &Frame) -> Result<()> {
    static REQUIRE: Function = Function::new("require", require);
    let is_wrapped = &frame.state().loading.is_wrapped;
    frame.balanced(|| {
        let globals = frame.push_globals()?;
        let original = frame.get(globals, "require")?;
        if !is_wrapped.get() && frame.type_of(original) == sys::LUA_TFUNCTION {
            frame.set(
                globals,
                "require",
                At(frame.push_closure(&REQUIRE, original)?),
            )?;
            is_wrapped.set(true);
        }
        Ok(())
    })
}

fn require(frame: &Frame) -> Result<c_int> {
    let (loading, task) = (&frame.state().loading, sys::task_id());
    let Some(name) = frame.copy_string(1).filter(|_| task != 0) else {
        return Ok(sys::CWL_FORWARD);
    };
    while let Some(load) = loading.find(&name) {
        // A cycle of modules is Lua's to deal with, as it would be in one task.
        if loading.depends_on(load.task, task) {
            return Ok(sys::CWL_FORWARD);
        }
        loading.waits_for.borrow_mut().insert(task, load.clone());
        let mut nothing = 0u8;
        // SAFETY: the channel's items are bytes.
        let receive = |raw| unsafe { sys::cw_chan_recv(raw, (&raw mut nothing).cast()) };
        let woken = frame.wait(|| load.finished.with(receive));
        loading.waits_for.borrow_mut().remove(&task);
        if !matches!(woken, Err(Error::Failed(sys::CW_ECLOSED, _))) {
            woken?;
        }
    }
    let loaded = frame.get(frame.push_registry()?, "_LOADED")?;
    if frame.is_true(frame.get(loaded, At(1))?) {
        frame.truncate(0);
        return Ok(sys::CWL_FORWARD);
    }

    // SAFETY: `cw_chan_destroy` frees what `cw_chan_create` makes.
    let finished = unsafe { Owned::new(sys::cw_chan_destroy) };
    let load = Rc::new(Load { task, finished });
    // SAFETY: `out` is valid for writing.
    frame.check_or_raise(unsafe { sys::cw_chan_create(load.finished.out(), 1, 0) })?;
    let original = frame.push_captured()?;
    loading
        .modules
        .borrow_mut()
        .insert(name.clone(), load.clone());
    let outcome = frame.call(original, frame.arguments_from(1));
    loading.modules.borrow_mut().remove(&name);
    load.finished.close();
    // Lua 5.1 and LuaJIT leave a mark that would fail every later attempt.
    if outcome.is_err()
        && let Err(error) = frame.set(loaded, At(1), Nil)
    {
        frame.report(&error);
    }
    outcome
}
