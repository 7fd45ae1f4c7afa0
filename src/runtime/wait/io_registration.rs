//! Parking tasks until the reactor reports that a socket or pipe of our own is ready.

use super::fd_wait::SharedWatch;
use super::{Cx, WaitQueue, Waiter};
use crate::reactor::{Borrowers, IRREGULAR, READ, Reactor, WRITE, Watcher};
use crate::runtime::Scheduler;
use crate::sys::{handle::RawSource, poller};
use crate::{Error, Result};
use std::cell::{Cell, RefCell};
use std::rc::{Rc, Weak};

/// The tasks that wait to read, and those that wait to write. It is only ever inside an `Rc`.
#[derive(Default)]
pub(super) struct Queues {
    readers: WaitQueue,
    writers: WaitQueue,
}

impl Queues {
    #[inline]
    pub(super) fn join<'s>(&self, direction: u32, waiter: &'s Waiter, cx: Cx<'s>) {
        let queue = if direction == READ {
            &self.readers
        } else {
            &self.writers
        };
        // SAFETY: `join` wants the longer borrow only so that the queue does not move. This one is
        // in an `Rc`, and detaches its waiters if it is dropped first.
        unsafe { &*std::ptr::from_ref(queue) }.join(waiter, cx);
    }

    #[inline(always)]
    pub(super) fn wake(&self, events: u32) {
        if events & READ != 0 {
            self.readers.wake_all(Ok(()));
        }
        if events & WRITE != 0 {
            self.writers.wake_all(Ok(()));
        }
    }
}

/// What is known of the readiness of a source that we own, and who waits for it. Its owner must
/// [`unregister`](Self::unregister) it before the source is closed.
pub(crate) struct IoRegistration {
    /// `None` for a stream that the reactor does not drive.
    source: Option<RawSource>,
    /// `READ` and `WRITE` stay set until a call finds otherwise.
    ready: Cell<u32>,
    queues: Queues,
    /// The loop that it is registered with. A handle may outlive one loop and serve in the next.
    reactor: RefCell<Weak<RefCell<Reactor<IoRegistration>>>>,
}

impl IoRegistration {
    /// `assumed` is what to take as ready until a call finds otherwise.
    pub(crate) fn new(source: impl Into<RawSource>, assumed: u32) -> Rc<IoRegistration> {
        IoRegistration::of(Some(source.into()), assumed)
    }

    /// One that only [`wake`](Self::wake) acts on.
    pub(crate) fn without_source() -> Rc<IoRegistration> {
        IoRegistration::of(None, READ | WRITE)
    }

    fn of(source: Option<RawSource>, assumed: u32) -> Rc<IoRegistration> {
        Rc::new(IoRegistration {
            source,
            ready: Cell::new(assumed),
            queues: Queues::default(),
            reactor: RefCell::default(),
        })
    }

    pub(crate) fn has_source(&self) -> bool {
        self.source.is_some()
    }

    /// Which of `events` are ready.
    #[inline]
    pub(crate) fn ready(&self, events: u32) -> u32 {
        self.ready.get() & events
    }

    /// Notes that a call in this direction would block.
    #[inline]
    pub(crate) fn not_ready(&self, direction: u32) {
        self.ready.set(self.ready.get() & !direction);
        if !poller::TRACKS_SOURCES {
            self.rearm(direction);
        }
    }

    /// If this fails, the next wait registers the source anew, and reports any failure of that.
    fn rearm(&self, direction: u32) {
        let reactor = self.reactor.borrow().upgrade();
        if let Some((reactor, source)) = reactor.zip(self.source)
            && { reactor.borrow().rearm(source, direction) }.is_err()
        {
            self.unregister();
            self.wake(READ | WRITE);
        }
    }

    /// Notes a short read from a TCP socket, which saves the call that would find it empty.
    #[inline]
    pub(crate) fn drained(&self) {
        if self.ready(IRREGULAR) == 0 {
            self.not_ready(READ);
        }
    }

    /// Makes [`drained`](Self::drained) do nothing from now on.
    pub(crate) fn distrust_short_reads(&self) {
        self.ready.set(self.ready.get() | IRREGULAR);
    }

    /// Has the task woken when the source becomes ready in one `direction`.
    #[inline]
    pub(crate) fn join<'s>(
        self: &Rc<Self>,
        direction: u32,
        waiter: &'s Waiter,
        cx: Cx<'s>,
    ) -> Result<()> {
        if self.has_source() {
            self.register_with(cx.task.scheduler())?;
            cx.expect_outside();
        }
        self.queues.join(direction, waiter, cx);
        Ok(())
    }

    /// Has the task woken by [`wake`](Self::wake), and by the source only if others wait for that.
    pub(crate) fn join_unregistered<'s>(
        self: &Rc<Self>,
        direction: u32,
        waiter: &'s Waiter,
        cx: Cx<'s>,
    ) {
        self.queues.join(direction, waiter, cx);
    }

    /// Has the source wake this loop, if it does not already.
    #[inline]
    pub(crate) fn register_with(self: &Rc<Self>, scheduler: &Scheduler) -> Result<()> {
        let is_new = self.reactor.borrow().as_ptr() != Rc::as_ptr(&scheduler.io.reactor);
        let source = self.source.filter(|_| is_new);
        source.map_or(Ok(()), |source| {
            self.register(source, &scheduler.io.reactor)
        })
    }

    #[inline(never)]
    fn register(
        self: &Rc<Self>,
        source: RawSource,
        reactor: &Rc<RefCell<Reactor<IoRegistration>>>,
    ) -> Result<()> {
        self.unregister();
        reactor.borrow_mut().add(source, self)?;
        self.reactor.replace(Rc::downgrade(reactor));
        Ok(())
    }

    /// Takes the source out of the loop.
    pub(crate) fn unregister(&self) {
        self.leave_reactor(false);
    }

    /// Like [`unregister`](Self::unregister), for a source that has no copy and is about to be closed.
    pub(crate) fn unregister_to_close(&self) {
        self.leave_reactor(true);
    }

    fn leave_reactor(&self, is_closing: bool) {
        if let Some((reactor, source)) = self.reactor.take().upgrade().zip(self.source) {
            reactor.borrow_mut().remove(source, self, is_closing);
        }
    }

    /// Ends this loop's waits on the source's bare number with `CLOSED`, since it is about to be.
    pub(crate) fn fail_borrowers(&self) {
        if let Some((source, scheduler)) = self.source.zip(Scheduler::current().ok()) {
            let borrowers = scheduler.io.reactor.borrow_mut().take_borrowers(source);
            borrowers.inspect(|all| all.fail(Error::CLOSED));
        }
    }

    /// Wakes the tasks that wait for any of `events`, so that they look again.
    #[inline]
    pub(crate) fn wake(&self, events: u32) {
        self.queues.wake(events);
    }
}

impl Watcher for IoRegistration {
    type Borrowers = SharedWatch;

    #[inline(always)]
    fn notify(&self, events: u32) {
        self.ready.set(self.ready.get() | events);
        self.wake(events);
    }
}
