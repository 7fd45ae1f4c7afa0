//! Telling Windows about a stack, so that it grows on demand and exceptions accept its frames.

use super::{GUARD_BYTES, Origin, Stack};
use crate::arch::StackBounds;
use crate::sys::memory;

/// The part of a pooled stack's guard in which the handlers of an overflow run. It is what Rust's own
/// handler asks for.
const HANDLER_BYTES: u32 = 20 * 1024;

impl Stack {
    fn end(&self) -> *mut u8 {
        self.base.wrapping_add(self.bytes)
    }

    fn is_pooled(&self) -> bool {
        matches!(self.origin, Origin::Pool { .. })
    }

    /// What a new context on it starts with. Memory that the host supplies is all committed.
    ///
    /// # Safety
    /// The stack is the caller's, and its growth has been [noted](Self::note_growth).
    #[inline]
    pub(crate) unsafe fn bounds(&self) -> StackBounds {
        let (base, end) = (self.base.addr(), self.end().addr());
        let (limit, start, guarantee) = if self.is_pooled() {
            // SAFETY: by the contract.
            let limit = unsafe { memory::limit(self.end()) };
            (limit, base - GUARD_BYTES, HANDLER_BYTES)
        } else {
            (base, base, 0)
        };
        StackBounds {
            end,
            limit,
            start,
            guarantee,
        }
    }

    /// Remembers how far it has grown, for its next use.
    ///
    /// # Safety
    /// The stack is the caller's, and `bounds` are those that the last switch away from it saved.
    #[inline]
    pub(crate) unsafe fn note_growth(&self, bounds: &StackBounds) {
        debug_assert_eq!(bounds.end, self.end().addr());
        if self.is_pooled() {
            // SAFETY: by the contract.
            unsafe { memory::note_limit(self.end(), bounds.limit) };
        }
    }

    /// Lets code on another stack write to all of it.
    ///
    /// # Safety
    /// As for [`bounds`](Self::bounds), and it holds no frame.
    pub(crate) unsafe fn commit(&self) {
        if self.is_pooled() {
            // SAFETY: by the contract.
            unsafe { memory::commit_all(self.base, self.bytes) };
        }
    }
}
