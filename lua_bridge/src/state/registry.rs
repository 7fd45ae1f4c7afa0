//! Slots in Lua's registry, which keep Lua values alive for Rust.

use crate::sys;
use std::cell::{Cell, RefCell};
use std::ffi::{c_int, c_void};
use std::rc::Rc;

/// Stands for nil, which takes no slot: a slot that held nil would lose its key, and setting it
/// again could allocate.
pub(crate) const NIL_SLOT: c_int = 0;

/// The slots of one Lua state.
#[derive(Default)]
pub(crate) struct Registry {
    /// A thread that runs no code, so that an `Anchor` can always use its stack. Null once the state
    /// is closed.
    scratch: Cell<*mut sys::lua_State>,
    /// Slots are numbered from 1.
    last_slot: Cell<c_int>,
    free_slots: RefCell<Vec<c_int>>,
}

impl Registry {
    /// # Safety
    /// `scratch` is a thread that nothing else uses, and that lives until `close`.
    pub(super) unsafe fn new(scratch: *mut sys::lua_State) -> Registry {
        Registry {
            scratch: Cell::new(scratch),
            ..Registry::default()
        }
    }

    pub(super) fn close(&self) {
        self.scratch.take();
    }

    /// A slot that an anchor has given up.
    pub fn take_free_slot(&self) -> Option<c_int> {
        self.free_slots.borrow_mut().pop()
    }

    /// The number of a slot that does not exist yet.
    pub fn next_slot(&self) -> Option<c_int> {
        // The shim adds its own offset, which must not overflow.
        const MAX_SLOTS: c_int = 1 << 29;
        let slot = self.last_slot.get() + 1;
        (slot <= MAX_SLOTS).then(|| {
            self.last_slot.set(slot);
            slot
        })
    }
}

/// A value that stays in the registry for the life of the state.
#[derive(Clone, Copy)]
pub(crate) struct Pinned {
    pub slot: c_int,
    pub address: *const c_void,
}

/// Holds a Lua value in a slot until it is dropped. `Frame::anchor` makes one, and `Frame::push`
/// gives the value back.
pub(crate) struct Anchor {
    registry: Rc<Registry>,
    slot: c_int,
}

impl Anchor {
    /// # Safety
    /// `slot` exists in the registry, and nothing else owns it.
    pub unsafe fn from_slot(registry: &Rc<Registry>, slot: c_int) -> Anchor {
        Anchor {
            registry: registry.clone(),
            slot,
        }
    }

    pub fn nil(registry: &Rc<Registry>) -> Anchor {
        Anchor {
            registry: registry.clone(),
            slot: NIL_SLOT,
        }
    }

    /// Gives up ownership, so that the slot can travel through a channel of the core.
    pub fn into_slot(mut self) -> c_int {
        self.take_slot()
    }

    /// Likewise, and leaves nil behind.
    pub fn take_slot(&mut self) -> c_int {
        std::mem::replace(&mut self.slot, NIL_SLOT)
    }

    pub fn slot(&self) -> c_int {
        self.slot
    }

    pub fn is_in(&self, registry: &Rc<Registry>) -> bool {
        Rc::ptr_eq(&self.registry, registry)
    }
}

impl Drop for Anchor {
    fn drop(&mut self) {
        let scratch = self.registry.scratch.get();
        if self.slot == NIL_SLOT || scratch.is_null() {
            return;
        }
        // SAFETY: the state is open, its scratch thread is empty, and the slot is ours.
        unsafe {
            sys::lua_pushboolean(scratch, 0);
            sys::cwl_slot_set(scratch, self.slot);
        }
        self.registry.free_slots.borrow_mut().push(self.slot);
    }
}
