//! Converting a value on the stack to a message, and anchoring it in the registry.

use super::push::At;
use super::stack::Frame;
use crate::state::{Anchor, Error, Pinned, Result};
use crate::sys;
use std::ffi::c_int;

impl Frame<'_> {
    /// The value as a message: a string, a number, or what `__tostring` makes of it.
    pub fn describe(&self, index: c_int) -> Result<Vec<u8>> {
        self.balanced(|| {
            self.push(At(index))?;
            // SAFETY: its operand is on top.
            let text = self.protected(|lua| unsafe { sys::cwl_describe(lua) })?;
            Ok(self.copy_string(text).unwrap_or_default())
        })
    }

    /// Keeps the value alive, and within reach of other frames, until the anchor is dropped.
    pub fn anchor(&self, index: c_int) -> Result<Anchor> {
        if self.is_nil(index) {
            return Ok(Anchor::nil(&self.state.registry));
        }
        let free = self.state.registry.take_free_slot();
        let slot = free.map_or_else(|| self.new_slot(), Ok)?;
        // SAFETY: the slot was free, or is new.
        let anchor = unsafe { Anchor::from_slot(&self.state.registry, slot) };
        self.push(At(index))?;
        // SAFETY: the value is on top, and the slot is ours.
        unsafe { sys::cwl_slot_set(self.lua, slot) };
        Ok(anchor)
    }

    fn new_slot(&self) -> Result<c_int> {
        let slot = self.state.registry.next_slot().ok_or(Error::NoMemory)?;
        // SAFETY: it takes no operands.
        self.protected(|lua| unsafe { sys::cwl_new_slot(lua, slot) })?;
        Ok(slot)
    }

    /// Keeps the value for the life of the state.
    pub fn pin(&self, index: c_int) -> Result<Pinned> {
        Ok(Pinned {
            address: self.address(index),
            slot: self.anchor(index)?.into_slot(),
        })
    }
}
