//! Layer 7: the functions of `<coweave/lua.h>`, which documents them. Those that raise begin in the
//! shim.

use crate::call::dispatch::{ErrorLevel, exit_closed, finish, run_function};
use crate::call::{Call, Wait, awaiting, interrupt, lifetime};
use crate::frame::{Frame, Function, Nil};
use crate::handle::Handles;
use crate::module::{self, SharedChannel};
use crate::state::budget::Setter;
use crate::state::{Error, Part, Quota, Result, State, native_stack};
use crate::sys;
use std::ffi::c_int;
use std::mem::MaybeUninit;

/// Runs `body` for a host that passed `lua`, or returns the code for why not.
///
/// # Safety
/// `lua` is null, or a live thread with five free slots.
unsafe fn boundary(lua: *mut sys::lua_State, body: impl FnOnce(Frame) -> c_int) -> c_int {
    if lua.is_null() {
        return sys::CW_EINVAL;
    }
    // SAFETY: the caller's promise, and the check that the thread is not suspended.
    unsafe {
        if sys::lua_status(lua) != 0 {
            return sys::CW_ESTATE;
        }
        lifetime::attach(lua).map_or_else(|code| code, |state| body(Frame::new(lua, &state)))
    }
}

#[unsafe(no_mangle)]
unsafe extern "C" fn cw_lua_preload(lua: *mut sys::lua_State) -> c_int {
    let preload = |frame: Frame| {
        frame
            .balanced(|| module::preload(&frame))
            .map_or(-sys::os::ENOMEM, |()| 0)
    };
    // SAFETY: the header's contract.
    unsafe { boundary(lua, preload) }
}

#[unsafe(no_mangle)]
unsafe extern "C" fn cw_lua_budget_set(lua: *mut sys::lua_State, budget: i64) -> c_int {
    if budget <= 0 {
        return sys::CW_EINVAL;
    }
    let set = |frame: Frame| {
        interrupt::set_budget(&frame, Setter::Host, budget).map_or(sys::CW_ESTATE, |()| 0)
    };
    // SAFETY: the header's contract.
    unsafe { boundary(lua, set) }
}

#[unsafe(no_mangle)]
unsafe extern "C" fn cw_lua_parts_set(lua: *mut sys::lua_State, parts: u32) -> c_int {
    if parts & !Part::ALL != 0 {
        return sys::CW_EINVAL;
    }
    let set = |frame: Frame| {
        frame.state().parts.set(parts);
        0
    };
    // SAFETY: the header's contract.
    unsafe { boundary(lua, set) }
}

#[unsafe(no_mangle)]
unsafe extern "C" fn cw_lua_quota_set(lua: *mut sys::lua_State, quota: u32, limit: usize) -> c_int {
    let Some(&quota) = Quota::ALL.get(quota as usize) else {
        return sys::CW_EINVAL;
    };
    let set = |frame: Frame| {
        let account = frame.state().quotas.account(quota);
        account.limit.set((limit != usize::MAX).then_some(limit));
        0
    };
    // SAFETY: the header's contract.
    unsafe { boundary(lua, set) }
}

#[unsafe(no_mangle)]
unsafe extern "C" fn cw_lua_quota_used(
    lua: *mut sys::lua_State,
    quota: u32,
    used: Option<&mut MaybeUninit<usize>>,
) -> c_int {
    let (Some(&quota), Some(used)) = (Quota::ALL.get(quota as usize), used) else {
        return sys::CW_EINVAL;
    };
    let get = |frame: Frame| {
        used.write(frame.state().quota_used(quota));
        0
    };
    // SAFETY: the header's contract.
    unsafe { boundary(lua, get) }
}

#[unsafe(no_mangle)]
unsafe extern "C" fn cw_lua_shield_limit_set(lua: *mut sys::lua_State, limit: i64) -> c_int {
    if limit < 0 {
        return sys::CW_EINVAL;
    }
    let set = |frame: Frame| {
        frame
            .state()
            .quotas
            .shield
            .set((limit != i64::MAX).then_some(limit));
        0
    };
    // SAFETY: the header's contract.
    unsafe { boundary(lua, set) }
}

#[unsafe(no_mangle)]
unsafe extern "C" fn cw_lua_error_value(lua: *mut sys::lua_State) -> c_int {
    let push = |frame: Frame| {
        let failure = frame.state().last_failure.borrow().clone();
        failure.map_or(sys::CW_ESTATE, |error| {
            frame.push_error(&error).map_or(-sys::os::ENOMEM, |_| 0)
        })
    };
    // SAFETY: the header's contract.
    unsafe { boundary(lua, push) }
}

#[unsafe(no_mangle)]
unsafe extern "C" fn cw_lua_chan_push(lua: *mut sys::lua_State, chan: *mut sys::cw_chan) -> c_int {
    // SAFETY: the header's contract.
    let push = |frame: Frame| match unsafe { SharedChannel::retain(chan) } {
        Ok(channel) => frame
            .push_handle::<SharedChannel>(channel)
            .inspect_err(|_| frame.truncate(0))
            .map_or(-sys::os::ENOMEM, |_| 0),
        Err(code) => code,
    };
    // SAFETY: the header's contract.
    unsafe { boundary(lua, push) }
}

#[unsafe(no_mangle)]
unsafe extern "C" fn cw_lua_await(
    lua: *mut sys::lua_State,
    nargs: c_int,
    nresults: c_int,
) -> c_int {
    // SAFETY: the header's contract.
    unsafe {
        call(lua, nargs, nresults, |frame| {
            match sys::cw_task_can_wait() {
                0 => {
                    let (job, count) = awaiting::run(frame, nargs + 1)?;
                    move_results(&job.frame(), count, frame, nresults).and(Ok(0))
                }
                misuse => Ok(misuse),
            }
        })
    }
}

#[unsafe(no_mangle)]
unsafe extern "C" fn cw_lua_resume(
    lua: *mut sys::lua_State,
    nargs: c_int,
    nresults: c_int,
) -> c_int {
    let resume = |frame: &Frame| {
        match frame.to_thread(frame.top() - nargs) {
            None => return Ok(sys::CW_EINVAL),
            // SAFETY: the coroutine is on the stack.
            Some(coroutine) if !unsafe { sys::cwl_is_suspended(coroutine) } || coroutine == lua => {
                return Ok(sys::CW_ESTATE);
            }
            Some(_) => {}
        }
        let count = frame
            .prepend_result(&awaiting::RESUME, nargs + 1)
            .inspect_err(|_| frame.truncate(0))?;
        let (job, count) = awaiting::run(frame, count)?;
        let results = job.frame();
        let yielded = results.is_true(results.top() - count + 1);
        move_results(&results, count - 1, frame, nresults)?;
        Ok(if yielded {
            sys::CW_YIELDED
        } else {
            sys::CW_DONE
        })
    };
    // SAFETY: the header's contract.
    unsafe { call(lua, nargs, nresults, resume) }
}

/// Checks what `cw_lua_await` and `cw_lua_resume` have in common, and turns an error into a message.
///
/// # Safety
/// As for `boundary`.
unsafe fn call(
    lua: *mut sys::lua_State,
    nargs: c_int,
    nresults: c_int,
    body: impl FnOnce(&Frame) -> Result<c_int>,
) -> c_int {
    if lua.is_null() {
        return sys::CW_EINVAL;
    }
    // SAFETY: the caller's promise.
    let (top, in_function) = unsafe { (sys::lua_gettop(lua), sys::cwl_has_level(lua, 0)) };
    if !(0..top).contains(&nargs) || nresults < sys::LUA_MULTRET {
        return sys::CW_EINVAL;
    }
    let run = |frame: Frame| {
        let frame = frame.owning(nargs + 1);
        if in_function && frame.in_finalizer().unwrap_or(false) {
            return sys::CW_ESTATE;
        }
        let attempt = || body(&frame).unwrap_or_else(|error| fail(&frame.owning(0), error));
        let status = native_stack::run(attempt).unwrap_or_else(|error| {
            frame.truncate(0);
            fail(&frame, error)
        });
        if in_function && let Ok(lua) = frame.reserve(0) {
            // SAFETY: the thread is valid, and has the spare slots.
            unsafe { sys::cwl_make_current(lua) };
        }
        status
    };
    // SAFETY: the caller's promise. Without memory to attach, nothing was run, so `lua` is valid.
    unsafe {
        let status = boundary(lua, run);
        if status == -sys::os::ENOMEM {
            sys::lua_settop(lua, top - nargs - 1);
            push_memory_error(lua);
            return sys::CW_ELUA;
        }
        status
    }
}

/// Moves `count` results to the host's stack, and adjusts them to `wanted`.
fn move_results(results: &Frame, count: c_int, host: &Frame, wanted: c_int) -> Result<()> {
    let wanted = if wanted == sys::LUA_MULTRET {
        count
    } else {
        wanted
    };
    host.reserve(wanted)?;
    results.truncate(results.top() - (count - wanted).max(0));
    results.move_to(host, count.min(wanted))?;
    (count..wanted).try_for_each(|_| host.push(Nil).map(drop))
}

fn fail(frame: &Frame, error: Error) -> c_int {
    let Ok(lua) = frame.lua() else {
        frame.report(&error);
        return sys::CW_ECLOSED;
    };
    if !error.is_failure() {
        return error.code();
    }
    let text = frame.error_text(&error);
    if frame
        .retry_after_finalizers(|| frame.push(&text[..]))
        .is_err()
    {
        // SAFETY: the thread is valid, and what was taken off it left room.
        unsafe { push_memory_error(lua) };
    }
    frame.state().last_failure.replace(Some(error));
    sys::CW_ELUA
}

/// Cannot fail: without memory for the message, the failure leaves the same one.
///
/// # Safety
/// `lua` is a live thread with `CWL_SPARE` free slots.
unsafe fn push_memory_error(lua: *mut sys::lua_State) {
    let text = "not enough memory";
    // SAFETY: the caller's promise.
    unsafe { sys::cwl_push_string(lua, text.as_ptr().cast(), text.len()) };
}

#[unsafe(no_mangle)]
extern "C" fn cwl_rust_is_second_copy() -> bool {
    // SAFETY: it takes no arguments and may be called anywhere.
    unsafe { sys::cw_library_check() != 0 }
}

/// # Safety
/// `lua` is running a C function.
unsafe fn attach_and(
    lua: *mut sys::lua_State,
    body: impl FnOnce(&std::rc::Rc<State>) -> c_int,
) -> c_int {
    // SAFETY: the caller's promise.
    match unsafe { lifetime::attach(lua) } {
        Ok(state) => body(&state),
        Err(code) if code == -sys::os::ENOMEM => sys::CWL_RAISE_NO_MEMORY,
        Err(_) => {
            // SAFETY: the caller's promise.
            unsafe { State::find(lua) }.map_or(sys::CWL_RAISE_CLOSED, |state| exit_closed(&state))
        }
    }
}

#[unsafe(no_mangle)]
unsafe extern "C" fn cwl_rust_open(lua: *mut sys::lua_State) -> c_int {
    // SAFETY: the shim calls this from a C function.
    unsafe { attach_and(lua, |state| run_function(lua, state, &module::OPEN)) }
}

#[unsafe(no_mangle)]
unsafe extern "C" fn cwl_rust_open_tls(
    lua: *mut sys::lua_State,
    functions: *const sys::tls::Functions,
) -> c_int {
    // SAFETY: the shim calls this from a C function, with the table of `<coweave/lua_tls.h>`.
    unsafe {
        sys::tls::install(*functions);
        attach_and(lua, |state| run_function(lua, state, &module::OPEN_TLS))
    }
}

#[unsafe(no_mangle)]
unsafe extern "C" fn cwl_rust_wait_begin(lua: *mut sys::lua_State) -> c_int {
    static CHECK: Function = Function::new("wait", |frame| frame.check_wait().and(Ok(0)));
    // SAFETY: the header's contract.
    unsafe { attach_and(lua, |state| run_function(lua, state, &CHECK)) }
}

#[unsafe(no_mangle)]
unsafe extern "C" fn cwl_rust_wait_end(lua: *mut sys::lua_State, status: c_int) -> c_int {
    if Call::of_closed_state().is_some() {
        return sys::CWL_LEAVE_CLOSED;
    }
    let end = |state: &_| {
        // SAFETY: the header's contract, and the state was not closed during the wait.
        let frame = unsafe { Frame::new(lua, state) }.named("wait");
        let outcome = frame.after_wait(status).map_err(|error| match status {
            sys::CW_ELUA => state.last_failure.take().unwrap_or(error),
            _ => error,
        });
        finish(&frame, outcome.and(Ok(0)), ErrorLevel::Caller)
    };
    // SAFETY: as above.
    unsafe { attach_and(lua, end) }
}
