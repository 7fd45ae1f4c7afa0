//! Giving C a Rust object that does not itself know its thread.

use crate::owner::Owner;
use std::ops::Deref;
use std::rc::Rc;

/// An object, and the thread that made it.
pub(super) struct Owned<T> {
    pub(super) owner: Owner,
    object: T,
}

impl<T> Owned<T> {
    pub(super) fn new(object: T) -> Rc<Owned<T>> {
        let owner = Owner::current();
        Rc::new(Owned { owner, object })
    }
}

impl<T> Deref for Owned<T> {
    type Target = T;

    fn deref(&self) -> &T {
        &self.object
    }
}
