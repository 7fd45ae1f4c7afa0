//! A loop's record, made of parts that each own their state, and its life from `open` to `close`.
//! [`rounds`] has what the loop does in between.

mod direct_switch;
mod fd_hook;
mod frames;
mod free_list;
mod io_driver;
mod outcome;
mod ready_queue;
mod rounds;
mod simulator;
mod stack_trimmer;
mod timers;
mod turn;

pub(super) use frames::step_wait;
pub(crate) use free_list::FreeList;
pub(super) use io_driver::IoDriver;
pub(super) use simulator::Simulator;
pub(super) use timers::TimerOwner;

use super::cancellation::{Kind, RawGroup, RawScope, ScopeRef, unclosed};
use super::diagnostics::debugger::LoopEntry;
use super::diagnostics::statistics::Statistics;
use super::diagnostics::wait_for_graph::WaitForGraph;
use super::remote::RemoteQueue;
use super::task::{Extras, Task, TaskFn};
use crate::coro::{LoopHooks, Options, Thread};
use crate::pointer::NodeRef;
use crate::sys::{fork, lasting_local};
use crate::{Error, Result, Simulation, clock};
use frames::Frames;

use outcome::Outcome;
use ready_queue::ReadyQueue;
use stack_trimmer::StackTrimmer;
use std::cell::{Cell, OnceCell};
use std::ffi::c_void;
use std::ptr::NonNull;
use std::rc::{Rc, Weak};
use timers::Timers;
use turn::Turn;

/// The record is counted, since a future may outlive the loop itself.
pub(crate) struct Scheduler {
    pub(crate) turn: Turn,
    pub(super) ready: ReadyQueue,
    pub(crate) timers: Timers,
    pub(crate) io: IoDriver,
    pub(super) remote: RemoteQueue,
    pub(crate) wait_for: WaitForGraph,
    pub(crate) statistics: Statistics,
    pub(super) stack_trimmer: StackTrimmer,
    pub(super) outcome: Outcome,
    pub(super) simulator: OnceCell<Box<Simulator>>,
    frames: Frames,
    pub(super) free_tasks: FreeList<Task>,
    pub(super) free_extras: FreeList<Extras>,
    pub(super) free_scopes: FreeList<RawScope>,
    pub(crate) thread: &'static Thread,
    /// How many scopes have been cancelled.
    pub(super) cancellations: Cell<u64>,
    root: OnceCell<Rc<RawGroup>>,
    /// The scope of the futures' waits that are shielded.
    shield_scope: OnceCell<RawScope>,
    /// Whether the loop is running, as opposed to the host that embeds it.
    in_step: Cell<bool>,
    pub(super) debugger_entry: LoopEntry,
    fork_generation: u32,
    /// The parent process's loop, if this one was started in a child that was forked from it.
    shadowed: *const Scheduler,
    this: Weak<Scheduler>,
}

lasting_local! {
    /// The thread's loop, or null. It has a count of the record.
    static CURRENT: *const Scheduler = std::ptr::null()
}
lasting_local!(static LAST_ID: u64 = 0);

static HOOKS: LoopHooks = LoopHooks {
    while_cancelled: unclosed::while_cancelled,
    close_scopes: unclosed::close_scopes_of,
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
    pub(crate) fn open() -> Result<Rc<Scheduler>> {
        if Scheduler::current().is_ok_and(|other| other.fork_generation == fork::generation()) {
            return Err(Error::STATE);
        }
        let (thread, io) = (Thread::get()?, IoDriver::new()?);
        clock::set_virtual(None); // This may be a child that was forked from a simulation.
        let scheduler = Rc::new_cyclic(|this| Scheduler {
            turn: Turn::default(),
            ready: ReadyQueue::default(),
            timers: Timers::new(),
            io,
            remote: RemoteQueue::new(),
            wait_for: WaitForGraph::default(),
            statistics: Statistics::new(),
            stack_trimmer: StackTrimmer::new(),
            outcome: Outcome::default(),
            simulator: OnceCell::new(),
            frames: Frames::default(),
            free_tasks: FreeList::new(thread),
            free_extras: FreeList::new(thread),
            free_scopes: FreeList::new(thread),
            thread,
            cancellations: Cell::new(0),
            root: OnceCell::new(),
            shield_scope: OnceCell::new(),
            in_step: Cell::new(false),
            debugger_entry: LoopEntry::claim(),
            fork_generation: fork::generation(),
            shadowed: CURRENT.get(),
            this: Weak::clone(this),
        });
        CURRENT.set(Rc::into_raw(Rc::clone(&scheduler)));
        scheduler.debugger_entry.show(scheduler.root());
        thread.loop_hooks.set(Some(&HOOKS));
        thread.stacks.borrow_mut().set_in_loop(true);
        Ok(scheduler)
    }

    /// Runs the loop until every task has ended, and takes it from the thread. Returns the main
    /// task's result, or `STATE` if the loop is not the thread's or is running.
    pub(crate) fn close(self: Rc<Self>) -> i32 {
        if self.in_step.get() || CURRENT.get() != Rc::as_ptr(&self) {
            return Error::STATE.code();
        }
        if !self.outcome.has_main() {
            self.root().cancel();
        }
        self.end_frames();
        self.stepping(|| self.run_to_end());
        self.debugger_entry.release();
        // SAFETY: this is the count that `open` gave to `CURRENT`.
        drop(unsafe { Rc::from_raw(CURRENT.replace(self.shadowed)) });
        clock::set_virtual(None);
        if self.shadowed.is_null() {
            self.thread.loop_hooks.set(None);
            self.thread.stacks.borrow_mut().set_in_loop(false);
        }
        self.close_remote_reports();
        self.outcome.result()
    }

    /// Runs a loop with `function` as its main task, and returns that task's result.
    ///
    /// # Safety
    /// `function` may be called with `argument`.
    pub(crate) unsafe fn run(
        simulation: Option<Simulation>,
        function: TaskFn,
        argument: *mut c_void,
    ) -> i32 {
        let scheduler = match Scheduler::open() {
            Ok(scheduler) => scheduler,
            Err(error) => return error.code(),
        };
        if let Some(settings) = simulation {
            (scheduler.simulator).get_or_init(|| Simulator::start(settings, 0));
            scheduler.statistics.idle_until(clock::now());
        }
        let (root, options) = (scheduler.root().scope_ref(), Options::new().name("main"));
        // SAFETY: by the contract, and the root group is open.
        let main = unsafe { Task::spawn(root, function, argument, Some(&options)) };
        scheduler.outcome.set_main(main.map(|task| task.id));
        scheduler.close()
    }

    /// The thread's loop.
    #[inline]
    pub(crate) fn current() -> Result<Rc<Scheduler>> {
        // SAFETY: the reference is used only to take a count.
        let scheduler = unsafe { Scheduler::current_uncounted() };
        scheduler.map(Scheduler::share).ok_or(Error::NOTASK)
    }

    /// # Safety
    /// The reference is not kept past the loop's [`close`](Self::close).
    #[inline(always)]
    pub(super) unsafe fn current_uncounted<'a>() -> Option<&'a Scheduler> {
        // SAFETY: `CURRENT` has a count until then.
        unsafe { CURRENT.get().as_ref() }
    }

    /// Keeps the record, though not the loop, alive past `close`.
    #[inline]
    pub(super) fn share(&self) -> Rc<Scheduler> {
        self.this.upgrade().expect("it is borrowed from its Rc")
    }

    /// Whether the thread also has a loop that it inherited by a fork.
    pub(super) fn shadows_another(&self) -> bool {
        !self.shadowed.is_null()
    }

    pub(super) fn node_ref(&self) -> NodeRef<'_, Scheduler> {
        // SAFETY: it is borrowed, and is never freed through a `NodeRef`.
        unsafe { NodeRef::new(NonNull::from(self)) }
    }

    pub(crate) fn root(&self) -> &Rc<RawGroup> {
        // SAFETY: it is kept here.
        (self.root).get_or_init(|| unsafe { RawGroup::root(self.node_ref()) })
    }

    pub(super) fn shield_scope(&self) -> ScopeRef<'_> {
        // SAFETY: the scope is a part of this record, and so neither outlives it nor is freed alone.
        unsafe {
            let new = || RawScope::new(self.node_ref(), None, None, Kind::Shield);
            ScopeRef::new(self.shield_scope.get_or_init(new).into())
        }
    }

    /// A number that changes with each wait of the running task: a wait either uses some of the
    /// task's budget, or lasts until a later round.
    #[cfg(feature = "capi")]
    pub(crate) fn wait_stamp(&self) -> u64 {
        self.statistics.rounds() * u64::from(turn::BUDGET + 1) + u64::from(self.turn.budget_used())
    }

    /// Runs `body` as the loop, outside any coroutine.
    pub(super) fn stepping(&self, body: impl FnOnce()) {
        self.in_step.set(true);
        self.thread.at_top_level(body);
        self.in_step.set(false);
    }
}
