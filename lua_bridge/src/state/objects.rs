//! Ownership of the Rust values behind a state's userdata.

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::rc::Rc;

/// The value behind a userdata.
pub(crate) trait Finalize {
    /// Called once Lua can no longer reach it. It must not wait.
    fn finalize(&self);
}

/// The values, by the address of each userdata.
///
/// Finalizers alone would leak: Lua skips one that it has no memory to call, and none of ours runs
/// once the state is marked as closed, which a Rust host does before `lua_close`.
#[derive(Default)]
pub(crate) struct Objects(RefCell<BTreeMap<usize, Rc<dyn Finalize>>>);

impl Objects {
    /// Finalizes the value that was at this address, if any.
    pub fn replace(&self, address: usize, value: Option<Rc<dyn Finalize>>) {
        let old = match value {
            Some(value) => self.0.borrow_mut().insert(address, value),
            None => self.0.borrow_mut().remove(&address),
        };
        old.inspect(|old| old.finalize());
    }

    pub fn count(&self) -> usize {
        self.0.borrow().len()
    }

    /// For a closed state, whose userdata are never read again.
    pub(super) fn finalize_all(&self) {
        self.0.take().into_values().for_each(|old| old.finalize());
    }
}
