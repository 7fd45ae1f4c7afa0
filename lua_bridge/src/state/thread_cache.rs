//! The Lua threads of finished jobs, kept for the next ones.

use crate::sys;
use std::cell::{Cell, RefCell};
use std::ffi::c_int;

const CAPACITY: usize = 256;

#[derive(Clone, Copy, Default, PartialEq)]
pub(crate) enum Reuse {
    #[default]
    NotBegun,
    Allowed,
    Ended,
}

#[derive(Default)]
pub(crate) struct ThreadCache {
    pub reuse: Cell<Reuse>,
    /// Each with the slot that anchors it.
    threads: RefCell<Vec<(*mut sys::lua_State, c_int)>>,
}

impl ThreadCache {
    pub fn take(&self) -> Option<(*mut sys::lua_State, c_int)> {
        self.threads.borrow_mut().pop()
    }

    pub fn has_room(&self) -> bool {
        self.reuse.get() == Reuse::Allowed && self.threads.borrow().len() < CAPACITY
    }

    pub fn put(&self, thread: *mut sys::lua_State, slot: c_int) {
        self.threads.borrow_mut().push((thread, slot));
    }
}
