//! Keeps `fork` from copying the process while a thread is in a critical section.
//!
//! Only the forking thread exists in the child. A lock that another thread held would stay locked
//! for ever, around data that is half changed. So critical sections share a readers-writer lock,
//! which `fork` takes for writing. The lock is sharded: a thread takes its own shard alone, and
//! `fork` takes them all, so threads do not contend for it.

use std::cell::Cell;
use std::marker::PhantomData;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::sync::atomic::{AtomicBool, AtomicUsize};
use std::time::Duration;

/// A spin lock on a cache line of its own. Two threads may share one, which costs only time.
#[repr(align(128))]
struct Shard(AtomicBool);

static SHARDS: [Shard; 128] = [const { Shard(AtomicBool::new(false)) }; _];

struct PerThread {
    /// Picks its shard. It is 0 until the thread needs one.
    number: Cell<usize>,
    /// How many critical sections the thread is in. Only the outermost takes the shard.
    depth: Cell<usize>,
}

thread_local! {
    static THREAD: PerThread = const { PerThread { number: Cell::new(0), depth: Cell::new(0) } };
}

/// Names a thread, across forks too. No number is used twice.
#[derive(Clone, Copy, PartialEq)]
pub(crate) struct ThreadNumber(usize);

static LAST_TO_FORK: AtomicUsize = AtomicUsize::new(0);

pub(crate) fn this_thread() -> ThreadNumber {
    ThreadNumber(THREAD.with(PerThread::number))
}

/// In a forked child, the one thread that it inherited.
pub(crate) fn last_to_fork() -> ThreadNumber {
    ThreadNumber(LAST_TO_FORK.load(Relaxed))
}

impl PerThread {
    #[inline]
    fn number(&self) -> usize {
        static LAST: AtomicUsize = AtomicUsize::new(0);
        if self.number.get() == 0 {
            self.number.set(LAST.fetch_add(1, Relaxed) + 1);
        }
        self.number.get()
    }

    #[inline]
    fn shard(&self) -> &'static Shard {
        &SHARDS[self.number() % SHARDS.len()]
    }
}

impl Shard {
    #[inline]
    fn lock(&self) {
        if self.0.swap(true, Acquire) {
            self.lock_contended();
        }
    }

    #[cold]
    fn lock_contended(&self) {
        // A critical section is over within the spins, unless it was preempted. A fork takes longer.
        let mut spins = 0..1000;
        while self.0.load(Relaxed) || self.0.swap(true, Acquire) {
            match spins.next() {
                Some(_) => std::hint::spin_loop(),
                None => super::sleep::block_thread(Duration::from_micros(50)),
            }
        }
    }

    #[inline]
    fn unlock(&self) {
        self.0.store(false, Release);
    }
}

/// While this lives, other threads' calls to `fork` wait. Its thread must not block meanwhile,
/// except on a lock that is only ever held under such a guard.
pub(crate) struct NoFork(PhantomData<*const ()>);

impl NoFork {
    #[inline]
    pub(crate) fn new() -> NoFork {
        THREAD.with(|thread| {
            if thread.depth.replace(thread.depth.get() + 1) == 0 {
                thread.shard().lock();
            }
        });
        NoFork(PhantomData)
    }
}

impl Drop for NoFork {
    #[inline]
    fn drop(&mut self) {
        THREAD.with(|thread| {
            if thread.depth.replace(thread.depth.get() - 1) == 1 {
                thread.shard().unlock();
            }
        });
    }
}

/// The forking thread counts as being in a critical section, so that other fork handlers may call
/// the library.
extern "C" fn before_fork() {
    if THREAD.with(|thread| thread.depth.replace(thread.depth.get() + 1)) == 0 {
        SHARDS.iter().for_each(Shard::lock);
    }
}

extern "C" fn after_fork() {
    if THREAD.with(|thread| thread.depth.replace(thread.depth.get() - 1)) == 1 {
        SHARDS.iter().for_each(Shard::unlock);
    }
}

extern "C" fn after_fork_in_child() {
    LAST_TO_FORK.store(this_thread().0, Relaxed);
    after_fork();
}

/// Runs when the library is loaded. Handlers prepare for a fork in the reverse of the order that
/// they were registered in, so the program's own take their locks before ours. The other way round,
/// a thread that called the library while it held one of those would deadlock with the fork.
#[used]
#[cfg_attr(not(target_os = "macos"), unsafe(link_section = ".init_array.00101"))]
#[cfg_attr(target_os = "macos", unsafe(link_section = "__DATA,__mod_init_func"))]
static REGISTER: extern "C" fn() = {
    extern "C" fn register() {
        #[cfg(not(feature = "capi"))]
        start_allocator();
        // In the child, handlers run in the order that they were registered in. The program's must
        // find the fork counted, or closing a stream would take it out of the parent's event queue.
        super::fork::watch();
        // SAFETY: the handlers touch only atomics and a thread-local with no destructor.
        unsafe {
            libc::pthread_atfork(
                Some(before_fork),
                Some(after_fork),
                Some(after_fork_in_child),
            )
        };
    }
    register
};

/// Critical sections allocate, so a fork must wait for them before it locks the allocator. One such as
/// jemalloc registers its fork handlers when it is first used, so this puts them ahead of ours. The C
/// library does without, since a program that uses only coroutines may have no heap.
#[cfg(not(feature = "capi"))]
fn start_allocator() {
    let mut block = Vec::<u8>::new();
    let _ = block.try_reserve(1);
    std::hint::black_box(block);
}
