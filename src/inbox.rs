//! The lock and the flags under a loop's remote queue: the keys that other threads have posted, and the
//! decision whether to wake the loop.
//!
//! A loop that is *polling* its inbox looks at it before it sleeps, so a key costs no system call.

use crate::locked::Locked;
#[cfg(loom)]
use loom::sync::atomic::AtomicU8;
#[cfg(not(loom))]
use std::sync::atomic::AtomicU8;
use std::sync::atomic::Ordering::{AcqRel, Relaxed};

const HAS_KEYS: u8 = 1;
const POLLING: u8 = 2;

#[derive(Default)]
pub(crate) struct Inbox {
    keys: Locked<Vec<u64>>,
    state: AtomicU8,
}

impl Inbox {
    /// Leaves a key, and calls `wake` unless the loop is sure to look.
    pub(crate) fn post(&self, key: u64, wake: impl FnOnce()) {
        self.keys.with(|keys| keys.push(key));
        if self.state.fetch_or(HAS_KEYS, AcqRel) == 0 {
            wake();
            self.keys.tsan_release();
        }
    }

    #[inline]
    pub(crate) fn has_keys(&self) -> bool {
        self.state.load(Relaxed) & HAS_KEYS != 0
    }

    /// Moves the keys into `empty`, whose room the inbox gets in exchange.
    pub(crate) fn take(&self, empty: &mut Vec<u64>) {
        // First, so that a key which this misses sets the bit again.
        self.state.fetch_and(!HAS_KEYS, AcqRel);
        self.keys.with(|keys| std::mem::swap(keys, empty));
    }

    /// Promises not to sleep before [`stop_polling`](Self::stop_polling) has succeeded.
    #[inline]
    pub(crate) fn start_polling(&self) {
        if self.state.load(Relaxed) & POLLING == 0 {
            self.state.fetch_or(POLLING, Relaxed);
        }
    }

    /// Returns whether the loop may sleep. If not, there are keys to take.
    pub(crate) fn stop_polling(&self) -> bool {
        self.state.fetch_and(!POLLING, AcqRel) & HAS_KEYS == 0
    }
}
