//! Polling for events in a simulation: time is virtual, and a seed picks the order of the ready tasks.

use super::Scheduler;
use crate::Simulation;
use crate::clock::{self, FOREVER, MILLISECOND};
use crate::pointer::BackRef;
use crate::runtime::task::Task;
use std::cell::{Cell, RefCell};
use std::rc::Rc;

/// How many rounds in a row take a virtual millisecond. If they took no time, a task that only
/// pauses would never meet its deadline.
const ROUNDS_PER_TICK: u32 = 1000;

/// A simulation under way.
pub(in crate::runtime) struct Simulator {
    settings: Simulation,
    random: Cell<u64>,
    now: Cell<i64>,
    /// The rounds run, and the real time waited, since the clock last moved.
    rounds: Cell<u32>,
    waited: Cell<i64>,
    /// Each offloaded call that is being waited for has a count of this.
    pub(in crate::runtime) calls: Rc<()>,
    /// Ready tasks that are left out of this round. They still count as queued.
    deferred: RefCell<Vec<BackRef<Task>>>,
}

impl Simulator {
    pub(super) fn start(settings: Simulation, now: i64) -> Box<Simulator> {
        clock::set_virtual(Some(now));
        Box::new(Simulator {
            settings,
            random: Cell::new(settings.seed),
            now: Cell::new(now),
            rounds: Cell::new(0),
            waited: Cell::new(0),
            calls: Rc::default(),
            deferred: RefCell::default(),
        })
    }

    /// Fills the ready queue for the next round.
    #[cold]
    pub(super) fn poll_events(&self, scheduler: &Scheduler) {
        self.rounds.set(self.rounds.get() + 1);
        if self.rounds.get() >= ROUNDS_PER_TICK {
            self.move_to(self.now.get().saturating_add(MILLISECOND).min(FOREVER - 1));
        }
        // Every round, since a loop that a forked child has run in between has taken it away.
        clock::set_virtual(Some(self.now.get()));
        scheduler.statistics.count_round();
        scheduler.statistics.end_round(scheduler, self.now.get());
        scheduler.timers.fire(self.now.get());
        scheduler.recover_from_fork();
        scheduler.deliver_remote_reports();
        // Every round too: asking at intervals of real time would make runs differ.
        if scheduler.io.has_outside_waits() {
            scheduler.poll_io(None);
        }
        if scheduler.ready.is_empty() && self.deferred.borrow().is_empty() {
            self.pass_time(scheduler);
        }
        scheduler.statistics.idle_until(self.now.get());
        if self.settings.seed != 0 {
            self.shuffle(scheduler);
        }
    }

    fn move_to(&self, time: i64) {
        self.now.set(time);
        self.rounds.set(0);
        self.waited.set(0);
        clock::set_virtual(Some(time));
    }

    /// With nothing ready: waits for the outside, or jumps to the next deadline.
    fn pass_time(&self, scheduler: &Scheduler) {
        let deadline = scheduler.timers.next_deadline();
        if scheduler.io.has_outside_waits() {
            let is_calling = Rc::strong_count(&self.calls) > 1;
            let allowed = match deadline - self.now.get() {
                _ if deadline == FOREVER => FOREVER,
                jump if is_calling => jump,
                jump => jump.min(self.settings.patience),
            };
            while self.waited.get() < allowed {
                let start = clock::real();
                scheduler.poll_io(Some(start.saturating_add(allowed - self.waited.get())));
                scheduler.statistics.end_round(scheduler, self.now.get());
                self.waited.set(self.waited.get() + clock::real() - start);
                if !scheduler.ready.is_empty() {
                    return;
                }
            }
        } else if deadline == FOREVER {
            return scheduler.break_deadlock();
        }
        self.move_to(deadline);
        scheduler.timers.fire(deadline);
    }

    /// Leaves a random part of the ready tasks in the queue, in a random order. With all of them in
    /// every round, no task could ever get two steps ahead of another.
    fn shuffle(&self, scheduler: &Scheduler) {
        let mut deferred = self.deferred.borrow_mut();
        for task in scheduler.ready.take_all() {
            if task.is_future_waiter() {
                // A future must hear of a cancellation before its task does.
                scheduler.ready.link(task);
            } else {
                // SAFETY: a task is not freed while it counts as queued.
                deferred.push(unsafe { BackRef::new(task) });
            }
        }
        if !deferred.is_empty() {
            for _ in 0..=self.below(deferred.len()) {
                let chosen = self.below(deferred.len());
                scheduler.ready.link(deferred.swap_remove(chosen).get());
            }
        }
    }

    /// SplitMix64. It is spelled out so that no dependency's update changes what a seed means.
    fn below(&self, bound: usize) -> usize {
        let mut bits = self.random.get().wrapping_add(0x9e37_79b9_7f4a_7c15);
        self.random.set(bits);
        bits = (bits ^ (bits >> 30)).wrapping_mul(0xbf58_476d_1ce4_e5b9);
        bits = (bits ^ (bits >> 27)).wrapping_mul(0x94d0_49bb_1331_11eb);
        ((bits ^ (bits >> 31)) % bound as u64) as usize
    }
}
