//! Runs a Rust function for the shim, and tells the shim what to raise.

use super::record::Call;
use super::{interrupt, traceback};
use crate::frame::{Frame, Function, Nil};
use crate::state::State;
use crate::state::error::{Error, Result, explain};
use crate::sys;
use std::ffi::{c_int, c_void};

/// Whose position goes in front of a message.
#[derive(Clone, Copy)]
pub(crate) enum ErrorLevel {
    RunningFunction = 0,
    Caller = 1,
}

/// Runs `function`, and returns the request for `cwl_finish`.
///
/// # Safety
/// `lua` is running a C function or a hook, and `state` is its state's.
pub(crate) unsafe fn run_function(
    lua: *mut sys::lua_State,
    state: &std::rc::Rc<State>,
    function: &Function,
) -> c_int {
    // SAFETY: the caller's promise.
    let frame = unsafe { Frame::new(lua, state) }.named(function.name);
    finish(
        &frame,
        frame.lua().and_then(|_| (function.run)(&frame)),
        ErrorLevel::Caller,
    )
}

/// The request for `cwl_finish`.
#[inline]
pub(crate) fn finish(frame: &Frame, outcome: Result<c_int>, level: ErrorLevel) -> c_int {
    match outcome {
        Ok(_) if frame.state().is_closed() => exit_closed(frame.state()),
        Ok(count) => {
            assert!(count == sys::CWL_FORWARD || (0..=frame.top()).contains(&count));
            count
        }
        Err(error) => finish_with_error(frame, error, level),
    }
}

#[inline(never)]
fn finish_with_error(frame: &Frame, error: Error, level: ErrorLevel) -> c_int {
    let request = frame.retry_after_finalizers(|| {
        frame.truncate(0);
        frame.lua().and_then(|_| push_failure(frame, &error, level))
    });
    request.unwrap_or_else(|second| {
        if matches!(error, Error::Raised(_)) {
            frame.report(&error);
        }
        match second {
            Error::Closed => exit_closed(frame.state()),
            Error::NoMemory => sys::CWL_RAISE_NO_MEMORY,
            _ => sys::CWL_RAISE_OVERFLOW,
        }
    })
}

/// How a function of a closed state ends. The jump goes to the task's innermost call, so that must be
/// one of this state, with no protected operation, and so no frame of Rust's, in between.
pub(crate) fn exit_closed(state: &std::rc::Rc<State>) -> c_int {
    if state.protected_depth.get() == 0
        && Call::of_closed_state().is_some_and(|call| call.is_of(state))
    {
        sys::CWL_LEAVE_CLOSED
    } else {
        sys::CWL_RAISE_CLOSED
    }
}

/// Pushes what Lua is to get for `error`, and returns the request for `cwl_finish`.
fn push_failure(frame: &Frame, error: &Error, level: ErrorLevel) -> Result<c_int> {
    match error {
        &Error::Failed(code, ref subject) => {
            return frame.push_results((
                Nil,
                &*explain(code, subject.as_deref()),
                -i64::from(code),
            ));
        }
        Error::Misuse(message) => {
            // SAFETY: it takes no operands.
            let position =
                frame.protected(|lua| unsafe { sys::cwl_push_position(lua, level as _) })?;
            let position = frame.copy_string(position).unwrap_or_default();
            frame.push(&[&position, message.as_bytes()].concat()[..])?;
        }
        Error::Raised(raised) => traceback::rethrow(frame, raised.clone())?,
        Error::Cancelled => {
            interrupt::count_cancellation(frame)?;
            // Raised in a `__close` metamethod, it would replace the error that is on its way to
            // a script's `pcall` or `coroutine.wrap`. Then that error is raised again instead.
            let root = Call::current(frame.state()).map_or(std::ptr::null_mut(), |call| call.root);
            // SAFETY: it takes no operands, and the call keeps its root alive.
            let unwound =
                frame.protected(|lua| unsafe { sys::cwl_push_error_being_unwound(lua, root) });
            if !unwound.is_ok_and(|unwound| !frame.is_nil(unwound)) {
                frame.push_error(error)?;
            }
        }
        Error::NoMemory | Error::Closed => return Err(error.clone()),
    }
    Ok(sys::CWL_RAISE)
}

/// # Safety
/// `lua` is running a closure that `Frame::push_closure` made for `function`.
#[unsafe(no_mangle)]
unsafe extern "C" fn cwl_rust_dispatch(lua: *mut sys::lua_State, function: *const c_void) -> c_int {
    // SAFETY: the caller's promise.
    unsafe {
        State::find(lua).map_or(sys::CWL_RAISE_CLOSED, |state| {
            run_function(lua, &state, &*function.cast())
        })
    }
}

/// # Safety
/// `lua` is running the shim's hook.
#[unsafe(no_mangle)]
unsafe extern "C" fn cwl_rust_hook(
    lua: *mut sys::lua_State,
    is_call: bool,
    stepping: bool,
) -> c_int {
    // SAFETY: the caller's promise.
    let Ok(state) = (unsafe { State::find(lua) }) else {
        return 0;
    };
    // SAFETY: the caller's promise.
    let frame = unsafe { Frame::new(lua, &state) };
    finish(
        &frame,
        interrupt::on_event(&frame, is_call, stepping).map(|()| 0),
        ErrorLevel::RunningFunction,
    )
}
