//! Handing a coroutine to another thread.
//!
//! ```text
//!              detach                 attach
//!   thread A ---------->  no thread ----------> thread B
//! ```
//!
//! In between it points to a record that no thread has, so that every thread is refused. Nothing of it
//! stays with thread A, which may end: a pooled stack leaves its pool, and is unmapped when it is freed.

use super::raw::{Coro, Status};
use super::thread::Thread;
use super::thread_table;
use crate::stack::Origin;
use crate::{Error, Result};
use std::ptr;
use std::sync::atomic::AtomicPtr;
use std::sync::atomic::Ordering::{AcqRel, Acquire, Relaxed, Release};

/// The record of all detached coroutines. Only its identity is read, which is that of no thread.
fn no_thread() -> *mut Thread {
    static RECORD: AtomicPtr<Thread> = AtomicPtr::new(ptr::null_mut());
    if RECORD.load(Acquire).is_null() {
        let new = thread_table::take();
        let pointer = ptr::from_ref(new).cast_mut();
        if (RECORD.compare_exchange(ptr::null_mut(), pointer, AcqRel, Acquire)).is_err() {
            // SAFETY: nothing else has seen it.
            unsafe { thread_table::give_back(new) };
        }
    }
    RECORD.load(Acquire)
}

impl Coro {
    /// The `thread` field, for the two accesses that order a hand-over.
    ///
    /// # Safety
    /// `this` is alive for `'a`.
    unsafe fn owner<'a>(this: *const Coro) -> &'a AtomicPtr<Thread> {
        // SAFETY: the field is a reference in a `Cell`, and only pointers to records are stored in it.
        unsafe { &*(&raw const (*this).thread).cast() }
    }

    /// Takes it from its thread, after calling `last_use`. Fails with `STATE` if it is running.
    ///
    /// # Safety
    /// It is of this thread, and its frames can go on in another.
    pub(crate) unsafe fn detach(&self, last_use: impl FnOnce()) -> Result<()> {
        if self.status() == Status::Running {
            return Err(Error::STATE);
        }
        last_use();
        let thread = self.thread.get();
        if let Origin::Pool { size, slab } = self.stack.origin
            && !self.has_left_pool.replace(true)
        {
            self.is_default.set(false);
            (thread.stacks.borrow_mut()).disown(size, slab, self.stack.base);
        }
        thread.checkers.hand_over(&self.registration, &self.stack);
        thread.live.set(thread.live.get() - 1);
        // SAFETY: it is borrowed, and is not touched after this.
        unsafe { Coro::owner(self) }.store(no_thread(), Release);
        Ok(())
    }

    /// Makes a detached coroutine the calling thread's.
    ///
    /// # Safety
    /// `this` is alive.
    pub(crate) unsafe fn attach(this: *const Coro) -> Result<()> {
        let thread = Thread::get()?;
        let own = ptr::from_ref(thread).cast_mut();
        // SAFETY: by the contract. The rest of the record is read only once it is this thread's.
        let coro = unsafe {
            match Coro::owner(this).compare_exchange(no_thread(), own, Acquire, Relaxed) {
                Ok(_) => &*this,
                Err(owner) if owner == own => return Err(Error::STATE),
                Err(_) => return Err(Error::THREAD),
            }
        };
        thread.live.set(thread.live.get() + 1);
        thread.checkers.take_over(&coro.registration, &coro.stack);
        thread.prepare_round();
        Ok(())
    }
}
