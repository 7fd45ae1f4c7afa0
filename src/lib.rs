//! Stackful coroutines, and one event loop with structured cancellation for Rust, C, C++ and Lua.
//!
//! A [`Coroutine`] has its own stack and is resumed by hand. A *task* is run by the thread's loop,
//! and its waits read like blocking calls:
//!
//! ```
//! use coweave::{Channel, Error};
//! use std::time::Duration;
//!
//! coweave::run(|| {
//!     let numbers = Channel::new(0)?;
//!     coweave::group(|group| {
//!         group.spawn(|| Ok(numbers.send(7)?))?;
//!         assert_eq!(numbers.recv()?, 7);
//!         let more = coweave::timeout(Duration::from_millis(1), || numbers.recv());
//!         assert_eq!(more, Err(Error::TIMEDOUT));
//!         Ok(())
//!     })
//! })?;
//! # Ok::<(), Error>(())
//! ```
//!
//! No wait takes a timeout. Cancellation is by scope, and a cancelled wait has had no effect.

// Some of what the layers offer has only the C ABI as its user.
#![cfg_attr(not(feature = "capi"), allow(dead_code))]
// With MinGW, Clippy asks for this of thread-locals that have it already.
#![cfg_attr(windows, allow(clippy::missing_const_for_thread_local))]

// Each layer uses only those above it.
mod error;
#[cfg(feature = "runtime")]
mod fallible;
mod list;
#[cfg(feature = "runtime")]
mod number_map;
#[cfg(feature = "runtime")]
mod owner;
mod pointer;
#[cfg(feature = "runtime")]
mod registry;
mod sys;

mod arch;
mod stack;

mod coro;

#[cfg(feature = "runtime")]
mod clock;
#[cfg(feature = "runtime")]
mod countdown;
#[cfg(feature = "runtime")]
mod inbox;
#[cfg(feature = "runtime")]
mod locked;
#[cfg(feature = "runtime")]
mod reactor;
#[cfg(feature = "runtime")]
mod timer;

#[cfg(feature = "runtime")]
mod runtime;

#[cfg(feature = "runtime")]
mod io;
#[cfg(feature = "runtime")]
pub mod lowlevel;
#[cfg(feature = "runtime")]
mod offload;
#[cfg(feature = "runtime")]
mod sync;

#[cfg(feature = "runtime")]
mod fs;
#[cfg(feature = "runtime")]
mod net;
#[cfg(feature = "runtime")]
mod pool;
#[cfg(feature = "runtime")]
mod process;
#[cfg(feature = "runtime")]
mod signal;

#[cfg(feature = "runtime")]
pub mod future;
#[cfg(feature = "runtime")]
pub mod inspect;
#[cfg(feature = "tracing")]
pub mod tracing;

#[cfg(feature = "capi")]
mod capi;

pub use coro::{
    Coroutine, DetachedCoroutine, Generator, Options, Status, Step, Yielder,
    install_overflow_handler,
};
pub use error::{Error, Result};
pub use stack::{DEFAULT_STACK_SIZE, MAX_STACK_SIZE, MIN_STACK_SIZE};

#[cfg(feature = "runtime")]
pub use {io::public::*, net::public::*, offload::public::*, runtime::public::*, sync::public::*};

#[cfg(feature = "runtime")]
pub use {fs::public::*, pool::public::*, process::public::*, signal::Signals};
