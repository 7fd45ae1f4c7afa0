//! Polling a future from a task, and parking the task until the future is woken.

use crate::runtime::{PollState, Progress, Reason, RemoteWait, Task, WakeFlag, wait_always};
use crate::{Error, Result};
use std::panic::{self, AssertUnwindSafe};
use std::pin::Pin;
use std::rc::Rc;
use std::sync::Arc;
use std::task::{Context, Poll, Waker};

pub(super) struct Driver {
    flag: Arc<WakeFlag>,
    state: Rc<PollState>,
    /// Registered while the task is parked. As a wait's state it would be boxed each time.
    remote: RemoteWait,
}

impl Driver {
    pub(super) fn new() -> Driver {
        let flag = Arc::<WakeFlag>::default();
        let state = Rc::new(PollState::new(Arc::new(Arc::clone(&flag).into())));
        Driver {
            flag,
            state,
            remote: RemoteWait::default(),
        }
    }

    fn is_shielded(&self) -> bool {
        self.state.shields.get() > 0
    }

    /// Polls once. A future that has seen its task cancelled, and is still pending, is given up.
    pub(super) fn poll<F: Future>(&self, future: Pin<&mut F>) -> Poll<Result<F::Output>> {
        Task::with_current(|task| {
            let _in_this_task = task.thread().forbid_yield();
            let was_cancelled = task.is_cancelled();
            self.flag.clear();
            let mut cx = Context::from_waker(&self.state.waker);
            match poll_with(&self.state, || future.poll(&mut cx))? {
                Poll::Pending
                    if was_cancelled && should_give_up(&self.state, &self.state.waker) =>
                {
                    Poll::Ready(Err(task.charge()))
                }
                polled => polled.map(Ok),
            }
        })?
    }

    /// Waits until the future is woken or the task is cancelled. It always gives way.
    ///
    /// # Safety
    /// If this is left pending, the same task repeats it, or drops the driver, before it ends.
    pub(super) unsafe fn park(&mut self) -> Result<()> {
        let waited = wait_always(
            Reason::Waker,
            || (),
            |(), cx| {
                if !cx.is_first() {
                    return Progress::Done(Ok(()));
                }
                // SAFETY: by the contract, the registration ends with the wait.
                let cx = unsafe { cx.for_part() };
                // The driver has two counts of the flag: its own, and its waker's.
                Progress::Done(self.flag.register(2, &self.remote, cx)).and_then(|is_woken| {
                    match is_woken || cx.is_cancelled() && !self.is_shielded() {
                        true => Progress::Again,
                        false => Progress::ParkWakeOnCancel,
                    }
                })
            },
        );
        if waited != Err(Error::PENDING) {
            self.remote = RemoteWait::default();
        }
        waited
    }
}

/// Calls `poll` with `state` as what the waits in it are told.
pub(super) fn poll_with<T>(state: &Rc<PollState>, poll: impl FnOnce() -> T) -> Result<T> {
    Task::with_current(|task| {
        let _in_this_task = task.thread().forbid_yield();
        let slot = &task.extras().poll_state;
        let outer = slot.replace(Some(Rc::clone(state)));
        let polled = panic::catch_unwind(AssertUnwindSafe(poll));
        slot.replace(outer);
        polled.unwrap_or_else(|payload| panic::resume_unwind(payload))
    })
}

/// Whether to give up a future that was polled in a cancelled scope, and is still pending. If it is owed
/// another poll, this asks `waker` for that.
pub(super) fn should_give_up(state: &PollState, waker: &Waker) -> bool {
    if state.shields.get() > 0 {
        return false;
    }
    let is_owed = state.is_owed_a_round.take();
    if is_owed {
        waker.wake_by_ref();
    }
    !is_owed
}
