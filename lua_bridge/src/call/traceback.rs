//! The message handler of every protected call. It records each error, with a traceback that is
//! kept apart so that the error's value stays as it was raised.

use super::record::Call;
use crate::frame::{At, Frame, Function};
use crate::state::error::{Error, MAX_REPORT, Raised, Result};
use crate::sys;
use std::cell::RefCell;
use std::ffi::c_int;
use std::rc::Rc;

/// Records each error with its traceback, for `Invoke::call_above`.
pub(crate) static MESSAGE_HANDLER: Function = Function::new("message handler", |frame| {
    let (lua, unwinding) = (frame.lua()?, &frame.state().unwinding);
    // SAFETY: it takes no arguments and may be called anywhere.
    if !unsafe { sys::cwl_has_close_variables() } {
        // No code runs while an error unwinds, so Lua has caught any earlier one: LuaJIT does that
        // with a finalizer's.
        unwinding.borrow_mut().remove(&lua);
    }
    let earlier = unwinding
        .borrow()
        .get(&lua)
        .and_then(|all| all.last().cloned());
    let is_cancellation = frame.is_cancellation(1);
    if let Some(earlier) = earlier
        && (is_cancellation || frame.is_value_of(1, &earlier))
    {
        // A `__close` metamethod was cancelled, or raised the error again: the error goes on.
        return frame.push_error(&earlier).and(Ok(1));
    }
    let value = explain_stray_yield(frame).unwrap_or(1);
    // SAFETY: the thread is valid, and has the spare slots.
    let is_caught = |lua| unsafe { sys::cwl_load_catches(lua) };
    if !is_cancellation && !frame.query(is_caught).unwrap_or(false) {
        // With no memory or stack left, the error still goes on.
        let traceback = frame.retry_after_finalizers(|| frame.balanced(|| of(frame, 1)));
        if let error @ Error::Raised(_) = frame.raised(value, traceback.unwrap_or_default()) {
            unwinding.borrow_mut().entry(lua).or_default().push(error);
        }
    }
    frame.push_results(At(value))
});

/// How each Lua ends its refusal of a yield that has no coroutine of the script's to go to.
const STRAY_YIELDS: &[&str] = &[
    "attempt to yield across a C-call boundary",
    "attempt to yield across C-call boundary",
    "attempt to yield across metamethod/C-call boundary",
    "attempt to yield from outside a coroutine",
];

/// If the error is such a refusal, at the top of a task, pushes one that says what to write instead.
fn explain_stray_yield(frame: &Frame) -> Option<c_int> {
    let text = frame.bytes(1).ok()?;
    let is_stray = STRAY_YIELDS
        .iter()
        .any(|end| text.ends_with(end.as_bytes()))
        && Call::current(frame.state())?.root == frame.lua().ok()?;
    let advice = b" (a task is not a coroutine: to let other tasks run, call cw.pause)";
    is_stray.then(|| frame.push(&[text, advice].concat()[..]).ok())?
}

fn rethrown<'a>(frame: &Frame<'a>) -> &'a RefCell<Option<Rc<Raised>>> {
    Call::current(frame.state()).map_or(&frame.state().rethrown, |call| &call.rethrown)
}

/// The traceback of the error at `index`: from where it was first raised, if the bridge has passed
/// it on since, and otherwise from the running function's caller.
pub(crate) fn of(frame: &Frame, index: c_int) -> Result<Vec<u8>> {
    let rethrown = rethrown(frame).borrow().clone();
    let mut traceback = Vec::new();
    if let Some(first) = rethrown
        && !first.traceback.is_empty()
        && frame.are_same(index, frame.push(&first.value)?)
    {
        traceback.clone_from(&first.traceback);
        // Without a limit, an error that passes along a chain of tasks would cost its square.
        if first.thread == frame.lua()? || traceback.len() > MAX_REPORT {
            return Ok(traceback);
        }
        traceback.extend_from_slice(b"\npassed on by ");
    }
    // SAFETY: it takes no operands.
    let here = frame.protected(|lua| unsafe { sys::cwl_push_traceback(lua, 1) })?;
    traceback.extend(frame.copy_string(here).unwrap_or_default());
    Ok(traceback)
}

/// Pushes the value to raise, and remembers where it came from.
pub(crate) fn rethrow(frame: &Frame, raised: Rc<Raised>) -> Result<()> {
    let value = frame.push(&raised.value)?;
    // An interpreter prints only the calls that it can see, and those of a task are gone by then.
    let uncaught = Call::current(frame.state()).is_none()
        // SAFETY: the thread is valid, and has the spare slots.
        && !frame.query(|lua| unsafe { sys::cwl_script_catches(lua) })?;
    if uncaught && frame.type_of(value) == sys::LUA_TSTRING {
        frame.push(&frame.error_text(&Error::Raised(raised))[..])?;
    } else {
        rethrown(frame).replace(Some(raised));
    }
    Ok(())
}
