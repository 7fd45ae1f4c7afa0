//! Showing LeakSanitizer the locals of code that is not running, so that what they point to is no leak.
//!
//! It looks only at each thread's present stack. So these are registered as its *root regions*:
//!
//! - every coroutine's stack;
//! - the thread's own stack, for as long as the thread has a coroutine;
//! - the *fake stack* of each, where AddressSanitizer keeps locals to detect their use after a return.

use super::checkers::{FakeStack, RegionFn, call_sanitizer};
use crate::arch::Registers;
use crate::stack::Stack;
use std::ffi::c_void;
use std::ops::Range;

/// A root region that only grows, since older sanitizers search all their regions to remove one.
#[derive(Default)]
pub(super) struct Region(Range<usize>);

impl Region {
    fn include(&mut self, more: Range<usize>) {
        let Range { start, end } = self.0;
        if start <= more.start && more.end <= end {
            return;
        }
        self.clear();
        let start = if end == 0 { more.start } else { start };
        self.0 = start.min(more.start)..end.max(more.end);
        call_sanitizer!(__lsan_register_root_region: RegionFn, self.0.start as _, self.0.len());
    }

    fn clear(&mut self) {
        let old = std::mem::take(&mut self.0);
        if !old.is_empty() {
            call_sanitizer!(__lsan_unregister_root_region: RegionFn, old.start as _, old.len());
        }
    }
}

/// The root regions of one thread.
#[derive(Default)]
pub(super) struct LeakRoots {
    coroutines: usize,
    /// The base of the thread's own stack, once a switch has left it, and the part that was in use.
    thread_base: Option<*const u8>,
    thread_stack: Region,
    /// Sorted by the base of the real stack.
    fake_stacks: Vec<(*const u8, Region)>,
}

impl LeakRoots {
    pub(super) fn add_coroutine(&mut self, stack: &Stack) {
        self.coroutines += 1;
        call_sanitizer!(__lsan_register_root_region: RegionFn, stack.base, stack.bytes);
    }

    pub(super) fn remove_coroutine(&mut self, stack: &Stack) {
        call_sanitizer!(__lsan_unregister_root_region: RegionFn, stack.base, stack.bytes);
        self.count_one_less();
    }

    /// Lets a coroutine go to another thread, with its regions still registered. Returns its fake stack's.
    pub(super) fn hand_over(&mut self, stack: &Stack) -> Region {
        let index = self.find_fake_stack(stack.base);
        let region = index.map_or_else(|_| Region::default(), |it| self.fake_stacks.remove(it).1);
        self.count_one_less();
        region
    }

    /// The other half of [`hand_over`](Self::hand_over).
    pub(super) fn take_over(&mut self, stack: &Stack, fake_stack: Region) {
        self.coroutines += 1;
        if !fake_stack.0.is_empty() {
            *self.fake_stack_region(stack.base) = fake_stack;
        }
    }

    fn fake_stack_region(&mut self, base: *const u8) -> &mut Region {
        let index = self.find_fake_stack(base).unwrap_or_else(|index| {
            self.fake_stacks.insert(index, (base, Region::default()));
            index
        });
        &mut self.fake_stacks[index].1
    }

    fn count_one_less(&mut self) {
        self.coroutines -= 1;
        // Stale pointers in the frames that have ended since would hide real leaks.
        if self.coroutines == 0 {
            self.remove_thread();
        }
    }

    pub(super) fn remove_thread(&mut self) {
        self.thread_stack.clear();
        if let Some(base) = self.thread_base.take() {
            self.remove_fake_stack(base);
        }
    }

    pub(super) fn remove_fake_stack(&mut self, base: *const u8) {
        if let Ok(index) = self.find_fake_stack(base) {
            self.fake_stacks.remove(index).1.clear();
        }
    }

    fn find_fake_stack(&self, base: *const u8) -> Result<usize, usize> {
        self.fake_stacks.binary_search_by_key(&base, |it| it.0)
    }

    /// Covers the locals of the context that a switch has just saved in `registers`.
    ///
    /// # Safety
    /// `stack` is readable, from the saved stack pointer to its end.
    pub(super) unsafe fn add_suspended(
        &mut self,
        stack: Range<*const u8>,
        registers: &Registers,
        fake_stack: FakeStack,
    ) {
        const PAGE: usize = 4096;
        let in_use = registers.stack_pointer()..stack.end.addr();
        if !(stack.start.addr()..stack.end.addr()).contains(&in_use.start) {
            return; // Another library has switched stacks without telling the sanitizer.
        }
        // No coroutine can run before the first switch.
        if *self.thread_base.get_or_insert(stack.start) == stack.start {
            self.thread_stack.include(in_use.clone());
        }
        if fake_stack.is_null() {
            return;
        }
        // A function that has a fake frame keeps a pointer to it, on the real stack or in a register.
        let addresses = (in_use.start..in_use.end & !7).step_by(size_of::<usize>());
        // SAFETY: by the contract, and a stack pointer is aligned.
        let read = |at| unsafe { stack.start.with_addr(at).cast::<usize>().read_volatile() };
        for word in addresses.map(read).chain(registers.callee_saved()) {
            if let Some(frame) = fake_frame_around(fake_stack, word) {
                let pages = frame.start & !(PAGE - 1)..frame.end.next_multiple_of(PAGE);
                self.fake_stack_region(stack.start).include(pages);
            }
        }
    }
}

fn fake_frame_around(fake_stack: FakeStack, address: usize) -> Option<Range<usize>> {
    type Find = unsafe extern "C" fn(FakeStack, usize, *mut usize, *mut usize) -> *mut c_void;
    let (mut start, mut end) = (0, 0);
    let real = call_sanitizer!(
        __asan_addr_is_in_fake_stack: Find, fake_stack, address, &mut start, &mut end
    );
    (!real?.is_null()).then_some(start..end)
}
