//! Ownership of the Rust values behind a state's userdata, and the count of their descriptors.

use super::quota::Charge;
use std::cell::{Cell, RefCell};
use std::collections::BTreeMap;
use std::rc::{Rc, Weak};

/// The value behind a userdata.
pub(crate) trait Object {
    /// Called once Lua can no longer reach it. It must not wait.
    fn finalize(&self);

    /// Whether it is open, if it is of a kind that holds a descriptor.
    fn holds_descriptor(&self) -> bool;
}

/// A value, with the charge for its memory.
type Entry = (Rc<dyn Object>, Charge);

/// The values, by the address of each userdata.
///
/// Finalizers alone would leak: Lua skips one that it has no memory to call, and none of ours runs
/// once the state is marked as closed, which a Rust host does before `lua_close`.
#[derive(Default)]
pub(crate) struct Objects {
    values: RefCell<BTreeMap<usize, Entry>>,
    /// Every value that holds a descriptor, and some that no longer do. There are many ways to
    /// close a handle, and asking these when it matters spares each way from keeping a count.
    descriptor_holders: RefCell<Vec<Weak<dyn Object>>>,
    /// How many of those were open when they were last asked.
    last_count: Cell<usize>,
}

impl Objects {
    /// Finalizes the value that was at this address, if any.
    pub fn replace(&self, address: usize, value: Option<Entry>) {
        let old = match value {
            Some(value) => self.values.borrow_mut().insert(address, value),
            None => self.values.borrow_mut().remove(&address),
        };
        old.inspect(|old| old.0.finalize());
    }

    pub fn count(&self) -> usize {
        self.values.borrow().len()
    }

    pub fn add_descriptor_holder(&self, value: Weak<dyn Object>) {
        if self.most_descriptors() > 2 * self.last_count.get() + 16 {
            self.count_descriptors();
        }
        self.descriptor_holders.borrow_mut().push(value);
    }

    /// An upper bound of `count_descriptors`, in constant time.
    pub fn most_descriptors(&self) -> usize {
        self.descriptor_holders.borrow().len()
    }

    pub fn count_descriptors(&self) -> usize {
        let mut holders = self.descriptor_holders.borrow_mut();
        holders.retain(|holder| holder.upgrade().is_some_and(|it| it.holds_descriptor()));
        self.last_count.set(holders.len());
        holders.len()
    }

    /// For a closed state, whose userdata are never read again.
    pub(super) fn finalize_all(&self) {
        let values = self.values.take();
        values.into_values().for_each(|old| old.0.finalize());
    }
}
