//! The untyped coroutine: its record, and passing control. C, Rust and tasks all run this code.

use super::checkers::StackRegistration;
use super::thread::ThreadRef;
use crate::arch::{FpEnv, Registers, Word};
use crate::stack::Stack;
use crate::{Error, Result};
use std::cell::{Cell, UnsafeCell};
use std::ffi::{CStr, c_void};
use std::ptr;

/// Names the layout that `include/coweave/switch.h` inlines. Any change to it needs a new value;
/// programs built with the old header then call the exported functions instead.
pub(crate) const LAYOUT: u32 = 0x6377_0001;
pub(crate) const NAME_BYTES: usize = 32;

/// What a switch out of a coroutine tells the resumer.
pub(crate) const DONE: i32 = 0;
pub(crate) const YIELDED: i32 = 1;
pub(crate) const ABANDONED: i32 = 2;

/// In `Coro::blockers`: the coroutine is being destroyed.
pub(super) const DYING: u32 = 1 << 31;

/// Where a coroutine is in its life.
#[repr(u32)]
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Status {
    /// It has not run yet.
    New = 0,
    /// It has yielded.
    Suspended = 1,
    /// It is running, has resumed another coroutine, or is parked in a wait.
    Running = 2,
    /// It has returned.
    Finished = 3,
}

/// A coroutine's record, at the top of its own stack.
#[repr(C)]
pub(crate) struct Coro {
    // `include/coweave/switch.h` knows the fields up to `blockers`.
    /// [`LAYOUT`], or 0 when every switch needs more than the bare instructions.
    pub(super) layout: u32,
    /// Never `New`, so that one comparison tells whether it can be resumed.
    pub(super) state: Cell<Status>,
    pub(super) thread: ThreadRef,
    pub(super) inner: UnsafeCell<Registers>,
    pub(super) outer: UnsafeCell<Registers>,
    /// The coroutine that resumed this one, or null.
    pub(super) parent: Cell<*const Coro>,
    /// What stops a plain yield: the number of scopes that it has open, and [`DYING`].
    pub(super) blockers: Cell<u32>,

    /// Not 0 when `layout` is, so that it can be tested together with other words.
    pub(super) slow_switch: u32,
    pub(super) started: Cell<bool>,
    pub(super) abandoned: Cell<bool>,
    pub(super) own_fp_env: bool,
    pub(super) measure_stack: bool,
    /// Whether it has the default options and a pooled stack.
    pub(super) is_default: Cell<bool>,
    /// Whether its stack, which came from a pool, is now a mapping of its own.
    pub(super) has_left_pool: Cell<bool>,
    /// What the entry function is to run. Only a C coroutine has a `function`. A Rust coroutine that
    /// has started keeps its place in the thread's list as its `argument`.
    pub(crate) function:
        Cell<Option<unsafe extern "C" fn(*const Coro, *mut c_void) -> *mut c_void>>,
    pub(crate) argument: Cell<*mut c_void>,
    pub(super) stack: Stack,
    pub(super) fp_env: Cell<FpEnv>,
    pub(super) registration: StackRegistration,
    pub(super) name: [u8; NAME_BYTES],
}

/// Splits what a switch delivered into a value or an error.
#[inline(always)]
fn received((value, status): (Word, i32)) -> Result<Word> {
    Error::from_code(status).map_or(Ok(value), Err)
}

impl Coro {
    /// Where a debugger finds a suspended coroutine's registers.
    pub(crate) const SAVED_REGISTERS: usize = std::mem::offset_of!(Coro, inner);

    #[inline(always)]
    pub(crate) fn check_thread(&self) -> Result<()> {
        if self.thread.is_calling() {
            Ok(())
        } else {
            Err(Error::THREAD)
        }
    }

    pub(crate) fn status(&self) -> Status {
        match self.state.get() {
            Status::Suspended if !self.started.get() => Status::New,
            state => state,
        }
    }

    pub(crate) fn name(&self) -> &CStr {
        CStr::from_bytes_until_nul(&self.name).unwrap_or_default()
    }

    pub(crate) fn is_dying(&self) -> bool {
        self.blockers.get() & DYING != 0
    }

    /// Counts a scope or group that this coroutine opens (1) or leaves (-1).
    #[cfg(feature = "runtime")]
    #[inline]
    pub(crate) fn count_scope(&self, change: i32) {
        self.blockers
            .set(self.blockers.get().wrapping_add_signed(change));
    }

    #[inline(always)]
    pub(crate) fn check_resumable(&self) -> Result<()> {
        if self.state.get() == Status::Suspended {
            Ok(())
        } else {
            Err(Error::STATE)
        }
    }

    /// Only a coroutine that has started has a yield for an error to come out of.
    pub(crate) fn check_throwable(&self) -> Result<()> {
        if self.status() == Status::Suspended {
            Ok(())
        } else {
            Err(Error::STATE)
        }
    }

    /// Whether the caller is this coroutine and may give up control. One that is being destroyed
    /// may, for the last time.
    #[inline(always)]
    pub(crate) fn check_yieldable(&self) -> Result<()> {
        if !ptr::eq(self.thread.current.get(), self) {
            return Err(Error::STATE);
        }
        if (1..DYING).contains(&self.blockers.get()) {
            Err(Error::SCOPE)
        } else {
            Ok(())
        }
    }

    /// Runs the coroutine until it yields or finishes. Its yield returns `input`.
    ///
    /// Returns its value, with [`YIELDED`], [`DONE`], [`ABANDONED`], or the code of `SCOPE` if it
    /// finished with a scope open.
    ///
    /// # Safety
    /// `this` is alive, of this thread, and resumable.
    #[inline(always)]
    pub(crate) unsafe fn resume(this: *const Coro, input: Result<Word>) -> (Word, i32) {
        // SAFETY: by the contract. A suspended coroutine's inner side is saved.
        unsafe {
            let (coro, thread) = (&*this, (*this).thread.get());
            coro.state.set(Status::Running);
            coro.parent.set(thread.current.replace(this));
            match input {
                Ok(value) => Coro::switch_in(this, thread, value, 0),
                Err(error) => Coro::switch_in(this, thread, Word::uninit(), error.code()),
            }
        }
    }

    /// Gives `value` to the resumer, and returns what the next resume gives.
    ///
    /// # Safety
    /// [`check_yieldable`](Self::check_yieldable) has just passed, on this thread.
    #[inline(always)]
    pub(crate) unsafe fn suspend(&self, value: Word) -> Result<Word> {
        // SAFETY: the caller is this coroutine.
        unsafe {
            if self.blockers.get() != 0 {
                self.abandon();
            }
            self.state.set(Status::Suspended);
            self.thread.current.set(self.parent.get());
            received(self.switch_out(false, value, YIELDED))
        }
    }

    /// Whether the caller is this coroutine, and nothing stands in the way of
    /// [`suspend_bare`](Self::suspend_bare).
    #[inline(always)]
    pub(super) fn can_suspend_bare(&self) -> bool {
        let obstacles = self.blockers.get() | self.slow_switch;
        ptr::eq(self.thread.current.get(), self)
            && self.thread.exceptions.are_none_and_zero(obstacles)
    }

    /// The usual case of [`suspend`](Self::suspend).
    ///
    /// # Safety
    /// [`can_suspend_bare`](Self::can_suspend_bare) has just said so, on this thread.
    #[inline(always)]
    pub(super) unsafe fn suspend_bare(&self, value: Word) -> Result<Word> {
        self.thread.current.set(self.parent.get());
        self.state.set(Status::Suspended);
        // SAFETY: by the contract.
        received(unsafe { self.switch_out_bare(value, YIELDED) })
    }

    /// [`suspend`](Self::suspend), out of line.
    ///
    /// # Safety
    /// As there.
    #[cold]
    #[inline(never)]
    pub(super) unsafe fn suspend_rarely(&self, value: Word) -> Result<Word> {
        // SAFETY: by the contract.
        unsafe { self.suspend(value) }
    }

    /// Suspends this coroutine and runs `to` in its place, under the same resumer.
    ///
    /// # Safety
    /// As for [`suspend`](Self::suspend), and for [`resume`](Self::resume) of `to`.
    pub(crate) unsafe fn transfer(&self, to: *const Coro, value: Word) -> Result<Word> {
        // SAFETY: the caller is this coroutine, so its outer side is saved; so is `to`'s inner one.
        unsafe {
            if self.blockers.get() != 0 {
                self.abandon();
            }
            let to = &*to;
            to.outer.get().write(self.outer.get().read());
            to.registration.outer.copy_from(&self.registration.outer);
            to.parent.set(self.parent.get());
            to.state.set(Status::Running);
            self.state.set(Status::Suspended);
            self.thread.current.set(to);
            received(self.switch_away(to.inner(), false, value, 0))
        }
    }

    /// Yields all that `source` yields, and forwards to it all that this coroutine is given or
    /// thrown. Returns as `source`'s last [`resume`](Self::resume) did, or `CANCELED` if this
    /// coroutine is destroyed first.
    ///
    /// # Safety
    /// As for [`transfer`](Self::transfer). `source` stays alive until this returns, and both pass
    /// values of the same types. `discard` gets an input that `source` can no longer take.
    pub(crate) unsafe fn delegate(
        &self,
        source: *const Coro,
        first: Word,
        discard: impl FnOnce(Word),
    ) -> Result<(Word, i32)> {
        let mut input = Ok(first);
        // SAFETY: by the contract; what others may change while this is suspended is checked anew.
        unsafe {
            loop {
                let (value, status) = Coro::resume(source, input);
                if status != YIELDED {
                    return Ok((value, status));
                }
                input = self.suspend(value);
                if self.is_dying() {
                    return Err(Error::CANCELED);
                }
                // Either may have moved to another thread.
                let usable = match ptr::eq(self.thread.get(), (*source).thread.get()) {
                    true => (*source).check_throwable(),
                    false => Err(Error::THREAD),
                };
                if let Err(error) = usable {
                    input.map(discard)?;
                    return Err(error);
                }
            }
        }
    }

    /// Ends the coroutine with `value`.
    ///
    /// # Safety
    /// The caller is this coroutine's entry function.
    #[inline(always)]
    pub(crate) unsafe fn finish(&self, value: Word) -> ! {
        let status = if self.close_scopes() {
            Error::SCOPE.code()
        } else {
            DONE
        };
        // SAFETY: by the contract.
        unsafe { self.exit(value, status) }
    }

    /// Like [`finish`](Self::finish), for a task's own coroutine, whose scopes the loop closes.
    #[cfg(feature = "runtime")]
    #[inline(always)]
    pub(crate) unsafe fn finish_as_task(&self) -> ! {
        // SAFETY: as for `finish`.
        unsafe { self.exit(Word::uninit(), DONE) }
    }

    /// Ends the coroutine where it stands, without unwinding.
    ///
    /// # Safety
    /// The caller is this coroutine. If its frames have destructors, its stack is never reused.
    #[cold]
    pub(super) unsafe fn abandon(&self) -> ! {
        self.close_scopes();
        self.abandoned.set(true);
        // SAFETY: by the contract.
        unsafe { self.exit(Word::uninit(), ABANDONED) }
    }

    /// Returns whether any was open.
    #[inline(always)]
    fn close_scopes(&self) -> bool {
        let open = self.blockers.get() & !DYING != 0;
        if open && let Some(hooks) = self.thread.loop_hooks.get() {
            (hooks.close_scopes)(self);
        }
        open
    }

    #[inline(always)]
    unsafe fn exit(&self, value: Word, status: i32) -> ! {
        self.state.set(Status::Finished);
        self.thread.current.set(self.parent.get());
        // SAFETY: the caller is this coroutine, and a finished one is never switched to.
        unsafe {
            self.switch_out(true, value, status);
            std::hint::unreachable_unchecked()
        }
    }
}
