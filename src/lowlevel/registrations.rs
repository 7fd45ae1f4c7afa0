//! The state of a low-level wait: all that its last poll asked to be woken by.

use super::Context;
use super::queue::Place;
use super::sweep_map::SweepMap;
use crate::runtime::{Cx, IoRegistration, Progress, Reason, RemoteWait, Waiter, WakeFlag};
use crate::{Error, Result};
use std::any::{Any, TypeId};
use std::cell::{Cell, OnceCell, RefCell};
use std::rc::Rc;
use std::sync::Arc;
use std::task::Poll;

/// The most bytes of a wait's name that reports show.
const NAME_LENGTH: usize = 31;

#[derive(Default)]
pub(crate) struct Registrations {
    /// By the address of the queue.
    pub(super) places: SweepMap<usize, Place>,
    /// See [`Context::with_state`].
    pub(super) states: SweepMap<(usize, u32, TypeId), dyn Any>,
    pub(super) deadline: Cell<Option<i64>>,
    pub(super) flag: OnceCell<(Arc<WakeFlag>, RemoteWait)>,
    /// The first few descriptors, for dumps.
    pub(super) descriptors: RefCell<Vec<i64>>,
    /// Why something could not be registered.
    pub(super) failure: Cell<Option<Error>>,
    pub(super) is_due: Cell<bool>,
}

impl Registrations {
    /// A wait's whole step: one poll, and parking if that is pending.
    pub(crate) fn step<'s, T>(
        &'s self,
        cx: Cx<'s>,
        poll: impl FnOnce(&Context<'_>) -> Poll<Result<T>>,
    ) -> Progress<T> {
        match self.poll(Some(cx), poll) {
            Poll::Ready(result) => Progress::Done(result),
            Poll::Pending => match self.prepare_to_park(cx) {
                // The poll itself may have cancelled the task, which woke nothing.
                Ok(true) if cx.is_cancelled() => cx.cut_short(),
                Ok(true) => Progress::Park,
                Ok(false) if cx.task.is_cancelled() => cx.cut_short(),
                Ok(false) => Progress::Again,
                Err(error) => Progress::Done(Err(error)),
            },
        }
    }

    /// Like [`step`](Self::step), and gives reports the wait's name.
    pub(super) fn step_as<'s, T>(
        &'s self,
        reason: Reason,
        name: &str,
        cx: Cx<'s>,
        poll: impl FnOnce(&Context<'_>) -> Poll<Result<T>>,
    ) -> Progress<T> {
        let progress = self.step(cx, poll);
        if reason == Reason::Custom && matches!(progress, Progress::Park) {
            self.label(name, cx);
        }
        progress
    }

    fn label(&self, name: &str, cx: Cx<'_>) {
        let mut label = cx.task.extras().wait_label.borrow_mut();
        name[..name.floor_char_boundary(NAME_LENGTH)].clone_into(&mut label.name);
        label.descriptors.clone_from(&self.descriptors.borrow());
    }

    /// Calls `poll` outside any task. Without a `cx` it can register nothing.
    pub(crate) fn poll<'s, T>(
        &'s self,
        cx: Option<Cx<'s>>,
        poll: impl FnOnce(&Context<'_>) -> Poll<Result<T>>,
    ) -> Poll<Result<T>> {
        self.begin_poll()?;
        let context = Context::new(self, cx);
        // If the poll panics, the task goes on.
        let guard = cx.map(DisarmOnPanic);
        let polled = super::outside_task(|| poll(&context));
        std::mem::forget(guard);
        match self.failure.take() {
            Some(error) if polled.is_pending() => Poll::Ready(Err(error)),
            _ => polled,
        }
    }

    #[inline(never)]
    fn begin_poll(&self) -> Result<()> {
        if self.places.any(Place::is_closed) {
            return Err(Error::CLOSED);
        }
        self.places.for_each(&mut Place::begin_poll);
        self.flag.get().inspect(|(flag, _)| flag.clear());
        self.deadline.set(None);
        self.is_due.set(false);
        self.descriptors.borrow_mut().clear();
        Ok(())
    }

    /// Drops the parts of the state that the last poll did not ask for, or released.
    pub(crate) fn sweep(&self) {
        self.states.sweep();
    }

    /// Whether a queue has woken this wait since its last poll.
    pub(crate) fn has_wake(&self) -> bool {
        self.places.any(Place::has_wake)
    }

    /// Drops what the last poll did not ask for, and sets up the rest. Returns false if the wait is to
    /// be polled again at once: something that it asked for happened while the task was not waiting.
    pub(crate) fn prepare_to_park<'s>(&'s self, cx: Cx<'s>) -> Result<bool> {
        self.places.sweep();
        self.states.sweep();
        if self.places.any(Place::is_closed) {
            return Err(Error::CLOSED);
        }
        let mut is_due = self.is_due.get() || self.places.any(|place| !place.is_queued());
        // A stream's queue has passed over the task, since the poll itself shut or closed the stream.
        is_due |= self.states.any(|part| {
            let place = part.downcast_ref::<(Waiter, Rc<IoRegistration>)>();
            place.is_some_and(|(waiter, _)| !waiter.is_queued())
        });
        if let Some((flag, remote)) = self.flag.get() {
            is_due |= flag.register(1, remote, cx)?;
        }
        if let Some(deadline) = self.deadline.get().filter(|_| !is_due) {
            cx.wake_at(deadline)?;
        }
        Ok(!is_due)
    }
}

struct DisarmOnPanic<'s>(Cx<'s>);

impl Drop for DisarmOnPanic<'_> {
    fn drop(&mut self) {
        self.0.task.disarm();
    }
}
