//! `Frame` itself: the size of the stack, protected operations, and reading values.
//!
//! Indices are positive. A method that pushes a value returns its index. A function's arguments
//! stay where they are until it returns, and what it leaves above them is discarded.

use crate::state::{Error, Result, State};
use crate::sys;
use std::cell::Cell;
use std::ffi::{c_int, c_void};
use std::rc::Rc;

/// A Lua function written in Rust. It returns how many values on top of the stack are its results.
pub(crate) struct Function {
    pub name: &'static str,
    pub run: fn(&Frame) -> Result<c_int>,
}

impl Function {
    pub const fn new(name: &'static str, run: fn(&Frame) -> Result<c_int>) -> Function {
        Function { name, run }
    }
}

pub(crate) struct Frame<'a> {
    /// Valid until the state is closed, which can happen during any wait or call.
    pub(super) lua: *mut sys::lua_State,
    pub(super) state: &'a Rc<State>,
    /// The values up to here are never popped.
    pub(super) arguments: c_int,
    /// The running function's, for messages.
    pub(super) name: &'static str,
    /// The bytes that `charge` has counted.
    pub(super) charged: Cell<usize>,
}

impl Drop for Frame<'_> {
    #[inline]
    fn drop(&mut self) {
        if self.charged.get() > 0 {
            self.state.quotas.memory.release(self.charged.get());
        }
    }
}

impl<'a> Frame<'a> {
    /// # Safety
    /// Unless `state` is closed, `lua` is one of its threads, is not suspended, stays alive as long
    /// as the frame, and has `CWL_SPARE` free slots.
    pub unsafe fn new(lua: *mut sys::lua_State, state: &'a Rc<State>) -> Frame<'a> {
        let mut frame = Frame {
            lua,
            state,
            arguments: 0,
            name: "coweave",
            charged: Cell::new(0),
        };
        frame.arguments = frame.top();
        frame
    }

    pub fn named(mut self, name: &'static str) -> Frame<'a> {
        self.name = name;
        self
    }

    /// A frame that treats the top `count` values, and no others, as if it had pushed them. Not for
    /// a Lua function, whose arguments must stay.
    pub fn owning(&self, count: c_int) -> Frame<'a> {
        Frame {
            arguments: (self.top() - count).max(0),
            charged: Cell::new(0),
            ..*self
        }
    }

    /// How many values at the bottom of the stack must stay there.
    pub fn argument_count(&self) -> c_int {
        self.arguments
    }

    pub fn state(&self) -> &'a Rc<State> {
        self.state
    }

    /// The thread, while it is valid.
    pub fn lua(&self) -> Result<*mut sys::lua_State> {
        if self.state.is_closed() {
            Err(Error::Closed)
        } else {
            Ok(self.lua)
        }
    }

    pub fn top(&self) -> c_int {
        // SAFETY: the thread is valid.
        self.lua().map_or(0, |lua| unsafe { sys::lua_gettop(lua) })
    }

    /// Pops all above `top`, short of the arguments.
    pub fn truncate(&self, top: c_int) {
        let top = top.max(self.arguments);
        if top < self.top() {
            // SAFETY: the thread is valid, as it has values; none is marked to be closed.
            unsafe { sys::lua_settop(self.lua, top) };
        }
    }

    /// Runs `body`, and pops what it pushed.
    pub fn balanced<T>(&self, body: impl FnOnce() -> T) -> T {
        let top = self.top();
        let result = body();
        self.truncate(top);
        result
    }

    /// Makes room for `count` more values.
    #[inline]
    pub fn reserve(&self, count: c_int) -> Result<*mut sys::lua_State> {
        /// `LUA_MINSTACK`: how many values any frame has room for.
        const MIN_STACK: c_int = 20;
        if count <= MIN_STACK - sys::CWL_SPARE - self.top() {
            return self.lua();
        }
        self.grow(count)
    }

    #[cold]
    fn grow(&self, count: c_int) -> Result<*mut sys::lua_State> {
        let lua = self.lua()?;
        // SAFETY: the thread is valid.
        if self.without_waits(|| unsafe { sys::cwl_reserve(lua, count) }) {
            Ok(lua)
        } else if count.saturating_add(self.top()) < 1000 {
            Err(Error::NoMemory)
        } else {
            Err(Error::Misuse("stack overflow (too many values)".into()))
        }
    }

    fn without_waits<T>(&self, body: impl FnOnce() -> T) -> T {
        self.state
            .protected_depth
            .set(self.state.protected_depth.get() + 1);
        let result = body();
        self.state
            .protected_depth
            .set(self.state.protected_depth.get() - 1);
        result
    }

    /// Runs a query of the shim, which leaves the stack as it is, but may run finalizers.
    pub fn query(&self, query: impl FnOnce(*mut sys::lua_State) -> bool) -> Result<bool> {
        let lua = self.reserve(0)?;
        Ok(self.without_waits(|| query(lua)))
    }

    /// Runs one of the shim's protected operations, with room for one result. Returns the new top.
    pub fn protected(&self, operation: impl FnOnce(*mut sys::lua_State) -> c_int) -> Result<c_int> {
        let lua = self.reserve(1)?;
        let status = self.without_waits(|| operation(lua));
        let top = self.top();
        let error = match status {
            sys::CWL_OK => return Ok(top),
            sys::CWL_NO_MEMORY => Error::NoMemory,
            _ => match self.copy_string(top) {
                Some(text) => Error::Misuse(String::from_utf8_lossy(&text).into()),
                None => self.raised(top, Vec::new()),
            },
        };
        self.truncate(top - 1);
        Err(error)
    }

    /// The value's `LUA_T` type, `LUA_TNONE` for an index that is not in use.
    pub fn type_of(&self, index: c_int) -> c_int {
        if index < 1 || self.state.is_closed() || (index > self.arguments && index > self.top()) {
            return sys::LUA_TNONE;
        }
        // SAFETY: the thread is valid, and the index is in use.
        unsafe { sys::lua_type(self.lua, index) }
    }

    /// Applies `read` to the value if it has the type `kind`.
    pub(super) fn read<T>(
        &self,
        index: c_int,
        kind: c_int,
        read: unsafe extern "C" fn(*mut sys::lua_State, c_int) -> T,
    ) -> Option<T> {
        // SAFETY: the index is in use, and the callers pass functions that only read.
        (self.type_of(index) == kind && kind != sys::LUA_TNONE)
            .then(|| unsafe { read(self.lua, index) })
    }

    pub fn is_nil(&self, index: c_int) -> bool {
        self.type_of(index) <= sys::LUA_TNIL
    }

    pub fn is_true(&self, index: c_int) -> bool {
        !self.is_nil(index) && self.read(index, sys::LUA_TBOOLEAN, sys::lua_toboolean) != Some(0)
    }

    pub fn to_number(&self, index: c_int) -> Option<f64> {
        self.read(index, sys::LUA_TNUMBER, sys::cwl_to_number)
    }

    /// The value, if it is an integer. Where Lua has none, a whole number is one.
    pub fn to_integer(&self, index: c_int) -> Option<i64> {
        let mut value = 0;
        // SAFETY: the index holds a number.
        (self.type_of(index) == sys::LUA_TNUMBER
            && unsafe { sys::cwl_to_integer(self.lua, index, &mut value) })
        .then_some(value)
    }

    pub fn to_thread(&self, index: c_int) -> Option<*mut sys::lua_State> {
        self.read(index, sys::LUA_TTHREAD, sys::lua_tothread)
    }

    /// A full userdata's memory and the [`address`](Self::address) of its metatable, if it has one,
    /// and `size` bytes, which is not 0.
    #[inline]
    pub fn to_userdata(
        &self,
        index: c_int,
        size: usize,
    ) -> Result<Option<(*mut c_void, *const c_void)>> {
        let lua = self.reserve(1)?;
        if index < 1 || (index > self.arguments && index > self.top()) {
            return Ok(None);
        }
        // SAFETY: the index is in use, there is room, and what is popped was pushed here. The length
        // of a light userdata is 0.
        unsafe {
            let memory = sys::lua_touserdata(lua, index);
            if memory.is_null()
                || sys::cwl_raw_length(lua, index) != size
                || sys::lua_getmetatable(lua, index) == 0
            {
                return Ok(None);
            }
            let metatable = sys::lua_topointer(lua, -1);
            sys::lua_settop(lua, -2);
            Ok(Some((memory, metatable)))
        }
    }

    /// What tells a table, function, thread or userdata from all others.
    pub fn address(&self, index: c_int) -> *const c_void {
        self.read(index, self.type_of(index), sys::lua_topointer)
            .unwrap_or_default()
    }

    pub fn are_same(&self, one: c_int, other: c_int) -> bool {
        self.type_of(one) != sys::LUA_TNONE
            && self.type_of(other) != sys::LUA_TNONE
            // SAFETY: both indices are in use.
            && unsafe { sys::lua_rawequal(self.lua, one, other) != 0 }
    }

    /// # Safety
    /// The value stays on the stack while the result is used.
    pub(super) unsafe fn borrow_string(&self, index: c_int) -> Option<&[u8]> {
        let mut length = 0;
        // SAFETY: the index holds a string, whose bytes never move.
        (self.type_of(index) == sys::LUA_TSTRING).then(|| unsafe {
            let bytes = sys::cwl_to_string(self.lua, index, &mut length);
            std::slice::from_raw_parts(bytes.cast(), length)
        })
    }

    /// 0 for a value that is no string.
    pub fn string_length(&self, index: c_int) -> usize {
        self.read(index, sys::LUA_TSTRING, sys::cwl_raw_length)
            .unwrap_or(0)
    }

    pub fn copy_string(&self, index: c_int) -> Option<Vec<u8>> {
        // SAFETY: the bytes are copied at once.
        unsafe { self.borrow_string(index) }.map(<[u8]>::to_vec)
    }
}
