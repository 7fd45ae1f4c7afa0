//! Turning a wait into a Rust future.
//!
//! A future may have several waits pending at once, and may drop any. So each gets a task record of
//! its own, a *future waiter*, which waits just as a protothread does. Where a task would run, the
//! loop calls the future's waker. The record is attached to the scope of the task that last polled
//! it, and is cancelled with that.
//!
//! Like a protothread's, its wait points to nothing of the caller's, so leaking it is harmless.

use super::{Body, State, Task, TaskRef};
use crate::runtime::Scheduler;
use crate::runtime::diagnostics::error_hook::report_panics;
use crate::{Error, Result};
use std::cell::Cell;
use std::ptr::{self, NonNull};
use std::rc::Rc;
use std::sync::Arc;
use std::task::{Context, Poll, Waker};

/// What a task that is polling a future tells the waits in it.
pub(crate) struct PollState {
    /// The waits share this waker rather than clone it, so any clone is known to be someone else's.
    pub(crate) waker: Arc<Waker>,
    /// How many shields the future has open, and whether the poll is inside one now.
    pub(crate) shields: Cell<usize>,
    pub(crate) in_shield: Cell<bool>,
    /// Whether the future, once cancelled, gets a further poll in the next round. The waits in an inner
    /// scope hear of a cancellation after their task does.
    pub(crate) is_owed_a_round: Cell<bool>,
}

impl PollState {
    pub(crate) fn new(waker: Arc<Waker>) -> PollState {
        PollState {
            waker,
            shields: Cell::new(0),
            in_shield: Cell::new(false),
            is_owed_a_round: Cell::new(false),
        }
    }
}

/// The waker of a pending wait. Keeping either kind allocates nothing.
enum KeptWaker {
    Shared(Arc<Waker>),
    Cloned(Waker),
}

impl Task {
    pub(crate) fn poll_state(&self) -> Option<Rc<PollState>> {
        self.extras_if_any()?.poll_state.borrow().clone()
    }
}

#[repr(C)]
struct Record {
    /// First, so that a task of this kind is its record.
    task: Task,
    waker: Cell<Option<KeptWaker>>,
    /// Whether the future is gone, and the record only waits to come out of the ready queue.
    orphaned: Cell<bool>,
    /// A future may outlive its loop.
    scheduler: Rc<Scheduler>,
    #[cfg(any(feature = "futures-io", feature = "tokio"))]
    clean_up: Cell<Option<CleanUp>>,
}

/// See [`Awaiter::unless_polled_soon`].
#[cfg(any(feature = "futures-io", feature = "tokio"))]
struct CleanUp {
    rounds_left: u8,
    call: Box<dyn FnOnce()>,
}

#[cfg(any(feature = "futures-io", feature = "tokio"))]
impl CleanUp {
    /// Counts one round since the wait was woken.
    fn count_round(self, record: &Record, task: TaskRef<'_>) {
        // Being queued also keeps the record, should the call drop its future.
        record.scheduler.enqueue(task);
        match self.rounds_left.checked_sub(1) {
            Some(rounds_left) => record.clean_up.set(Some(CleanUp {
                rounds_left,
                ..self
            })),
            None => (self.call)(),
        }
    }
}

/// Owns a boxed [`Record`], and leaves it to the ready queue if it is dropped while that has it.
struct FutureWaiter(NonNull<Record>);

/// Makes a future of `wait`, which is called with the same arguments until it is no longer pending.
/// It must make one wait, and nothing before or after that may mind being repeated.
pub(crate) async fn awaited<T>(mut wait: impl FnMut() -> Result<T>) -> Result<T> {
    let mut awaiter = Awaiter::default();
    std::future::poll_fn(|cx| awaiter.poll(cx, &mut wait)).await
}

/// What a future keeps of one wait. It has a record from its first poll.
#[derive(Default)]
pub(crate) struct Awaiter(Option<FutureWaiter>);

impl Awaiter {
    /// Begins `wait` or goes on with it: see [`awaited`].
    pub(crate) fn poll<T>(
        &mut self,
        cx: &Context<'_>,
        wait: impl FnOnce() -> Result<T>,
    ) -> Poll<Result<T>> {
        Task::with_current(|host| {
            let _in_this_task = host.thread().forbid_yield();
            let waiter = self.0.get_or_insert_with(|| FutureWaiter::new(&host));
            waiter.poll(&host, cx, wait)
        })?
    }

    /// Ends any wait that is under way, so that the next poll begins another. Returns false if the
    /// record is another task's, and should be replaced.
    #[cfg(any(feature = "futures-io", feature = "tokio"))]
    pub(crate) fn restart(&self) -> bool {
        self.0.as_ref().is_none_or(|waiter| {
            waiter.end_wait();
            waiter.parts().0.clean_up.take();
            Task::with_current(|host| host.id) == Ok(waiter.parts().1.id)
        })
    }

    /// Has the loop make `call` if the pending wait is woken, and is not restarted in its task's next turn.
    #[cfg(any(feature = "futures-io", feature = "tokio"))]
    pub(crate) fn unless_polled_soon(&self, call: Box<dyn FnOnce()>) {
        if let Some(waiter) = &self.0 {
            // In the round after the wake-up, the record's turn comes before that of its task.
            let rounds_left = 2;
            (waiter.parts().0.clean_up).set(Some(CleanUp { rounds_left, call }));
        }
    }
}

impl FutureWaiter {
    fn new(host: &Task) -> FutureWaiter {
        FutureWaiter(NonNull::from(Box::leak(Box::new(Record {
            // SAFETY: each poll first attaches it to a scope, which passes it on when it is left.
            // The record has a count of the loop's.
            task: unsafe { Task::blank(host.scope(), Body::FutureWaiter, host.id) },
            waker: Cell::new(None),
            orphaned: Cell::new(false),
            scheduler: host.scheduler().share(),
            #[cfg(any(feature = "futures-io", feature = "tokio"))]
            clean_up: Cell::new(None),
        }))))
    }

    fn parts(&self) -> (&Record, TaskRef<'_>) {
        // SAFETY: this is the box's own pointer, and the record starts with its task.
        unsafe { (self.0.as_ref(), TaskRef::new(self.0.cast())) }
    }

    fn poll<T>(
        &self,
        host: &Task,
        cx: &Context<'_>,
        wait: impl FnOnce() -> Result<T>,
    ) -> Poll<Result<T>> {
        let (record, task) = self.parts();
        let is_own_loop = self.attach(host, cx.waker());
        let result = if task.is_waiting() {
            Err(Error::PENDING)
        } else {
            task.state.set(State::Running);
            let awaiting = &record.scheduler.turn.awaiting;
            host.scheduler().turn.run_as(task, awaiting, wait)
        };
        match result {
            Err(Error::PENDING) if is_own_loop => Poll::Pending,
            // Once its own loop has ended, nothing would wake it.
            Err(Error::PENDING) => Poll::Ready(Err(Error::CANCELED)),
            result => Poll::Ready(result),
        }
    }

    fn end_wait(&self) {
        let (_, task) = self.parts();
        task.state.set(State::Running); // Nothing wakes it from here on.
        task.disarm();
        task.suspended.take();
    }

    /// Brings the record up to date with who is polling. Returns whether that is a task of its loop.
    fn attach(&self, host: &Task, waker: &Waker) -> bool {
        let (record, task) = self.parts();
        let poll_state = host.poll_state();
        // Under a later loop it stays in its own, where everything has been cancelled.
        let is_own_loop = ptr::eq(host.scheduler(), &*record.scheduler);
        if is_own_loop {
            let scope = match poll_state.as_ref().is_some_and(|it| it.in_shield.get()) {
                true => host.scheduler().shield_scope(),
                false => host.scope(),
            };
            // SAFETY: the record is boxed, and leaves its scope when it is dropped.
            unsafe { scope.attach(task) };
        }
        let shared = poll_state
            .map(|state| Arc::clone(&state.waker))
            .filter(|shared| shared.will_wake(waker));
        let kept = shared.map_or_else(|| KeptWaker::Cloned(waker.clone()), KeptWaker::Shared);
        record.waker.set(Some(kept));
        is_own_loop
    }
}

impl Drop for FutureWaiter {
    fn drop(&mut self) {
        let (record, task) = self.parts();
        task.member.unlink();
        self.end_wait();
        if task.queued.get() {
            record.orphaned.set(true);
        } else {
            // SAFETY: it was boxed, and is in no queue, scope or wait.
            drop(unsafe { Box::from_raw(self.0.as_ptr()) });
        }
    }
}

/// Takes a future waiter's turn in the ready queue.
///
/// # Safety
/// `task` is one that has just come out of the queue, and the reference is not used again.
#[inline(never)]
pub(in crate::runtime) unsafe fn notify(task: TaskRef<'_>) {
    let record = task.pointer().cast::<Record>();
    // SAFETY: by the contract; an orphan is the queue's to free. The record is not used after the
    // waker is called, which may drop the future.
    report_panics("a future's waker", || unsafe {
        if record.as_ref().orphaned.get() {
            drop(Box::from_raw(record.as_ptr()));
        } else if task.state.get() == State::Ready {
            task.state.set(State::Running);
            #[cfg(any(feature = "futures-io", feature = "tokio"))]
            if let Some(clean_up) = record.as_ref().clean_up.take() {
                clean_up.count_round(record.as_ref(), task);
            }
            match record.as_ref().waker.take() {
                Some(KeptWaker::Shared(waker)) => waker.wake_by_ref(),
                Some(KeptWaker::Cloned(waker)) => waker.wake(),
                None => {}
            }
        }
    });
}
