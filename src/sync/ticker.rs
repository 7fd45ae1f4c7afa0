//! A periodic timer. It is written on the public interface alone, as a user's own wait would be.

use super::semaphore::PermitCount;
use crate::lowlevel::{self, Context, WaitQueue};
use crate::{Error, Result};
use std::cell::Cell;
use std::fmt;
use std::rc::Rc;
use std::task::{Poll, ready};
use std::time::Duration;

/// What reports call the wait.
pub(crate) const NAME: &str = "ticker";

struct Schedule {
    period: Duration,
    /// Always a whole number of periods after the start, however late the waits come.
    next: Cell<Duration>,
    /// Only the waiter that has this one permit sleeps. The others queue for the ticks after its own.
    turn: PermitCount,
    /// The sleeper is here only to hear if the ticker is closed.
    sleeper: WaitQueue,
}

impl Schedule {
    fn take_ticks(&self) -> Option<u64> {
        let late = crate::now().checked_sub(self.next.get())?;
        let ticks = late.as_nanos() / self.period.as_nanos() + 1;
        let passed = Duration::from_nanos_u128(ticks * self.period.as_nanos());
        self.next.set(self.next.get().saturating_add(passed));
        Some(ticks as u64)
    }
}

/// One wait for a tick. Dropping it passes the turn on.
pub(crate) struct TickWait {
    schedule: Rc<Schedule>,
    has_turn: Cell<bool>,
}

impl TickWait {
    pub(crate) fn new(ticker: &Ticker) -> TickWait {
        TickWait {
            schedule: Rc::clone(&ticker.0),
            has_turn: Cell::new(false),
        }
    }

    pub(crate) fn poll(&self, context: &Context<'_>) -> Poll<Result<u64>> {
        let schedule = &self.schedule;
        if !self.has_turn.get() {
            ready!(schedule.turn.poll_take(context))?;
            self.has_turn.set(true);
        }
        if let Some(ticks) = schedule.take_ticks() {
            return Poll::Ready(Ok(ticks));
        }
        context.enqueue(&schedule.sleeper);
        context.wake_at(schedule.next.get());
        Poll::Pending
    }
}

impl Drop for TickWait {
    fn drop(&mut self) {
        if self.has_turn.get() {
            self.schedule.turn.give();
        }
    }
}

/// A timer whose ticks fall at whole periods from its creation, however long the work between them
/// takes.
///
/// ```
/// let ticker = coweave::Ticker::new(std::time::Duration::from_millis(1))?;
/// assert!(coweave::run(|| ticker.wait())? >= 1);
/// # Ok::<(), coweave::Error>(())
/// ```
pub struct Ticker(Rc<Schedule>);

impl Ticker {
    /// A ticker whose first tick is one `period` from now. Fails with [`Error::INVAL`] if that is zero.
    pub fn new(period: Duration) -> Result<Self> {
        if period.is_zero() {
            return Err(Error::INVAL);
        }
        Ok(Ticker(Rc::new(Schedule {
            period,
            next: Cell::new(crate::now().saturating_add(period)),
            turn: PermitCount::new(1),
            sleeper: WaitQueue::new(),
        })))
    }

    /// Waits for the next tick, and returns how many have fallen since the last wait: more than one
    /// if some were missed.
    pub fn wait(&self) -> Result<u64> {
        lowlevel::wait_with(NAME, || TickWait::new(self), TickWait::poll)
    }

    /// The `async` form of [`wait`](Self::wait).
    pub async fn wait_async(&self) -> Result<u64> {
        let wait = TickWait::new(self);
        lowlevel::wait_async(NAME, |context| wait.poll(context)).await
    }

    /// Makes present and future waits fail with [`Error::CLOSED`].
    pub(crate) fn close(&self) {
        self.0.sleeper.close();
        self.0.turn.close();
    }
}

impl fmt::Debug for Ticker {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Ticker").finish_non_exhaustive()
    }
}
