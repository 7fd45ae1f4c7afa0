//! What a poll is given, to say what should have it called again.

use super::queue::Place;
use super::{Registrations, WaitQueue};
use crate::runtime::{Cx, FdWait, WakeFlag};
use crate::sys::handle::{BorrowedSource, RawSource};
use crate::{Error, Sides, clock};
use std::any::TypeId;
use std::fmt;
use std::rc::Rc;
use std::sync::Arc;
use std::task::Waker;
use std::time::Duration;

/// How many of a wait's descriptors a dump shows.
const DESCRIPTORS_SHOWN: usize = 8;

/// One poll of a wait. Each poll that is pending says anew what it waits for, as many things as it
/// likes, and the first to happen has it polled again. If one cannot be set up, the wait fails.
pub struct Context<'s> {
    registrations: &'s Registrations,
    /// `None` if the caller will not wait whatever the poll says.
    cx: Option<Cx<'s>>,
}

impl<'s> Context<'s> {
    pub(super) fn new(registrations: &'s Registrations, cx: Option<Cx<'s>>) -> Self {
        Context { registrations, cx }
    }

    /// Waits to be woken by `queue`. It keeps the place that the last poll had, if it was not woken.
    pub fn enqueue(&self, queue: &WaitQueue) {
        if let Some(cx) = self.cx {
            let key = Rc::as_ptr(&queue.0).addr();
            let place = (self.registrations.places).keep(key, || Rc::new(Place::new(queue)));
            // SAFETY: the place is in an `Rc` of the wait's state.
            place.join(unsafe { cx.for_part() });
        }
    }

    /// Whether `queue` has woken this wait since its last poll.
    pub fn woken_by(&self, queue: &WaitQueue) -> bool {
        let place = self.registrations.places.peek(&Rc::as_ptr(&queue.0).addr());
        place.is_some_and(|place| place.was_woken.get())
    }

    /// Waits until [`now`](crate::now) has reached `time`.
    pub fn wake_at(&self, time: Duration) {
        let (time, deadline) = (clock::nanoseconds(time), &self.registrations.deadline);
        deadline.set(Some(deadline.get().map_or(time, |other| other.min(time))));
    }

    /// Waits until a read or a write on `fd` would not block, or would fail.
    #[cfg(unix)]
    pub fn watch(&self, fd: impl std::os::fd::AsFd, sides: Sides) {
        self.watch_source(BorrowedSource::from(fd.as_fd()).raw(), sides);
    }

    /// Waits until a read or a write on `socket` would not block, or would fail.
    #[cfg(windows)]
    pub fn watch(&self, socket: impl std::os::windows::io::AsSocket, sides: Sides) {
        self.watch_source(BorrowedSource::from(socket.as_socket()).raw(), sides);
    }

    pub(crate) fn watch_source(&self, source: RawSource, sides: Sides) {
        let number = i32::from(source);
        let key = (number as usize, sides.0);
        let watched = self.with_state(
            key,
            || FdWait::recurring(source, sides),
            |wait, cx| {
                // This fails if the library has closed the descriptor under the wait.
                wait.ready(false).and_then(|_| wait.watch(cx))
            },
        );
        match watched {
            Some(Err(error)) => self.fail(error),
            Some(Ok(false)) => self.poll_again(),
            _ => {}
        }
        let mut shown = self.registrations.descriptors.borrow_mut();
        if shown.len() < DESCRIPTORS_SHOWN {
            shown.push(number.into());
        }
    }

    /// A waker that any thread may keep and call. It serves every later poll of this wait too, and
    /// does nothing once the wait has ended. While one is kept, the wait is no deadlock.
    pub fn waker(&self) -> Waker {
        self.wake_flag().into()
    }

    pub(crate) fn wake_flag(&self) -> Arc<WakeFlag> {
        Arc::clone(&self.registrations.flag.get_or_init(Default::default).0)
    }

    /// Makes the wait fail if this poll is pending.
    pub(crate) fn fail(&self, error: Error) {
        let failure = &self.registrations.failure;
        failure.set(failure.get().or(Some(error)));
    }

    /// Has the wait polled again once the other ready tasks have run.
    pub(crate) fn poll_again(&self) {
        self.registrations.is_due.set(true);
    }

    /// Lends `body` a part of the wait's state, which `make` gives the first time. The part is dropped
    /// after the first poll that does not ask for its `key` and type. Gives `None` if the caller will
    /// not wait.
    pub(crate) fn with_state<S: 'static, T>(
        &self,
        key: (usize, u32),
        make: impl FnOnce() -> S,
        body: impl for<'part> FnOnce(&'part S, Cx<'part>) -> T,
    ) -> Option<T> {
        let (cx, key) = (self.cx?, (key.0, key.1, TypeId::of::<S>()));
        let part = self.registrations.states.keep(key, || Rc::new(make()));
        // SAFETY: the part is in an `Rc` of the wait's state, and nothing else has its lifetime.
        Some(body(part.downcast_ref()?, unsafe { cx.for_part() }))
    }

    /// Lets a part of the state be dropped after this poll, unless it is asked for again.
    pub(crate) fn release_state<S: 'static>(&self, key: (usize, u32)) {
        (self.registrations.states).release(&(key.0, key.1, TypeId::of::<S>()));
    }
}

impl fmt::Debug for Context<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Context").finish_non_exhaustive()
    }
}
