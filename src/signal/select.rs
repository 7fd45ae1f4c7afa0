//! Waiting for a signal as a case of a select.

use super::{RawSignals, Signals};
use crate::io::MessageWait;
use crate::lowlevel::Context;
use crate::{Result, Select};
use std::rc::Rc;
use std::task::Poll;

impl RawSignals {
    pub(crate) fn poll_wait(self: &Rc<Self>, context: &Context<'_>) -> Poll<Result<i32>> {
        self.endpoint.poll_message(
            context,
            || (MessageWait::default(), Rc::clone(self)),
            |(place, this), cx| this.turns.step(&this.endpoint, place, cx, |_| this.take()),
            |_| self.take(),
        )
    }
}

impl<'a, R> Select<'a, R> {
    /// Adds a wait like [`Signals::wait`]. Unless it wins, a signal is kept for the next wait.
    pub fn signal(
        self,
        signals: &'a Signals,
        then: impl FnOnce(Result<i32>) -> Result<R> + 'a,
    ) -> Self {
        self.poll(|context| signals.0.poll_wait(context), then)
    }
}
