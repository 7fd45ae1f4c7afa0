//! The metatable of each type of handle.

use super::registry::Pinned;
use std::any::TypeId;
use std::cell::{Cell, RefCell};
use std::collections::BTreeMap;

#[derive(Default)]
pub(crate) struct Metatables {
    all: RefCell<BTreeMap<TypeId, Pinned>>,
    /// The one that was found last. Every method looks for its handle's, and mostly for the same.
    latest: Cell<Option<(TypeId, Pinned)>>,
}

impl Metatables {
    #[inline]
    pub fn get(&self, kind: TypeId) -> Option<Pinned> {
        match self.latest.get() {
            Some((latest, pinned)) if latest == kind => Some(pinned),
            _ => self.search(kind),
        }
    }

    #[inline(never)]
    fn search(&self, kind: TypeId) -> Option<Pinned> {
        let pinned = *self.all.borrow().get(&kind)?;
        self.latest.set(Some((kind, pinned)));
        Some(pinned)
    }

    pub fn get_or_insert(&self, kind: TypeId, new: Pinned) -> Pinned {
        *self.all.borrow_mut().entry(kind).or_insert(new)
    }
}
