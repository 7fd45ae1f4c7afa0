//! A table through which the waits of one thread find an object that they share while any of them lasts.

use crate::sys::fork;
use std::cell::RefCell;
use std::collections::BTreeMap;
use std::mem::ManuallyDrop;
use std::rc::{Rc, Weak};

/// It is meant for a thread-local, and has no destructor: an empty one holds no memory.
pub(super) struct WeakMap<K, V>(ManuallyDrop<RefCell<BTreeMap<K, Entry<V>>>>);

struct Entry<V> {
    value: Weak<V>,
    /// A forked child does not share with its parent's waits, which may never run again.
    generation: u32,
}

impl<K: Ord, V> WeakMap<K, V> {
    pub(super) const fn new() -> Self {
        WeakMap(ManuallyDrop::new(RefCell::new(BTreeMap::new())))
    }

    pub(super) fn get(&self, key: &K) -> Option<Rc<V>> {
        let entries = self.0.borrow();
        let entry = entries.get(key)?;
        (entry.generation == fork::generation()).then(|| entry.value.upgrade())?
    }

    /// The value's destructor must call [`prune`](Self::prune).
    pub(super) fn insert(&self, key: K, value: V) -> Rc<V> {
        let value = Rc::new(value);
        let entry = Entry {
            value: Rc::downgrade(&value),
            generation: fork::generation(),
        };
        self.0.borrow_mut().insert(key, entry);
        value
    }

    /// Removes the key if its value is gone.
    pub(super) fn prune(&self, key: &K) {
        let mut entries = self.0.borrow_mut();
        if entries
            .get(key)
            .is_some_and(|it| it.value.strong_count() == 0)
        {
            entries.remove(key);
        }
        if entries.is_empty() {
            *entries = BTreeMap::new();
        }
    }
}
