//! The failures that a strict `cw.run` raises, and that would otherwise only be logged.

use super::error::Error;
use std::cell::{Cell, RefCell};
use std::collections::BTreeMap;

#[derive(Default)]
pub(crate) struct Strict {
    pub is_on: Cell<bool>,
    /// The first failure that had no one to receive it.
    first: RefCell<Option<Error>>,
    /// Those of task handles and futures, which someone may still receive, in order.
    unreceived: RefCell<BTreeMap<u64, Error>>,
    last_key: Cell<u64>,
}

impl Strict {
    /// Returns whether it took `error`.
    pub fn take_first(&self, error: &Error) -> bool {
        let is_wanted = self.is_on.get() && self.first.borrow().is_none();
        if is_wanted {
            self.first.replace(Some(error.clone()));
        }
        is_wanted
    }

    /// Keeps `error` until `forget` is given the result. `None` unless the run is strict.
    pub fn keep_until_received(&self, error: &Error) -> Option<u64> {
        self.is_on.get().then(|| {
            let key = self.last_key.get() + 1;
            self.last_key.set(key);
            self.unreceived.borrow_mut().insert(key, error.clone());
            key
        })
    }

    pub fn forget(&self, key: u64) {
        self.unreceived.borrow_mut().remove(&key);
    }

    /// Ends the run, and returns its failures.
    pub fn end(&self) -> Vec<Error> {
        self.is_on.set(false);
        let unreceived = self.unreceived.take().into_values();
        self.first.take().into_iter().chain(unreceived).collect()
    }
}
