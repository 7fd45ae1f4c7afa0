//! Noticing that the process has forked, and state that a forked child starts afresh.

use std::ptr;
use std::sync::atomic::Ordering::{AcqRel, Acquire, Relaxed};
use std::sync::atomic::{AtomicBool, AtomicPtr, AtomicU32};

static GENERATION: AtomicU32 = AtomicU32::new(0);

/// Starts counting forks. Call it before keeping a [`generation`].
pub(crate) fn watch() {
    static WATCHING: AtomicBool = AtomicBool::new(false);
    extern "C" fn in_child() {
        GENERATION.fetch_add(1, Relaxed);
        super::signal::forget_running_handlers();
        #[cfg(not(target_os = "linux"))]
        super::bsd::queue::after_fork_in_child();
    }
    #[cfg(target_os = "linux")]
    const BEFORE: Option<unsafe extern "C" fn()> = None;
    #[cfg(not(target_os = "linux"))]
    const BEFORE: Option<unsafe extern "C" fn()> = Some(super::bsd::queue::before_fork);
    // Two threads may both register, which only counts a fork twice.
    // SAFETY: the handlers are safe functions.
    if !WATCHING.load(Relaxed) && unsafe { libc::pthread_atfork(BEFORE, None, Some(in_child)) } == 0
    {
        WATCHING.store(true, Relaxed);
    }
}

/// A number that differs between a process and its parent.
#[inline]
pub(crate) fn generation() -> u32 {
    GENERATION.load(Relaxed)
}

/// A static that each process initialises for itself. A forked child never sees its parent's value.
pub(crate) struct PerProcess<T> {
    /// Null, or a value and the generation that made it. What has been stored is never freed.
    current: AtomicPtr<(T, u32)>,
}

impl<T: Send + Sync> PerProcess<T> {
    pub(crate) const fn new() -> Self {
        PerProcess {
            current: AtomicPtr::new(ptr::null_mut()),
        }
    }

    /// What is stored, and its value if that is this process's.
    fn load(&self) -> (*mut (T, u32), Option<&T>) {
        let seen = self.current.load(Acquire);
        // SAFETY: what has been stored is never freed.
        let own = unsafe { seen.as_ref() }.filter(|(_, made_in)| *made_in == generation());
        (seen, own.map(|(value, _)| value))
    }

    pub(crate) fn get(&self) -> Option<&T> {
        self.load().1
    }

    /// If threads race, several may `make` a value, and one is kept.
    pub(crate) fn get_or_init(&self, make: impl Fn() -> T) -> &T {
        loop {
            let seen = match self.load() {
                (_, Some(value)) => return value,
                (seen, None) => seen,
            };
            watch();
            let fresh = Box::into_raw(Box::new((make(), generation())));
            let stored = self.current.compare_exchange(seen, fresh, AcqRel, Acquire);
            if stored.is_err() {
                // SAFETY: no other thread has seen it.
                drop(unsafe { Box::from_raw(fresh) });
            }
        }
    }
}
