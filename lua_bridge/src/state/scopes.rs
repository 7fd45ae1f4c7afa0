//! A set of open scopes that can be cancelled together, such as those that closing a Lua state must.

use crate::sys;
use std::cell::RefCell;
use std::ptr::null_mut;

/// A slab, since every await adds and removes an entry.
#[derive(Default)]
pub(crate) struct OpenScopes {
    /// Null where an entry is free.
    scopes: RefCell<Vec<*mut sys::cw_scope>>,
    free: RefCell<Vec<usize>>,
}

impl OpenScopes {
    /// Returns the key for `remove`.
    ///
    /// # Safety
    /// `scope` is null, or stays open until it is removed.
    pub unsafe fn insert(&self, scope: *mut sys::cw_scope) -> usize {
        let mut scopes = self.scopes.borrow_mut();
        let key = self.free.borrow_mut().pop().unwrap_or_else(|| {
            scopes.push(null_mut());
            scopes.len() - 1
        });
        scopes[key] = scope;
        key
    }

    pub fn remove(&self, key: usize) {
        self.scopes.borrow_mut()[key] = null_mut();
        self.free.borrow_mut().push(key);
    }

    pub fn cancel_all(&self) {
        for &scope in self.scopes.borrow().iter().filter(|scope| !scope.is_null()) {
            // SAFETY: the promise made to `insert`. Cancelling only queues tasks.
            unsafe { sys::cw_scope_cancel(scope) };
        }
    }
}
