//! A socket, pipe or file that the library owns, with the queues of the tasks that wait to use it.

use crate::owner::Owner;
use crate::reactor::{READ, WRITE};
use crate::runtime::{Cx, IoRegistration, Permits, Progress, Ticket, Waiter};
use crate::sys::handle::{BorrowedSource, OwnedSource, RawSource};
use crate::{Error, Result, report_error};
use std::cell::{Cell, RefCell};
use std::rc::Rc;
use std::sync::Arc;

/// Joins the shut sides when the endpoint is closed.
const CLOSED: u32 = 1 << 31;

pub(crate) struct Endpoint {
    pub(crate) owner: Owner,
    /// Shared with a worker thread while that makes a call on it. `None` once closed.
    source: RefCell<Option<Arc<OwnedSource>>>,
    shut_sides: Cell<u32>,
    pub(crate) registration: Rc<IoRegistration>,
    /// One wait at a time has each direction, so writes do not interleave and no one overtakes.
    read_turn: Permits,
    write_turn: Permits,
}

/// A wait's turn at one direction of an endpoint.
#[derive(Default)]
pub(crate) struct Turn {
    pub(super) ticket: Ticket,
    pub(super) waiter: Waiter,
}

impl Endpoint {
    pub(crate) fn new(source: impl Into<OwnedSource>) -> Endpoint {
        Endpoint::driven_by_reactor(Arc::new(source.into()))
    }

    /// One more endpoint on a source that other threads have too.
    pub(crate) fn sharing(source: &Arc<OwnedSource>) -> Endpoint {
        Endpoint::driven_by_reactor(Arc::clone(source))
    }

    fn driven_by_reactor(source: Arc<OwnedSource>) -> Endpoint {
        let registration = IoRegistration::new(source.borrowed().raw(), READ | WRITE);
        Endpoint::with(Some(source), registration)
    }

    /// `source` is the one that the endpoint shows to those who ask.
    pub(super) fn with(
        source: Option<Arc<OwnedSource>>,
        registration: Rc<IoRegistration>,
    ) -> Endpoint {
        Endpoint {
            owner: Owner::current(),
            registration,
            source: RefCell::new(source),
            shut_sides: Cell::new(0),
            read_turn: Permits::new(1),
            write_turn: Permits::new(1),
        }
    }

    /// Lends the source to `call`, which must not close the endpoint.
    #[inline(always)]
    pub(crate) fn with_source<T>(
        &self,
        call: impl FnOnce(BorrowedSource<'_>) -> Result<T>,
    ) -> Result<T> {
        match &*self.source.borrow() {
            Some(source) => call(source.borrowed()),
            None => Err(self.why_no_source()),
        }
    }

    #[cold]
    fn why_no_source(&self) -> Error {
        match self.registration.has_source() {
            true => Error::CLOSED,
            false => Error::EOPNOTSUPP,
        }
    }

    /// The system's number for the source.
    pub(crate) fn raw(&self) -> Result<RawSource> {
        self.with_source(|source| Ok(source.raw()))
    }

    /// Keeps the source open, even if the endpoint is closed meanwhile.
    pub(crate) fn share(&self) -> Result<Arc<OwnedSource>> {
        (self.source.borrow().clone()).ok_or_else(|| self.why_no_source())
    }

    pub(crate) fn is_shut(&self, direction: u32) -> bool {
        self.shut_sides.get() & direction != 0
    }

    /// A number that changes whenever a side is newly shut or the endpoint is closed.
    pub(super) fn shut_state(&self) -> u32 {
        self.shut_sides.get()
    }

    #[inline]
    pub(super) fn turns(&self, direction: u32) -> &Permits {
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
    #[inline(always)]
    pub(crate) fn attempt<'s, T>(
        &self,
        direction: u32,
        turn: &'s Turn,
        cx: Cx<'s>,
        call: impl FnMut(BorrowedSource<'_>) -> Result<T>,
    ) -> Progress<T> {
        match self.call_if_ready(direction, call) {
            Some(done) => Progress::Done(done),
            None => Progress::park_unless(self.registration.join(direction, &turn.waiter, cx)),
        }
    }

    /// Makes a non-blocking `call`. `None` means that it would block.
    #[inline(always)]
    pub(super) fn call_if_ready<T>(
        &self,
        direction: u32,
        mut call: impl FnMut(BorrowedSource<'_>) -> Result<T>,
    ) -> Option<Result<T>> {
        // Only a registered source is told of changes, and registering reports what it has missed.
        while self.registration.ready(direction) != 0 {
            match self.with_source(&mut call) {
                Err(Error::EINTR) => {}
                Err(Error::EAGAIN) => self.registration.not_ready(direction),
                done => return Some(done),
            }
        }
        None
    }

    /// Makes present and future waits on these `sides` fail with `CLOSED`.
    pub(crate) fn shut(&self, sides: u32) {
        if self.shut_sides.replace(self.shut_sides.get() | sides) & sides == sides {
            return;
        }
        for direction in [READ, WRITE] {
            if sides & direction != 0 {
                self.registration.wake(direction);
                self.turns(direction).close();
            }
        }
    }

    /// Closes the source now, although waits may still hold the endpoint. If a worker or another
    /// endpoint shares it, the last of those closes it.
    pub(crate) fn try_close(&self) -> Result<()> {
        self.shut(READ | WRITE | CLOSED);
        let source = self.source.take().and_then(Arc::into_inner);
        if source.is_some() {
            self.registration.fail_borrowers();
        }
        self.registration.unregister();
        source.map_or(Ok(()), OwnedSource::close)
    }

    /// Like [`try_close`](Self::try_close), with a failure going to the error hook.
    pub(crate) fn close(&self) {
        report_close_failure(self.try_close());
    }
}

impl Drop for Endpoint {
    fn drop(&mut self) {
        self.close();
    }
}

/// Hands the failure of a close that no caller is waiting for to the error hook.
pub(super) fn report_close_failure(result: Result<()>) {
    if let Err(error) = result {
        report_error(
            error,
            &format!("closing a stream or socket failed: {error}"),
        );
    }
}
