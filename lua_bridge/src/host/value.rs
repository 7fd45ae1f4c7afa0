//! Lua values, as a Rust host sees them.

use crate::frame::{Frame, Nil, Push};
use crate::state::{Anchor, Result, State};
use crate::sys;
use std::ffi::{c_int, c_void};
use std::fmt;
use std::rc::Rc;

/// A Lua value. Strings are copied; tables, functions and the rest stay in Lua.
#[derive(Clone, Debug, Default, PartialEq)]
#[non_exhaustive]
pub enum Value {
    /// `nil`.
    #[default]
    Nil,
    /// `true` or `false`.
    Boolean(bool),
    /// An integer. On Lua 5.1 and LuaJIT, any whole number up to 2⁵³.
    Integer(i64),
    /// Any other number.
    Number(f64),
    /// A string, which need not be UTF-8.
    String(Vec<u8>),
    /// A table.
    Table(Table),
    /// A function.
    Function(Function),
    /// A coroutine or a userdata, such as a channel.
    Opaque(Opaque),
}

/// A Lua value that Rust can hold and hand back, but not look into. Equal means the same object.
#[derive(Clone)]
pub struct Opaque {
    pub(super) state: Rc<State>,
    pub(super) anchor: Rc<Anchor>,
    address: *const c_void,
}

/// A Lua table. Its methods ignore metatables.
#[derive(Clone, Debug, PartialEq)]
pub struct Table(pub(super) Opaque);

/// A Lua function.
#[derive(Clone, Debug, PartialEq)]
pub struct Function(pub(super) Opaque);

impl Opaque {
    fn at(frame: &Frame, index: c_int) -> Result<Opaque> {
        Ok(Opaque {
            state: frame.state().clone(),
            anchor: Rc::new(frame.anchor(index)?),
            address: frame.address(index),
        })
    }
}

impl PartialEq for Opaque {
    fn eq(&self, other: &Opaque) -> bool {
        self.address == other.address && Rc::ptr_eq(&self.state, &other.state)
    }
}

impl fmt::Debug for Opaque {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        self.address.fmt(out)
    }
}

impl Table {
    pub(super) fn at(frame: &Frame, index: c_int) -> Result<Table> {
        Opaque::at(frame, index).map(Table)
    }
}

impl Function {
    pub(super) fn at(frame: &Frame, index: c_int) -> Result<Function> {
        Opaque::at(frame, index).map(Function)
    }
}

impl Value {
    pub(super) fn at(frame: &Frame, index: c_int) -> Result<Value> {
        Ok(match frame.type_of(index) {
            sys::LUA_TNONE | sys::LUA_TNIL => Value::Nil,
            sys::LUA_TBOOLEAN => Value::Boolean(frame.is_true(index)),
            sys::LUA_TNUMBER => match frame.to_integer(index) {
                Some(integer) => Value::Integer(integer),
                None => Value::Number(frame.to_number(index).unwrap_or_default()),
            },
            sys::LUA_TSTRING => Value::String(frame.copy_string(index).unwrap_or_default()),
            sys::LUA_TTABLE => Value::Table(Table::at(frame, index)?),
            sys::LUA_TFUNCTION => Value::Function(Function::at(frame, index)?),
            _ => Value::Opaque(Opaque::at(frame, index)?),
        })
    }

    pub(super) fn all(frame: &Frame, indices: impl Iterator<Item = c_int>) -> Result<Vec<Value>> {
        indices.map(|index| Value::at(frame, index)).collect()
    }

    /// The string, if this is one and is UTF-8.
    pub fn as_str(&self) -> Option<&str> {
        match self {
            Value::String(bytes) => str::from_utf8(bytes).ok(),
            _ => None,
        }
    }

    /// The number, if this is one of either kind.
    pub fn as_f64(&self) -> Option<f64> {
        match *self {
            Value::Integer(integer) => Some(integer as f64),
            Value::Number(number) => Some(number),
            _ => None,
        }
    }
}

impl Push for &Value {
    fn push(self, frame: &Frame) -> Result<()> {
        match self {
            Value::Nil => Nil.push(frame),
            Value::Boolean(boolean) => boolean.push(frame),
            Value::Integer(integer) => integer.push(frame),
            Value::Number(number) => number.push(frame),
            Value::String(bytes) => Push::push(&bytes[..], frame),
            Value::Table(Table(object))
            | Value::Function(Function(object))
            | Value::Opaque(object) => (&*object.anchor).push(frame),
        }
    }
}

macro_rules! value_from {
    ($($type:ty => $variant:ident),*) => {$(
        impl From<$type> for Value {
            fn from(value: $type) -> Value {
                Value::$variant(value.into())
            }
        }
    )*};
}

value_from!(
    bool => Boolean, i32 => Integer, i64 => Integer, f64 => Number,
    &str => String, String => String, &[u8] => String, Vec<u8> => String,
    Table => Table, Function => Function, Opaque => Opaque
);
