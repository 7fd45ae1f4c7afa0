//! Ctrl-C during a stock interpreter's `cw.run`: it cancels the main task.
//!
//! The signal handler only sets a flag, hooks the running Lua thread, and writes to a pipe. Whichever
//! comes first then cancels the task: that hook, a task that resumes, or the loop, woken by the pipe.

use super::record::Call;
use crate::frame::Frame;
use crate::state::{Result, State};
use crate::sys::{self, sigint};
use std::ffi::c_void;
use std::rc::Rc;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

/// How long tasks get to reach a wait, where a cancellation can do no harm, before one is raised in
/// the middle of their work.
const PATIENCE: Duration = Duration::from_millis(100);

/// Catches Ctrl-C for one `cw.run`.
pub(crate) struct Catcher {
    state: Rc<State>,
    /// The thread that called `cw.run`, and its hook, which the interpreter's handler replaces.
    caller: (*mut sys::lua_State, sys::cwl_hook),
    catch: Option<sigint::Catch>,
}

impl Catcher {
    /// One that catches nothing yet.
    ///
    /// # Safety
    /// It is dropped before `frame`.
    pub unsafe fn new(frame: &Frame) -> Result<Catcher> {
        let lua = frame.lua()?;
        Ok(Catcher {
            state: frame.state().clone(),
            // SAFETY: the thread is valid.
            caller: (lua, unsafe { sys::cwl_hook_current(lua) }),
            catch: None,
        })
    }

    /// Starts catching, unless the program is no stock interpreter. Call it in the main task, so that
    /// the loop has its own descriptors first.
    pub fn begin(&mut self) {
        unsafe extern "C" fn deliver(state: *mut c_void) {
            // SAFETY: `cw.run` holds the state for as long as its loop lasts.
            unsafe { &*state.cast::<State>() }.deliver_ctrl_c();
        }
        if self.state.is_preloaded.get() {
            return;
        }
        let (state, (caller, hook)) = (self.state.clone(), self.caller);
        let on_first = move || {
            state.ctrl_c.arrived.store(true, Relaxed);
            let running = state.ctrl_c.running.load(Relaxed);
            // SAFETY: Lua lets a signal handler set a hook. The caller's frame is still there, and a
            // call clears `running` before its thread can be collected.
            unsafe {
                if !state.is_closed() {
                    sys::cwl_hook_restore(caller, &hook);
                    if !running.is_null() {
                        sys::cwl_hook_budget(running);
                    }
                }
            }
        };
        // SAFETY: the closure sets hooks and an atomic, and reads a flag that is set only once.
        self.catch = unsafe { sigint::Catch::begin(on_first) }.filter(|catch| {
            let state = Rc::as_ptr(&self.state).cast_mut().cast();
            // SAFETY: the context suits the hook.
            unsafe { sys::cw_fd_hook_set(catch.fd(), Some(deliver), state) == 0 }
        });
    }

    /// Stops catching, and returns whether the signal arrived.
    pub fn end(mut self) -> bool {
        self.catch = None;
        let ctrl_c = &self.state.ctrl_c;
        ctrl_c.delivered.take();
        let has_arrived = ctrl_c.arrived.swap(false, Relaxed);
        if has_arrived && !self.state.is_closed() {
            // SAFETY: the caller's frame is still there. LuaJIT has one hook for all threads.
            unsafe { sys::cwl_hook_restore(self.caller.0, &self.caller.1) };
        }
        has_arrived
    }
}

/// Notes that `call` is about to run Lua: at its start, or after a wait.
#[inline]
pub(super) fn before_running(state: &State, call: &Call) {
    state.ctrl_c.set_running(call.root);
    if state.ctrl_c.has_arrived() && !state.is_closed() {
        state.deliver_ctrl_c();
        call.interrupt.holds_up_ctrl_c.set(false);
        // SAFETY: the state is open, and the call keeps its root alive.
        unsafe { sys::cwl_hook_budget(call.root) };
    }
}

/// For the debug hook: whether to raise a cancellation in code that is computing. That is done once,
/// and not to code that has learnt of it by itself, since that is clean-up.
pub(super) fn interrupts(state: &State, call: &Call) -> bool {
    let (ctrl_c, interrupt) = (&state.ctrl_c, &call.interrupt);
    if state.deliver_ctrl_c() {
        interrupt.holds_up_ctrl_c.set(true);
    }
    let is_overdue = ctrl_c
        .delivered
        .get()
        .is_some_and(|at| at.elapsed() > PATIENCE);
    if !is_overdue || interrupt.knows_of_cancellation() {
        return false;
    }
    // A task in the background would otherwise keep the main one from ever running.
    if interrupt.holds_up_ctrl_c.take() {
        call.cancel();
    }
    sys::task_cancelled()
}
