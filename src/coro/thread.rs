//! What the coroutines of one thread share.

use super::checkers::Checkers;
use super::exceptions::Exceptions;
use super::raw::Coro;
use super::thread_table;
use crate::stack::{Allocator, Pool};
use crate::sys::fault::{self, SignalStack};
use crate::sys::thread_exit;
use crate::{Result, arch};
use std::cell::{Cell, RefCell};
use std::ffi::c_void;
use std::ops::Deref;
use std::ptr;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::{Relaxed, Release};

/// How a coroutine reaches the loop, which is a layer above it.
pub(crate) struct LoopHooks {
    /// Runs a coroutine's clean-up with the task's waits cancelled.
    pub(crate) while_cancelled: fn(&mut dyn FnMut()),
    /// Cancels and joins the scopes and groups that the running coroutine has open.
    pub(crate) close_scopes: fn(&Coro),
    /// The running task's number and name, if this coroutine is its own stack.
    pub(crate) task_on: fn(&Coro) -> Option<(u64, &str)>,
}

/// A thread's record. It outlives the thread if a coroutine does, so that the wrong thread can
/// always be refused. Other threads use only `identity` and `exceptions`.
#[repr(C, align(128))]
pub(crate) struct Thread {
    // `include/coweave/switch.h` knows the first three fields.
    pub(super) identity: AtomicUsize,
    /// The innermost running coroutine, or null.
    pub(crate) current: Cell<*const Coro>,
    pub(super) exceptions: Exceptions,

    /// A coroutine with the default options that has been destroyed, or null. The next one takes over its record
    /// and its stack, without a call to the pool.
    pub(super) spare: Cell<*const Coro>,
    /// How many coroutines hold a stack, the spare one too.
    ///
    /// Not beside `stacks`: the compiler would update it and the borrow flag as one vector, and stall.
    pub(super) live: Cell<usize>,
    /// The outermost running coroutine that has its own floating-point environment.
    pub(super) fp_owner: Cell<*const Coro>,
    pub(super) checkers: Checkers,
    pub(crate) stacks: RefCell<Pool>,
    pub(crate) allocator: Cell<Option<Allocator>>,
    pub(crate) loop_hooks: Cell<Option<&'static LoopHooks>>,
    signal_stack: Cell<Option<SignalStack>>,
    /// Whether it has that signal stack, or one of the host's.
    has_signal_stack: Cell<bool>,
    is_ending: Cell<bool>,
}

/// The record of the thread that a coroutine belongs to. It changes only while the coroutine is not
/// running, so code in the coroutine must read it anew after each yield.
#[repr(transparent)]
pub(super) struct ThreadRef(pub(super) Cell<&'static Thread>);

impl ThreadRef {
    #[inline(always)]
    pub(super) fn new(thread: &'static Thread) -> ThreadRef {
        ThreadRef(Cell::new(thread))
    }

    #[inline(always)]
    pub(super) fn get(&self) -> &'static Thread {
        self.0.get()
    }
}

impl Deref for ThreadRef {
    type Target = Thread;

    #[inline(always)]
    fn deref(&self) -> &Thread {
        self.get()
    }
}

/// The identity of a record whose thread is gone. A later thread may get the same control block, and
/// must not pass for it.
const ENDED: usize = usize::MAX;

// On Windows a thread-local may be destroyed before the coroutines that other thread-locals own, so
// there the record is found through `thread_exit`.
#[cfg(not(windows))]
thread_local! {
    static THREAD: Cell<*const Thread> = const { Cell::new(ptr::null()) };
}

impl Thread {
    pub(super) fn new() -> Thread {
        Thread {
            identity: AtomicUsize::new(ENDED),
            current: Cell::new(ptr::null()),
            exceptions: Exceptions::new(),
            fp_owner: Cell::new(ptr::null()),
            checkers: Checkers::detect(),
            spare: Cell::new(ptr::null()),
            live: Cell::new(0),
            stacks: RefCell::new(Pool::new()),
            allocator: Cell::new(None),
            loop_hooks: Cell::new(None),
            signal_stack: Cell::new(None),
            has_signal_stack: Cell::new(false),
            is_ending: Cell::new(false),
        }
    }

    /// The calling thread's record. The reference cannot leave the thread, as `Thread` is not `Sync`.
    #[inline]
    pub(crate) fn get() -> Result<&'static Thread> {
        #[cfg(not(windows))]
        let record = THREAD.get();
        #[cfg(windows)]
        let record = thread_exit::registered().cast::<Thread>();
        // SAFETY: the pointer is cleared before its record is given up.
        unsafe { record.as_ref() }.map_or_else(Thread::claim, Ok)
    }

    #[cold]
    fn claim() -> Result<&'static Thread> {
        // At a thread's end, macOS resets its thread-locals while other destructors are still to run.
        #[cfg(target_os = "macos")]
        if let Some(thread) = Thread::in_signal_handler() {
            THREAD.set(thread);
            return Ok(thread);
        }
        let thread = thread_table::take();
        thread.identity.store(arch::thread_identity(), Relaxed);
        let record = ptr::from_ref(thread).cast::<c_void>();
        if let Err(error) = thread_exit::register(Thread::end, record) {
            // SAFETY: nothing else has seen the record.
            unsafe { Thread::end(record.cast_mut()) };
            return Err(error);
        }
        thread_exit::register_for_fork(Thread::end_all_others);
        #[cfg(not(windows))]
        THREAD.set(thread);
        thread.prepare_round();
        Ok(thread)
    }

    /// Lets the overflow handler serve this thread, if any thread has installed it. A loop calls this
    /// before it runs tasks.
    #[inline(always)]
    pub(crate) fn prepare_round(&self) {
        if fault::is_installed() {
            self.need_signal_stack();
        }
    }

    #[cold]
    #[inline(never)]
    fn need_signal_stack(&self) {
        if !self.has_signal_stack.get() {
            // Without it an overflow is as fatal, only less well explained.
            let _ = self.install_signal_stack();
        }
    }

    pub(super) fn install_signal_stack(&self) -> Result<()> {
        if let Some(stack) = SignalStack::install()? {
            self.signal_stack.set(Some(stack));
        }
        self.has_signal_stack.set(true);
        Ok(())
    }

    pub(super) fn in_signal_handler<'a>() -> Option<&'a Thread> {
        // SAFETY: what `claim` registers is this thread's record, until the thread ends.
        unsafe { thread_exit::registered().cast::<Thread>().as_ref() }
    }

    unsafe extern "C" fn end(record: *mut c_void) {
        let record = record.cast::<Thread>();
        // SAFETY: `claim` registered this thread's own record.
        let thread = unsafe { &*record };
        if !thread.spare.get().is_null() {
            // SAFETY: it was destroyed, and nothing else points to it.
            unsafe { Coro::give_back(thread.spare.take()) };
        }
        // MinGW frees its C++ runtime's state for the thread at about this time.
        #[cfg(windows)]
        thread.exceptions.forget();
        let in_use = thread.live.get() > 0 || thread.loop_hooks.get().is_some();
        // The destructors of later keys may yet destroy what is left. Wait for the next round.
        if in_use
            && !thread.is_ending.replace(true)
            && thread_exit::register(Thread::end, record.cast()).is_ok()
        {
            return;
        }
        thread.is_ending.set(false);
        #[cfg(not(windows))]
        THREAD.set(ptr::null());
        thread.stacks.borrow_mut().close();
        thread.allocator.set(None);
        thread.signal_stack.take();
        thread.has_signal_stack.set(false);
        thread.checkers.end_thread();
        thread.exceptions.forget();
        thread.identity.store(ENDED, Release);
        if !in_use {
            // SAFETY: no coroutine or loop points to it.
            unsafe { thread_table::give_back(thread) };
        }
    }

    /// Runs in a forked child, which has only the calling thread. The others' records may be halfway
    /// through a change, so they stay taken.
    extern "C" fn end_all_others() {
        thread_table::for_each(|identity, _| {
            if identity.load(Relaxed) != arch::thread_identity() {
                identity.store(ENDED, Relaxed);
            }
        });
    }

    #[inline(always)]
    pub(crate) fn is_calling(&self) -> bool {
        self.identity.load(Relaxed) == arch::thread_identity()
    }

    #[cfg(feature = "runtime")]
    pub(crate) fn stack_usage(&self) -> crate::stack::Usage {
        let spare = usize::from(!self.spare.get().is_null());
        self.stacks.borrow().usage(spare)
    }

    /// Whether the process runs under a sanitizer or Valgrind.
    #[inline(always)]
    pub(crate) fn has_checker(&self) -> bool {
        self.checkers.is_any()
    }

    /// Keeps the running coroutine, if any, from yielding, as an open scope does. It is for code
    /// that holds on to its task while it calls the user's: the next resumer could be another task.
    /// Unlike a scope, it also stops the last yield of one that is being destroyed, which would drop
    /// the caller's frames.
    #[cfg(feature = "runtime")]
    #[inline]
    pub(crate) fn forbid_yield(&self) -> impl Drop {
        struct Forbidden<'a>(Option<(&'a Coro, u32)>);
        impl Drop for Forbidden<'_> {
            #[inline]
            fn drop(&mut self) {
                if let Some((coro, dying)) = self.0 {
                    coro.blockers.set((coro.blockers.get() - 1) | dying);
                }
            }
        }
        // SAFETY: the caller runs in that coroutine, which outlives its frames.
        Forbidden(unsafe { self.current.get().as_ref() }.map(|coro| {
            let (blockers, dying) = (coro.blockers.get(), super::raw::DYING);
            coro.blockers.set((blockers & !dying) + 1);
            (coro, blockers & dying)
        }))
    }

    /// Runs `body` as if no coroutine were running, so that nothing in it can yield to outside it.
    #[cfg(feature = "runtime")]
    pub(crate) fn at_top_level<T>(&self, body: impl FnOnce() -> T) -> T {
        let (current, fp_owner) = (self.current.take(), self.fp_owner.take());
        let result = body();
        self.current.set(current);
        self.fp_owner.set(fp_owner);
        result
    }
}
