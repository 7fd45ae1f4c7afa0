//! Polling a future from a task, and parking the task until the future is woken.

use crate::Result;
use crate::runtime::{Polling, Progress, Reason, RemoteWait, RemoteWaker, Task, wait_always};
use std::cell::Cell;
use std::panic::{self, AssertUnwindSafe};
use std::pin::Pin;
use std::rc::Rc;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::SeqCst;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::task::{Context, Poll, Wake};

/// What a waker points to.
#[derive(Default)]
struct Wakeup {
    woken: AtomicBool,
    /// Set when the task parks. The lock orders that against a wake, so that none is missed.
    waker: Mutex<Option<RemoteWaker>>,
}

impl Wakeup {
    fn waker(&self) -> MutexGuard<'_, Option<RemoteWaker>> {
        self.waker.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Wake for Wakeup {
    fn wake(self: Arc<Self>) {
        self.wake_by_ref();
    }

    fn wake_by_ref(self: &Arc<Self>) {
        if !self.woken.swap(true, SeqCst) {
            let waker = self.waker().take();
            waker.inspect(RemoteWaker::wake);
        }
    }
}

pub(super) struct Driver {
    wakeup: Arc<Wakeup>,
    polling: Rc<Polling>,
}

impl Driver {
    pub(super) fn new() -> Driver {
        let wakeup = Arc::<Wakeup>::default();
        let waker = Rc::new(Arc::clone(&wakeup).into());
        Driver {
            wakeup,
            polling: Rc::new(Polling {
                waker,
                shields: Cell::new(0),
                in_shield: Cell::new(false),
            }),
        }
    }

    fn is_shielded(&self) -> bool {
        self.polling.shields.get() > 0
    }

    /// Polls once. A future that has seen its task cancelled, and is still pending, is given up.
    pub(super) fn poll<F: Future>(&self, future: Pin<&mut F>) -> Poll<Result<F::Output>> {
        let task = Task::current()?;
        let _in_this_task = task.thread().forbid_yield();
        let was_cancelled = task.is_cancelled();
        self.wakeup.woken.swap(false, SeqCst);
        let slot = &task.extras().polling;
        let outer = slot.replace(Some(Rc::clone(&self.polling)));
        let mut cx = Context::from_waker(&self.polling.waker);
        let polled = panic::catch_unwind(AssertUnwindSafe(|| future.poll(&mut cx)));
        slot.replace(outer);
        match polled.unwrap_or_else(|payload| panic::resume_unwind(payload)) {
            Poll::Pending if was_cancelled && !self.is_shielded() => {
                Poll::Ready(Err(task.charge()))
            }
            polled => polled.map(Ok),
        }
    }

    /// Waits until the future is woken or the task is cancelled. It always gives way.
    pub(super) fn park(&self) -> Result<()> {
        wait_always(Reason::Waker, RemoteWait::default, |remote, cx| {
            if !cx.is_first() {
                return Progress::Done(Ok(()));
            }
            // Two counts are the driver's. Without a third, only the loop can wake the future.
            let is_shared = Arc::strong_count(&self.wakeup) > 2;
            std::sync::atomic::fence(SeqCst); // A waker that was just dropped may have been called.
            let waker = if is_shared {
                remote.listen(cx)
            } else {
                remote.listen_locally(cx)
            };
            Progress::Done(waker).and_then(|waker| {
                *self.wakeup.waker() = Some(waker.clone());
                let is_due =
                    self.wakeup.woken.load(SeqCst) || cx.is_cancelled() && !self.is_shielded();
                if is_due {
                    Progress::Again
                } else {
                    Progress::ParkWakeOnCancel
                }
            })
        })
    }
}
