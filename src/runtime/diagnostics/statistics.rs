//! Loop statistics: how many rounds there have been and how long they took. Also the observer, through
//! which traces and the stall hook see each turn.
//!
//! Nothing here reads the clock for a task or a wait. It is told the times that the loop reads anyway.

use super::switch_hook::SwitchHooks;
use crate::clock::{self, MILLISECOND};
use crate::runtime::{Scheduler, Task};
use std::cell::Cell;

/// How many rounds a loop with no timer or descriptor may go without reading the clock.
pub(in crate::runtime) const UNTIMED_ROUNDS: u32 = 256;
/// A long round counts as recent for between one and two of these.
const WINDOW: i64 = 1000 * MILLISECOND;

/// Gives the task its turn, by calling the function once, and returns what that returns.
pub(in crate::runtime) type TurnObserver = fn(&Task, &dyn Fn() -> bool) -> bool;

/// How the loop reaches `inspect`, which is a layer above it.
pub(crate) struct Observer {
    pub(crate) turn: Option<TurnObserver>,
    /// Called between rounds, and always before the loop sleeps.
    pub(crate) between_rounds: fn(&Scheduler),
}

thread_local! {
    static OBSERVER: Cell<Option<&'static Observer>> = const { Cell::new(None) };
}

/// Sets the observer of this thread's present and later loops.
pub(crate) fn set_observer(observer: Option<&'static Observer>) {
    OBSERVER.set(observer);
    if let Ok(scheduler) = Scheduler::current() {
        scheduler.statistics.set_observer(observer);
        scheduler.turn.return_to_loop();
    }
}

#[derive(Default)]
pub(crate) struct Statistics {
    observer: Cell<Option<&'static Observer>>,
    pub(in crate::runtime) switch_hooks: SwitchHooks,
    /// The observer's, or one for the switch hooks alone. So a turn tests one word.
    turn: Cell<Option<TurnObserver>>,
    /// The last known time, and the same in the wrapping milliseconds that a task has room for.
    time: Cell<i64>,
    stamp: Cell<u32>,
    /// The rounds since then.
    rounds: Cell<u32>,
    earlier_rounds: Cell<u64>,
    window: Cell<i64>,
    /// The longest round of this window, and of the one before.
    recent: [Cell<i64>; 2],
    pub(crate) longest: Cell<i64>,
    pub(crate) busy: Cell<i64>,
    pub(crate) blocking_calls: Cell<u64>,
}

pub(in crate::runtime) fn stamp_of(time: i64) -> u32 {
    (time / MILLISECOND) as u32
}

impl Statistics {
    pub(in crate::runtime) fn new() -> Statistics {
        let statistics = Statistics {
            switch_hooks: SwitchHooks::present(),
            ..Statistics::default()
        };
        statistics.set_observer(OBSERVER.get());
        statistics.idle_until(clock::now());
        statistics
    }

    fn set_observer(&self, observer: Option<&'static Observer>) {
        self.observer.set(observer);
        let untimed: TurnObserver = |_, run| run();
        let for_hooks = (!self.switch_hooks.is_empty()).then_some(untimed);
        (self.turn).set(observer.and_then(|it| it.turn).or(for_hooks));
    }

    #[inline(always)]
    pub(in crate::runtime) fn turn_observer(&self) -> Option<TurnObserver> {
        self.turn.get()
    }

    /// The last known time, in wrapping milliseconds.
    #[inline(always)]
    pub(in crate::runtime) fn stamp(&self) -> u32 {
        self.stamp.get()
    }

    /// Counts a round of a loop that reads the clock at every poll, so that its lag is the time from
    /// poll to poll.
    pub(in crate::runtime) fn count_timed_round(&self) {
        self.earlier_rounds.set(self.earlier_rounds.get() + 1);
    }

    /// Counts a round. Returns whether it is time to read the clock.
    #[inline(always)]
    pub(in crate::runtime) fn count_round(&self) -> bool {
        self.rounds.set(self.rounds.get() + 1);
        self.rounds.get() >= UNTIMED_ROUNDS
    }

    /// Counts a round, unless that makes `limit` since the clock was read. Returns whether it did.
    #[inline(always)]
    pub(in crate::runtime) fn skip_clock(&self, limit: u32) -> bool {
        let rounds = self.rounds.get() + 1;
        if rounds < limit {
            self.rounds.set(rounds);
        }
        rounds < limit
    }

    /// Returns the rounds since the last known time, and starts that count anew.
    pub(in crate::runtime) fn take_rounds(&self) -> u32 {
        self.earlier_rounds.set(self.rounds());
        self.rounds.take()
    }

    pub(in crate::runtime) fn rounds(&self) -> u64 {
        self.earlier_rounds.get() + u64::from(self.rounds.get())
    }

    /// Notes that the loop has been running tasks since the last known time.
    #[inline]
    fn busy_until(&self, now: i64) {
        let worked = (now - self.time.get()).max(0);
        let round = match self.take_rounds() {
            0 | 1 => worked,
            rounds => worked / i64::from(rounds),
        };
        self.idle_until(now);
        self.busy.set(self.busy.get().saturating_add(worked));
        if round > self.recent[0].get() {
            self.recent[0].set(round);
            self.longest.set(self.longest.get().max(round));
        }
    }

    /// Notes that the time since the last known one was not the tasks'.
    #[inline]
    pub(in crate::runtime) fn idle_until(&self, now: i64) {
        self.time.set(now);
        self.stamp.set(stamp_of(now));
        let window = now / WINDOW;
        if window != self.window.get() {
            let is_next = self.window.replace(window) + 1 == window;
            let last = self.recent[0].take();
            self.recent[1].set(if is_next { last } else { 0 });
        }
    }

    /// The longest recent round.
    pub(crate) fn lag(&self) -> i64 {
        self.recent[0].get().max(self.recent[1].get())
    }

    /// Ends a round at `now`.
    #[inline]
    pub(in crate::runtime) fn end_round(&self, scheduler: &Scheduler, now: i64) {
        self.busy_until(now);
        if let Some(observer) = self.observer.get() {
            (observer.between_rounds)(scheduler);
        }
    }
}
