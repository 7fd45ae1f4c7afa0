//! Cancellation scopes inside a future.

use super::nested::{Nested, open_scope, poll_inside};
#[cfg(doc)]
use crate::Error;
use crate::runtime::scope_result;
use crate::{Failure, Result, Scope, clock};
use std::pin::pin;
use std::task::{Poll, ready};
use std::time::Duration;

async fn within<T, E: Failure<K>, K>(
    timeout: Duration,
    shield: bool,
    body: impl AsyncFnOnce(&Scope) -> Result<T, E>,
) -> Result<T, E> {
    let scope = open_scope(clock::nanoseconds(timeout), shield)?;
    let outcome = {
        // SAFETY: the handle ends with this block, before the scope is left.
        let handle = unsafe { Scope::of(scope.raw()) };
        // The body is called, and dropped, inside the scope.
        let mut future = pin!(Some(async { body(&handle).await }));
        let mut level = Nested::transparent();
        poll_inside(&scope, |cx| {
            let body = future.as_mut().as_pin_mut().expect("it has not ended");
            let outcome = ready!(level.poll(body, cx));
            future.set(None);
            Poll::Ready(outcome)
        })
        .await
    };
    scope_result(
        outcome.unwrap_or_else(|error| Err(error.into())),
        scope.exit(),
    )
}

/// The `async` form of [`coweave::scope`](crate::scope()). It reaches only what `body` awaits, and not
/// the futures that are polled beside it.
///
/// ```
/// use coweave::{Error, future};
/// use std::time::Duration;
///
/// let limited = future::scope(async |scope| {
///     scope.set_timeout(Duration::from_millis(1));
///     let slept = future::sleep(Duration::MAX).await;
///     assert_eq!(slept, Err(Error::CANCELED)); // so there is time to clean up
///     slept
/// });
/// assert_eq!(coweave::run(|| future::block_on(limited)?), Err(Error::TIMEDOUT));
/// ```
pub async fn scope<T>(body: impl AsyncFnOnce(&Scope) -> Result<T>) -> Result<T> {
    within(Duration::MAX, false, body).await
}

/// Like [`scope`], with your own error type: see [`Failure`].
pub async fn try_scope<T, E: Failure<K>, K>(
    body: impl AsyncFnOnce(&Scope) -> Result<T, E>,
) -> Result<T, E> {
    within(Duration::MAX, false, body).await
}

/// Runs `future` in a [`try_scope`] with a deadline, counted from the first poll.
///
/// Where [`timeout`](super::timeout()) drops the future at the deadline, this cancels it: its waits fail
/// with [`Error::CANCELED`], and it can clean up.
pub async fn try_timeout<T, E: Failure<K>, K>(
    timeout: Duration,
    future: impl Future<Output = Result<T, E>>,
) -> Result<T, E> {
    within(timeout, false, async |_| future.await).await
}

/// Like [`try_timeout`], but out of reach of the scopes around it, so that clean-up can wait.
pub async fn try_shield<T, E: Failure<K>, K>(
    timeout: Duration,
    future: impl Future<Output = Result<T, E>>,
) -> Result<T, E> {
    within(timeout, true, async |_| future.await).await
}
