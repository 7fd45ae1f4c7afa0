//! PollState a future from a task, and parking the task until the future is woken.

use crate::Result;
use crate::runtime::{PollState, Progress, Reason, RemoteWait, Task, WakeFlag, wait_always};
use std::cell::Cell;
use std::panic::{self, AssertUnwindSafe};
use std::pin::Pin;
use std::rc::Rc;
use std::sync::Arc;
use std::task::{Context, Poll};

pub(super) struct Driver {
    flag: Arc<WakeFlag>,
    state: Rc<PollState>,
}

impl Driver {
    pub(super) fn new() -> Driver {
        let flag = Arc::<WakeFlag>::default();
        let waker = Rc::new(Arc::clone(&flag).into());
        Driver {
            flag,
            state: Rc::new(PollState {
                waker,
                shields: Cell::new(0),
                in_shield: Cell::new(false),
            }),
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
            let slot = &task.extras().poll_state;
            let outer = slot.replace(Some(Rc::clone(&self.state)));
            let mut cx = Context::from_waker(&self.state.waker);
            let polled = panic::catch_unwind(AssertUnwindSafe(|| future.poll(&mut cx)));
            slot.replace(outer);
            match polled.unwrap_or_else(|payload| panic::resume_unwind(payload)) {
                Poll::Pending if was_cancelled && !self.is_shielded() => {
                    Poll::Ready(Err(task.charge()))
                }
                polled => polled.map(Ok),
            }
        })?
    }

    /// Waits until the future is woken or the task is cancelled. It always gives way.
    pub(super) fn park(&self) -> Result<()> {
        wait_always(Reason::Waker, RemoteWait::default, |remote, cx| {
            if !cx.is_first() {
                return Progress::Done(Ok(()));
            }
            // The driver has two counts of the flag: its own, and its waker's.
            Progress::Done(self.flag.register(2, remote, cx)).and_then(|is_woken| {
                match is_woken || cx.is_cancelled() && !self.is_shielded() {
                    true => Progress::Again,
                    false => Progress::ParkWakeOnCancel,
                }
            })
        })
    }
}
