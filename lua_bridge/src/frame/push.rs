//! Turning Rust values into Lua values.

use super::stack::{Frame, Function};
use crate::state::{Anchor, Error, NIL_SLOT, Pinned, Result};
use crate::sys;
use std::ffi::c_int;
use std::rc::Rc;

/// One Lua value, or for a tuple, several.
pub(crate) trait Push {
    fn push(self, frame: &Frame) -> Result<()>;
}

pub(crate) struct Nil;

/// The value at an index of the stack.
#[derive(Clone, Copy)]
pub(crate) struct At(pub c_int);

impl Frame<'_> {
    /// Pushes `value`, and returns its index.
    pub fn push(&self, value: impl Push) -> Result<c_int> {
        value.push(self)?;
        Ok(self.top())
    }

    /// Pushes a function's results, and returns their number.
    pub fn push_results(&self, values: impl Push) -> Result<c_int> {
        let top = self.top();
        Ok(self.push(values)? - top)
    }

    /// Puts one value in front of the `count` results that are on top, and returns their new number.
    pub fn prepend_result(&self, first: impl Push, count: c_int) -> Result<c_int> {
        let index = self.push(first)? - count;
        assert!(count >= 0 && index > self.arguments);
        // SAFETY: the index is in use.
        unsafe { sys::cwl_insert(self.lua, index) };
        Ok(count + 1)
    }

    /// Pushes a userdata of `size` zero bytes.
    pub fn push_userdata(&self, size: usize) -> Result<c_int> {
        // SAFETY: it takes no operands.
        self.protected(|lua| unsafe { sys::cwl_push_userdata(lua, size) })
    }

    /// Pushes a function that can get the value at `captured` back from `push_captured`.
    pub fn push_closure(&self, function: &'static Function, captured: c_int) -> Result<c_int> {
        self.push(At(captured))?;
        let function = std::ptr::from_ref(function).cast();
        // SAFETY: its operand is on top, and `dispatch` expects a static `Function`.
        self.protected(|lua| unsafe { sys::cwl_push_function(lua, function) })
    }

    pub fn push_captured(&self) -> Result<c_int> {
        self.push_plain(sys::cwl_push_captured)
    }

    pub fn push_globals(&self) -> Result<c_int> {
        self.push_plain(sys::cwl_push_globals)
    }

    pub fn push_own_thread(&self) -> Result<c_int> {
        self.push_plain(sys::cwl_push_own_thread)
    }

    pub fn push_registry(&self) -> Result<c_int> {
        self.push_plain(sys::cwl_push_registry)
    }

    fn push_plain(&self, push: unsafe extern "C" fn(*mut sys::lua_State)) -> Result<c_int> {
        // SAFETY: there is room, and the callers pass functions that push one value.
        unsafe { push(self.reserve(1)?) };
        Ok(self.top())
    }

    fn push_with<T>(
        &self,
        push: unsafe extern "C" fn(*mut sys::lua_State, T),
        value: T,
    ) -> Result<()> {
        // SAFETY: there is room, and the callers pass functions that push one value.
        unsafe { push(self.reserve(1)?, value) };
        Ok(())
    }

    /// Moves the top `count` values, which must not be arguments, to another thread.
    pub fn move_to(&self, other: &Frame, count: c_int) -> Result<()> {
        let to = other.reserve(count)?;
        if !Rc::ptr_eq(self.state, other.state)
            || !(0..=self.top() - self.arguments).contains(&count)
        {
            return Err(Error::Misuse("the values are gone".into()));
        }
        // SAFETY: both threads are of one open state; the values and the room are there.
        unsafe { sys::lua_xmove(self.lua, to, count) };
        Ok(())
    }
}

impl Push for Nil {
    fn push(self, frame: &Frame) -> Result<()> {
        frame.push_plain(sys::lua_pushnil).map(drop)
    }
}

impl Push for bool {
    fn push(self, frame: &Frame) -> Result<()> {
        frame.push_with(sys::lua_pushboolean, self.into())
    }
}

impl Push for i64 {
    fn push(self, frame: &Frame) -> Result<()> {
        frame.push_with(sys::cwl_push_integer, self)
    }
}

impl Push for f64 {
    fn push(self, frame: &Frame) -> Result<()> {
        frame.push_with(sys::lua_pushnumber, self)
    }
}

impl Push for &[u8] {
    fn push(self, frame: &Frame) -> Result<()> {
        // SAFETY: it takes no operands, and copies the bytes.
        let push = |lua| unsafe { sys::cwl_push_string(lua, self.as_ptr().cast(), self.len()) };
        frame.protected(push).map(drop)
    }
}

impl Push for &str {
    fn push(self, frame: &Frame) -> Result<()> {
        Push::push(self.as_bytes(), frame)
    }
}

impl Push for At {
    fn push(self, frame: &Frame) -> Result<()> {
        match frame.type_of(self.0) {
            sys::LUA_TNONE => Nil.push(frame),
            _ => frame.push_with(sys::lua_pushvalue, self.0),
        }
    }
}

impl Push for &Anchor {
    fn push(self, frame: &Frame) -> Result<()> {
        match self.slot() {
            _ if !self.is_in(&frame.state.registry) => Err(Error::Misuse(
                "the value belongs to another Lua state".into(),
            )),
            NIL_SLOT => Nil.push(frame),
            slot => frame.push_with(sys::cwl_slot_get, slot),
        }
    }
}

impl<'a, T> Push for &'a [T]
where
    &'a T: Push,
{
    fn push(self, frame: &Frame) -> Result<()> {
        frame.reserve(self.len().try_into().unwrap_or(c_int::MAX))?;
        self.iter().try_for_each(|value| value.push(frame))
    }
}

impl Push for Pinned {
    fn push(self, frame: &Frame) -> Result<()> {
        frame.push_with(sys::cwl_slot_get, self.slot)
    }
}

impl Push for &'static Function {
    fn push(self, frame: &Frame) -> Result<()> {
        frame.push_closure(self, 0).map(drop)
    }
}

impl<T: Push> Push for Option<T> {
    fn push(self, frame: &Frame) -> Result<()> {
        match self {
            Some(value) => value.push(frame),
            None => Nil.push(frame),
        }
    }
}

impl<A: Push, B: Push> Push for (A, B) {
    fn push(self, frame: &Frame) -> Result<()> {
        self.0.push(frame)?;
        self.1.push(frame)
    }
}

impl<A: Push, B: Push, C: Push> Push for (A, B, C) {
    fn push(self, frame: &Frame) -> Result<()> {
        ((self.0, self.1), self.2).push(frame)
    }
}

/// The values at a range of indices.
impl Push for std::ops::RangeInclusive<c_int> {
    fn push(self, frame: &Frame) -> Result<()> {
        let lua = frame.reserve((self.end() - self.start() + 1).max(0))?;
        for index in self {
            if (1..=frame.arguments).contains(&index) {
                // SAFETY: an argument is always there, and so is the room.
                unsafe { sys::lua_pushvalue(lua, index) };
            } else {
                At(index).push(frame)?;
            }
        }
        Ok(())
    }
}
