//! Taking turns at an endpoint whose calls each move one whole message: a connection, a datagram or
//! a signal.
//!
//! A turn that is passed on is used only in the next round, so with several tasks an endpoint would
//! move one message a round, however many were waiting. Whole messages cannot interleave, and turns
//! only decide who gets a scarce one. So once [`BACKLOG`] calls in a row have succeeded, any task may
//! call, and each success wakes two more. The first call that fails brings the turns back.

use super::{Endpoint, Turn};
use crate::Result;
use crate::runtime::{Cx, Progress, Reason, WaitQueue, Waiter, wait};
use crate::sys::handle::BorrowedSource;
use std::cell::Cell;
use std::rc::Rc;

const BACKLOG: u32 = 8;

/// The tasks at one direction of one endpoint.
pub(crate) struct MessageTurns {
    direction: u32,
    /// How many calls in a row have succeeded.
    streak: Cell<u32>,
    /// The waits that are queued for the turn.
    queued: WaitQueue,
}

/// One wait's place among [`MessageTurns`].
#[derive(Default)]
pub(crate) struct MessageWait {
    waiter: Waiter,
    pub(crate) turn: Turn,
}

impl MessageTurns {
    pub(crate) fn new(direction: u32) -> MessageTurns {
        MessageTurns {
            direction,
            streak: Cell::new(0),
            queued: WaitQueue::default(),
        }
    }

    /// Makes a non-blocking `call` if this wait may, or parks until it is worth making.
    pub(crate) fn step<'s, T>(
        &'s self,
        endpoint: &'s Endpoint,
        place: &'s MessageWait,
        cx: Cx<'s>,
        mut call: impl FnMut(BorrowedSource<'_>) -> Result<T>,
    ) -> Progress<T> {
        if self.streak.get() >= BACKLOG && !endpoint.is_shut(self.direction) {
            let result = endpoint.call_if_ready(self.direction, &mut call);
            self.count(matches!(result, Some(Ok(_))));
            if let Some(result) = result {
                return Progress::Done(result);
            }
        }
        let turn = endpoint.claim(self.direction, &place.turn, cx);
        if matches!(turn, Progress::Park) {
            self.queued.join(&place.waiter, cx);
        }
        turn.and_then(|()| {
            place.waiter.leave();
            let progress = endpoint.attempt(self.direction, &place.turn, cx, call);
            self.count(matches!(progress, Progress::Done(Ok(_))));
            progress
        })
    }

    fn count(&self, has_succeeded: bool) {
        let streak = (self.streak.get() + 1).min(BACKLOG) * u32::from(has_succeeded);
        self.streak.set(streak);
        if streak == BACKLOG {
            self.queued.wake_first(Ok(()));
            self.queued.wake_first(Ok(()));
        }
    }

    /// A whole wait, which repeats `call` until it does not say `EAGAIN`. `parts` finds the endpoint
    /// and its turns in `object`.
    pub(crate) fn wait<O: 'static, T>(
        reason: Reason,
        object: &Rc<O>,
        parts: fn(&O) -> (&Endpoint, &MessageTurns),
        mut call: impl FnMut(&O, BorrowedSource<'_>) -> Result<T>,
    ) -> Result<T> {
        let state = || (MessageWait::default(), Rc::clone(object));
        wait(reason, state, |(place, object), cx| {
            let (endpoint, turns) = parts(object);
            turns.step(endpoint, place, cx, |source| call(object, source))
        })
    }
}
