//! A low-level wait that is made again and again, for traits whose methods take a `std::task::Context`.
//!
//! Such a method may be abandoned while it is pending, and called next with other arguments. So each call
//! begins a new wait. Only the records are kept from the last, so that a call allocates nothing.
//!
//! Nothing says that a call has been abandoned, and it may hold a stream's turn. So one that is woken and
//! not repeated gives up what it holds. If it is repeated later, it has only lost its place. A file's turn
//! comes with a worker's result, which a late poll still needs, so that is kept until another call wants it.

use super::queue::Place;
use super::{Context, Registrations};
use crate::Result;
use crate::io::UnwantedTurn;
use crate::runtime::{Awaiter, IoRegistration, Reason, Waiter, wait};
use std::any::Any;
use std::rc::Rc;
use std::task::{self, Poll};

#[derive(Default)]
pub(crate) struct RepeatedWait {
    /// The registrations while a pending call may hold a turn. A clean-up has only a weak reference to
    /// this, so the next call voids it.
    holding: Option<Rc<Holding>>,
    /// They point to the awaiter's record, and so are dropped first. `None` until the first call.
    registrations: Option<Rc<Registrations>>,
    awaiter: Awaiter,
    is_pending: bool,
}

struct Holding(Rc<Registrations>);

impl Holding {
    fn give_up(self: Rc<Self>) {
        let parts = &self.0.states;
        parts.retain(|part| holds_nothing(part) || UnwantedTurn::of(part).is_some());
        parts.for_each(&mut |part| {
            if let Some(turn) = UnwantedTurn::of(part) {
                let weak = Rc::downgrade(&self);
                let release =
                    move || _ = weak.upgrade().map(|it| it.0.states.retain(holds_nothing));
                turn.keep_until_wanted(Box::new(release));
            }
        });
    }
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
        self.holding = None;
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
                let holding = Rc::new(Holding(Rc::clone(registrations)));
                let weak = Rc::downgrade(self.holding.insert(holding));
                let clean_up = move || weak.upgrade().map_or((), Holding::give_up);
                self.awaiter.unless_polled_soon(Box::new(clean_up));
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
