//! Putting the whole thread to sleep.

use std::sync::{Condvar, Mutex};
use std::time::Duration;

/// Blocks for about `duration`, or less. It does not use the C library's sleeps, which inside
/// `cw_cooperate` would park the calling task, or fail if it is cancelled.
pub(crate) fn block_thread(duration: Duration) {
    let (lock, never_signalled) = (Mutex::new(()), Condvar::new());
    if let Ok(guard) = lock.lock() {
        drop(never_signalled.wait_timeout(guard, duration));
    }
}
