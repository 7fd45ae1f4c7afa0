//! Scopes as blocks.

use super::{Failure, code_of};
use crate::runtime::RawScope;
use crate::runtime::cancellation::unclosed;
use crate::{Error, Result, clock};
use std::panic::{self, AssertUnwindSafe};
use std::ptr::NonNull;
use std::time::Duration;

/// An open cancellation scope. Once it is cancelled or past its deadline, every wait inside it
/// fails with [`Error::CANCELED`].
#[derive(Debug)]
pub struct Scope(NonNull<RawScope>);

impl Scope {
    /// # Safety
    /// `scope` is open for as long as the result is used.
    pub(crate) unsafe fn of(scope: &RawScope) -> Scope {
        Scope(scope.into())
    }

    fn raw(&self) -> &RawScope {
        // SAFETY: it is lent out only while it is open.
        unsafe { self.0.as_ref() }
    }

    /// Cancels the scope.
    pub fn cancel(&self) {
        self.raw().cancel();
    }

    /// Moves the deadline to `timeout` from now, unless it has passed.
    pub fn set_timeout(&self, timeout: Duration) {
        self.raw().set_timeout(clock::nanoseconds(timeout));
    }
}

/// Runs `body`, and then closes any scope inside `scope` that foreign code left open.
pub(crate) fn run_inside<T>(
    scope: *const RawScope,
    body: impl FnOnce() -> T,
) -> std::thread::Result<T> {
    let outcome = panic::catch_unwind(AssertUnwindSafe(body));
    unclosed::close_and_wait(|inner| !std::ptr::eq(inner, scope));
    outcome
}

#[inline]
fn within<T, E: Failure<K>, K>(
    timeout: Duration,
    shield: bool,
    body: impl FnOnce(&Scope) -> Result<T, E>,
) -> Result<T, E> {
    let scope = Scope(RawScope::enter(clock::nanoseconds(timeout), shield)?);
    let outcome = run_inside(scope.0.as_ptr(), || body(&scope));
    // SAFETY: it was entered above, and the only reference to it is gone.
    let cause = unsafe { RawScope::exit(scope.0.as_ptr()) }?;
    scope_result(
        outcome.unwrap_or_else(|payload| panic::resume_unwind(payload)),
        cause,
    )
}

/// What a scope's block comes to, given why its waits were cut short.
#[inline]
pub(crate) fn scope_result<T, E: Failure<K>, K>(
    body: Result<T, E>,
    cause: Result<()>,
) -> Result<T, E> {
    match (body, cause) {
        (Err(own), Err(Error::TIMEDOUT)) if code_of(&own) == Error::CANCELED => {
            Err(Error::TIMEDOUT.into())
        }
        (result, _) => result,
    }
}

/// Runs `body` in a scope that it can cancel or give a deadline.
///
/// Returns what `body` returns, except that an [`Error::CANCELED`] which this scope's deadline
/// caused becomes [`Error::TIMEDOUT`].
///
/// ```
/// let result = coweave::run(|| {
///     coweave::scope(|scope| {
///         scope.cancel();
///         coweave::sleep(std::time::Duration::MAX)
///     })
/// });
/// assert_eq!(result, Err(coweave::Error::CANCELED));
/// ```
pub fn scope<T>(body: impl FnOnce(&Scope) -> Result<T>) -> Result<T> {
    within(Duration::MAX, false, body)
}

/// Runs `body` in a [`scope`] with a deadline.
///
/// ```
/// use std::time::Duration;
///
/// let slow = || coweave::sleep(Duration::from_secs(3600));
/// let result = coweave::run(|| coweave::timeout(Duration::from_millis(1), slow));
/// assert_eq!(result, Err(coweave::Error::TIMEDOUT));
/// ```
pub fn timeout<T>(timeout: Duration, body: impl FnOnce() -> Result<T>) -> Result<T> {
    within(timeout, false, |_| body())
}

/// Like [`timeout`], but out of reach of the scopes around it, so that clean-up can wait.
///
/// ```
/// use std::time::Duration;
///
/// coweave::run(|| {
///     coweave::timeout(Duration::ZERO, || {
///         assert_eq!(coweave::pause(), Err(coweave::Error::CANCELED));
///         coweave::shield(Duration::from_secs(60), coweave::pause)
///     })
/// })?;
/// # Ok::<(), coweave::Error>(())
/// ```
pub fn shield<T>(timeout: Duration, body: impl FnOnce() -> Result<T>) -> Result<T> {
    within(timeout, true, |_| body())
}

/// Like [`scope`], with your own error type. A cancellation that this scope's deadline caused, however
/// it was wrapped, becomes what [`Error::TIMEDOUT`] converts to.
pub fn try_scope<T, E: Failure<K>, K>(body: impl FnOnce(&Scope) -> Result<T, E>) -> Result<T, E> {
    within(Duration::MAX, false, body)
}

/// Like [`timeout`], with your own error type.
///
/// ```
/// use std::io::{ErrorKind, Read};
/// use std::time::Duration;
///
/// let (mut silent, _peer) = coweave::stream_pair()?;
/// let read = || silent.read_exact(&mut [0; 4]);
/// let result = coweave::try_run(|| coweave::try_timeout(Duration::from_millis(1), read));
/// assert_eq!(result.unwrap_err().kind(), ErrorKind::TimedOut);
/// # Ok::<(), coweave::Error>(())
/// ```
pub fn try_timeout<T, E: Failure<K>, K>(
    timeout: Duration,
    body: impl FnOnce() -> Result<T, E>,
) -> Result<T, E> {
    within(timeout, false, |_| body())
}

/// Like [`shield`], with your own error type.
pub fn try_shield<T, E: Failure<K>, K>(
    timeout: Duration,
    body: impl FnOnce() -> Result<T, E>,
) -> Result<T, E> {
    within(timeout, true, |_| body())
}
