//! A loop with no tasks: the real inbox, with a condition variable for its event counter.

use crate::inbox::Inbox;
use loom::sync::{Condvar, Mutex};
use std::sync::Arc;

#[derive(Default)]
pub struct Loop {
    inbox: Inbox,
    is_readable: Mutex<bool>,
    readable: Condvar,
}

#[derive(Clone)]
pub struct RemoteWaker(Arc<Loop>, u64);

impl RemoteWaker {
    pub fn post(&self) {
        self.0.inbox.post(self.1, || {
            *self.0.is_readable.lock().unwrap() = true;
            self.0.readable.notify_one();
        });
    }

    pub fn wake(&self) {
        self.post();
    }
}

impl Loop {
    pub fn new() -> Arc<Loop> {
        Arc::default()
    }

    pub fn waker(self: &Arc<Self>, key: u64) -> RemoteWaker {
        RemoteWaker(Arc::clone(self), key)
    }

    fn take(&self) -> Vec<u64> {
        let mut keys = Vec::new();
        self.inbox.take(&mut keys);
        keys
    }

    /// As `RemoteQueue::drain`.
    pub fn drain(&self) -> Option<Vec<u64>> {
        self.inbox.has_keys().then(|| self.take())
    }

    /// As `Reactor::poll`. It may end with no keys.
    pub fn sleep(&self) -> Vec<u64> {
        let mut is_readable = self.is_readable.lock().unwrap();
        while !std::mem::take(&mut *is_readable) {
            is_readable = self.readable.wait(is_readable).unwrap();
        }
        drop(is_readable);
        self.take()
    }

    /// As `RemoteQueue::prepare_to_sleep`, and then the sleep if that allows it.
    pub fn spin_then_sleep(&self) -> Vec<u64> {
        self.inbox.start_polling();
        if let Some(keys) = self.drain() {
            return keys;
        }
        if !self.inbox.stop_polling() {
            self.inbox.start_polling();
            if let Some(keys) = self.drain() {
                return keys;
            }
        }
        self.sleep()
    }

    /// Parks a task until `key` is posted. Other keys are dropped.
    pub fn wait_for(&self, key: u64) {
        while !self.sleep().contains(&key) {}
    }
}
