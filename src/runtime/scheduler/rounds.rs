//! The loop itself. It alternates two things: polling for events, which makes tasks ready, and a
//! *round*, in which each ready task has one turn.

use super::Scheduler;
use super::direct_switch::DirectSwitch;
use crate::clock::{self, FOREVER};
use crate::runtime::diagnostics::deadlock_report;
use crate::runtime::diagnostics::statistics::TurnObserver;
use crate::runtime::task::{State, Task, TaskRef, future_waiter};
use crate::sys::handle::RawSource;
use crate::{Error, Result};
use std::time::Duration;

impl Scheduler {
    /// Makes `task` ready.
    #[inline(always)]
    pub(in crate::runtime) fn enqueue(&self, task: TaskRef<'_>) {
        task.state.set(State::Ready);
        if self.ready.push(task) && !self.in_step.get() {
            self.wake_host();
        }
    }

    /// The host has given its idle loop something to do, and may be about to sleep on it.
    #[cold]
    pub(in crate::runtime) fn wake_host(&self) {
        if !self.in_step.get() {
            self.io.wake_now();
        }
    }

    pub(super) fn run_to_end(&self) {
        let root = self.root();
        let direct = match self.simulator.get() {
            Some(_) => DirectSwitch::WithinRound,
            None => DirectSwitch::AcrossRounds,
        };
        loop {
            while !root.is_empty() {
                self.poll_events(true);
                self.run_rounds(direct);
            }
            // Futures that outlive the loop must leave nothing in its queue.
            self.shield_scope.get().inspect(|scope| scope.cancel());
            root.scope.cancel_with_shields();
            if self.ready.is_empty() {
                return;
            }
            self.run_round();
        }
    }

    /// Does what can be done without blocking, for a host that has the real loop. Returns whether
    /// any task is left.
    pub(crate) fn step(&self) -> Result<bool> {
        if self.in_step.get() {
            return Err(Error::STATE);
        }
        self.stepping(|| {
            self.begin_step();
            self.poll_io(None);
            self.deliver_remote_reports();
            self.statistics.idle_until(clock::now());
            self.poll_events(false);
            self.run_step();
            self.statistics.take_rounds();
            self.statistics.end_round(self, clock::now());
            self.stack_trimmer.schedule(self.thread);
        });
        self.io.wake_by(self.next_step_in_real_time())?;
        Ok(!self.root().is_empty())
    }

    /// When a step is next needed if no descriptor wakes the loop: 0 for at once, or `FOREVER`.
    pub(crate) fn next_step(&self) -> i64 {
        match self.ready.is_empty() && !self.remote.has_forked() {
            true => self.next_deadline(),
            false => 0,
        }
    }

    /// When the clock next gives the loop something to do, or `FOREVER`.
    #[inline(always)]
    pub(super) fn next_deadline(&self) -> i64 {
        self.timers.next_deadline().min(self.stack_trimmer.due())
    }

    /// How long the host may go without a step, or `FOREVER`.
    pub(crate) fn timeout(&self) -> i64 {
        match self.next_step() {
            FOREVER => FOREVER,
            deadline => (deadline - clock::now()).max(0),
        }
    }

    /// A descriptor that is readable whenever a step has something to do.
    pub(crate) fn descriptor(&self) -> Result<RawSource> {
        if self.remote.has_forked() {
            self.remote.renew(&self.io)?;
        }
        self.io.reactor.borrow_mut().source()
    }

    /// Runs each task that is ready now. Those that become ready meanwhile wait for the next round.
    #[inline(never)]
    pub(in crate::runtime) fn run_round(&self) {
        self.run_rounds(DirectSwitch::WithinRound);
    }

    /// Runs a round, and any that its tasks go on to by themselves.
    #[inline(always)]
    fn run_rounds(&self, direct: DirectSwitch) {
        self.thread.prepare_round();
        self.ready.start_round();
        while let Some(task) = self.ready.peek() {
            self.ready.pass(task);
            // SAFETY: this is the loop, the task has just left the queue, and it is not used again.
            // Neither is one whose function has returned.
            unsafe {
                if task.is_future_waiter() {
                    future_waiter::notify(task);
                    continue;
                }
                task.state.set(State::Running);
                let returned = match self.statistics.turn_observer() {
                    _ if task.returned.get() => Some(task),
                    None => self.run_task(task, direct),
                    Some(observe) => self.run_observed(task, observe).then_some(task),
                };
                if let Some(task) = returned {
                    Task::end(task);
                }
            }
        }
    }

    /// Gives `task` its turn. Returns the task that gave control back, if its function has returned.
    ///
    /// # Safety
    /// As for [`Task::resume`].
    #[inline(always)]
    unsafe fn run_task(&self, task: TaskRef<'_>, direct: DirectSwitch) -> Option<TaskRef<'_>> {
        self.turn.direct_switch.set(direct);
        // SAFETY: by the contract. Only the loop frees a task, and a turn does not unwind.
        let has_returned = unsafe {
            self.turn.begin(task);
            Task::resume(task)
        };
        self.turn.end().filter(|_| has_returned)
    }

    /// Returns whether the task's function has returned.
    ///
    /// # Safety
    /// As for [`Task::resume`].
    #[cold]
    #[inline(never)]
    unsafe fn run_observed(&self, task: TaskRef<'_>, observe: TurnObserver) -> bool {
        // SAFETY: by the contract, and an observer calls it once.
        let run = || unsafe { self.run_task(task, DirectSwitch::Never) }.is_some();
        observe(&task, &|| self.statistics.switch_hooks.around(&task, run))
    }

    /// Queues the tasks that timers and descriptors wake. With `block`, waits if there are none.
    #[inline(always)]
    fn poll_events(&self, block: bool) {
        if let Some(simulator) = self.simulator.get() {
            return simulator.poll_events(self);
        }
        if self.statistics.count_round()
            || self.ready.is_empty()
            || self.io.has_outside_waits()
            || self.next_deadline() != FOREVER
        {
            self.poll_every_source(block);
        }
    }

    pub(in crate::runtime) fn poll_every_source(&self, block: bool) {
        let now = clock::now();
        self.statistics.end_round(self, now);
        self.timers.fire(now);
        self.recover_from_fork();
        self.deliver_remote_reports();
        if self.ready.is_empty() {
            self.stack_trimmer.schedule(self.thread); // Plain coroutines give stacks back too.
        }
        self.stack_trimmer.run_if_due(self.thread, now);
        if !block {
            return;
        }
        if self.remote.prepare_to_sleep(|| self.next_step()) && self.next_step() != 0 {
            if !self.io.has_outside_waits() && self.timers.next_deadline() == FOREVER {
                return self.break_deadlock();
            }
            self.poll_io(Some(self.next_step()));
            let now = clock::now();
            self.io.note_poll(now);
            self.statistics.idle_until(now);
            self.timers.fire(now);
        } else if self.io.is_poll_due(now) {
            self.poll_io(None);
            self.io.note_poll(now);
        }
    }

    /// Asks the kernel for events. With a deadline, it waits for one until then.
    pub(super) fn poll_io(&self, deadline: Option<i64>) {
        if let Err(error) = self.io.poll(deadline, |key| self.remote.dispatch(key)) {
            self.fail_to_poll(error);
        }
    }

    #[inline]
    pub(super) fn recover_from_fork(&self) {
        if self.remote.has_forked()
            && let Err(error) = self.remote.renew(&self.io)
        {
            self.fail_to_poll(error);
        }
    }

    /// The loop's descriptors were closed behind its back, or a forked child could not get its own.
    /// No wait on the outside can succeed.
    #[cold]
    fn fail_to_poll(&self, error: Error) {
        self.cancel_everything(error, &|| format!("the loop cannot poll: {error}"));
        crate::sys::sleep::block_thread(Duration::from_millis(1));
    }

    #[cold]
    pub(super) fn break_deadlock(&self) {
        self.cancel_everything(Error::DEADLOCK, &|| deadlock_report::standstill(self));
        if self.ready.is_empty() {
            self.outcome.note_stuck();
            self.root().scope.interrupt_all();
        }
    }

    fn cancel_everything(&self, error: Error, message: &dyn Fn() -> String) {
        self.outcome.fail(error, message);
        self.shield_scope.get().inspect(|scope| scope.cancel());
        self.root().scope.cancel_with_shields();
    }
}
