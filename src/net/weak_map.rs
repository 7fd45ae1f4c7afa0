//! A table through which the waits of one thread find an object that they share while any of them lasts.

use crate::sys::fork;
use std::any::Any;
use std::cell::RefCell;
use std::collections::BTreeMap;
use std::marker::PhantomData;
use std::mem::ManuallyDrop;
use std::rc::{Rc, Weak};

/// It is meant for a thread-local, and has no destructor: an empty one holds no memory.
pub(super) struct WeakMap<V>(
    ManuallyDrop<RefCell<BTreeMap<Vec<u8>, Entry>>>,
    PhantomData<V>,
);

/// The types are erased, so that all tables share one copy of the tree's code.
struct Entry {
    value: Weak<dyn Any>,
    /// A forked child does not share with its parent's waits, which may never run again.
    generation: u32,
}

impl<V: 'static> WeakMap<V> {
    pub(super) const fn new() -> Self {
        WeakMap(
            ManuallyDrop::new(RefCell::new(BTreeMap::new())),
            PhantomData,
        )
    }

    pub(super) fn get(&self, key: &[u8]) -> Option<Rc<V>> {
        let entries = self.0.borrow();
        let entry = entries.get(key)?;
        let value = (entry.generation == fork::generation()).then(|| entry.value.upgrade())??;
        value.downcast().ok()
    }

    /// The value's destructor must call [`prune`](Self::prune).
    pub(super) fn insert(&self, key: &[u8], value: V) -> Rc<V> {
        let value = Rc::new(value);
        let entry = Entry {
            value: Rc::<V>::downgrade(&value),
            generation: fork::generation(),
        };
        self.0.borrow_mut().insert(key.into(), entry);
        value
    }

    /// Removes the key if its value is gone.
    pub(super) fn prune(&self, key: &[u8]) {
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
