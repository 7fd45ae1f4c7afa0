//! Deadlines and shields for futures. They end a future by dropping it, as other futures expect.

use crate::runtime::{PollState, Task};
use crate::{Error, Result};
use std::future::poll_fn;
use std::panic::{self, AssertUnwindSafe};
use std::pin::pin;
use std::rc::Rc;
use std::task::Poll;
use std::time::Duration;

/// Runs `future`, and drops it and fails with [`Error::TIMEDOUT`] if it takes longer than `timeout`,
/// counted from the first poll.
///
/// ```
/// use coweave::{Error, future};
///
/// let never = std::future::pending::<coweave::Result<()>>();
/// let limited = future::timeout(std::time::Duration::from_millis(1), never);
/// assert_eq!(coweave::run(|| future::block_on(limited)?), Err(Error::TIMEDOUT));
/// ```
pub async fn timeout<T>(timeout: Duration, future: impl Future<Output = Result<T>>) -> Result<T> {
    let mut future = pin!(future);
    // The deadline holds in a cancelled scope too, where the future may be cleaning up.
    let mut deadline = pin!(super::sleep(timeout));
    poll_fn(|cx| match future.as_mut().poll(cx) {
        Poll::Pending => {
            in_shield(|| deadline.as_mut().poll(cx)).map(|slept| slept.and(Err(Error::TIMEDOUT)))
        }
        ready => ready,
    })
    .await
}

/// Like [`timeout`], but out of reach of the task's scopes, so that clean-up can wait.
///
/// ```
/// use coweave::future;
/// use std::time::Duration;
///
/// const MOMENT: Duration = Duration::from_millis(1);
/// let work = async {
///     let result = future::sleep(Duration::MAX).await;
///     future::shield(Duration::from_secs(60), future::sleep(MOMENT)).await?;
///     result
/// };
/// let result = coweave::run(|| coweave::timeout(MOMENT, || future::block_on(work)?));
/// assert_eq!(result, Err(coweave::Error::TIMEDOUT));
/// ```
pub async fn shield<T>(timeout: Duration, future: impl Future<Output = Result<T>>) -> Result<T> {
    let mut future = pin!(self::timeout(timeout, future));
    let mut open = None;
    poll_fn(|cx| {
        // Each poll counts the shield anew, since the future may have moved to another task.
        open = poll_state().map(OpenShield::new);
        in_shield(|| future.as_mut().poll(cx))
    })
    .await
}

pub(super) fn poll_state() -> Option<Rc<PollState>> {
    Task::with_current(|task| task.poll_state()).ok()?
}

/// Keeps a cancelled task from giving its future up.
pub(super) struct OpenShield(Rc<PollState>);

impl OpenShield {
    pub(super) fn new(state: Rc<PollState>) -> OpenShield {
        state.shields.set(state.shields.get() + 1);
        OpenShield(state)
    }
}

impl Drop for OpenShield {
    fn drop(&mut self) {
        self.0.shields.set(self.0.shields.get() - 1);
    }
}

fn in_shield<T>(poll: impl FnOnce() -> T) -> T {
    let Some(state) = poll_state() else {
        return poll();
    };
    let outer = state.in_shield.replace(true);
    let polled = panic::catch_unwind(AssertUnwindSafe(poll));
    state.in_shield.set(outer);
    polled.unwrap_or_else(|payload| panic::resume_unwind(payload))
}
