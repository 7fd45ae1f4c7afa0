//! A non-blocking descriptor that the library owns, and that tasks take turns at.

use crate::owner::Owner;
use crate::reactor::{READ, WRITE};
use crate::runtime::{Cx, IoRegistration, Permits, Progress, Reason, Ticket, Waiter, wait};
use crate::sys::handle::{BorrowedSource, OwnedSource};
use crate::{Error, Result};
use std::cell::{Cell, RefCell};
use std::os::fd::{BorrowedFd, RawFd};
use std::rc::Rc;
use std::sync::Arc;

pub(crate) struct Endpoint {
    pub(crate) owner: Owner,
    /// Shared with a worker thread while that makes a call on it.
    fd: RefCell<Option<Arc<OwnedSource>>>,
    shut_sides: Cell<u32>,
    pub(crate) watch: Rc<IoRegistration>,
    /// One wait at a time has each direction, so writes do not interleave and no one overtakes.
    read_turn: Permits,
    write_turn: Permits,
}

/// A wait's turn at one direction of an endpoint.
#[derive(Default)]
pub(crate) struct Turn {
    pub(super) ticket: Ticket,
    waiter: Waiter,
}

impl Endpoint {
    pub(crate) fn new(source: impl Into<OwnedSource>) -> Endpoint {
        let fd = source.into();
        let watch = IoRegistration::new(fd.borrowed().raw(), READ | WRITE);
        Endpoint::with_watch(Some(fd), watch)
    }

    /// One more endpoint on a descriptor that other threads have too.
    pub(crate) fn sharing(fd: &Arc<OwnedSource>) -> Endpoint {
        let endpoint =
            Endpoint::with_watch(None, IoRegistration::new(fd.borrowed().raw(), READ | WRITE));
        endpoint.fd.replace(Some(Arc::clone(fd)));
        endpoint
    }

    pub(super) fn with_watch(fd: Option<OwnedSource>, watch: Rc<IoRegistration>) -> Endpoint {
        Endpoint {
            owner: Owner::current(),
            watch,
            fd: RefCell::new(fd.map(Arc::new)),
            shut_sides: Cell::new(0),
            read_turn: Permits::new(1),
            write_turn: Permits::new(1),
        }
    }

    #[inline]
    pub(crate) fn fd(&self) -> Result<RawFd> {
        self.fd
            .borrow()
            .as_ref()
            .map(|fd| fd.borrowed().raw().into())
            .ok_or_else(|| self.why_no_fd())
    }

    #[cold]
    fn why_no_fd(&self) -> Error {
        if self.watch.is_in_memory() {
            Error::from_errno(libc::EOPNOTSUPP)
        } else {
            Error::CLOSED
        }
    }

    /// Keeps the descriptor open, even if the endpoint is closed meanwhile.
    pub(crate) fn share(&self) -> Result<Arc<OwnedSource>> {
        self.fd.borrow().clone().ok_or_else(|| self.why_no_fd())
    }

    /// # Safety
    /// The endpoint is not closed, and stays so during the borrow.
    pub(crate) unsafe fn borrow_fd(&self) -> BorrowedFd<'_> {
        // SAFETY: by the contract.
        unsafe { BorrowedFd::borrow_raw(self.fd().expect("a stream in memory has no descriptor")) }
    }

    pub(crate) fn is_shut(&self, direction: u32) -> bool {
        self.shut_sides.get() & direction != 0
    }

    #[inline]
    fn turns(&self, direction: u32) -> &Permits {
        if direction == READ {
            &self.read_turn
        } else {
            &self.write_turn
        }
    }

    /// Whether a call in this direction would overtake no wait.
    #[inline]
    pub(super) fn is_free(&self, direction: u32) -> bool {
        self.turns(direction).is_free()
    }

    /// Done once it is this wait's turn, or with `CLOSED` if the direction is shut.
    #[inline]
    pub(crate) fn claim<'s>(&'s self, direction: u32, turn: &'s Turn, cx: Cx<'s>) -> Progress<()> {
        turn.ticket.claim(self.turns(direction), cx)
    }

    /// Makes a non-blocking `call`, or parks until it is worth making. The turn must be claimed.
    #[inline]
    pub(crate) fn attempt<'s, T>(
        &self,
        direction: u32,
        turn: &'s Turn,
        cx: Cx<'s>,
        mut call: impl FnMut(BorrowedSource<'_>) -> Result<T>,
    ) -> Progress<T> {
        // SAFETY: the endpoint keeps the descriptor open during the call.
        let call = |fd| call(unsafe { BorrowedFd::borrow_raw(fd) }.into());
        self.attempt_raw(direction, turn, cx, call)
    }

    #[inline]
    pub(super) fn attempt_raw<'s, T>(
        &self,
        direction: u32,
        turn: &'s Turn,
        cx: Cx<'s>,
        call: impl FnMut(RawFd) -> Result<T>,
    ) -> Progress<T> {
        match self.call_if_ready(direction, call) {
            Some(done) => Progress::Done(done),
            None => Progress::park_unless(self.watch.join(direction, &turn.waiter, cx)),
        }
    }

    /// Makes a non-blocking `call`. `None` means that it would block.
    #[inline(always)]
    pub(super) fn call_if_ready<T>(
        &self,
        direction: u32,
        mut call: impl FnMut(RawFd) -> Result<T>,
    ) -> Option<Result<T>> {
        // Only a registered watch hears of changes, and registering reports what it has missed.
        while self.watch.ready(direction) != 0 {
            let fd = self
                .fd()
                .or_else(|error| self.watch.is_in_memory().then_some(-1).ok_or(error));
            match fd.and_then(&mut call) {
                Err(error) if error.errno() == Some(libc::EINTR) => {}
                Err(error) if error.errno() == Some(libc::EAGAIN) => {
                    self.watch.not_ready(direction)
                }
                done => return Some(done),
            }
        }
        None
    }

    /// A whole wait that takes its turn, and repeats `call` until it does not say `EAGAIN`.
    pub(crate) fn wait_for<O: AsRef<Endpoint> + 'static, T>(
        reason: Reason,
        object: &Rc<O>,
        direction: u32,
        mut call: impl FnMut(&O) -> Result<T>,
    ) -> Result<T> {
        wait(
            reason,
            || (Turn::default(), Rc::clone(object)),
            |(turn, object), cx| {
                let endpoint = O::as_ref(object);
                endpoint
                    .claim(direction, turn, cx)
                    .and_then(|()| endpoint.attempt(direction, turn, cx, |_| call(object)))
            },
        )
    }

    /// Makes present and future waits on these `sides` fail with `CLOSED`.
    pub(crate) fn shut(&self, sides: u32) {
        self.shut_sides.set(self.shut_sides.get() | sides);
        for direction in [READ, WRITE] {
            if sides & direction != 0 {
                self.watch.wake(direction);
                self.turns(direction).close();
            }
        }
    }

    /// Closes the descriptor now, although waits may still hold the endpoint.
    pub(crate) fn close(&self) {
        self.shut(READ | WRITE);
        self.watch.unregister();
        self.fd.take();
    }
}

impl Drop for Endpoint {
    fn drop(&mut self) {
        self.close();
    }
}
