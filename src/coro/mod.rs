//! Stackful coroutines. They need no loop; the loop's tasks are built on them.

#[cfg(feature = "runtime")]
mod backtrace;
mod checkers;
mod exceptions;
#[cfg(feature = "runtime")]
pub(crate) mod handover;
mod leak_roots;
mod lifecycle;
mod options;
mod overflow;
mod raw;
mod records;
mod switch;
mod thread;
mod thread_locals;
mod typed;

pub use options::Options;
pub use overflow::install_overflow_handler;
pub use raw::Status;
pub use typed::{Coroutine, Step, Yielder};

#[cfg(feature = "capi")]
pub(crate) use {
    exceptions::GetGlobals, exceptions::add_cxx_runtime, lifecycle::OVERHEAD, raw::ABANDONED,
    raw::DONE, raw::YIELDED,
};
#[cfg(feature = "runtime")]
pub(crate) use {
    handover::Locked, lifecycle::Reservation, raw::Coro, thread::LoopHooks, thread::Thread,
};
