//! Stacks: guarded and pooled by default, or the caller's own memory.

mod class;
mod cold;
#[cfg(windows)]
mod growth;
mod pool;
mod slab;

#[cfg(feature = "runtime")]
pub(crate) use pool::Usage;
pub(crate) use pool::{Pool, SizeClass};
pub(crate) use slab::{GUARD_BYTES, unmap_disowned};

use crate::arch::{self, weak_function};
use crate::{Error, Result};
use std::ffi::c_void;

/// The stack size when none is asked for.
pub const DEFAULT_STACK_SIZE: usize = 256 * 1024;
/// The least memory that a caller may supply for a coroutine, its own record included.
pub const MIN_STACK_SIZE: usize = 4096;
/// The largest stack size that may be asked for.
pub const MAX_STACK_SIZE: usize = 1024 * 1024 * 1024;

/// Refuses, with a message, a thread that has a second stack, which a switch would not change.
pub(crate) fn check_supported() -> Result<()> {
    let message: &[u8] = if arch::has_shadow_stack() {
        b"coweave: coroutines and stackful tasks cannot run with a shadow stack\n"
    } else if weak_function!(__safestack_init: fn()).is_some() {
        b"coweave: coroutines and stackful tasks cannot run with -fsanitize=safe-stack\n"
    } else {
        return Ok(());
    };
    crate::sys::fault::print(message);
    Err(Error::EOPNOTSUPP)
}

/// The memory that a coroutine runs in.
#[derive(Clone, Copy)]
pub(crate) struct Stack {
    /// The lowest usable address.
    pub(crate) base: *mut u8,
    pub(crate) bytes: usize,
    pub(crate) origin: Origin,
}

/// Who gets a stack back.
#[derive(Clone, Copy)]
pub(crate) enum Origin {
    Pool { size: SizeClass, slab: u32 },
    Caller,
    Allocator(Allocator),
}

/// The host's own source of stack memory.
#[derive(Clone, Copy)]
pub(crate) struct Allocator {
    pub(crate) allocate: unsafe extern "C" fn(*mut c_void, usize) -> *mut c_void,
    pub(crate) free: unsafe extern "C" fn(*mut c_void, *mut c_void, usize),
    pub(crate) context: *mut c_void,
}

impl Stack {
    /// The size that it serves: a pooled stack has a page more, for the coroutine's record.
    pub(crate) fn size(&self) -> usize {
        match self.origin {
            Origin::Pool { .. } => self.bytes - crate::sys::memory::page_size(),
            _ => self.bytes,
        }
    }

    /// The end of the part in use. Pooled stacks all end on a page boundary, where their hottest
    /// bytes would compete for the same cache sets, so each skips a few lines of its own choosing.
    #[inline]
    pub(crate) fn top(&self) -> *mut u8 {
        let lines = match self.origin {
            Origin::Pool { .. } => {
                const GOLDEN_RATIO: usize =
                    (0x9e37_79b9_7f4a_7c15_u64 >> (64 - usize::BITS)) as usize;
                (self.base.addr() >> 12).wrapping_mul(GOLDEN_RATIO) >> (usize::BITS - 4)
            }
            _ => 0,
        };
        // On Windows the last word of a pooled stack notes how far it has grown.
        let is_noted = cfg!(windows) && matches!(self.origin, Origin::Pool { .. });
        (self.base).wrapping_add(self.bytes - (lines + usize::from(is_noted)) * 64)
    }
}
