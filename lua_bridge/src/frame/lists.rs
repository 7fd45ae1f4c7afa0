//! Checking arguments that are lists, or one of a few words.

use super::stack::Frame;
use crate::state::{Error, Result};
use crate::sys;
use std::ffi::c_int;

impl Frame<'_> {
    /// What `check` makes of each item of a list. A hole or a named field is an error, since the
    /// length would hide what it means.
    pub fn list<T>(
        &self,
        index: c_int,
        mut check: impl FnMut(c_int) -> Result<T>,
    ) -> Result<Vec<T>> {
        if self.type_of(index) != sys::LUA_TTABLE {
            return Err(self.wrong_type(index, "table"));
        }
        let length = self.length(index);
        let fault = || self.bad_argument(index, "list expected, got holes or named fields");
        if length != self.balanced(|| self.push_keys(index).map(|keys| self.length(keys)))? {
            return Err(fault());
        }
        self.charge(length.saturating_mul(size_of::<T>()))?;
        let mut list = Vec::new();
        list.try_reserve_exact(length)
            .map_err(|_| Error::NoMemory)?;
        for position in 1..=length as i64 {
            list.push(self.balanced(|| match self.get(index, position)? {
                item if self.is_nil(item) => Err(fault()),
                item => check(item).map_err(|error| error.at(format_args!("item {position}"))),
            })?);
        }
        Ok(list)
    }

    /// What `check` makes of a table's field, or `None` if there is no such field or no table.
    pub fn field<T>(
        &self,
        table: c_int,
        name: &str,
        check: impl FnOnce(&Self, c_int) -> Result<T>,
    ) -> Result<Option<T>> {
        self.balanced(|| self.optional(self.get(table, name)?, check))
            .map_err(|error| error.at(format_args!("field '{name}'")))
    }

    pub fn boolean(&self, index: c_int) -> Result<bool> {
        match self.type_of(index) {
            sys::LUA_TBOOLEAN => Ok(self.is_true(index)),
            _ => Err(self.wrong_type(index, "boolean")),
        }
    }

    /// The meaning of a string that must be one of `choices`.
    pub fn choice<T: Copy>(&self, index: c_int, choices: &[(&str, T)]) -> Result<T> {
        let word = self
            .copy_string(index)
            .ok_or_else(|| self.wrong_type(index, "string"))?;
        let found = choices.iter().find(|(name, _)| name.as_bytes() == word);
        found.map(|&(_, meaning)| meaning).ok_or_else(|| {
            let names: Vec<_> = choices
                .iter()
                .map(|(name, _)| format!("{name:?}"))
                .collect();
            self.bad_argument(index, format_args!("one of {} expected", names.join(", ")))
        })
    }

    /// Any value, nil included, as long as it was given.
    pub fn required(&self, index: c_int) -> Result<c_int> {
        match self.type_of(index) {
            sys::LUA_TNONE => Err(self.bad_argument(index, "value expected")),
            _ => Ok(index),
        }
    }
}
