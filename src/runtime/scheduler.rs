//! A loop's record and its life. Between `open` and `close`, `events` and `ready` take turns.

use super::directory::Directory;
use super::group::RawGroup;
use super::hearing::Hearing;
use super::io_registration::IoRegistration;
use super::ledger::Want;
use super::pulse::Pulse;
use super::recycler::Recycler;
use super::scope::{Kind, RawScope};
use super::simulation::{Simulation, Simulator};
use super::task::{Task, TaskFn};
use super::{closing, debugger};
use crate::clock::{self, FOREVER};
use crate::coro::{Host, Options, Thread};
use crate::reactor::Reactor;
use crate::sys::fork;
use crate::timer::Timers;
use crate::{Error, Result};
use std::cell::{Cell, OnceCell, RefCell};
use std::ffi::c_void;
use std::ptr;
use std::rc::Rc;

/// How many waits a task may finish at once before the others get a turn.
pub(super) const BUDGET: u32 = 128;

/// What a timer is embedded in.
#[derive(Clone, Copy)]
pub(super) enum Alarmed {
    Task,
    Scope,
}

pub(crate) struct Scheduler {
    pub(super) running: Cell<*const Task>,
    /// The running task, while it is hidden from the error hook.
    pub(super) reporting: Cell<*const Task>,
    pub(super) first_ready: Cell<*const Task>,
    pub(super) last_ready: Cell<*const Task>,
    pub(super) budget: Cell<u32>,
    /// Whether a stackless task is inside `CW_PT_AWAIT`, and has not used up its one wait.
    pub(super) awaiting: Cell<bool>,
    /// How many tasks a descriptor or another thread may wake.
    pub(super) external: Cell<usize>,
    pub(crate) thread: &'static Thread,
    pub(super) timers: RefCell<Timers<Alarmed>>,
    pub(super) reactor: Rc<RefCell<Reactor<IoRegistration>>>,
    /// The tasks that another thread may wake, by the key that it rings.
    pub(super) remote: Directory<Task>,
    /// The waits for a mutex or a pool, by the number of their task.
    pub(super) wants: Directory<Want>,
    pub(crate) pulse: Pulse,
    pub(super) task_records: Recycler<Task>,
    pub(super) scope_records: Recycler<RawScope>,
    pub(super) hearing: OnceCell<Box<Hearing>>,
    root: OnceCell<Rc<RawGroup>>,
    /// The scope of the futures' waits that are shielded.
    pub(super) shelter: OnceCell<RawScope>,
    pub(super) main: Cell<*const Task>,
    pub(super) main_result: Cell<i32>,
    /// What made the loop cancel everything.
    pub(super) failure: Cell<Option<Error>>,
    /// Whether a deadlock has outlasted the cancelling of every scope.
    pub(super) stuck: Cell<bool>,
    pub(super) last_poll: Cell<i64>,
    /// When to look at the free stacks next, or `FOREVER` if there are few.
    pub(super) next_trim: Cell<i64>,
    pub(super) trimming: Cell<bool>,
    pub(super) in_step: Cell<bool>,
    generation: u32,
    pub(super) simulator: OnceCell<Box<Simulator>>,
    /// The parent process's loop, if this one was started in a child that was forked from it.
    shadowed: *const Scheduler,
}

thread_local! {
    static CURRENT: Cell<*const Scheduler> = const { Cell::new(ptr::null()) };
    static LAST_ID: Cell<u64> = const { Cell::new(0) };
}

static HOST: Host = Host {
    while_cancelled: closing::while_cancelled,
    close_scopes: closing::close_scopes_of,
    task_on: super::task::task_on,
};

/// A number that this thread has not used before.
#[inline]
pub(super) fn next_id() -> u64 {
    LAST_ID.set(LAST_ID.get() + 1);
    LAST_ID.get()
}

impl Scheduler {
    /// Makes the thread's loop. It stays until [`close`](Self::close).
    pub(crate) fn open<'a>() -> Result<&'a Scheduler> {
        if Scheduler::current().is_ok_and(|other| other.generation == fork::generation()) {
            return Err(Error::STATE);
        }
        let thread = Thread::get()?;
        let this = Rc::into_raw(Rc::new(Scheduler {
            running: Cell::new(ptr::null()),
            reporting: Cell::new(ptr::null()),
            first_ready: Cell::new(ptr::null()),
            last_ready: Cell::new(ptr::null()),
            budget: Cell::new(BUDGET),
            awaiting: Cell::new(false),
            external: Cell::new(0),
            thread,
            timers: RefCell::new(Timers::new()),
            reactor: Rc::new(RefCell::new(Reactor::new()?)),
            remote: Directory::default(),
            wants: Directory::default(),
            pulse: Pulse::new(),
            task_records: Recycler::new(thread),
            scope_records: Recycler::new(thread),
            hearing: OnceCell::new(),
            root: OnceCell::new(),
            shelter: OnceCell::new(),
            main: Cell::new(ptr::null()),
            main_result: Cell::new(0),
            failure: Cell::new(None),
            stuck: Cell::new(false),
            last_poll: Cell::new(0),
            next_trim: Cell::new(FOREVER),
            trimming: Cell::new(false),
            in_step: Cell::new(false),
            generation: fork::generation(),
            simulator: OnceCell::new(),
            shadowed: CURRENT.get(),
        }));
        CURRENT.set(this);
        clock::set_virtual(None); // This may be a child that was forked from a simulation.
        // SAFETY: the count that `into_raw` keeps is given up only by `close`.
        let this = unsafe { &*this };
        debugger::replace_root(ptr::null(), Rc::as_ptr(this.root()));
        this.thread.host.set(Some(&HOST));
        this.thread.stacks.borrow_mut().set_in_loop(true);
        Ok(this)
    }

    /// Runs the loop until every task has ended, and frees it. Returns the main task's result.
    ///
    /// # Safety
    /// `this` came from [`open`](Self::open) on this thread, is not in a step, and is not used again.
    pub(crate) unsafe fn close(this: *const Scheduler) -> i32 {
        // SAFETY: by the contract.
        let scheduler = unsafe { &*this };
        if scheduler.main.get().is_null() {
            scheduler.root().cancel();
        }
        scheduler.stepping(|| {
            loop {
                while !scheduler.root().is_empty() {
                    scheduler.gather(true);
                    scheduler.run_round();
                }
                // Futures that outlive the loop must leave nothing in its queue.
                scheduler.shelter.get().inspect(|shelter| shelter.cancel());
                if scheduler.first_ready.get().is_null() {
                    break;
                }
                scheduler.run_round();
            }
        });
        let result = scheduler
            .failure
            .get()
            .map_or(scheduler.main_result.get(), Error::code);
        debugger::replace_root(Rc::as_ptr(scheduler.root()), ptr::null());
        CURRENT.set(scheduler.shadowed);
        clock::set_virtual(None);
        if scheduler.shadowed.is_null() {
            scheduler.thread.host.set(None);
            scheduler.thread.stacks.borrow_mut().set_in_loop(false);
        }
        // SAFETY: this is `open`'s count. No task is left, and guests have counts of their own.
        drop(unsafe { Rc::from_raw(this) });
        result
    }

    /// Runs a loop with `function` as its main task, and returns that task's result.
    ///
    /// # Safety
    /// `function` may be called with `argument`.
    pub(crate) unsafe fn run(function: TaskFn, argument: *mut c_void) -> i32 {
        // SAFETY: by the contract.
        unsafe { Scheduler::run_on(None, function, argument) }
    }

    /// # Safety
    /// As for [`run`](Self::run).
    pub(crate) unsafe fn run_on(
        simulation: Option<Simulation>,
        function: TaskFn,
        argument: *mut c_void,
    ) -> i32 {
        let scheduler = match Scheduler::open() {
            Ok(scheduler) => scheduler,
            Err(error) => return error.code(),
        };
        if let Some(settings) = simulation {
            scheduler
                .simulator
                .get_or_init(|| Simulator::start(settings));
            scheduler.pulse.rested_until(clock::now());
        }
        // SAFETY: by the contract; the loop is ours, and idle.
        unsafe {
            match scheduler
                .root()
                .add(function, argument, Some(&Options::new().name("main")))
            {
                Ok(task) => scheduler.main.set(task.as_ptr()),
                Err(error) => scheduler.main_result.set(error.code()),
            }
            Scheduler::close(scheduler)
        }
    }

    /// The thread's loop. The reference must not be kept past its end.
    #[inline(always)]
    pub(crate) fn current<'a>() -> Result<&'a Scheduler> {
        // SAFETY: `close` clears the pointer before it frees the loop.
        unsafe { CURRENT.get().as_ref() }.ok_or(Error::NOTASK)
    }

    pub(crate) fn root(&self) -> &Rc<RawGroup> {
        self.root.get_or_init(|| RawGroup::root(self))
    }

    pub(super) fn shelter(&self) -> &RawScope {
        self.shelter
            .get_or_init(|| RawScope::new(self, None, Kind::Shield))
    }

    /// Keeps the record, though not the loop, alive past `close`.
    pub(super) fn share(&self) -> Rc<Scheduler> {
        // SAFETY: `open` makes every scheduler, in an `Rc`.
        unsafe {
            Rc::increment_strong_count(self);
            Rc::from_raw(self)
        }
    }

    /// A wait either uses some of the task's budget, or lasts until a later round.
    #[cfg(feature = "capi")]
    pub(crate) fn wait_stamp(&self) -> u64 {
        self.pulse.all_rounds() * u64::from(BUDGET + 1) + u64::from(BUDGET - self.budget.get())
    }

    /// Whether the host may step or close the loop.
    pub(crate) fn check_idle(&self) -> Result<()> {
        if self.in_step.get() {
            Err(Error::STATE)
        } else {
            Ok(())
        }
    }

    pub(super) fn stepping(&self, body: impl FnOnce()) {
        self.in_step.set(true);
        self.thread.at_top_level(body);
        self.in_step.set(false);
    }

    /// Does what can be done without blocking, for a host that has the real loop. Returns whether
    /// any task is left.
    pub(crate) fn step(&self) -> Result<bool> {
        self.check_idle()?;
        self.stepping(|| {
            self.poll(false);
            self.pulse.rested_until(clock::now());
            self.gather(false);
            self.run_round();
            self.pulse.take_rounds();
            self.take_pulse(clock::now());
            self.note_free_stacks();
        });
        self.announce()?;
        Ok(!self.root().is_empty())
    }

    /// When a step is next needed if no descriptor wakes the loop: 0 for at once, or `FOREVER`.
    pub(crate) fn next_step(&self) -> i64 {
        if self.first_ready.get().is_null() && !self.trimming.get() {
            self.timers
                .borrow()
                .next_deadline()
                .min(self.next_trim.get())
        } else {
            0
        }
    }

    pub(super) fn announce(&self) -> Result<()> {
        let deadline = match self.simulator.get() {
            Some(simulator) => simulator.alarm.get(),
            None => self.next_step(),
        };
        self.reactor.borrow_mut().wake_by(deadline)
    }

    pub(crate) fn fd(&self) -> Result<std::os::fd::RawFd> {
        self.reactor.borrow_mut().fd()
    }
}
