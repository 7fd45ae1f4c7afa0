//! The reader-writer lock that C and Rust share, apart from who holds it.
//!
//! Requests are granted strictly in their order, so neither side can starve the other: readers that
//! stand together go in together, and none passes a writer that waits.

use crate::list::{Link, List, Node};
use crate::lowlevel::{Context, WaitQueue};
use crate::pointer::NodeRef;
use crate::{Error, Result};
use std::cell::Cell;
use std::ptr::NonNull;
use std::rc::Rc;
use std::task::Poll;

/// What reports call the wait.
pub(crate) const NAME: &str = "rwlock";

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Access {
    Read,
    Write,
}

/// A wait's place in the queue.
#[repr(C)]
struct Request {
    link: Link,
    access: Access,
    /// Once it is, the lock counts it as a holder, although its task has yet to run.
    is_granted: Cell<bool>,
    waiter: WaitQueue,
}

// SAFETY: it is `repr(C)`, and starts with its link.
unsafe impl Node for Request {}

#[derive(Default)]
pub(crate) struct RawRwLock {
    holders: Cell<usize>,
    /// Whether the one holder is a writer. It means nothing while there is none.
    is_exclusive: Cell<bool>,
    is_closed: Cell<bool>,
    queue: List<Request>,
}

impl RawRwLock {
    /// Counts one more holder, if the present ones allow it.
    fn admit(&self, access: Access) -> bool {
        let is_exclusive = access == Access::Write;
        let may_enter = self.holders.get() == 0 || !(is_exclusive || self.is_exclusive.get());
        if may_enter {
            self.holders.set(self.holders.get() + 1);
            self.is_exclusive.set(is_exclusive);
        }
        may_enter
    }

    fn grant_requests(&self) {
        while let Some(request) = self.queue.first().filter(|first| self.admit(first.access)) {
            request.link.unlink();
            request.is_granted.set(true);
            request.waiter.wake_all();
        }
    }

    pub(crate) fn try_take(&self, access: Access) -> Result<()> {
        let is_taken = self.queue.is_empty() && self.admit(access);
        is_taken.then_some(()).ok_or(Error::WOULDBLOCK)
    }

    /// Takes one holder off.
    pub(crate) fn release(&self) {
        self.holders.set(self.holders.get() - 1);
        self.grant_requests();
    }

    pub(crate) fn is_closed(&self) -> bool {
        self.is_closed.get()
    }

    /// Makes present and future waits fail with [`Error::CLOSED`].
    pub(crate) fn close(&self) {
        self.is_closed.set(true);
        self.queue.iter().for_each(|request| request.waiter.close());
    }
}

/// One wait for the lock. Dropping it gives up its place, or what it was granted and has not seen.
pub(crate) struct LockWait {
    lock: Rc<RawRwLock>,
    access: Access,
    request: Cell<Option<Rc<Request>>>,
}

impl LockWait {
    pub(crate) fn new(lock: &Rc<RawRwLock>, access: Access) -> LockWait {
        LockWait {
            lock: Rc::clone(lock),
            access,
            request: Cell::new(None),
        }
    }

    fn join_queue(&self) -> Rc<Request> {
        let request = Rc::new(Request {
            link: Link::default(),
            access: self.access,
            is_granted: Cell::new(false),
            waiter: WaitQueue::new(),
        });
        // SAFETY: the request and the list are each in an `Rc`, and unlink when they are dropped.
        unsafe { (self.lock.queue).push_back(NodeRef::new(NonNull::from(&*request))) };
        request
    }

    /// Ready once the caller holds the lock, which it must then release.
    pub(crate) fn poll(&self, context: &Context<'_>) -> Poll<Result<()>> {
        if self.lock.is_closed() {
            return Poll::Ready(Err(Error::CLOSED));
        }
        let request = match self.request.take() {
            Some(request) if request.is_granted.get() => return Poll::Ready(Ok(())),
            Some(request) => request,
            None if self.lock.try_take(self.access).is_ok() => return Poll::Ready(Ok(())),
            None => self.join_queue(),
        };
        context.enqueue(&request.waiter);
        self.request.set(Some(request));
        Poll::Pending
    }
}

impl Drop for LockWait {
    fn drop(&mut self) {
        if let Some(request) = self.request.take() {
            request.link.unlink();
            match request.is_granted.get() {
                true => self.lock.release(),
                false => self.lock.grant_requests(),
            }
        }
    }
}
