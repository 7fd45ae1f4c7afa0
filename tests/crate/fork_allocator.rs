//! `fork` does not deadlock with an allocator that, like jemalloc, locks itself in a fork handler
//! which it registers when it is first used.

use std::alloc::{GlobalAlloc, Layout, System};
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};
use std::thread;

static IS_REGISTERED: AtomicBool = AtomicBool::new(false);
static IS_LOCKED: AtomicBool = AtomicBool::new(false);

extern "C" fn lock() {
    while IS_LOCKED.swap(true, SeqCst) {
        thread::yield_now();
    }
}

extern "C" fn unlock() {
    IS_LOCKED.store(false, SeqCst);
}

struct Locking;

#[global_allocator]
static ALLOCATOR: Locking = Locking;

// SAFETY: the system's allocator does the work.
unsafe impl GlobalAlloc for Locking {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        if !IS_REGISTERED.swap(true, SeqCst) {
            // SAFETY: the handlers touch only an atomic.
            unsafe { libc::pthread_atfork(Some(lock), Some(unlock), Some(unlock)) };
        }
        lock();
        unlock();
        // SAFETY: the contract is the same.
        unsafe { System.alloc(layout) }
    }

    unsafe fn dealloc(&self, block: *mut u8, layout: Layout) {
        // SAFETY: the contract is the same.
        unsafe { System.dealloc(block, layout) }
    }
}

/// Forks while another thread allocates inside the library's locks.
fn main() {
    let (has_started, is_over) = (AtomicBool::new(false), AtomicBool::new(false));
    thread::scope(|scope| {
        scope.spawn(|| {
            while !is_over.load(SeqCst) {
                coweave::Signals::open(&[libc::SIGUSR1]).unwrap();
                has_started.store(true, SeqCst);
            }
        });
        while !has_started.load(SeqCst) {
            thread::yield_now();
        }
        // SAFETY: the child only exits, and the status may be null. A deadlock ends at the alarm.
        unsafe {
            libc::alarm(20);
            for _ in 0..200 {
                match libc::fork() {
                    0 => libc::_exit(0),
                    child => assert_eq!(libc::waitpid(child, std::ptr::null_mut(), 0), child),
                }
            }
        }
        is_over.store(true, SeqCst);
    });
}
