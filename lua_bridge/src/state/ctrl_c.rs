//! What a state remembers about Ctrl-C during `cw.run`. `call::ctrl_c` has the logic.

use crate::sys;
use std::cell::Cell;
use std::sync::atomic::{AtomicBool, AtomicPtr, Ordering::Relaxed, Ordering::SeqCst};
use std::time::Instant;

/// The signal handler, which runs on the state's own thread, uses only the atomic fields.
#[derive(Default)]
pub(crate) struct CtrlC {
    pub arrived: AtomicBool,
    /// The first thread of the call that ran Lua last, or null once that call has ended.
    pub running: AtomicPtr<sys::lua_State>,
    /// When the main task was cancelled.
    pub delivered: Cell<Option<Instant>>,
}

impl CtrlC {
    #[inline]
    pub fn has_arrived(&self) -> bool {
        self.arrived.load(Relaxed)
    }

    #[inline]
    pub fn set_running(&self, root: *mut sys::lua_State) {
        self.running.store(root, Relaxed);
        std::sync::atomic::compiler_fence(SeqCst);
    }
}
