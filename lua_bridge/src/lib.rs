//! Lua 5.1, 5.3, 5.4, 5.5 and LuaJIT on coweave's event loop.
//!
//! ```
//! use coweave_lua::{Lua, Value};
//!
//! let lua = Lua::new()?;
//! let handler = lua.load("handler", "require('coweave').sleep(0.001) return 2 * ...")?;
//! let results = coweave::run(|| Ok(handler.call(&[21.into()])))??;
//! assert_eq!(results, [Value::Integer(42)]);
//! # Ok::<(), coweave_lua::Error>(())
//! ```
//!
//! The crate also holds the functions of `<coweave/lua.h>`.

// A Lua function waits by switching the native stack, so it may wait anywhere. Two rules hold
// throughout:
//
// - No Lua error crosses a Rust frame. Rust reaches Lua only through `Frame`, whose calls cannot
//   raise, and returns an `Error`; the C shim raises it once Rust has returned.
// - The core is reached only through its C ABI, so that a process has one runtime.
//
// The code is in layers, and each uses only those listed before it. Within a layer, no files import
// each other in a circle. `make test-lua-layers` checks both.
//
//   sys          the C interfaces of the core, of Lua (through ../shim) and of the system
//   state        what is remembered about one Lua state; anchors; the error type
//   frame        safe access to a Lua thread's stack
//   call         calls between Lua and Rust inside tasks: waits, errors, interruption
//   handle       Rust values as Lua objects
//   module       the functions that scripts see; it says how to add one
//   capi, host   the interfaces for a C host and for a Rust host

// Part of `Frame` serves only the Rust API.
#![cfg_attr(not(feature = "core"), allow(dead_code))]

mod call;
mod capi;
mod frame;
mod handle;
#[cfg(feature = "core")]
mod host;
mod module;
mod state;
mod sys;

#[cfg(feature = "core")]
pub use {
    coweave,
    host::{Error, Function, Lua, Opaque, Raised, Result, Table, Value},
    state::{Part, Quota},
};

#[cfg(doctest)]
#[doc = include_str!("../../docs/lua-rust.md")]
struct Manual;
