//! Polling a future inside a scope of another future's: a scope's body, or a member of a group.
//!
//! Whoever polls a cancelled future gives it up if it stays pending, as a task's driver does. The
//! innermost has the first say. While it still has something to finish, it holds a shield open in the
//! [`PollState`] of the one around it.

use super::driver::{poll_with, should_give_up};
use super::timeout::{OpenShield, poll_state};
use crate::Result;
use crate::runtime::{FutureScope, PollState, Progress, Reason, Task, awaited, wait_always};
use std::future::poll_fn;
use std::pin::{Pin, pin};
use std::rc::Rc;
use std::sync::Arc;
use std::task::{Context, Poll, Waker};

/// One level of polling inside another.
pub(super) struct Nested {
    state: Rc<PollState>,
    /// Keeps the level around this one from giving its future up.
    hold: Option<OpenShield>,
}

impl Nested {
    /// A level whose future will be polled with `waker`.
    pub(super) fn new(waker: Arc<Waker>) -> Nested {
        let state = PollState::new(waker);
        state.is_owed_a_round.set(true);
        let state = Rc::new(state);
        Nested { state, hold: None }
    }

    /// A level that passes on the waker of the one around it.
    pub(super) fn transparent() -> Nested {
        let outer = poll_state().map(|outer| Arc::clone(&outer.waker));
        Nested::new(outer.unwrap_or_else(|| Arc::new(Waker::noop().clone())))
    }

    pub(super) fn waker(&self) -> Arc<Waker> {
        Arc::clone(&self.state.waker)
    }

    fn hold_outer(&mut self, is_finishing: bool) {
        let holds = is_finishing || self.state.shields.get() > 0;
        self.hold = holds.then(poll_state).flatten().map(OpenShield::new);
    }

    /// Polls once. Fails with `CANCELED` if the future is to be given up.
    pub(super) fn poll<F: Future + ?Sized>(
        &mut self,
        future: Pin<&mut F>,
        cx: &mut Context<'_>,
    ) -> Poll<Result<F::Output>> {
        let was_cancelled = Task::with_current(|task| task.is_cancelled())?;
        let polled = poll_with(&self.state, || future.poll(cx))?;
        self.hold_outer(false);
        if polled.is_pending() && was_cancelled && should_give_up(&self.state, cx.waker()) {
            return Poll::Ready(Err(Task::with_current(|task| task.charge())?));
        }
        polled.map(Ok)
    }
}

/// Opens a scope for the future that is being polled.
pub(super) fn open_scope(timeout: i64, shield: bool) -> Result<FutureScope> {
    // `future::shield` has no scope of its own to stand between this one and the task's.
    FutureScope::open(
        timeout,
        shield || poll_state().is_some_and(|it| it.in_shield.get()),
    )
}

/// Pending until the scope that it is polled in is cancelled. That cuts nothing short.
async fn until_cancelled() -> Result<()> {
    let wait = || {
        wait_always(
            Reason::Waker,
            || (),
            |(), cx| match cx.is_cancelled() {
                true => Progress::Done(Ok(())),
                false => Progress::ParkWakeOnCancel,
            },
        )
    };
    awaited(wait).await
}

/// Calls `poll` inside `scope` until it is ready: whenever it is woken, and once the scope is cancelled.
pub(super) async fn poll_inside<T>(
    scope: &FutureScope,
    mut poll: impl FnMut(&mut Context<'_>) -> Poll<Result<T>>,
) -> Result<T> {
    let (mut level, mut cancellation) = (Nested::transparent(), pin!(Some(until_cancelled())));
    let mut has_told_outer = false;
    poll_fn(|cx| {
        if !std::mem::replace(&mut has_told_outer, true) {
            poll_state().inspect(|outer| outer.is_owed_a_round.set(true));
        }
        let poll_and_watch = || {
            let polled = poll(cx);
            let watch = cancellation.as_mut().as_pin_mut();
            if polled.is_pending() && watch.is_some_and(|it| it.poll(cx).is_ready()) {
                cancellation.set(None);
                cx.waker().wake_by_ref();
            }
            polled
        };
        let polled = scope.run_inside(|| poll_with(&level.state, poll_and_watch))??;
        level.hold_outer(scope.is_shield() || scope.is_cancelled());
        polled
    })
    .await
}
