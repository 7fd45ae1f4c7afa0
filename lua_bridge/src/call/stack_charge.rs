//! Counting a task's native stack against the host's quota of memory.
//!
//! A stack takes memory as it is touched, and keeps it. So before each wait, while there is a quota,
//! the part that is in use is counted, and the rest is given back to the system.

use crate::frame::Frame;
use crate::state::{Charge, Result};
use crate::sys;
use std::cell::Cell;

/// What every task counts: its records, and as much stack as plain Lua code needs for a wait.
const TASK_MEMORY: usize = 16 * 1024;
/// Of that, the stack above the bridge's wait.
const USUAL_DEPTH: usize = 4096;
/// More than the core's frames and records take at the top of a stack.
const MARGIN: usize = 64 * 1024;

pub(crate) struct StackCharge {
    /// An address near the top of the task's stack, or 0 before it has started.
    top: Cell<usize>,
    _usual: Charge,
    /// For the depth of the latest wait, beyond the usual.
    deep: Cell<Option<Charge>>,
}

/// An address in the caller's frame, or just below it.
#[inline(always)]
fn stack_address() -> usize {
    let local = 0u8;
    std::hint::black_box(&raw const local).addr()
}

impl StackCharge {
    pub fn new(frame: &Frame) -> Result<StackCharge> {
        Ok(StackCharge {
            top: Cell::new(0),
            _usual: frame.hold(TASK_MEMORY)?,
            deep: Cell::new(None),
        })
    }

    /// # Safety
    /// The caller is a task's own function, on a stack of Lua's size, and drops this before it returns.
    pub unsafe fn start(&self) {
        self.top.set(stack_address());
    }

    /// Fails if the stack is too deep for the quota.
    #[inline(never)]
    pub fn before_wait(&self, frame: &Frame) -> Result<()> {
        // SAFETY: it takes no arguments and may be called anywhere.
        let size = unsafe { sys::cwl_stack_size() };
        let (top, here) = (self.top.get(), stack_address());
        let bottom = top.saturating_sub(size - MARGIN);
        // Otherwise a function of the host's has moved to another stack.
        if (bottom..top).contains(&here) {
            self.deep.take();
            let excess = (top - here).saturating_sub(USUAL_DEPTH);
            if excess > 0 {
                self.deep.set(Some(frame.hold(excess)?));
            }
            // SAFETY: by the promise made to `start` the range is in this stack, and it lies well
            // below the frames of this function and of the call.
            unsafe { sys::os::discard_pages(bottom..here - USUAL_DEPTH) };
        }
        Ok(())
    }
}
