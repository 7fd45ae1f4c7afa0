//! What a [`std::task::Waker`] points to: a flag that any thread can set, which wakes one task.
//!
//! It takes no lock, so a forked child never finds it held by a thread that is gone.

use super::{RemoteWait, RemoteWaker};
use crate::Result;
use crate::locked::{tsan_acquire, tsan_release};
use crate::runtime::wait::Cx;
use std::sync::atomic::Ordering::SeqCst;
use std::sync::atomic::{AtomicBool, fence};
use std::sync::{Arc, OnceLock};
use std::task::Wake;

#[derive(Default)]
pub(crate) struct WakeFlag {
    is_set: AtomicBool,
    /// Made when the task first parks, and used by each of its later waits too. Another thread may
    /// have the flag by then, so ThreadSanitizer must be told of this handover.
    waker: OnceLock<RemoteWaker>,
}

impl WakeFlag {
    /// Call it before looking at what the flag announces.
    pub(crate) fn clear(&self) {
        self.is_set.swap(false, SeqCst);
    }

    /// Has the flag wake the task, which is always the same one. Returns whether it is set already.
    ///
    /// The task itself has `own_counts` counts of the flag. Without another, nothing can set it, and
    /// the loop can still find a deadlock.
    pub(crate) fn register<'s>(
        self: &Arc<Self>,
        own_counts: usize,
        wait: &'s RemoteWait,
        cx: Cx<'s>,
    ) -> Result<bool> {
        if Arc::strong_count(self) > own_counts {
            cx.expect_outside();
        }
        fence(SeqCst); // A waker that was just dropped may have been called.
        let waker = match self.waker.get() {
            Some(waker) => waker.clone(),
            None => RemoteWaker::new(cx.task.scheduler())?,
        };
        let waker = wait.register_as(waker, cx);
        self.waker.get_or_init(|| {
            tsan_release(&self.waker);
            waker.clone()
        });
        // A write, so that whoever sets the flag after this also sees the waker.
        Ok(self.is_set.fetch_or(false, SeqCst))
    }
}

impl Wake for WakeFlag {
    fn wake(self: Arc<Self>) {
        self.wake_by_ref();
    }

    fn wake_by_ref(self: &Arc<Self>) {
        if !self.is_set.swap(true, SeqCst)
            && let Some(waker) = self.waker.get()
        {
            tsan_acquire(&self.waker);
            waker.wake();
        }
    }
}

impl Drop for WakeFlag {
    fn drop(&mut self) {
        tsan_acquire(&self.waker);
    }
}
