//! Rust futures on the loop.
//!
//! A future runs as a task with no stack ([`spawn`], [`Group::spawn_future`](crate::Group::spawn_future)),
//! and a stackful task waits for one with [`block_on`]. Any future will do that needs no runtime of
//! its own, and its waker may be called from any thread.
//!
//! Each wait has an `async` form: a function of the same name here, or a method that ends in
//! `_async`. They must be polled by a task of this thread's loop.
//!
//! ```
//! use coweave::{Channel, future};
//! use std::time::Duration;
//!
//! coweave::run(|| {
//!     let numbers = Channel::new(0)?;
//!     coweave::group(|group| {
//!         group.spawn_future(async {
//!             future::sleep(Duration::from_millis(1)).await?;
//!             Ok(numbers.send_async(7).await?)
//!         })?;
//!         assert_eq!(numbers.recv()?, 7);
//!         Ok(())
//!     })
//! })?;
//! # Ok::<(), coweave::Error>(())
//! ```
//!
//! # Cancellation
//!
//! In a cancelled scope the `async` waits fail with [`Error::CANCELED`](crate::Error::CANCELED), as
//! all waits do. Other futures cannot know of scopes, so a cancelled future is polled once more and
//! then dropped, unless it is inside a [`shield`]. A future opens scopes and groups of its own with
//! [`scope`] and [`group`].
//!
//! # Dropping a wait
//!
//! Any `async` wait may be dropped. It gives up its place, and what it had just been handed (an item,
//! a lock, a permit, a signal) goes to the next in line. What it had already put out stays out: an
//! item that a receiver took, or the part of a write that was sent.

#[cfg(any(feature = "futures-io", feature = "tokio"))]
mod async_stream;
mod driver;
mod group;
mod members;
mod nested;
mod paths;
mod scope;
mod task;
mod timeout;
mod waits;

#[cfg(any(feature = "futures-io", feature = "tokio"))]
pub use async_stream::AsyncStream;
pub use group::{Group, group, try_group};
pub use paths::*;
pub use scope::{scope, try_scope, try_shield, try_timeout};
pub use task::{block_on, spawn};
pub use timeout::{shield, timeout};
pub use waits::*;
