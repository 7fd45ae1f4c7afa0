//! A map from numbers to values, in the order of the numbers.
//!
//! Each type of `BTreeMap` costs the library 4 KiB of code. This one keeps its values apart, so all its
//! types share one tree.

use slab::Slab;
use std::collections::BTreeMap;

pub(crate) struct NumberMap<V> {
    /// Where each number's value is.
    slots: BTreeMap<u64, usize>,
    values: Slab<V>,
}

impl<V> Default for NumberMap<V> {
    fn default() -> Self {
        NumberMap {
            slots: BTreeMap::new(),
            values: Slab::new(),
        }
    }
}

impl<V> NumberMap<V> {
    pub(crate) fn is_empty(&self) -> bool {
        self.slots.is_empty()
    }

    pub(crate) fn get(&self, number: u64) -> Option<&V> {
        self.values.get(*self.slots.get(&number)?)
    }

    pub(crate) fn get_mut(&mut self, number: u64) -> Option<&mut V> {
        self.values.get_mut(*self.slots.get(&number)?)
    }

    /// Returns the value that the number had.
    pub(crate) fn insert(&mut self, number: u64, value: V) -> Option<V> {
        let old = self.slots.insert(number, self.values.insert(value))?;
        self.values.try_remove(old)
    }

    pub(crate) fn remove(&mut self, number: u64) -> Option<V> {
        self.values.try_remove(self.slots.remove(&number)?)
    }

    /// Takes out the value with the smallest number.
    pub(crate) fn pop_first(&mut self) -> Option<V> {
        self.remove(*self.slots.first_key_value()?.0)
    }

    pub(crate) fn values(&self) -> impl Iterator<Item = &V> {
        (self.slots.values()).filter_map(|&slot| self.values.get(slot))
    }

    pub(crate) fn into_values(mut self) -> impl Iterator<Item = V> {
        std::iter::from_fn(move || self.pop_first())
    }
}

/// Orders values by their numbers, which must differ.
impl<V> FromIterator<(u64, V)> for NumberMap<V> {
    fn from_iter<I: IntoIterator<Item = (u64, V)>>(entries: I) -> Self {
        let mut map = NumberMap::default();
        (entries.into_iter()).for_each(|(number, value)| drop(map.insert(number, value)));
        map
    }
}
