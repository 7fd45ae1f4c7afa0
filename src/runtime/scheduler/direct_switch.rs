//! Parking a stackful task. Where it can, the task switches straight to the next one, and does the
//! loop's bookkeeping itself:
//!
//! ```text
//!   loop ---> task A ---> task B ---> task C ---> loop
//!        unpark      park        park        park, or return
//! ```
//!
//! Each hands the loop's saved registers on, so whichever task runs last returns to the loop. It goes
//! back there for whatever may need much stack or run the user's code: polling, starting or ending a
//! task, a stackless task's step, and an observer.

use super::Scheduler;
use crate::clock::FOREVER;
use crate::coro::Coro;
use crate::runtime::diagnostics::statistics::UNTIMED_ROUNDS;
use crate::runtime::task::State;

/// How many rounds a loop whose timers are all far off may go by the coarse clock.
const COARSE_ROUNDS: u32 = 16;

/// How far tasks may go on switching to each other before the loop has control again.
#[derive(Clone, Copy, Default, PartialEq)]
pub(super) enum DirectSwitch {
    #[default]
    Never,
    WithinRound,
    /// Into the next round too, for as long as there is nothing to poll for.
    AcrossRounds,
}

impl Scheduler {
    /// Gives up control until the running task's next turn.
    ///
    /// # Safety
    /// The caller runs in this loop's running task, and `stack` is that task's own coroutine.
    #[inline(always)]
    pub(in crate::runtime) unsafe fn park(&self, stack: &Coro) {
        // SAFETY: by the contract. A stackful task that was in the queue is new or parked.
        unsafe {
            stack.park(
                #[inline(always)]
                || self.begin_next_turn(),
            )
        }
    }

    /// Begins the next task's turn and returns its coroutine, unless that takes the loop.
    #[inline(always)]
    fn begin_next_turn(&self) -> Option<&Coro> {
        let allowed = self.turn.direct_switch.get();
        let next = match self.ready.peek() {
            Some(next) if allowed != DirectSwitch::Never => next,
            None if allowed == DirectSwitch::AcrossRounds && self.skip_poll() => {
                self.ready.start_round()?
            }
            _ => return None,
        };
        let stack = next.get().coro()?;
        if next.returned.get() || !stack.has_bare_switch() {
            return None;
        }
        self.ready.pass(next);
        next.state.set(State::Running);
        // SAFETY: a task is not freed in its turn, and the loop ends the turn when it has control.
        unsafe { self.turn.begin(next) };
        Some(stack)
    }

    /// Ends the round without a poll, if one would find nothing. Returns whether it did.
    #[inline(always)]
    fn skip_poll(&self) -> bool {
        if self.ready.is_empty() || self.io.has_outside_waits() {
            return false;
        }
        match self.next_deadline() {
            FOREVER => self.statistics.skip_clock(UNTIMED_ROUNDS),
            deadline => self.skip_poll_before(deadline),
        }
    }

    #[inline(never)]
    fn skip_poll_before(&self, deadline: i64) -> bool {
        match self.timers.is_same_tick_before(deadline) {
            Some(true) => self.statistics.skip_clock(COARSE_ROUNDS),
            Some(false) => {
                // The rounds before this one were short, and a mean would hide it if it was long.
                self.statistics.take_rounds();
                false
            }
            None => false,
        }
    }
}
