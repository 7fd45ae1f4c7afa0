//! A map from numbers to records that it does not own.

use crate::pointer::NodeRef;
use std::cell::RefCell;
use std::collections::BTreeMap;
use std::marker::PhantomData;
use std::ptr::NonNull;

/// Whoever inserts a record removes it before the record is freed or moved.
pub(crate) struct Registry<T> {
    /// The pointers' type is erased, so that all registries share one copy of the map's code.
    map: RefCell<BTreeMap<u64, NonNull<()>>>,
    records: PhantomData<*const T>,
}

impl<T> Default for Registry<T> {
    fn default() -> Self {
        Registry {
            map: RefCell::default(),
            records: PhantomData,
        }
    }
}

impl<T> Registry<T> {
    /// # Safety
    /// `record` stays alive and in place for as long as it is looked up.
    pub(crate) unsafe fn insert(&self, key: u64, record: NodeRef<'_, T>) {
        self.map.borrow_mut().insert(key, record.pointer().cast());
    }

    pub(crate) fn remove(&self, key: u64) {
        self.map.borrow_mut().remove(&key);
    }

    pub(crate) fn get(&self, key: u64) -> Option<NodeRef<'_, T>> {
        let pointer = *self.map.borrow().get(&key)?;
        // SAFETY: by the contract of `insert`, which took a `T`.
        Some(unsafe { NodeRef::new(pointer.cast()) })
    }

    pub(crate) fn keys(&self) -> Vec<u64> {
        self.map.borrow().keys().copied().collect()
    }
}
