//! Waking a waiter on another thread, be it a task of ours, a future of any executor or a plain thread.

use crate::runtime::RemoteWaker;
use std::pin::pin;
use std::sync::Arc;
use std::task::{Context, Poll, Wake, Waker};
use std::thread::{self, Thread};

#[derive(Clone)]
pub(crate) enum AnyWaker {
    Task(RemoteWaker),
    /// Cloning or dropping a `Waker` runs its executor's code, which must not happen under a lock. So
    /// queues get counts of it, and the future keeps one of its own: see [`FutureWaker`].
    Future(Arc<Waker>),
}

impl AnyWaker {
    #[inline]
    pub(crate) fn wake(&self) {
        match self {
            AnyWaker::Task(waker) => waker.wake(),
            AnyWaker::Future(waker) => waker.wake_by_ref(),
        }
    }
}

/// The waker of a future's last poll. It is dropped only after the future has left its queue.
#[derive(Default)]
pub(crate) struct FutureWaker(Option<Arc<Waker>>);

impl FutureWaker {
    /// Runs `register`, which puts this poll's waker in the place of the last, or leaves the queue.
    pub(crate) fn renew<T>(
        &mut self,
        context: &Context<'_>,
        register: impl FnOnce(&dyn Fn() -> AnyWaker) -> T,
    ) -> T {
        let _outdated = self.0.take_if(|last| !last.will_wake(context.waker()));
        let waker = (self.0).get_or_insert_with(|| Arc::new(context.waker().clone()));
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
