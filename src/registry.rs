//! A map from numbers to records that it does not own.

use crate::pointer::NodeRef;
use std::cell::RefCell;
use std::collections::HashMap;
use std::hash::{BuildHasherDefault, Hasher};
use std::marker::PhantomData;
use std::ptr::NonNull;

/// The keys come from a counter of ours, so one multiplication spreads them well enough.
#[derive(Default)]
struct KeyHasher(u64);

impl Hasher for KeyHasher {
    fn write(&mut self, bytes: &[u8]) {
        bytes.iter().for_each(|&byte| self.write_u64(byte.into()));
    }

    #[inline(always)]
    fn write_u64(&mut self, key: u64) {
        self.0 = (self.0 ^ key).wrapping_mul(0x9e37_79b9_7f4a_7c15);
    }

    /// The high bits are the best mixed, and the map picks a bucket by the low ones.
    #[inline(always)]
    fn finish(&self) -> u64 {
        self.0.rotate_left(26)
    }
}

/// Whoever inserts a record removes it before the record is freed or moved.
pub(crate) struct Registry<T> {
    /// The pointers' type is erased, so that all registries share one copy of the map's code.
    map: RefCell<HashMap<u64, NonNull<()>, BuildHasherDefault<KeyHasher>>>,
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

    /// In rising order.
    pub(crate) fn keys(&self) -> Vec<u64> {
        let mut keys: Vec<_> = self.map.borrow().keys().copied().collect();
        keys.sort_unstable();
        keys
    }
}
