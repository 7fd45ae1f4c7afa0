//! Tables and metatables. Only `index` runs metamethods.

use super::push::{At, Nil, Push};
use super::stack::{Frame, Function};
use crate::state::Result;
use crate::sys;
use std::ffi::c_int;

impl Frame<'_> {
    pub fn push_table(&self) -> Result<c_int> {
        // SAFETY: it takes no operands.
        self.protected(|lua| unsafe { sys::cwl_push_table(lua) })
    }

    /// Pushes `table[key]`, or nil if there is no table at that index.
    pub fn get(&self, table: c_int, key: impl Push) -> Result<c_int> {
        if self.type_of(table) != sys::LUA_TTABLE {
            return self.push(Nil);
        }
        let value = self.push(key)?;
        // SAFETY: the index holds a table, and the key is on top.
        unsafe { sys::cwl_raw_get(self.lua, table) };
        Ok(value)
    }

    /// Pushes `value[key]`, as Lua would. A metamethod that waits gets an error.
    pub fn index(&self, value: c_int, key: impl Push) -> Result<c_int> {
        self.push((At(value), key))?;
        // SAFETY: its operands are on top.
        self.protected(|lua| unsafe { sys::cwl_get(lua) })
    }

    pub fn set(&self, table: c_int, key: impl Push, value: impl Push) -> Result<()> {
        self.balanced(|| {
            self.push((At(table), key, value))?;
            // SAFETY: its operands are on top.
            self.protected(|lua| unsafe { sys::cwl_raw_set(lua) })
                .map(drop)
        })
    }

    pub fn set_functions(
        &self,
        table: c_int,
        functions: impl IntoIterator<Item = &'static Function>,
    ) -> Result<()> {
        functions
            .into_iter()
            .try_for_each(|function| self.set(table, function.name, function))
    }

    /// The length of the table's list, or 0 if there is no table at that index.
    pub fn length(&self, table: c_int) -> usize {
        self.read(table, sys::LUA_TTABLE, sys::cwl_raw_length)
            .unwrap_or(0)
    }

    /// Pushes a list of the table's keys.
    pub fn push_keys(&self, table: c_int) -> Result<c_int> {
        self.push(At(table))?;
        // SAFETY: its operand is on top.
        self.protected(|lua| unsafe { sys::cwl_keys(lua) })
    }

    /// Pushes the value's metatable, or nil.
    pub fn push_metatable(&self, index: c_int) -> Result<c_int> {
        let lua = self.reserve(1)?;
        // SAFETY: the index is in use, and there is room.
        if self.is_nil(index) || unsafe { sys::lua_getmetatable(lua, index) } == 0 {
            return self.push(Nil);
        }
        Ok(self.top())
    }

    /// Pushes a field of the value's metatable, or nil.
    pub fn metafield(&self, index: c_int, name: &str) -> Result<c_int> {
        self.get(self.push_metatable(index)?, name)
    }

    pub fn set_metatable(&self, userdata: c_int, metatable: c_int) -> Result<()> {
        self.push(At(metatable))?;
        assert_eq!(
            (self.type_of(userdata), self.type_of(metatable)),
            (sys::LUA_TUSERDATA, sys::LUA_TTABLE)
        );
        // SAFETY: a table is on top, and the index is in use.
        unsafe { sys::lua_setmetatable(self.lua, userdata) };
        Ok(())
    }
}
