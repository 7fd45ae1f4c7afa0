//! A map whose entries last for as long as each poll of a wait asks for them again.

use std::cell::{Cell, RefCell};
use std::collections::BTreeMap;
use std::rc::Rc;

struct Entry<V: ?Sized> {
    /// Counted so that it can be used while the map changes, and never moves.
    value: Rc<V>,
    is_wanted: Cell<bool>,
}

/// Nearly every wait has one entry, which needs no tree.
struct Entries<K, V: ?Sized> {
    first: Option<(K, Entry<V>)>,
    rest: BTreeMap<K, Entry<V>>,
}

pub(super) struct SweepMap<K, V: ?Sized>(RefCell<Entries<K, V>>);

impl<K, V: ?Sized> Default for SweepMap<K, V> {
    fn default() -> Self {
        SweepMap(RefCell::new(Entries {
            first: None,
            rest: BTreeMap::new(),
        }))
    }
}

impl<K: Ord, V: ?Sized> Entries<K, V> {
    fn get(&self, key: &K) -> Option<&Entry<V>> {
        match &self.first {
            Some((first, entry)) if first == key => Some(entry),
            _ => self.rest.get(key),
        }
    }
}

impl<K: Ord, V: ?Sized> SweepMap<K, V> {
    /// The value for `key`, without asking to keep it.
    pub(super) fn peek(&self, key: &K) -> Option<Rc<V>> {
        Some(Rc::clone(&self.0.borrow().get(key)?.value))
    }

    /// The value for `key`, which the next [`sweep`](Self::sweep) spares.
    pub(super) fn keep(&self, key: K, make: impl FnOnce() -> Rc<V>) -> Rc<V> {
        if let Some(entry) = self.0.borrow().get(&key) {
            entry.is_wanted.set(true);
            return Rc::clone(&entry.value);
        }
        let (value, is_wanted) = (make(), Cell::new(true));
        let entry = Entry {
            value: Rc::clone(&value),
            is_wanted,
        };
        let entries = &mut *self.0.borrow_mut();
        match &mut entries.first {
            Some(_) => drop(entries.rest.insert(key, entry)),
            none => *none = Some((key, entry)),
        }
        value
    }

    /// Takes back the request to keep `key`.
    pub(super) fn release(&self, key: &K) {
        (self.0.borrow().get(key)).inspect(|entry| entry.is_wanted.set(false));
    }

    /// Visits each value. `visit` must not use the map.
    pub(super) fn for_each(&self, visit: &mut dyn FnMut(&V)) {
        let entries = self.0.borrow();
        let first = entries.first.iter().map(|(_, entry)| entry);
        (first.chain(entries.rest.values())).for_each(|entry| visit(&entry.value));
    }

    pub(super) fn any(&self, test: fn(&V) -> bool) -> bool {
        let mut found = false;
        self.for_each(&mut |value| found |= test(value));
        found
    }

    /// Drops the values that `test` refuses. The next sweep drops the rest, unless they are asked for.
    #[cfg(any(feature = "futures-io", feature = "tokio"))]
    pub(super) fn retain(&self, test: fn(&V) -> bool) {
        let entries = self.0.borrow();
        let first = entries.first.iter().map(|(_, entry)| entry);
        (first.chain(entries.rest.values()))
            .for_each(|entry| entry.is_wanted.set(test(&entry.value)));
        drop(entries);
        self.sweep();
    }

    /// Drops the values that have not been asked for since the last sweep.
    pub(super) fn sweep(&self) {
        let entries = &mut *self.0.borrow_mut();
        entries.first.take_if(|(_, entry)| !entry.is_wanted.take());
        if !entries.rest.is_empty() {
            entries.rest.retain(|_, entry| entry.is_wanted.take());
        }
    }
}
