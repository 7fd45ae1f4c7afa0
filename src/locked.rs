//! A lock that ThreadSanitizer can see, and that a forked child never finds locked.
//!
//! The library is not instrumented, so the sanitizer misses its atomics. It does see the program's
//! own accesses, and the library's `malloc`, `free`, `memcpy`, `write` and `close`. So whatever one
//! thread hands to another must pass through a [`Locked`], or it is reported as a race.

use crate::arch::weak_function;
#[cfg(not(loom))]
use crate::sys::fork_lock::NoFork;
#[cfg(loom)]
use loom::sync::{Mutex, MutexGuard};
use std::sync::PoisonError;
#[cfg(not(loom))]
use std::sync::{Mutex, MutexGuard};

/// Tells the sanitizer that what this thread has done comes before a later [`tsan_acquire`] of `name`.
#[inline]
pub(crate) fn tsan_release<T>(name: &T) {
    let release = weak_function!(__tsan_release: unsafe extern "C" fn(*const T));
    // SAFETY: the address is only a name to the sanitizer.
    release.inspect(|release| unsafe { release(name) });
}

/// The other half of [`tsan_release`].
#[inline]
pub(crate) fn tsan_acquire<T>(name: &T) {
    let acquire = weak_function!(__tsan_acquire: unsafe extern "C" fn(*const T));
    // SAFETY: as in `tsan_release`.
    acquire.inspect(|acquire| unsafe { acquire(name) });
}

/// Out of line, or it is unrolled for each type of lock.
#[cfg(not(loom))]
#[inline(never)]
fn back_off(pauses: u32) {
    (0..pauses).for_each(|_| std::hint::spin_loop());
}

#[derive(Default)]
pub(crate) struct Locked<T>(Mutex<T>);

/// The lock is given up before forks are let through.
struct Held<'a, T> {
    value: MutexGuard<'a, T>,
    #[cfg(not(loom))]
    _no_fork: NoFork,
}

impl<T> Locked<T> {
    #[cfg(not(loom))]
    pub(crate) const fn new(value: T) -> Self {
        Locked(Mutex::new(value))
    }

    #[cfg(loom)]
    pub(crate) fn new(value: T) -> Self {
        Locked(Mutex::new(value))
    }

    /// Runs `use_` under the lock. It must not block or call the user's code: `fork` waits for it.
    #[inline]
    pub(crate) fn with<R>(&self, use_: impl FnOnce(&mut T) -> R) -> R {
        #[inline(never)]
        fn acquire<T>(lock: &Locked<T>) -> Held<'_, T> {
            lock.acquire()
        }
        #[inline(never)]
        fn release<T>(lock: &Locked<T>, held: Held<'_, T>) {
            lock.release(held);
        }
        let mut held = acquire(self);
        let result = use_(&mut held.value);
        release(self, held);
        result
    }

    /// Like [`with`](Self::with), for a hot path: a little faster, and much more code.
    #[inline(always)]
    pub(crate) fn with_inlined<R>(&self, use_: impl FnOnce(&mut T) -> R) -> R {
        let mut held = self.acquire();
        let result = use_(&mut held.value);
        self.release(held);
        result
    }

    #[inline(always)]
    fn acquire(&self) -> Held<'_, T> {
        #[cfg(not(loom))]
        let _no_fork = NoFork::new();
        let value = self.lock();
        tsan_acquire(self);
        Held {
            value,
            #[cfg(not(loom))]
            _no_fork,
        }
    }

    #[inline(always)]
    fn release(&self, _held: Held<'_, T>) {
        self.tsan_release();
    }

    #[inline]
    fn lock(&self) -> MutexGuard<'_, T> {
        #[cfg(not(loom))]
        if let Ok(value) = self.0.try_lock() {
            return value;
        }
        self.contend()
    }

    #[cold]
    #[inline(never)]
    fn contend(&self) -> MutexGuard<'_, T> {
        // Keeping off the lock for a while lets its holder make several calls while the cache line
        // is still its own. Taking turns would move the line for each.
        #[cfg(not(loom))]
        for pauses in [32, 32, 64, 128, 128] {
            back_off(pauses);
            if let Ok(value) = self.0.try_lock() {
                return value;
            }
        }
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Orders what this thread has done before the next use of the lock, and before its drop.
    pub(crate) fn tsan_release(&self) {
        tsan_release(self);
    }
}

impl<T> Drop for Locked<T> {
    /// The sanitizer does not see the count of the `Arc` that this is in either.
    fn drop(&mut self) {
        tsan_acquire(self);
    }
}
