//! One call's progress in stopping Lua code that will not stop. `interrupt` has the logic.

use crate::sys;
use std::cell::{Cell, RefCell};
use std::collections::BTreeMap;
use std::ffi::c_int;

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Reason {
    Cancelled,
    OverBudget,
}

#[derive(Default)]
pub(crate) struct Interrupt {
    /// How often the present cancellation was raised.
    pub(super) raised: Cell<u32>,
    /// How often any was, wrapping around.
    pub cancellations: Cell<u32>,
    /// Tells this call's count from another's. It is 0 until the count is first asked for.
    pub serial: Cell<u64>,
    /// Why the hook is raising an error, if it is.
    pub(super) forced: Cell<Option<Reason>>,
    /// For each thread, the level of the shallowest frame that is clean-up.
    pub(super) cleanup_levels: RefCell<BTreeMap<*mut sys::lua_State, c_int>>,
    /// Instructions of clean-up since the budget was last checked.
    pub(super) steps: Cell<c_int>,
    /// Whether it was computing when Ctrl-C arrived, and has not waited since.
    pub(super) holds_up_ctrl_c: Cell<bool>,
}

impl Interrupt {
    /// Runs the body of a scope or group, whose own cancellation ends with it.
    pub fn in_scope<T>(&self, body: impl FnOnce() -> T) -> T {
        let raised = self.raised.get();
        let result = body();
        self.raised.set(raised);
        result
    }

    /// Notes that `cw.cancelled` has returned true.
    pub fn note_asked(&self) {
        self.raised.set(self.raised.get().max(1));
    }

    pub(super) fn knows_of_cancellation(&self) -> bool {
        self.raised.get() > 0 || self.forced.get().is_some()
    }

    pub(super) fn begin(&self, reason: Reason) {
        self.raised.set(0);
        self.forced.set(Some(reason));
        self.cleanup_levels.take();
    }
}
