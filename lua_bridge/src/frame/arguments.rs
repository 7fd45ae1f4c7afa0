//! Checking a function's arguments. Each check gives an error that names the argument and the fault.

use super::stack::Frame;
use crate::state::{Error, Result};
use crate::sys;
use std::ffi::{CString, c_int};
use std::fmt::Display;
use std::ops::RangeInclusive;

/// The largest size that every Lua can write exactly.
const MAX_SIZE: i64 = 1 << 53;

impl Frame<'_> {
    /// The indices of the arguments from `first` on.
    pub fn arguments_from(&self, first: c_int) -> RangeInclusive<c_int> {
        first..=self.arguments
    }

    /// An error about the call as a whole.
    #[cold]
    pub fn misuse(&self, fault: impl Display) -> Error {
        Error::Misuse(format!("{}: {fault}", self.name))
    }

    /// An error about one argument, or about a field that was pushed from one.
    #[cold]
    pub fn bad_argument(&self, index: c_int, fault: impl Display) -> Error {
        let name = self.name;
        Error::Misuse(if index > self.arguments && index <= self.top() {
            format!("bad option to '{name}' ({fault})")
        } else {
            format!("bad argument #{index} to '{name}' ({fault})")
        })
    }

    #[cold]
    pub fn wrong_type(&self, index: c_int, expected: &str) -> Error {
        let found = match self.type_of(index) {
            sys::LUA_TNONE => "no value",
            sys::LUA_TNIL => "nil",
            sys::LUA_TBOOLEAN => "boolean",
            sys::LUA_TNUMBER => "number",
            sys::LUA_TSTRING => "string",
            sys::LUA_TTABLE => "table",
            sys::LUA_TFUNCTION => "function",
            sys::LUA_TTHREAD => "thread",
            _ => "userdata",
        };
        self.bad_argument(index, format_args!("{expected} expected, got {found}"))
    }

    /// `None` for nil or no value; otherwise what `check` makes of it.
    pub fn optional<'f, T>(
        &'f self,
        index: c_int,
        check: impl FnOnce(&'f Self, c_int) -> Result<T>,
    ) -> Result<Option<T>> {
        if self.is_nil(index) {
            Ok(None)
        } else {
            check(self, index).map(Some)
        }
    }

    /// Any number but NaN.
    pub fn number(&self, index: c_int) -> Result<f64> {
        match self.to_number(index) {
            None => Err(self.wrong_type(index, "number")),
            Some(number) if number.is_nan() => {
                Err(self.bad_argument(index, "number expected, got NaN"))
            }
            Some(number) => Ok(number),
        }
    }

    /// Seconds as nanoseconds. More than 292 years is `CW_FOREVER`.
    pub fn duration(&self, index: c_int) -> Result<i64> {
        // Rounding up keeps a timer from firing early. The conversion saturates.
        Ok((self.number(index)? * 1e9).ceil() as i64)
    }

    #[inline]
    pub fn integer(&self, index: c_int, range: RangeInclusive<i64>) -> Result<i64> {
        let number = self.number(index)?;
        let integer = number as i64;
        if integer as f64 == number && range.contains(&integer) {
            return Ok(integer);
        }
        Err(self.bad_integer(index, number, range))
    }

    #[cold]
    fn bad_integer(&self, index: c_int, number: f64, range: RangeInclusive<i64>) -> Error {
        let fault = if number < 0.0 && *range.start() >= 0 {
            format!("{number:?} is negative")
        } else if number < *range.start() as f64 || number > *range.end() as f64 {
            format!(
                "{number:?} is out of range, {} to {}",
                range.start(),
                range.end()
            )
        } else {
            format!("{number:?} is not an integer")
        };
        self.bad_argument(index, fault.replace(".0 ", " "))
    }

    /// A count or a length.
    pub fn size(&self, index: c_int) -> Result<usize> {
        Ok(usize::try_from(self.integer(index, 0..=MAX_SIZE)?).unwrap_or(usize::MAX))
    }

    /// A string argument's bytes, without a copy.
    pub fn bytes(&self, index: c_int) -> Result<&[u8]> {
        assert!(
            index <= self.arguments || index > self.top(),
            "only an argument stays on the stack"
        );
        // SAFETY: an argument is never popped.
        unsafe { self.borrow_string(index) }.ok_or_else(|| self.wrong_type(index, "string"))
    }

    /// A string for C: a name or a path.
    pub fn c_string(&self, index: c_int) -> Result<CString> {
        // SAFETY: the bytes are copied before anything is popped.
        let text = unsafe { self.borrow_string(index) };
        let (text, mut bytes) = (
            text.ok_or_else(|| self.wrong_type(index, "string"))?,
            Vec::new(),
        );
        self.charge(text.len())?;
        bytes
            .try_reserve_exact(text.len() + 1)
            .map_err(|_| Error::NoMemory)?;
        bytes.extend_from_slice(text);
        CString::new(bytes).map_err(|_| self.bad_argument(index, "string contains a zero byte"))
    }

    /// A function, or a value with `__call`.
    pub fn callable(&self, index: c_int) -> Result<()> {
        if self.type_of(index) == sys::LUA_TFUNCTION
            || self.balanced(|| Ok(!self.is_nil(self.metafield(index, "__call")?)))?
        {
            return Ok(());
        }
        Err(self.wrong_type(index, "function"))
    }

    /// Whether a table of options stands before a function, which may itself be a table.
    pub fn starts_with_options(&self) -> bool {
        self.type_of(1) == sys::LUA_TTABLE && self.callable(1).is_err()
    }

    /// A table of options. A misspelt one is an error, not a silent default.
    pub fn options(&self, index: c_int, known: &[&str]) -> Result<()> {
        if self.type_of(index) != sys::LUA_TTABLE {
            return Err(self.wrong_type(index, "table"));
        }
        self.balanced(|| {
            let keys = self.push_keys(index)?;
            for position in 1..=self.length(keys) as i64 {
                let key = self.balanced(|| match self.get(keys, position)? {
                    key if matches!(self.type_of(key), sys::LUA_TSTRING | sys::LUA_TNUMBER) => {
                        self.describe(key)
                    }
                    _ => {
                        Err(self.bad_argument(index, "unknown option, whose name is not a string"))
                    }
                })?;
                let key = String::from_utf8_lossy(&key);
                if !known.contains(&&*key) {
                    return Err(self.bad_argument(index, format_args!("unknown option '{key}'")));
                }
            }
            Ok(())
        })
    }
}
