//! Telling the memory checkers (the sanitizers and Valgrind) about stacks and switches.
//!
//! The sanitizers are found at run time, so the ordinary build of the library serves a program
//! that was built with one.

use super::leak_roots::{LeakRoots, Region};
use crate::arch::{Registers, valgrind_request, weak_function};
use crate::stack::Stack;
use std::cell::{Cell, RefCell};
use std::ffi::{c_uint, c_void};
use std::ptr;

const RUNNING_ON_VALGRIND: usize = 0x1001;
const STACK_REGISTER: usize = 0x1501;
const STACK_DEREGISTER: usize = 0x1502;
const CHANGE_ERROR_DISABLEMENT: usize = 0x1801;
const MAKE_MEM_UNDEFINED: usize = 0x4d43_0001;

pub(super) type RegionFn = unsafe extern "C" fn(*const u8, usize);

/// Calls a sanitizer's function if the program has it.
macro_rules! call_sanitizer {
    ($name:ident: $type:ty $(, $argument:expr)*) => {
        $crate::arch::weak_function!($name: $type).map(|function| {
            // SAFETY: the arguments describe the stacks truthfully, which is all these calls ask.
            unsafe { function($($argument),*) }
        })
    };
}
pub(super) use call_sanitizer;

/// One side of a switch, as the sanitizers know it: its stack's bounds, and ThreadSanitizer's handle.
#[derive(Clone, Default)]
pub(super) struct Fiber {
    base: Cell<*const u8>,
    bytes: Cell<usize>,
    handle: Cell<*mut c_void>,
}

impl Fiber {
    pub(super) fn copy_from(&self, other: &Fiber) {
        self.base.set(other.base.get());
        self.bytes.set(other.bytes.get());
        self.handle.set(other.handle.get());
    }
}

/// What the checkers hold for one coroutine.
#[derive(Default)]
pub(super) struct StackRegistration {
    /// The coroutine while it is suspended, and its resumer while it runs.
    pub(super) inner: Fiber,
    pub(super) outer: Fiber,
    own_fiber: Cell<*mut c_void>,
    valgrind_stack: Cell<usize>,
    /// The root region of its fake stack, while it belongs to no thread.
    fake_stack: Cell<Region>,
}

/// AddressSanitizer's handle to the locals that it has moved off a stack, or null.
pub(super) type FakeStack = *mut c_void;

/// The side that the switch under way is leaving.
#[derive(Clone, Copy)]
struct Departure {
    fiber: *const Fiber,
    registers: *const Registers,
    fake_stack: FakeStack,
    is_last: bool,
}

/// Which checkers run in the process, and one thread's state for them.
pub(super) struct Checkers {
    is_any: bool,
    /// Sanitizers must be told of every switch. Valgrind sees them by itself.
    pub(super) has_sanitizer: bool,
    departure: Cell<Option<Departure>>,
    leak_roots: RefCell<LeakRoots>,
}

impl Checkers {
    pub(super) fn detect() -> Checkers {
        let has_sanitizer = weak_function!(__sanitizer_start_switch_fiber: fn()).is_some()
            || weak_function!(__lsan_register_root_region: fn()).is_some()
            || weak_function!(__tsan_switch_to_fiber: fn()).is_some();
        Checkers {
            is_any: has_sanitizer || valgrind_request(RUNNING_ON_VALGRIND, 0, 0) != 0,
            has_sanitizer,
            departure: Cell::new(None),
            leak_roots: RefCell::default(),
        }
    }

    #[inline(always)]
    pub(super) fn is_any(&self) -> bool {
        self.is_any
    }

    #[cold]
    pub(super) fn register(&self, entry: &StackRegistration, stack: &Stack) {
        let (first, last) = (stack.base.addr(), stack.base.addr() + stack.bytes - 1);
        (entry.valgrind_stack).set(valgrind_request(STACK_REGISTER, first, last));
        if self.has_sanitizer {
            self.register_with_sanitizers(entry, stack);
        }
    }

    #[inline(never)]
    fn register_with_sanitizers(&self, entry: &StackRegistration, stack: &Stack) {
        self.leak_roots.borrow_mut().add_coroutine(stack);
        let fiber =
            call_sanitizer!(__tsan_create_fiber: unsafe extern "C" fn(c_uint) -> *mut c_void, 0);
        entry.own_fiber.set(fiber.unwrap_or_default());
        entry.inner.handle.set(entry.own_fiber.get());
        entry.inner.base.set(stack.base);
        entry.inner.bytes.set(stack.bytes);
    }

    /// Also clears what old frames left marked as off limits, in the stack's first `frame_bytes`.
    #[cold]
    pub(super) fn unregister(&self, entry: &StackRegistration, stack: &Stack, frame_bytes: usize) {
        valgrind_request(STACK_DEREGISTER, entry.valgrind_stack.get(), 0);
        valgrind_request(MAKE_MEM_UNDEFINED, stack.base.addr(), frame_bytes);
        if self.has_sanitizer {
            self.unregister_with_sanitizers(entry, stack, frame_bytes);
        }
    }

    #[inline(never)]
    fn unregister_with_sanitizers(&self, entry: &StackRegistration, stack: &Stack, bytes: usize) {
        self.leak_roots.borrow_mut().remove_coroutine(stack);
        call_sanitizer!(__tsan_destroy_fiber: unsafe extern "C" fn(*mut c_void), entry.own_fiber.get());
        call_sanitizer!(__asan_unpoison_memory_region: RegionFn, stack.base, bytes);
    }

    /// Forgets a coroutine that goes to another thread. The checkers themselves know no owner.
    pub(super) fn hand_over(&self, entry: &StackRegistration, stack: &Stack) {
        if self.has_sanitizer {
            (entry.fake_stack).set(self.leak_roots.borrow_mut().hand_over(stack));
        }
    }

    pub(super) fn take_over(&self, entry: &StackRegistration, stack: &Stack) {
        if self.has_sanitizer {
            (self.leak_roots.borrow_mut()).take_over(stack, entry.fake_stack.take());
        }
    }

    pub(super) fn end_thread(&self) {
        self.leak_roots.take().remove_thread();
    }

    /// Announces a switch away from `from`, which will be saved in `registers`. Returns what
    /// [`finish_switch`](Self::finish_switch) needs if that side runs again.
    #[inline(always)]
    pub(super) fn start_switch(
        &self,
        (from, registers): (&Fiber, *const Registers),
        to: &Fiber,
        is_last: bool,
    ) -> FakeStack {
        let mut fake_stack = ptr::null_mut();
        if !self.has_sanitizer {
            return fake_stack;
        }
        let keep = if is_last {
            ptr::null_mut()
        } else {
            &raw mut fake_stack
        };
        call_sanitizer!(
            __sanitizer_start_switch_fiber: unsafe extern "C" fn(*mut FakeStack, *const u8, usize),
            keep, to.base.get(), to.bytes.get()
        );
        self.departure.set(Some(Departure {
            fiber: from,
            registers,
            fake_stack,
            is_last,
        }));
        let own = call_sanitizer!(__tsan_get_current_fiber: unsafe extern "C" fn() -> *mut c_void);
        from.handle.set(own.unwrap_or_default());
        call_sanitizer!(
            __tsan_switch_to_fiber: unsafe extern "C" fn(*mut c_void, c_uint), to.handle.get(), 0
        );
        fake_stack
    }

    /// Completes a switch, and learns the bounds of the stack that it left.
    ///
    /// # Safety
    /// Nothing has run since the switch, so the side that it left is as it was saved.
    #[inline(never)]
    pub(super) unsafe fn finish_switch(&self, own: FakeStack) {
        let Some(left) = self.departure.take() else {
            return;
        };
        // SAFETY: by the contract.
        let (fiber, registers) = unsafe { (&*left.fiber, &*left.registers) };
        let is_address_sanitizer = call_sanitizer!(
            __sanitizer_finish_switch_fiber: unsafe extern "C" fn(FakeStack, *mut *const u8, *mut usize),
            own, fiber.base.as_ptr(), fiber.bytes.as_ptr()
        );
        if is_address_sanitizer.is_some() {
            let base = fiber.base.get();
            let mut roots = self.leak_roots.borrow_mut();
            if left.is_last {
                roots.remove_fake_stack(base);
            } else {
                let stack = base..base.wrapping_add(fiber.bytes.get());
                // SAFETY: the sanitizer has just given the bounds of the stack that was left.
                unsafe { roots.add_suspended(stack, registers, left.fake_stack) };
            }
        }
    }
}

/// Runs `read` with Valgrind's reports off, for a look at the part of a stack that is not in use.
pub(super) fn unreported<T>(read: impl FnOnce() -> T) -> T {
    valgrind_request(CHANGE_ERROR_DISABLEMENT, 1, 0);
    let result = read();
    valgrind_request(CHANGE_ERROR_DISABLEMENT, usize::MAX, 0);
    result
}
