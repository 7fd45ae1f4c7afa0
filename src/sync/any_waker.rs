//! Waking a waiter on another thread, be it a task of ours, a future of any executor or a plain thread.

use crate::runtime::{RemoteWaker, outside_task, report_panics};
use std::pin::pin;
use std::sync::Arc;
use std::task::{Context, Poll, Wake, Waker};
use std::thread::{self, Thread};

#[derive(Clone)]
pub(crate) enum AnyWaker {
    Task(RemoteWaker),
    /// Cloning or dropping a `Waker` runs its executor's code, which must not happen under a lock. So
    /// queues get counts of it, and the future keeps one of its own: see [`FutureWaker`].
    Future(Arc<GuardedWaker>),
}

impl AnyWaker {
    pub(crate) fn of_future(waker: Waker) -> AnyWaker {
        AnyWaker::Future(Arc::new(GuardedWaker(waker)))
    }

    #[inline]
    pub(crate) fn wake(&self) {
        match self {
            AnyWaker::Task(waker) => waker.wake(),
            AnyWaker::Future(waker) => guarded(&mut || waker.0.wake_by_ref()),
        }
    }
}

/// A waker that is called, and may be dropped, in the middle of someone else's send or receive.
pub(crate) struct GuardedWaker(Waker);

impl Drop for GuardedWaker {
    fn drop(&mut self) {
        guarded(&mut || self.0 = Waker::noop().clone());
    }
}

/// Runs an executor's code so that it can neither wait in the calling task nor unwind through it. By then
/// the caller has moved an item, and may have yet to note its place in a queue or to wake others.
#[inline(never)]
fn guarded(code: &mut dyn FnMut()) {
    outside_task(|| report_panics("a future's waker", code));
}

/// The waker of a future's last poll. It is dropped only after the future has left its queue.
#[derive(Default)]
pub(crate) struct FutureWaker(Option<Arc<GuardedWaker>>);

impl FutureWaker {
    /// Runs `register`, which puts this poll's waker in the place of the last, or leaves the queue.
    pub(crate) fn renew<T>(
        &mut self,
        context: &Context<'_>,
        register: impl FnOnce(&dyn Fn() -> AnyWaker) -> T,
    ) -> T {
        let _outdated = self.0.take_if(|last| !last.0.will_wake(context.waker()));
        let waker = (self.0).get_or_insert_with(|| Arc::new(GuardedWaker(context.waker().clone())));
        register(&|| AnyWaker::Future(Arc::clone(waker)))
    }
}

struct Unpark(Thread);

impl Wake for Unpark {
    fn wake(self: Arc<Self>) {
        self.0.unpark();
    }
}

/// Blocks the calling thread until `future` is ready.
pub(crate) fn block_thread_on<F: Future>(future: F) -> F::Output {
    let waker = Waker::from(Arc::new(Unpark(thread::current())));
    let mut future = pin!(future);
    loop {
        match future.as_mut().poll(&mut Context::from_waker(&waker)) {
            Poll::Ready(output) => return output,
            Poll::Pending => thread::park(),
        }
    }
}
