//! Entering Lua from a task: registers a `Call` and opens its scope, and undoes both afterwards.

use super::record::{Call, Limits};
use super::shield_limit::ShieldWatch;
use super::{ctrl_c, dump};
use crate::frame::Frame;
use crate::state::{Error, Result, error};
use crate::sys;
use std::ptr::null_mut;
use std::rc::Rc;

/// Runs `body` as a call of the running task, beginning on the frame's thread.
#[inline]
pub(super) fn enter<T>(
    frame: &Frame,
    limits: Limits,
    body: impl FnOnce(&Call) -> Result<T>,
) -> Result<T> {
    let (state, root) = (frame.state(), frame.lua()?);
    let own_watch = match limits.shield_watch {
        Some(_) => None,
        None => {
            ShieldWatch::open(state).map_err(|code| Error::Misuse(error::explain(code, None)))?
        }
    };
    let limits = Limits {
        shield_watch: limits.shield_watch.or(own_watch.as_ref()),
        ..limits
    };
    let mut scope = null_mut();
    // SAFETY: the guard removes the scope and exits it. Outside a task the scope stays null, and
    // there is no wait to cancel.
    let key = unsafe {
        sys::cw_scope_enter(&mut scope, i64::MAX, 0);
        state.scopes.insert(scope)
    };
    // SAFETY: the limits are in frames that enclose the call's, and the guard exits the scope last.
    let call = unsafe { Call::new(state, root, scope, limits) };
    state.calls.set(state.calls.get() + 1);
    let _guard = Guard {
        frame,
        call: &call,
        own_watch: own_watch.as_ref(),
        key,
    };
    // SAFETY: the guard unregisters it.
    if unsafe { call.register() }? {
        dump::add_hook();
    }
    call.note_running();
    ctrl_c::before_running(state, &call);
    body(&call)
}

/// Undoes `enter`.
struct Guard<'a> {
    frame: &'a Frame<'a>,
    call: &'a Call,
    own_watch: Option<&'a Rc<ShieldWatch>>,
    /// The call's scope's, in `State::scopes`.
    key: usize,
}

impl Drop for Guard<'_> {
    fn drop(&mut self) {
        let state = self.frame.state();
        state.ctrl_c.set_running(null_mut());
        self.call.unregister();
        state.scopes.remove(self.key);
        // SAFETY: `enter` opened both, on this stack, and the script's groups have been joined.
        unsafe {
            if !self.call.scope.is_null() {
                sys::cw_scope_exit(self.call.scope);
            }
            self.own_watch.inspect(|watch| watch.close());
        }
        state.calls.set(state.calls.get() - 1);
        state.free_if_idle();
    }
}
