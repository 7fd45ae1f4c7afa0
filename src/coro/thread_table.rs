//! The table of all threads' records.
//!
//! Records are reused and never freed, and no lock guards them, so a forked child has nothing to wait for.

use super::exceptions::Exceptions;
use super::thread::Thread;
use std::cell::UnsafeCell;
use std::mem::MaybeUninit;
use std::ptr;
use std::sync::atomic::Ordering::SeqCst;
use std::sync::atomic::{AtomicPtr, AtomicU64, AtomicUsize};

const PER_BLOCK: usize = u64::BITS as usize;

/// All zeros is an empty block.
struct Block {
    /// One bit for each record: whether a thread has it, and whether it has been written.
    taken: AtomicU64,
    written: AtomicU64,
    next: AtomicPtr<Block>,
    records: [UnsafeCell<MaybeUninit<Thread>>; PER_BLOCK],
}

// SAFETY: a record is written once, and then only the thread that has taken it uses more than its atomics.
unsafe impl Sync for Block {}

/// Static, so that a coroutine in the caller's memory needs no allocation at all.
// SAFETY: zeros are a valid block.
static FIRST: Block = unsafe { std::mem::zeroed() };

fn blocks() -> impl Iterator<Item = &'static Block> {
    // SAFETY: a block is never freed once it is linked.
    std::iter::successors(Some(&FIRST), |it| unsafe { it.next.load(SeqCst).as_ref() })
}

impl Block {
    fn take(&'static self) -> Option<&'static Thread> {
        let with_one_more = |taken: u64| Some(taken | taken.checked_add(1)?);
        let before = self.taken.fetch_update(SeqCst, SeqCst, with_one_more);
        let index = before.ok()?.trailing_ones();
        let record = self.records[index as usize].get().cast::<Thread>();
        if self.written.load(SeqCst) & 1 << index == 0 {
            // SAFETY: this thread has taken it, and no other looks at it until it is marked.
            unsafe { record.write(Thread::new()) };
            self.written.fetch_or(1 << index, SeqCst);
        }
        // SAFETY: it has been written, and is this thread's.
        Some(unsafe { &*record })
    }

    /// Links a new block after this one, unless another thread does so first.
    fn extend(&self) {
        let new = Box::into_raw(Box::<Block>::new_zeroed());
        let linked = (self.next).compare_exchange(ptr::null_mut(), new.cast(), SeqCst, SeqCst);
        if linked.is_err() {
            // SAFETY: nothing else has seen it.
            drop(unsafe { Box::from_raw(new) });
        }
    }
}

/// A record for the calling thread: a new one, or one as it was given to [`give_back`].
pub(super) fn take() -> &'static Thread {
    loop {
        if let Some(thread) = blocks().find_map(Block::take) {
            return thread;
        }
        blocks().last().inspect(|last| last.extend());
    }
}

/// # Safety
/// `thread` is the calling thread's record, and nothing uses it any more.
pub(super) unsafe fn give_back(thread: &Thread) {
    for block in blocks() {
        let offset = (ptr::from_ref(thread).addr()).wrapping_sub(block.records.as_ptr().addr());
        let index = offset / size_of::<Thread>();
        if index < PER_BLOCK {
            block.taken.fetch_and(!(1 << index), SeqCst);
        }
    }
}

/// Visits the identity and the exception state of every record, taken or not.
pub(super) fn for_each(mut visit: impl FnMut(&AtomicUsize, &Exceptions)) {
    for block in blocks() {
        let written = block.written.load(SeqCst);
        for index in (0..PER_BLOCK).filter(|index| written & 1 << index != 0) {
            let record = block.records[index].get().cast::<Thread>();
            // SAFETY: it has been written, and these two fields are atomic.
            unsafe { visit(&(*record).identity, &(*record).exceptions) };
        }
    }
}
