//! Telling AddressSanitizer, ThreadSanitizer and Valgrind about stacks and switches.
//!
//! The sanitizers are found at run time, so the ordinary build of the library serves a program
//! that was built with one.

use crate::arch::{valgrind_request, weak_function};
use crate::stack::Stack;
use std::cell::Cell;
use std::ffi::{c_uint, c_void};
use std::ptr;

const RUNNING_ON_VALGRIND: usize = 0x1001;
const STACK_REGISTER: usize = 0x1501;
const STACK_DEREGISTER: usize = 0x1502;
const CHANGE_ERROR_DISABLEMENT: usize = 0x1801;
const MAKE_MEM_UNDEFINED: usize = 0x4d43_0001;

type Region = unsafe extern "C" fn(*const u8, usize);

/// Calls a sanitizer's function if the program has it.
macro_rules! tell {
    ($name:ident: $type:ty $(, $argument:expr)*) => {
        weak_function!($name: $type).map(|function| {
            // SAFETY: the arguments describe the stacks truthfully, which is all these calls ask.
            unsafe { function($($argument),*) }
        })
    };
}

/// Which tools watch the process.
#[derive(Clone, Copy, PartialEq)]
pub(super) struct Tools {
    /// Sanitizers must hear of every switch. Valgrind sees them by itself.
    pub(super) sanitizer: bool,
    valgrind: bool,
}

/// One side of a switch, as the sanitizers know it.
#[derive(Clone, Default)]
pub(super) struct Place {
    base: Cell<*const u8>,
    bytes: Cell<usize>,
    fiber: Cell<*mut c_void>,
}

/// What the tools hold for one coroutine.
#[derive(Default)]
pub(super) struct IoRegistration {
    pub(super) inner: Place,
    pub(super) outer: Place,
    fiber: Cell<*mut c_void>,
    valgrind_stack: Cell<usize>,
}

impl Tools {
    pub(super) const NONE: Tools = Tools {
        sanitizer: false,
        valgrind: false,
    };

    pub(super) fn detect() -> Tools {
        Tools {
            sanitizer: weak_function!(__sanitizer_start_switch_fiber: fn()).is_some()
                || weak_function!(__tsan_switch_to_fiber: fn()).is_some(),
            valgrind: valgrind_request(RUNNING_ON_VALGRIND, 0, 0) != 0,
        }
    }
}

impl IoRegistration {
    #[cold]
    pub(super) fn begin(&self, stack: &Stack) {
        let (base, bytes) = (stack.base, stack.bytes);
        self.valgrind_stack.set(valgrind_request(
            STACK_REGISTER,
            base.addr(),
            base.addr() + bytes - 1,
        ));
        // What only a suspended coroutine points to is no leak.
        tell!(__lsan_register_root_region: Region, base, bytes);
        let fiber = tell!(__tsan_create_fiber: unsafe extern "C" fn(c_uint) -> *mut c_void, 0);
        self.fiber.set(fiber.unwrap_or_default());
        self.inner.fiber.set(self.fiber.get());
        self.inner.base.set(base);
        self.inner.bytes.set(bytes);
    }

    #[cold]
    pub(super) fn end(&self, stack: &Stack) {
        valgrind_request(STACK_DEREGISTER, self.valgrind_stack.get(), 0);
        tell!(__lsan_unregister_root_region: Region, stack.base, stack.bytes);
        tell!(__tsan_destroy_fiber: unsafe extern "C" fn(*mut c_void), self.fiber.get());
    }
}

/// Forgets what old frames left marked as off limits, before the memory is used again.
#[cold]
pub(super) fn wipe(base: *mut u8, bytes: usize) {
    valgrind_request(MAKE_MEM_UNDEFINED, base.addr(), bytes);
    tell!(__asan_unpoison_memory_region: Region, base, bytes);
}

/// Runs `read` with Valgrind's reports off, for a look at the part of a stack that is not in use.
pub(super) fn unreported<T>(read: impl FnOnce() -> T) -> T {
    valgrind_request(CHANGE_ERROR_DISABLEMENT, 1, 0);
    let result = read();
    valgrind_request(CHANGE_ERROR_DISABLEMENT, usize::MAX, 0);
    result
}

impl Place {
    pub(super) fn copy_from(&self, other: &Place) {
        self.base.set(other.base.get());
        self.bytes.set(other.bytes.get());
        self.fiber.set(other.fiber.get());
    }

    /// Announces a switch from here. Returns what [`arrive`] needs if this side runs again.
    #[inline(always)]
    pub(super) fn leave_for(&self, to: &Place, for_good: bool) -> *mut c_void {
        let mut frames = ptr::null_mut();
        let keep = if for_good {
            ptr::null_mut()
        } else {
            &raw mut frames
        };
        tell!(
            __sanitizer_start_switch_fiber: unsafe extern "C" fn(*mut *mut c_void, *const u8, usize),
            keep, to.base.get(), to.bytes.get()
        );
        let fiber = tell!(__tsan_get_current_fiber: unsafe extern "C" fn() -> *mut c_void);
        self.fiber.set(fiber.unwrap_or_default());
        tell!(__tsan_switch_to_fiber: unsafe extern "C" fn(*mut c_void, c_uint), to.fiber.get(), 0);
        frames
    }
}

/// Completes a switch, and learns the bounds of the stack that it `left`.
pub(super) fn arrive(frames: *mut c_void, left: &Place) {
    tell!(
        __sanitizer_finish_switch_fiber: unsafe extern "C" fn(*mut c_void, *mut *const u8, *mut usize),
        frames, left.base.as_ptr(), left.bytes.as_ptr()
    );
}
