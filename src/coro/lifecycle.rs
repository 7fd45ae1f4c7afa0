//! Making, reusing and destroying a coroutine.

use super::checkers;
use super::options::Options;
use super::raw::{Coro, DYING, LAYOUT, NAME_BYTES, Status};
use super::thread::{Thread, ThreadRef};
use crate::arch::{Entry, FpEnv, Registers, Word};
use crate::stack::{
    Allocator, DEFAULT_STACK_SIZE, MIN_STACK_SIZE, Origin, SizeClass, Stack, unmap_disowned,
};
use crate::{Error, Result};
use std::cell::Cell;
use std::ffi::c_void;
use std::ptr::{self, NonNull};

const PAINT: u8 = 0xc5;
pub(super) const RECORD_ALIGN: usize = 64;

/// How much of its stack a coroutine keeps for itself, at most.
pub(crate) const OVERHEAD: usize = size_of::<Coro>() + RECORD_ALIGN;
const _: () = assert!(OVERHEAD < MIN_STACK_SIZE);

/// A stack that is certain to be there. Everything that can fail in making a coroutine is done.
#[derive(Clone, Copy)]
pub(crate) enum Reservation {
    /// A pooled stack, not yet chosen, so that it can be whichever is warm when it is needed.
    Pooled(SizeClass),
    Given(Stack),
}

impl Reservation {
    #[inline(always)]
    pub(crate) fn new(thread: &Thread, options: &Options<'_>) -> Result<Reservation> {
        let bytes = options.checked_size()?;
        if options.memory.is_some() || thread.allocator.get().is_some() {
            crate::stack::check_supported()?;
        }
        match (options.memory, thread.allocator.get()) {
            (None, None) => (thread.stacks.borrow_mut().reserve(bytes)).map(Reservation::Pooled),
            (Some(memory), _) => Ok(Reservation::Given(Stack {
                base: memory.as_ptr(),
                bytes,
                origin: Origin::Caller,
            })),
            (None, Some(allocator)) => Reservation::allocate(allocator, bytes.max(MIN_STACK_SIZE)),
        }
    }

    #[cold]
    fn allocate(allocator: Allocator, bytes: usize) -> Result<Reservation> {
        // SAFETY: whoever set the allocator vouched for it.
        let base = unsafe { (allocator.allocate)(allocator.context, bytes) };
        Ok(Reservation::Given(Stack {
            base: NonNull::new(base).ok_or(Error::NO_MEMORY)?.as_ptr().cast(),
            bytes,
            origin: Origin::Allocator(allocator),
        }))
    }

    /// Makes the coroutine. It will start in `entry`, with its record as the first argument.
    #[inline(always)]
    pub(crate) fn build(
        self,
        thread: &'static Thread,
        options: &Options<'_>,
        entry: Entry,
        argument: *mut c_void,
    ) -> NonNull<Coro> {
        let stack = match self {
            Reservation::Pooled(size) => thread.stacks.borrow_mut().take(size),
            Reservation::Given(stack) => stack,
        };
        let record = stack
            .top()
            .map_addr(|top| (top - size_of::<Coro>()) & !(RECORD_ALIGN - 1));
        let name = match options.name {
            [] => [0; NAME_BYTES],
            _ => options.padded_name(),
        };
        let has_fast_path = !options.own_fp_env && !thread.checkers.has_sanitizer;
        let coro = record.cast::<Coro>();
        thread.live.set(thread.live.get() + 1);
        // SAFETY: the stack is ours alone, and larger than a record and its alignment.
        unsafe {
            coro.write(Coro {
                layout: if has_fast_path { LAYOUT } else { 0 },
                state: Cell::new(Status::Finished),
                thread: ThreadRef::new(thread),
                inner: Default::default(),
                outer: Default::default(),
                parent: Cell::new(ptr::null()),
                blockers: Cell::new(0),
                slow_switch: u32::from(!has_fast_path),
                started: Cell::new(false),
                abandoned: Cell::new(false),
                own_fp_env: options.own_fp_env,
                measure_stack: options.measure_stack,
                is_default: Cell::new(
                    options.is_default()
                        && matches!(stack.origin, Origin::Pool { size, .. } if size.is_default()),
                ),
                has_left_pool: Cell::new(false),
                function: Cell::new(None),
                argument: Cell::new(argument),
                stack,
                fp_env: Default::default(),
                registration: Default::default(),
                name,
            });
            (*coro).prepare(entry, argument);
            NonNull::new_unchecked(coro)
        }
    }
}

impl Coro {
    #[inline(always)]
    pub(crate) fn create(
        options: &Options<'_>,
        entry: Entry,
        argument: *mut c_void,
    ) -> Result<NonNull<Coro>> {
        let thread = Thread::get()?;
        if !options.is_default() || thread.allocator.get().is_some() {
            return Coro::create_with(thread, options, entry, argument);
        }
        Coro::revive(thread, entry, argument)
            .map_or_else(|| Coro::create_default(thread, entry, argument), Ok)
    }

    /// As [`create_with`](Self::create_with), which with constant options comes to a few stores.
    #[inline(never)]
    fn create_default(
        thread: &'static Thread,
        entry: Entry,
        argument: *mut c_void,
    ) -> Result<NonNull<Coro>> {
        let size = thread.stacks.borrow_mut().reserve(DEFAULT_STACK_SIZE)?;
        Ok(Reservation::Pooled(size).build(thread, &Options::new(), entry, argument))
    }

    /// Makes a default coroutine of the thread's spare one, if there is one.
    #[inline(always)]
    pub(crate) fn revive(
        thread: &Thread,
        entry: Entry,
        argument: *mut c_void,
    ) -> Option<NonNull<Coro>> {
        let spare = NonNull::new(thread.spare.take().cast_mut())?;
        // SAFETY: `free` left the record whole, and its stack has no frame that is needed.
        unsafe {
            let coro = spare.as_ref();
            coro.blockers.set(0);
            coro.abandoned.set(false);
            coro.function.set(None);
            coro.prepare_entry(entry, argument);
        }
        Some(spare)
    }

    #[inline(never)]
    fn create_with(
        thread: &'static Thread,
        options: &Options<'_>,
        entry: Entry,
        argument: *mut c_void,
    ) -> Result<NonNull<Coro>> {
        Ok(Reservation::new(thread, options)?.build(thread, options, entry, argument))
    }

    /// The bytes below the record.
    fn frame_bytes(&self) -> usize {
        ptr::from_ref(self).addr() - self.stack.base.addr()
    }

    /// # Safety
    /// The stack holds no frame that is still needed.
    #[inline(always)]
    unsafe fn prepare(&self, entry: Entry, argument: *mut c_void) {
        if self.own_fp_env {
            self.fp_env.set(FpEnv::get());
        }
        // SAFETY: by the contract.
        unsafe {
            #[cfg(windows)]
            if self.measure_stack {
                self.stack.commit();
            }
            self.prepare_entry(entry, argument);
            if self.measure_stack {
                self.stack.base.write_bytes(PAINT, self.frame_bytes());
            }
        }
    }

    /// The part of [`prepare`](Self::prepare) that no option changes.
    #[inline(always)]
    unsafe fn prepare_entry(&self, entry: Entry, argument: *mut c_void) {
        self.state.set(Status::Suspended);
        self.started.set(false);
        self.argument.set(argument);
        let top = self.stack.base.wrapping_add(self.frame_bytes());
        let registers = Registers::new(top, entry, ptr::from_ref(self).cast());
        // SAFETY: nothing is running on the stack, and nothing else uses the saved registers.
        unsafe {
            self.inner.get().write(registers);
            #[cfg(windows)]
            (&raw mut (*self.inner.get()).bounds).write(self.stack.bounds());
        }
        if self.thread.has_checker() {
            (self.thread.checkers).register(&self.registration, &self.stack);
        }
    }

    /// # Safety
    /// The coroutine is not running.
    #[inline(always)]
    unsafe fn unregister_stack(&self) {
        // SAFETY: by the contract, its inner side is new or was saved on its own stack.
        #[cfg(windows)]
        unsafe {
            self.stack.note_growth(&(*self.inner.get()).bounds)
        };
        if self.thread.has_checker() {
            (self.thread.checkers).unregister(&self.registration, &self.stack, self.frame_bytes());
        }
    }

    /// Makes a finished or new coroutine a new one, on the same stack.
    ///
    /// # Safety
    /// The coroutine is of this thread, and its stack holds no frame that is still needed.
    pub(crate) unsafe fn reset(&self, entry: Entry, argument: *mut c_void) {
        // SAFETY: by the contract.
        unsafe {
            self.unregister_stack();
            self.prepare(entry, argument);
        }
    }

    pub(crate) fn check_resettable(&self) -> Result<()> {
        if matches!(self.status(), Status::New | Status::Finished) {
            Ok(())
        } else {
            Err(Error::STATE)
        }
    }

    /// The most bytes of stack that have been in use at once.
    pub(crate) fn stack_used(&self) -> Result<usize> {
        if !self.measure_stack {
            return Err(Error::STATE);
        }
        let bytes = self.frame_bytes();
        // SAFETY: the range is the coroutine's stack, which was all written by the painting.
        let is_paint =
            |offset: &usize| unsafe { self.stack.base.add(*offset).read_volatile() } == PAINT;
        Ok(bytes - checkers::unreported(|| (0..bytes).take_while(is_paint).count()))
    }

    /// Makes the coroutine's pending yield, and its waits from then on, return `CANCELED`, and runs
    /// it to its end. Returns as [`resume`](Self::resume) does, never with `YIELDED`.
    ///
    /// # Safety
    /// The coroutine is of this thread, and has yielded.
    pub(crate) unsafe fn cancel(&self) -> (Word, i32) {
        self.blockers.set(DYING);
        let mut outcome = (Word::uninit(), 0);
        // SAFETY: by the contract.
        let mut clean_up = || outcome = unsafe { Coro::resume(self, Err(Error::CANCELED)) };
        match self.thread.loop_hooks.get() {
            Some(hooks) => (hooks.while_cancelled)(&mut clean_up),
            None => clean_up(),
        }
        outcome
    }

    /// Gives up the stack, and with it the record. Returns whether they became the thread's spare.
    ///
    /// # Safety
    /// `this` is of this thread, is not used again, and its stack holds no frame that is needed.
    #[inline(always)]
    pub(crate) unsafe fn free(this: *const Coro) -> bool {
        // SAFETY: by the contract.
        unsafe {
            let spare = &(*this).thread.get().spare;
            (*this).unregister_stack();
            // A stale handle to a pooled stack then gets an error, until the stack is used again.
            (*this).state.set(Status::Running);
            let is_kept = (*this).is_default.get() && spare.get().is_null();
            if is_kept {
                spare.set(this);
            } else {
                Coro::give_back(this);
            }
            is_kept
        }
    }

    /// # Safety
    /// As for [`free`](Self::free), and the stack is no longer registered with a checker.
    #[inline(never)]
    pub(super) unsafe fn give_back(this: *const Coro) {
        // SAFETY: by the contract. The record is not read once the stack is given back.
        unsafe {
            let (thread, stack) = ((*this).thread.get(), &(*this).stack);
            thread.live.set(thread.live.get() - 1);
            let (base, bytes) = (stack.base, stack.bytes);
            match stack.origin {
                Origin::Pool { .. } if (*this).has_left_pool.get() => unmap_disowned(base, bytes),
                Origin::Pool { size, slab } => thread.stacks.borrow_mut().give(size, slab, base),
                Origin::Caller => {}
                Origin::Allocator(allocator) => {
                    (allocator.free)(allocator.context, base.cast(), bytes)
                }
            }
        }
    }
}
