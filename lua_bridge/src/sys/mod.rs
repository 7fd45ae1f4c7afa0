//! Layer 1: the C interfaces of the core, of Lua and of the operating system.
//!
//! `core` and `lua` are generated. `make lua-bindings` rewrites them, and adds each `cw_` or `CW_` name
//! that the sources use through this module.

#![allow(dead_code, non_camel_case_types)]

mod core;
mod lua;
pub(crate) mod os;
mod owned;
#[cfg_attr(unix, path = "unix/sigint.rs")]
#[cfg_attr(windows, path = "windows/sigint.rs")]
pub(crate) mod sigint;
pub(crate) mod tls;

use self::core as sys;
pub(crate) use self::{core::*, lua::*, owned::Owned};

/// 0 outside a task.
pub(crate) fn task_id() -> u64 {
    // SAFETY: it takes no arguments and may be called anywhere.
    unsafe { sys::cw_task_id() }
}

pub(crate) fn task_cancelled() -> bool {
    // SAFETY: it takes no arguments and may be called anywhere.
    unsafe { sys::cw_task_cancelled() > 0 }
}
