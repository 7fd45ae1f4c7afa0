//! A switch with all that it must keep: exception state, floating-point environments and the
//! sanitizers' view. The fast path is the bare instructions, and the slow path is out of line.

use super::checkers::Fiber;
use super::raw::{Coro, LAYOUT};
use super::thread::{Thread, ThreadRef};
use crate::arch::{self, FpEnv, Registers, Word};
use std::mem::offset_of;
use std::ptr;

const INNER: usize = offset_of!(Coro, inner);
const OUTER: usize = offset_of!(Coro, outer);
// A coroutine's first stack pointer is the address of its record.
const _: () = assert!(OUTER == arch::RESUMER);

/// Where a context is saved.
#[derive(Clone, Copy)]
pub(super) struct Side<'a> {
    pub(super) registers: *mut Registers,
    pub(super) fiber: &'a Fiber,
}

impl Coro {
    /// The coroutine itself, while it is suspended.
    #[inline(always)]
    pub(super) fn inner(&self) -> Side<'_> {
        Side {
            registers: self.inner.get(),
            fiber: &self.registration.inner,
        }
    }

    /// Its resumer, while it runs.
    #[inline(always)]
    pub(super) fn outer(&self) -> Side<'_> {
        Side {
            registers: self.outer.get(),
            fiber: &self.registration.outer,
        }
    }

    /// Whether a switch into it needs no more than the bare instructions.
    #[inline(always)]
    pub(crate) fn has_bare_switch(&self) -> bool {
        self.layout == LAYOUT
    }

    #[inline(always)]
    fn has_fast_path(&self, thread: &Thread) -> bool {
        thread.exceptions.are_none_and_zero(self.slow_switch)
    }

    /// Switches from the resumer into the coroutine.
    ///
    /// # Safety
    /// `this` is of this thread, whose record `thread` is, and its inner side is saved. It is a pointer because the
    /// coroutine may hand control to another and be freed before this returns.
    #[inline(always)]
    pub(super) unsafe fn switch_in(
        this: *const Coro,
        thread: &Thread,
        value: Word,
        status: i32,
    ) -> (Word, i32) {
        // SAFETY: by the contract.
        unsafe {
            let coro = &*this;
            if coro.has_fast_path(thread) {
                arch::switch_within::<OUTER, INNER>(this.cast(), value, status)
            } else {
                Coro::switch_in_slow(this, value, status)
            }
        }
    }

    #[cold]
    #[inline(never)]
    unsafe fn switch_in_slow(this: *const Coro, value: Word, status: i32) -> (Word, i32) {
        // SAFETY: as for `switch_in`.
        unsafe {
            switch_slow(
                &ThreadRef::new((*this).thread.get()),
                (*this).outer(),
                (*this).inner(),
                false,
                value,
                status,
            )
        }
    }

    /// Switches from the coroutine to its resumer, `is_last` if it will never run again.
    ///
    /// # Safety
    /// The caller is running on this coroutine's stack.
    #[inline(always)]
    pub(super) unsafe fn switch_out(&self, is_last: bool, value: Word, status: i32) -> (Word, i32) {
        // SAFETY: a running coroutine's outer side is saved.
        unsafe {
            if self.has_fast_path(&self.thread) {
                self.switch_out_bare(value, status)
            } else {
                self.switch_away(self.outer(), is_last, value, status)
            }
        }
    }

    /// # Safety
    /// As for [`switch_out`](Self::switch_out), and the fast path may be taken.
    #[inline(always)]
    pub(super) unsafe fn switch_out_bare(&self, value: Word, status: i32) -> (Word, i32) {
        // SAFETY: by the contract.
        unsafe { arch::switch_within::<INNER, OUTER>(ptr::from_ref(self).cast(), value, status) }
    }

    /// # Safety
    /// The caller is running on this coroutine's stack, and `to` is saved.
    #[cold]
    #[inline(never)]
    pub(super) unsafe fn switch_away(
        &self,
        to: Side<'_>,
        is_last: bool,
        value: Word,
        status: i32,
    ) -> (Word, i32) {
        self.leave_fp_env();
        // SAFETY: by the contract.
        let received =
            unsafe { switch_slow(&self.thread, self.inner(), to, is_last, value, status) };
        self.enter_fp_env();
        received
    }

    /// Completes the first switch into the coroutine. Every entry function starts with it.
    #[inline(always)]
    pub(crate) fn begin(&self) {
        self.started.set(true);
        if self.layout != LAYOUT {
            // SAFETY: nothing has run since the switch.
            unsafe { self.thread.checkers.finish_switch(ptr::null_mut()) };
            self.enter_fp_env();
        }
    }

    /// While the coroutine runs, `fp_env` holds its resumer's environment; otherwise its own.
    fn swap_fp_env(&self) {
        self.fp_env.replace(FpEnv::get()).install();
    }

    fn enter_fp_env(&self) {
        if self.own_fp_env {
            self.swap_fp_env();
            if self.thread.fp_owner.get().is_null() {
                self.thread.fp_owner.set(self);
            }
        }
    }

    fn leave_fp_env(&self) {
        if self.own_fp_env {
            self.swap_fp_env();
            if ptr::eq(self.thread.fp_owner.get(), self) {
                self.thread.fp_owner.take();
            }
        }
    }
}

/// Running a coroutine as a task's stack. A task parks as a whole, however many coroutines deep it
/// is, and all of them go on counting as running.
#[cfg(feature = "runtime")]
impl Coro {
    /// Starts or continues the task until it, or one that it has [parked](Self::park) for, gives
    /// control back. Returns whether that one finished.
    ///
    /// # Safety
    /// No coroutine is running, and this one is new or parked, and of this thread.
    #[inline(always)]
    pub(crate) unsafe fn unpark(&self) -> bool {
        let thread = self.thread.get();
        thread.current.set(self);
        // SAFETY: by the contract.
        let (_, status) = unsafe { Coro::switch_in(self, thread, Word::uninit(), 0) };
        status != super::raw::YIELDED
    }

    /// Returns from [`unpark`](Self::unpark), and continues at the next one. If the switch is a bare
    /// one, `next` may give another task's coroutine, which then runs in this one's place.
    ///
    /// # Safety
    /// This coroutine was entered by `unpark` or `park`, and the caller runs in it or in one that it
    /// resumed. What `next` gives is this one, or is new or parked, of this thread, and
    /// [has a bare switch](Self::has_bare_switch).
    #[inline(always)]
    pub(crate) unsafe fn park<'a>(&self, next: impl FnOnce() -> Option<&'a Coro>) {
        let thread = self.thread.get();
        let innermost = thread.current.get();
        // SAFETY: the outer side is the loop's, which `unpark` saved and each `park` passes on. The
        // inner side of what `next` gives is saved, if need be by this very switch.
        unsafe {
            if self.has_fast_path(thread) && thread.fp_owner.get().is_null() {
                let (running, to) = match next() {
                    Some(next) => {
                        next.outer.get().write(self.outer.get().read());
                        (ptr::from_ref(next), next.inner.get())
                    }
                    None => (ptr::null(), self.outer.get()),
                };
                thread.current.set(running);
                arch::switch(self.inner.get(), to, Word::uninit(), super::raw::YIELDED);
            } else {
                thread.current.take();
                self.park_slow();
            }
        }
        thread.current.set(innermost);
    }

    #[cold]
    #[inline(never)]
    unsafe fn park_slow(&self) {
        let thread = self.thread.get();
        // The outermost owner holds the thread's environment. It keeps the innermost meanwhile.
        // SAFETY: the owner is running, so it cannot be destroyed; the rest is as for `park`.
        unsafe {
            let owner = thread.fp_owner.take().as_ref();
            owner.inspect(|owner| owner.swap_fp_env());
            switch_slow(
                &self.thread,
                self.inner(),
                self.outer(),
                false,
                Word::uninit(),
                super::raw::YIELDED,
            );
            if let Some(owner) = owner {
                owner.swap_fp_env();
                thread.fp_owner.set(owner);
            }
        }
    }
}

/// # Safety
/// As for [`arch::switch`]. `thread` is the caller's, both now and when this returns.
#[inline(always)]
unsafe fn switch_slow(
    thread: &ThreadRef,
    from: Side<'_>,
    to: Side<'_>,
    is_last: bool,
    value: Word,
    status: i32,
) -> (Word, i32) {
    let mut passed = (value, status);
    // The other side may free either record before this continues, so the closure holds no reference.
    let (from_fiber, to_fiber) = (ptr::from_ref(from.fiber), ptr::from_ref(to.fiber));
    let (from, to) = (from.registers, to.registers);
    // SAFETY: by the contract, and it is called once.
    let mut switch = || unsafe {
        let fake_stack = (thread.checkers).start_switch((&*from_fiber, from), &*to_fiber, is_last);
        passed = arch::switch(from, to, passed.0, passed.1);
        thread.checkers.finish_switch(fake_stack);
    };
    if thread.exceptions.are_none() {
        switch();
    } else {
        thread.exceptions.set_aside(&mut switch);
    }
    passed
}
