//! Waiting for a descriptor to become ready.

use super::queue::{WaitQueue, Waiter};
use super::scheduler::Scheduler;
use super::wait::Cx;
use crate::Result;
use crate::reactor::{IRREGULAR, READ, Reactor, WRITE, Watcher};
use crate::sys::handle::RawSource;
use std::cell::{Cell, RefCell};
use std::os::fd::RawFd;
use std::rc::{Rc, Weak};

/// What is known of a descriptor's readiness, and who waits for it. Its owner must
/// [`unregister`](Self::unregister) it before the descriptor is closed.
pub(crate) struct IoRegistration {
    /// `None` for a stream in memory.
    fd: Option<RawFd>,
    /// `READ` and `WRITE` stay set until a call finds otherwise.
    ready: Cell<u32>,
    readers: WaitQueue,
    writers: WaitQueue,
    /// The loop that it is registered with. A handle may outlive one loop and serve in the next.
    reactor: RefCell<Weak<RefCell<Reactor<IoRegistration>>>>,
}

impl IoRegistration {
    /// `assumed` is what to take as ready until a call finds otherwise.
    pub(crate) fn new(fd: impl Into<RawSource>, assumed: u32) -> Rc<IoRegistration> {
        IoRegistration::of(Some(fd.into().into()), assumed)
    }

    fn of(fd: Option<RawFd>, assumed: u32) -> Rc<IoRegistration> {
        Rc::new(IoRegistration {
            fd,
            ready: Cell::new(assumed),
            readers: WaitQueue::default(),
            writers: WaitQueue::default(),
            reactor: RefCell::default(),
        })
    }

    /// One with no descriptor, which hears only from code on its own thread.
    pub(crate) fn in_memory() -> Rc<IoRegistration> {
        IoRegistration::of(None, READ | WRITE)
    }

    #[inline]
    pub(crate) fn is_in_memory(&self) -> bool {
        self.fd.is_none()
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
    }

    /// Notes a short read from a TCP socket, which saves the call that would find it empty.
    #[inline]
    pub(crate) fn drained(&self) {
        if self.ready(IRREGULAR) == 0 {
            self.not_ready(READ);
        }
    }

    /// Has the task woken when the descriptor becomes ready in one `direction`.
    #[inline]
    pub(crate) fn join<'s>(
        self: &Rc<Self>,
        direction: u32,
        waiter: &'s Waiter,
        cx: Cx<'s>,
    ) -> Result<()> {
        if !self.is_in_memory() {
            self.register_with(cx.task.scheduler())?;
            cx.expect_outside();
        }
        let queue = if direction == READ {
            &self.readers
        } else {
            &self.writers
        };
        // SAFETY: `join` wants the longer borrow only so that the queue does not move. This one is
        // in an `Rc`, and detaches its waiters if it is dropped first.
        unsafe { &*std::ptr::from_ref(queue) }.join(waiter, cx);
        Ok(())
    }

    /// Has the descriptor wake this loop, if it does not already.
    #[inline]
    pub(crate) fn register_with(self: &Rc<Self>, scheduler: &Scheduler) -> Result<()> {
        let is_new = self.reactor.borrow().as_ptr() != Rc::as_ptr(&scheduler.reactor);
        let fd = self.fd.filter(|_| is_new);
        fd.map_or(Ok(()), |fd| self.register(fd, &scheduler.reactor))
    }

    fn register(
        self: &Rc<Self>,
        fd: RawFd,
        reactor: &Rc<RefCell<Reactor<IoRegistration>>>,
    ) -> Result<()> {
        self.unregister();
        reactor.borrow_mut().add(fd, self)?;
        self.reactor.replace(Rc::downgrade(reactor));
        Ok(())
    }

    /// Takes the descriptor out of the loop.
    pub(crate) fn unregister(&self) {
        if let Some((reactor, fd)) = self.reactor.take().upgrade().zip(self.fd) {
            reactor.borrow_mut().remove(fd, self);
        }
    }

    /// Wakes the tasks that wait for any of `events`, so that they look again.
    #[inline]
    pub(crate) fn wake(&self, events: u32) {
        if events & READ != 0 {
            self.readers.wake_all(Ok(()));
        }
        if events & WRITE != 0 {
            self.writers.wake_all(Ok(()));
        }
    }
}

impl Watcher for IoRegistration {
    #[inline]
    fn notify(&self, events: u32) {
        self.ready.set(self.ready.get() | events);
        self.wake(events);
    }
}
