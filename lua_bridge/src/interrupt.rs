//! Stopping Lua code that will not stop: a spin, or a loop that swallows its cancellation.
//!
//! `pcall` catches any error, so one is raised again from a hook each time that an older frame
//! gets control back. Calls that begin while the error is on its way are clean-up (`<close>`
//! handlers, `cw.with`), and run undisturbed.

use crate::call::Call;
use crate::dispatch::{Blame, conclude};
use crate::error::{Error, Result};
use crate::frame::Frame;
use crate::state::State;
use crate::sys;
use std::cell::{Cell, RefCell};
use std::collections::BTreeMap;
use std::ffi::c_int;

/// How often code may catch one cancellation and wait again. Clean-up that tries a few things,
/// each under `pcall`, stays below it.
const PATIENCE: u32 = 32;

#[derive(Clone, Copy, PartialEq)]
enum Reason {
    Cancelled,
    OverBudget,
}

/// One call's part.
#[derive(Default)]
pub(crate) struct Interrupt {
    /// How often the present cancellation was raised.
    raised: Cell<u32>,
    forced: Cell<Option<Reason>>,
    /// For each thread, the level of the shallowest frame that is clean-up.
    floors: RefCell<BTreeMap<*mut sys::lua_State, c_int>>,
    steps: Cell<c_int>,
}

/// One state's part.
#[derive(Default)]
pub(crate) struct Budget {
    /// A script may lower the host's limit, but not raise it.
    of_host: Cell<Option<i64>>,
    of_script: Cell<Option<i64>>,
    /// The task that has been running Lua, its wait stamp, and the CPU clock when these were first
    /// seen. Only the core can tell whether a function of the host's has waited.
    burst: Cell<Option<((u64, u64), i64)>>,
    /// The host's or a debugger's hook, to put back.
    displaced: Cell<Option<sys::cwl_hook>>,
}

pub(crate) enum Setter {
    Host,
    Script,
}

impl Budget {
    fn limit(&self) -> Option<i64> {
        [self.of_host.get(), self.of_script.get()]
            .into_iter()
            .flatten()
            .min()
    }

    pub fn restart(&self) {
        self.burst.set(None);
    }
}

pub(crate) fn set_budget(frame: &Frame, setter: Setter, nanoseconds: i64) -> Result<()> {
    frame.refuse_in_finalizer()?;
    let budget = &frame.state().budget;
    let limit = (nanoseconds != i64::MAX).then_some(nanoseconds);
    match setter {
        Setter::Host => budget.of_host.set(limit),
        Setter::Script => budget.of_script.set(limit),
    }
    if limit.is_some() {
        // SAFETY: the thread is valid, and not in a finalizer, where LuaJIT would raise.
        unsafe { sys::cwl_compiler_stop(frame.lua()?) };
    }
    watch(frame)
}

/// Puts the thread, and the coroutines that it will create, under the budget if there is one.
pub(crate) fn watch(frame: &Frame) -> Result<()> {
    if frame.state().budget.limit().is_some() {
        // SAFETY: the thread is valid.
        unsafe { sys::cwl_hook_ticks(frame.lua()?) };
    }
    Ok(())
}

pub(crate) fn after_wait(frame: &Frame) -> Result<()> {
    match Call::current(frame.state()) {
        // LuaJIT has one hook for all threads, and another task may have changed it.
        Some(call) if call.interrupt.forced.get().is_some() => hook_steps(frame, call),
        _ => Ok(()),
    }
}

/// A spin in a nested await is a spin of the code that made it.
pub(crate) fn after_call(call: &Call) {
    if let (Some(Reason::OverBudget), Some(parent)) = (call.interrupt.forced.get(), call.parent()) {
        parent.interrupt.begin(Reason::OverBudget);
    }
}

pub(crate) fn count_cancellation(frame: &Frame) -> Result<()> {
    let Some(call) = Call::current(frame.state()) else {
        return Ok(());
    };
    let interrupt = &call.interrupt;
    interrupt.raised.set(interrupt.raised.get() + 1);
    if interrupt.raised.get() > PATIENCE {
        interrupt.begin(interrupt.forced.get().unwrap_or(Reason::Cancelled));
        hook_steps(frame, call)?;
    }
    Ok(())
}

impl Interrupt {
    /// Runs the body of a scope or group, whose own cancellation ends with it.
    pub fn aside<T>(&self, body: impl FnOnce() -> T) -> T {
        let raised = self.raised.get();
        let result = body();
        self.raised.set(raised);
        result
    }

    fn begin(&self, reason: Reason) {
        self.raised.set(0);
        self.forced.set(Some(reason));
        self.floors.take();
    }
}

const NO_HOOK: sys::cwl_hook = sys::cwl_hook {
    function: None,
    mask: 0,
    count: 0,
};

fn hook_steps(frame: &Frame, call: &Call) -> Result<()> {
    let cell = &frame.state().budget.displaced;
    let mut displaced = cell.get().unwrap_or(NO_HOOK);
    // SAFETY: both threads are running code of this task.
    unsafe { sys::cwl_hook_steps(call.root, frame.lua()?, &mut displaced) };
    cell.set(Some(displaced));
    Ok(())
}

/// A hook that has outlived its purpose removes itself when it next runs.
fn stand_down(frame: &Frame) -> Result<()> {
    let displaced = frame.state().budget.displaced.get().unwrap_or(NO_HOOK);
    // SAFETY: the thread is valid, and the hook is one that it had.
    unsafe { sys::cwl_hook_restore(frame.lua()?, &displaced) };
    watch(frame)
}

fn on_event(frame: &Frame, is_call: bool, stepping: bool) -> Result<()> {
    let call = Call::current(frame.state());
    match (call, call.and_then(|call| call.interrupt.forced.get())) {
        (Some(call), Some(reason)) if stepping => on_step(frame, call, reason, is_call),
        _ if stepping || frame.state().budget.limit().is_none() => stand_down(frame),
        (Some(call), _) => on_tick(frame, call),
        (None, _) => Ok(()),
    }
}

fn on_step(frame: &Frame, call: &Call, reason: Reason, is_call: bool) -> Result<()> {
    let (lua, interrupt) = (frame.lua()?, &call.interrupt);
    // SAFETY: the thread is valid.
    let has_level = |level| unsafe { sys::cwl_has_level(lua, level) };
    let floor = interrupt.floors.borrow().get(&lua).copied();
    if floor.is_some_and(has_level) {
        interrupt
            .steps
            .set((interrupt.steps.get() + 1) % sys::CWL_TICK);
        return if interrupt.steps.get() == 0 {
            on_tick(frame, call)
        } else {
            Ok(())
        };
    }
    if is_call {
        interrupt
            .floors
            .borrow_mut()
            .insert(lua, last_level(has_level));
        return Ok(());
    }
    match reason {
        Reason::OverBudget => Err(over_budget()),
        Reason::Cancelled if sys::task_cancelled() => Err(Error::Cancelled),
        Reason::Cancelled => {
            interrupt.forced.set(None);
            stand_down(frame)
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
    let budget = &frame.state().budget;
    let Some(limit) = budget.limit() else {
        return Ok(());
    };
    // SAFETY: it takes no arguments and may be called anywhere.
    let runner = (sys::task_id(), unsafe { sys::cw_task_wait_stamp() });
    let now = cpu_time();
    match budget.burst.get() {
        Some((spinner, since)) if spinner == runner && now - since > limit => {
            budget.restart();
            call.interrupt.begin(Reason::OverBudget);
            hook_steps(frame, call)?;
            return Err(over_budget());
        }
        // In a forked child the clock starts again from zero.
        Some((spinner, since)) if spinner == runner && now >= since => {}
        _ => budget.burst.set(Some((runner, now))),
    }
    Ok(())
}

fn over_budget() -> Error {
    Error::Misuse("CPU budget exceeded".into())
}

/// Unlike the wall clock, it stands still while the process is descheduled.
fn cpu_time() -> i64 {
    let mut time = libc::timespec {
        tv_sec: 0,
        tv_nsec: 0,
    };
    // SAFETY: `time` is valid for writing.
    unsafe { libc::clock_gettime(libc::CLOCK_THREAD_CPUTIME_ID, &mut time) };
    std::time::Duration::new(time.tv_sec as u64, time.tv_nsec as u32).as_nanos() as i64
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
    conclude(
        &frame,
        on_event(&frame, is_call, stepping).map(|()| 0),
        Blame::RunningFunction,
    )
}
