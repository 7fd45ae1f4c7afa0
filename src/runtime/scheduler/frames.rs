//! For a host that steps the loop once a frame: a clock that it advances, and a wait for its next step.
//!
//! Once either is used, a step no longer ends after one round. A task that has used up its budget, or
//! waits for another task, would then miss frames. So rounds follow each other until the only ready
//! tasks are those that have paused, which are kept for the next step.

use super::{Scheduler, Simulator};
use crate::clock::{self, FOREVER};
use crate::pointer::BackRef;
use crate::runtime::task::{Task, TaskRef};
use crate::runtime::wait::{Progress, Reason, WaitQueue, Waiter, wait};
use crate::{Error, Result, Simulation};
use std::cell::Cell;
use std::time::Duration;

/// A step must end, though tasks may keep each other busy for ever.
const MOST_ROUNDS: u32 = 1000;

#[derive(Default)]
pub(super) struct Frames {
    /// The time, once the host advances it.
    now: Cell<Option<i64>>,
    is_used: Cell<bool>,
    /// Whether a host has stepped the loop, and may do so again.
    has_host: Cell<bool>,
    waiters: WaitQueue,
}

/// Waits for the host's next step.
pub(crate) fn step_wait() -> Result<()> {
    // Before the wait, which may first give way.
    Task::with_current(|task| task.scheduler().frames.is_used.set(true))?;
    wait(Reason::Step, Waiter::default, |waiter, cx| {
        let frames = &cx.task.get().scheduler().frames;
        match waiter.outcome() {
            Some(outcome) => Progress::Done(outcome),
            None if !frames.has_host.get() => Progress::Done(Err(Error::STATE)),
            None => {
                frames.waiters.join(waiter, cx);
                Progress::Park
            }
        }
    })
}

/// The wait of a future that has been dropped is in no scope.
fn is_cancelled_or_dropped(task: &Task) -> bool {
    !task.member.is_linked() || task.was_cancelled()
}

impl Scheduler {
    /// Moves the clock on by `duration`. From the first call, nothing else moves it.
    pub(crate) fn advance(&self, duration: i64) -> Result<()> {
        if self.in_step.get() {
            return Err(Error::STATE);
        }
        let now = self.frames.now.get().unwrap_or_else(clock::now);
        let now = Some(now.saturating_add(duration).min(FOREVER - 1));
        self.frames.now.set(now);
        self.frames.is_used.set(true);
        clock::set_virtual(now);
        self.io.wake_by(self.next_step_in_real_time())
    }

    /// When the loop's descriptor should become readable.
    pub(super) fn next_step_in_real_time(&self) -> i64 {
        match self.frames.now.get() {
            Some(now) if self.next_step() <= now => 0,
            Some(_) => FOREVER,
            None => self.next_step(),
        }
    }

    pub(super) fn begin_step(&self) {
        self.frames.has_host.set(true);
        // At every step, since a loop that a forked child has run in between has taken it away.
        clock::set_virtual(self.frames.now.get());
        self.frames.waiters.wake_all(Ok(()));
    }

    /// Runs the rounds of one step.
    pub(super) fn run_step(&self) {
        let mut paused: Vec<BackRef<Task>> = Vec::new();
        if !self.frames.is_used.get() {
            self.run_round();
            if !self.frames.is_used.get() {
                return;
            }
        }
        for _ in 0..MOST_ROUNDS {
            if self.ready.is_empty() {
                break;
            }
            // Any other wait that gives up control overwrites this. So a task that still has it after
            // its turn has paused, and pausing itself need not pay for a mark.
            self.retain_ready(&mut |task| {
                if !task.is_future_waiter() {
                    task.reason.set(Reason::Pause);
                }
                true
            });
            let cancellations = self.cancellations.get();
            self.statistics.count_round();
            self.run_round();
            self.retain_ready(&mut |task| {
                let is_kept = task.reason.get() == Reason::Pause && paused.try_reserve(1).is_ok();
                if is_kept {
                    // SAFETY: a task is not freed while it counts as queued.
                    paused.push(unsafe { BackRef::new(task) });
                }
                !is_kept
            });
            if self.cancellations.get() != cancellations {
                // Whoever has cancelled a task that has paused may be waiting for its end.
                for task in paused.extract_if(.., |task| is_cancelled_or_dropped(&task.get())) {
                    self.ready.link(task.get());
                }
            }
        }
        for task in &paused {
            self.ready.link(task.get());
        }
    }

    /// Takes out the ready tasks that `stays` refuses. They still count as queued.
    fn retain_ready(&self, stays: &mut dyn FnMut(TaskRef<'_>) -> bool) {
        for task in self.ready.take_all().filter(|&task| stays(task)) {
            self.ready.link(task);
        }
    }

    /// The host has gone, and clean-up must not wait for its steps or its clock.
    pub(super) fn end_frames(&self) {
        self.frames.has_host.set(false);
        self.frames.waiters.wake_all(Err(Error::STATE));
        if let Some(now) = self.frames.now.get() {
            let settings = Simulation::new().patience(Duration::MAX);
            (self.simulator).get_or_init(|| Simulator::start(settings, now));
        }
    }
}
