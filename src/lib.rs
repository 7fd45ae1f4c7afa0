//! Stackful coroutines, and one event loop with structured cancellation for Rust, C, C++ and Lua.
//!
//! A [`Coroutine`] has its own stack and is resumed by hand. A *task* is run by the thread's loop,
//! and its waits read like blocking calls:
//!
//! ```
//! use std::{error::Error, time::Duration};
//!
//! let numbers = coweave::Channel::new(0)?;
//! let outcome = coweave::try_run(|| -> Result<(), Box<dyn Error>> {
//!     coweave::try_timeout(Duration::from_secs(60), || {
//!         coweave::try_group(|group| {
//!             group.spawn(|| Ok(numbers.send("eighty".parse::<u16>()?)?))?;
//!             println!("{}", numbers.recv()?); // cancelled when the other task fails
//!             Ok(())
//!         })
//!     })
//! });
//! assert!(outcome.unwrap_err().is::<std::num::ParseIntError>());
//! # Ok::<(), coweave::Error>(())
//! ```
//!
//! The functions with `try_` in their names let your closures fail with an error type of your own.
//! Each has a twin, such as [`run`] or [`group()`], whose closure fails with our [`Error`].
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
