//! A map from numbers to records that it does not own.

use crate::pointer::NodeRef;
use std::cell::RefCell;
use std::collections::BTreeMap;
use std::ptr::NonNull;

/// Whoever inserts a record removes it before the record is freed or moved.
pub(crate) struct Registry<T>(RefCell<BTreeMap<u64, NonNull<T>>>);

impl<T> Default for Registry<T> {
    fn default() -> Self {
        Registry(RefCell::default())
    }
}

impl<T> Registry<T> {
    /// # Safety
    /// `record` stays alive and in place for as long as it is looked up.
    pub(crate) unsafe fn insert(&self, key: u64, record: NodeRef<'_, T>) {
        self.0.borrow_mut().insert(key, record.pointer());
    }

    pub(crate) fn remove(&self, key: u64) {
        self.0.borrow_mut().remove(&key);
    }

    pub(crate) fn get(&self, key: u64) -> Option<NodeRef<'_, T>> {
        let pointer = *self.0.borrow().get(&key)?;
        // SAFETY: by the contract of `insert`.
        Some(unsafe { NodeRef::new(pointer) })
    }

    pub(crate) fn keys(&self) -> Vec<u64> {
        self.0.borrow().keys().copied().collect()
    }
}
