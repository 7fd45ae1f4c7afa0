//! A low-level wait that is made again and again, for traits whose methods take a `std::task::Context`.
//!
//! Such a method may be abandoned while it is pending, and called next with other arguments. So each call
//! begins a new wait. Only the records are kept from the last, so that a call allocates nothing.
//!
//! Nothing says that a call has been abandoned, and it may hold a stream's turn. So one that is woken and
//! not repeated gives up what it holds. If it is repeated later, it has only lost its place.

use super::queue::Place;
use super::{Context, Registrations};
use crate::Result;
use crate::runtime::{Awaiter, IoRegistration, Reason, Waiter, wait};
use std::any::Any;
use std::rc::Rc;
use std::task::{self, Poll};

#[derive(Default)]
pub(crate) struct RepeatedWait {
    /// They point to the awaiter's record, and so are dropped first. `None` until the first call.
    registrations: Option<Rc<Registrations>>,
    awaiter: Awaiter,
    is_pending: bool,
}

impl RepeatedWait {
    /// Calls `poll` once, unless the task is cancelled or has to give way. If that is pending, `cx` is
    /// woken by what it asked for.
    pub(crate) fn poll<T>(
        &mut self,
        reason: Reason,
        cx: &task::Context<'_>,
        mut poll: impl FnMut(&Context<'_>) -> Poll<Result<T>>,
    ) -> Poll<Result<T>> {
        if !self.awaiter.restart() {
            *self = RepeatedWait::default();
        }
        let registrations = &*self.registrations.get_or_insert_default();
        if !self.is_pending {
            // The last call's queues are nothing to this one.
            registrations
                .places
                .retain(|place| !Place::is_closed(place));
        }
        let polled = self.awaiter.poll(cx, || {
            // SAFETY: they are in an `Rc`, and are dropped before the record that `cx` stands for.
            wait(
                reason,
                || (),
                |(), cx| registrations.step(unsafe { cx.for_part() }, &mut poll),
            )
        });
        self.is_pending = polled.is_pending();
        match polled {
            Poll::Pending if registrations.states.any(|part| !holds_nothing(part)) => {
                let registrations = Rc::downgrade(registrations);
                self.awaiter.unless_polled_soon(Box::new(move || {
                    (registrations.upgrade()).inspect(|it| it.states.retain(holds_nothing));
                }));
            }
            Poll::Pending => {}
            Poll::Ready(Ok(_)) => {
                registrations.places.retain(|_| true);
                registrations.states.retain(holds_nothing);
            }
            Poll::Ready(Err(_)) => self.registrations = None,
        }
        polled
    }
}

/// A place in a queue holds nothing while no task waits on it. Any other part may hold a turn.
fn holds_nothing(part: &(dyn Any + 'static)) -> bool {
    part.is::<(Waiter, Rc<IoRegistration>)>()
}
