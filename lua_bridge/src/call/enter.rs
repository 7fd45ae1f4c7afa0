//! Entering Lua from a task: registers a `Call` and opens its scope, and undoes both afterwards.

use super::dump;
use super::record::Call;
use crate::state::{Result, State};
use crate::sys;
use std::rc::Rc;

/// Runs `body` as a call of the running task into `state`, beginning on the thread `root`.
pub(super) fn enter<T>(
    state: &Rc<State>,
    root: *mut sys::lua_State,
    body: impl FnOnce(&Call) -> Result<T>,
) -> Result<T> {
    let (task, mut scope) = (sys::task_id(), std::ptr::null_mut());
    // SAFETY: the task's innermost call is in a frame that encloses this one.
    let call = unsafe { Call::new(state, root, Call::of(task)) };
    // SAFETY: the guard removes the scope and exits it. Outside a task the scope stays null, and
    // there is no wait to cancel.
    let key = unsafe {
        sys::cw_scope_enter(&mut scope, i64::MAX, 0);
        state.scopes.insert(scope)
    };
    state.calls.set(state.calls.get() + 1);
    let _guard = Guard {
        state,
        call: &call,
        task,
        scope,
        key,
    };
    // SAFETY: the guard unregisters it.
    if unsafe { call.register(task) }? {
        dump::add_hook();
    }
    body(&call)
}

/// Undoes `enter`.
struct Guard<'a> {
    state: &'a State,
    call: &'a Call,
    task: u64,
    /// Lets `lua_close` cancel the call.
    scope: *mut sys::cw_scope,
    /// The scope's, in `State::scopes`.
    key: usize,
}

impl Drop for Guard<'_> {
    fn drop(&mut self) {
        self.call.unregister(self.task);
        self.state.scopes.remove(self.key);
        self.state.calls.set(self.state.calls.get() - 1);
        if !self.scope.is_null() {
            // SAFETY: `enter` opened it, on this stack.
            unsafe { sys::cw_scope_exit(self.scope) };
        }
        self.state.free_if_idle();
    }
}
