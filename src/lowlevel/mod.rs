//! Waits of your own.
//!
//! A wait is a function that is *polled*. It never blocks: it either returns its result, or tells its
//! [`Context`] what should have it polled again and returns [`Poll::Pending`]. The loop does the rest.
//! The wait works in every kind of task, ends when its scope is cancelled, and shows in the
//! [dump](crate::inspect::dump) under its name. [`Semaphore`](crate::Semaphore) and
//! [`Ticker`](crate::Ticker) are written this way.
//!
//! ```
//! use coweave::lowlevel::{self, WaitQueue};
//! use std::{cell::Cell, task::Poll};
//!
//! let (left, waiters) = (Cell::new(3), WaitQueue::new());
//! let count_down = || {
//!     left.set(left.get() - 1);
//!     Ok(waiters.wake_all())
//! };
//! coweave::run(|| {
//!     coweave::group(|group| {
//!         (0..3).try_for_each(|_| group.spawn(count_down))?;
//!         lowlevel::wait("latch", |context| {
//!             if left.get() == 0 {
//!                 return Poll::Ready(Ok(()));
//!             }
//!             context.enqueue(&waiters);
//!             Poll::Pending
//!         })
//!     })
//! })?;
//! # Ok::<(), coweave::Error>(())
//! ```
//!
//! A cancelled wait is not polled again. So that it has had no effect, take things only in the poll
//! that returns [`Poll::Ready`]. A poll runs outside any task, so it cannot wait, and it may be called
//! when nothing has changed.

mod context;
mod queue;
mod registrations;
#[cfg(any(feature = "futures-io", feature = "tokio"))]
mod repeated;
mod sweep_map;

pub use context::Context;
pub use queue::WaitQueue;
pub(crate) use registrations::Registrations;
#[cfg(any(feature = "futures-io", feature = "tokio"))]
pub(crate) use repeated::RepeatedWait;

use crate::Result;
use crate::runtime::{self, Reason, outside_task, report_panics};
use std::task::Poll;

/// Calls `poll` until it is ready or the task is cancelled. Reports call the wait `name`, cut to 31
/// bytes.
///
/// This is the form for stackful tasks and protothreads. A future uses [`wait_async`].
pub fn wait<T>(name: &str, mut poll: impl FnMut(&Context<'_>) -> Poll<Result<T>>) -> Result<T> {
    let reason = reason_for(name);
    runtime::wait(reason, Registrations::default, |registrations, cx| {
        registrations.step_as(reason, name, cx, &mut poll)
    })
}

/// The `async` form of [`wait`]. Dropping the future ends the wait, as a cancellation does.
pub async fn wait_async<T>(
    name: &str,
    mut poll: impl FnMut(&Context<'_>) -> Poll<Result<T>>,
) -> Result<T> {
    runtime::awaited(|| wait(name, &mut poll)).await
}

/// Like [`wait`], with a state that lasts from the first poll until the wait ends, however it ends.
///
/// A protothread calls the wait anew at each step, with new closures, so this is where a wait that C
/// may call keeps its progress and its handles.
pub fn wait_with<S: 'static, T>(
    name: &str,
    state: impl FnOnce() -> S,
    mut poll: impl FnMut(&S, &Context<'_>) -> Poll<Result<T>>,
) -> Result<T> {
    let (reason, mut state) = (reason_for(name), Some(state));
    runtime::wait(
        reason,
        || {
            let state = outside_task(|| state.take().map(|state| state()));
            (Registrations::default(), UserState(state))
        },
        |(registrations, UserState(state)), cx| {
            let state = state
                .as_ref()
                .expect("it is made once, and taken at the end");
            registrations.step_as(reason, name, cx, |context| poll(state, context))
        },
    )
}

/// The library's own two waits of this kind have reasons, which the metrics count.
fn reason_for(name: &str) -> Reason {
    let own = [Reason::Semaphore, Reason::Tick];
    own.into_iter()
        .find(|reason| reason.name() == name)
        .unwrap_or(Reason::Custom)
}

/// The loop itself drops the state of a wait that a protothread has abandoned.
struct UserState<S>(Option<S>);

impl<S> Drop for UserState<S> {
    fn drop(&mut self) {
        outside_task(|| report_panics("the destructor of a wait's state", || self.0 = None));
    }
}
