//! Stackful coroutines. They need no loop; the loop's tasks are built on them.
//!
//! | file | job |
//! |---|---|
//! | `raw`, `lifecycle`, `options` | a coroutine's record: passing control; creating and destroying |
//! | `switch` | the switch, with the state that goes along: `exceptions`, `checkers`, `leak_roots` |
//! | `thread`, `thread_table` | what the coroutines of one thread share |
//! | `detach` | handing a coroutine to another thread |
//! | `typed` | the safe Rust interface |
//! | `overflow`, `backtrace` | explaining a stack overflow; walking a task's frames |
//!
//! A record lies at the top of its own stack, is never moved, and is used by one thread at a time. It cannot
//! be freed while it is running, which includes having resumed another, or being parked. So every record
//! on the chain from `Thread::current` through `Coro::parent` is alive.

#[cfg(feature = "runtime")]
mod backtrace;
mod checkers;
mod detach;
mod exceptions;
mod leak_roots;
mod lifecycle;
mod options;
mod overflow;
mod raw;
mod switch;
mod thread;
mod thread_table;
mod typed;

pub use options::Options;
pub use overflow::install_overflow_handler;
#[cfg(feature = "runtime")]
pub(crate) use raw::NAME_BYTES;
pub use raw::Status;
pub use typed::{Coroutine, DetachedCoroutine, Generator, Step, Yielder};

#[cfg(feature = "capi")]
pub(crate) use {
    exceptions::GetGlobals, exceptions::add_cxx_runtime, lifecycle::OVERHEAD, raw::ABANDONED,
    raw::DONE, raw::YIELDED,
};
#[cfg(feature = "runtime")]
pub(crate) use {lifecycle::Reservation, raw::Coro, thread::LoopHooks, thread::Thread};
