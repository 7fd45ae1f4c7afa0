//! Stopping Lua code that will not stop: a busy loop, or one that keeps catching its cancellation.
//!
//! `pcall` catches any error, so one is raised again from a debug hook each time that an older frame
//! gets control back. Calls that begin while the error is on its way are clean-up (`<close>`
//! handlers, `cw.with`), and run undisturbed.

use super::ctrl_c;
use super::interrupt_state::Reason;
use super::record::Call;
use crate::frame::Frame;
use crate::state::budget::Setter;
use crate::state::{Error, Result};
use crate::sys;
use std::ffi::c_int;

/// How often code may catch one cancellation and wait again. Clean-up that tries a few things,
/// each under `pcall`, stays below it.
const MAX_CATCHES: u32 = 32;

pub(crate) fn set_budget(frame: &Frame, setter: Setter, nanoseconds: i64) -> Result<()> {
    frame.refuse_in_finalizer()?;
    let budget = &frame.state().budget;
    let limit = (nanoseconds != i64::MAX).then_some(nanoseconds);
    budget.set(setter, limit);
    if limit.is_some() {
        // SAFETY: the thread is valid, and not in a finalizer, where LuaJIT would raise.
        unsafe { sys::cwl_compiler_stop(frame.lua()?) };
    }
    apply_budget(frame)
}

/// Whether running code must be checked now and then: for its budget, or after Ctrl-C.
fn needs_ticks(frame: &Frame) -> bool {
    frame.state().budget.limit().is_some() || frame.state().ctrl_c.has_arrived()
}

/// Puts the thread, and the coroutines that it will create, under the budget if there is one.
pub(crate) fn apply_budget(frame: &Frame) -> Result<()> {
    if needs_ticks(frame) {
        // SAFETY: the thread is valid.
        unsafe { sys::cwl_hook_budget(frame.lua()?) };
    }
    Ok(())
}

/// Sets the hook again for a call that is being interrupted.
#[inline]
pub(super) fn after_wait(frame: &Frame) -> Result<()> {
    match Call::current(frame.state()) {
        // LuaJIT has one hook for all threads, and another task may have changed it.
        Some(call) if call.interrupt.forced.get().is_some() => hook_steps(frame, call),
        _ => Ok(()),
    }
}

/// A nested await that exceeds the budget stops the code that made it too.
pub(crate) fn after_call(call: &Call) {
    if let (Some(Reason::OverBudget), Some(parent)) = (call.interrupt.forced.get(), call.parent()) {
        parent.interrupt.begin(Reason::OverBudget);
    }
}

/// Notes that a cancellation is being raised, and forces it through once that has happened too often.
pub(super) fn count_cancellation(frame: &Frame) -> Result<()> {
    let Some(call) = Call::current(frame.state()) else {
        return Ok(());
    };
    let interrupt = &call.interrupt;
    let count = &interrupt.cancellations;
    count.set(count.get().wrapping_add(1));
    interrupt.raised.set(interrupt.raised.get() + 1);
    if interrupt.raised.get() > MAX_CATCHES {
        interrupt.begin(interrupt.forced.get().unwrap_or(Reason::Cancelled));
        hook_steps(frame, call)?;
    }
    Ok(())
}

const NO_HOOK: sys::cwl_hook = sys::cwl_hook {
    function: None,
    mask: 0,
    count: 0,
};

fn hook_steps(frame: &Frame, call: &Call) -> Result<()> {
    let cell = &frame.state().saved_hook;
    let mut saved = cell.get().unwrap_or(NO_HOOK);
    // SAFETY: both threads are running code of this task.
    unsafe { sys::cwl_hook_steps(call.root, frame.lua()?, &mut saved) };
    cell.set(Some(saved));
    Ok(())
}

/// A hook that has outlived its purpose removes itself when it next runs.
fn remove_hook(frame: &Frame) -> Result<()> {
    let saved = frame.state().saved_hook.get().unwrap_or(NO_HOOK);
    // SAFETY: the thread is valid, and the hook is one that it had.
    unsafe { sys::cwl_hook_restore(frame.lua()?, &saved) };
    apply_budget(frame)
}

/// What the debug hook does. `stepping` is whether it runs at every call and instruction.
pub(super) fn on_event(frame: &Frame, is_call: bool, stepping: bool) -> Result<()> {
    let call = Call::current(frame.state());
    match (call, call.and_then(|call| call.interrupt.forced.get())) {
        (Some(call), Some(reason)) if stepping => on_step(frame, call, reason, is_call),
        _ if stepping || !needs_ticks(frame) => remove_hook(frame),
        (Some(call), _) => on_tick(frame, call),
        (None, _) => Ok(()),
    }
}

fn on_step(frame: &Frame, call: &Call, reason: Reason, is_call: bool) -> Result<()> {
    let (lua, interrupt) = (frame.lua()?, &call.interrupt);
    // SAFETY: the thread is valid.
    let has_level = |level| unsafe { sys::cwl_has_level(lua, level) };
    let cleanup_level = interrupt.cleanup_levels.borrow().get(&lua).copied();
    if cleanup_level.is_some_and(has_level) {
        interrupt
            .steps
            .set((interrupt.steps.get() + 1) % sys::CWL_CHECK_INTERVAL);
        return if interrupt.steps.get() == 0 {
            on_tick(frame, call)
        } else {
            Ok(())
        };
    }
    if is_call {
        interrupt
            .cleanup_levels
            .borrow_mut()
            .insert(lua, last_level(has_level));
        return Ok(());
    }
    match reason {
        Reason::OverBudget => Err(over_budget()),
        Reason::Cancelled if sys::task_cancelled() => Err(Error::Cancelled),
        Reason::Cancelled => {
            interrupt.forced.set(None);
            remove_hook(frame)
        }
    }
}

/// By bisection, since each probe walks the stack.
fn last_level(has_level: impl Fn(c_int) -> bool) -> c_int {
    let (mut present, mut absent) = (0, 1);
    while has_level(absent) {
        (present, absent) = (absent, absent * 2);
    }
    while absent - present > 1 {
        let middle = present.midpoint(absent);
        *if has_level(middle) {
            &mut present
        } else {
            &mut absent
        } = middle;
    }
    present
}

fn on_tick(frame: &Frame, call: &Call) -> Result<()> {
    if ctrl_c::interrupts(frame.state(), call) {
        return Err(Error::Cancelled);
    }
    let budget = &frame.state().budget;
    if !budget.is_exceeded() {
        return Ok(());
    }
    budget.restart();
    call.interrupt.begin(Reason::OverBudget);
    hook_steps(frame, call)?;
    Err(over_budget())
}

fn over_budget() -> Error {
    Error::Misuse("CPU budget exceeded".into())
}
