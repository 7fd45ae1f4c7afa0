//! Layer 3: `Frame`, the safe access to a Lua thread's stack. None of its methods raises a Lua error
//! or waits. They are grouped in files by subject.

mod arguments;
mod errors;
mod limits;
mod lists;
mod push;
mod stack;
mod status;
mod tables;
mod values;

pub(crate) use push::{At, Nil, Push};
pub(crate) use stack::{Frame, Function};
