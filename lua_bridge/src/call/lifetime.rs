//! Attaching the bridge to a Lua state at its first use, and detaching it in `lua_close`.

use super::record::Call;
use super::{require, traceback};
use crate::frame::{Frame, Function};
use crate::state::{LookupError, Result, State};
use crate::sys;
use std::ffi::c_int;
use std::ptr::null_mut;
use std::rc::Rc;

/// Finds the state's record, or makes it. The error is `-ENOMEM`, `CW_ECLOSED` or `CW_ESTATE`.
///
/// # Safety
/// `lua` is a live thread that is not suspended, with `CWL_SPARE` free slots.
pub(crate) unsafe fn attach(lua: *mut sys::lua_State) -> std::result::Result<Rc<State>, c_int> {
    // SAFETY: the caller's promise.
    let state = match unsafe { State::find(lua) } {
        Ok(state) => state,
        // SAFETY: the caller's promise.
        Err(LookupError::Missing) => unsafe { State::create(lua) }.ok_or(-sys::os::ENOMEM)?,
        Err(LookupError::Closed) => return Err(sys::CW_ECLOSED),
        Err(LookupError::OtherCopy) => return Err(sys::CW_ESTATE),
    };
    if state.is_closed() {
        return Err(sys::CW_ECLOSED);
    }
    if state.message_handler.get().is_none() {
        // SAFETY: the caller's promise.
        let frame = unsafe { Frame::new(lua, &state) };
        frame
            .balanced(|| initialize(&frame))
            .map_err(|_| -sys::os::ENOMEM)?;
    }
    Ok(state)
}

/// Does the bridge's part of `lua_close`.
fn close(state: &Rc<State>) {
    if state.is_closed() {
        return;
    }
    state.stop(sys::task_id());
    // From inside Lua this is os.exit, and the calls around it will never end.
    if state.calls.get() > 0 && state.protected_depth.get() == 0 && Call::current(state).is_none() {
        wait_for_calls(state);
    }
}

/// A function of the host's that is waiting will return into Lua, so the memory should last.
fn wait_for_calls(state: &State) {
    const POLL: i64 = 100_000;
    let mut shield = null_mut();
    // SAFETY: the scope is exited by the code that entered it.
    unsafe {
        if sys::cw_task_can_wait() == 0
            && sys::cw_scope_enter(&mut shield, i64::MAX, sys::CW_SHIELD as _) == 0
        {
            while state.calls.get() > 0 && sys::cw_sleep(POLL) == 0 {}
            sys::cw_scope_exit(shield);
        }
    }
}

/// Makes what every call needs. It is repeated after a failure, so the handler comes last.
fn initialize(frame: &Frame) -> Result<()> {
    static DESCRIBE: Function =
        Function::new("__tostring", |frame| frame.push_results("cancelled"));
    static JOIN: Function = Function::new("__concat", |frame| {
        frame.push_results(&[frame.describe(1)?, frame.describe(2)?].concat()[..])
    });
    let state = frame.state();
    if state.cancelled.get().is_none() {
        let (value, metatable) = (frame.push_userdata(0)?, frame.push_table()?);
        frame.set_functions(metatable, [&DESCRIBE, &JOIN])?;
        frame.set(metatable, "__metatable", false)?;
        frame.set_metatable(value, metatable)?;
        state.cancelled.set(Some(frame.pin(value)?));
    }
    require::wrap(frame)?;
    let handler = frame.push(&traceback::MESSAGE_HANDLER)?;
    state.message_handler.set(Some(frame.pin(handler)?));
    Ok(())
}

/// # Safety
/// `link` is a link of ours that Lua is finalizing.
#[unsafe(no_mangle)]
unsafe extern "C" fn cwl_rust_close(link: *mut sys::cwl_link) {
    // SAFETY: the link holds one count of its state, which ends here.
    unsafe {
        if !(*link).state.is_null() {
            let state = Rc::from_raw((*link).state.cast::<State>());
            close(&state);
            (*link).state = std::ptr::null();
        }
    }
}
