//! `Job`: a Lua function and its arguments on a Lua thread of their own, to be run by an await or
//! by a new task.

use super::enter::enter;
use super::interrupt;
use super::invoke::Invoke;
use super::record::Limits;
use super::shield_limit::ShieldWatch;
use super::stack_charge::StackCharge;
use crate::frame::{Frame, Nil};
use crate::state::{Anchor, Charge, Error, Result, State, native_stack};
use crate::sys;
use std::ffi::{c_int, c_void};
use std::rc::Rc;

pub(crate) struct Job {
    state: Rc<State>,
    thread: *mut sys::lua_State,
    anchor: Anchor,
    /// Whether it inherited a hook, for which the debug library may have an entry.
    is_hooked: bool,
}

/// Where the message handler lies on a job's thread.
const HANDLER: c_int = 1;

impl Job {
    /// A job of the frame's arguments from `first` on: a function, and what to pass to it.
    pub fn of_arguments(frame: &Frame, first: c_int) -> Result<Job> {
        frame.callable(first)?;
        Job::take(frame, frame.push_results(frame.arguments_from(first))?)
    }

    /// Takes a function and its arguments, `count` values in all, off the top of the stack.
    pub fn take(frame: &Frame, count: c_int) -> Result<Job> {
        let mut job = match frame.state().thread_cache.take() {
            Some((thread, slot)) => {
                // SAFETY: the slot passes to the job.
                let anchor = unsafe { Anchor::from_slot(&frame.state().registry, slot) };
                // SAFETY: both threads are valid, and the frame's has the spare slots.
                unsafe { sys::cwl_inherit(thread, frame.lua()?) };
                Job {
                    thread,
                    anchor,
                    is_hooked: false,
                    state: frame.state().clone(),
                }
            }
            None => frame.balanced(|| Job::on_new_thread(frame))?,
        };
        // SAFETY: the thread is valid.
        if unsafe { sys::cwl_has_foreign_hook(frame.lua()?) } {
            job.is_hooked = true;
            job.set_script_hook(frame, true)?;
        }
        frame.move_to(&job.frame(), count)?;
        Ok(job)
    }

    /// Gives the job's thread the function that `debug.sethook` set for the frame's, or none, so
    /// that coverage tools and debuggers see into tasks.
    fn set_script_hook(&self, frame: &Frame, inherit: bool) -> Result<()> {
        frame.balanced(|| {
            frame.push(&self.anchor)?;
            if inherit {
                frame.push_own_thread()
            } else {
                frame.push(Nil)
            }?;
            // SAFETY: its operands are on top.
            frame
                .protected(|lua| unsafe { sys::cwl_copy_script_hook(lua) })
                .map(drop)
        })
    }

    fn on_new_thread(frame: &Frame) -> Result<Job> {
        // SAFETY: it takes no operands.
        let index = frame.protected(|lua| unsafe { sys::cwl_push_thread(lua) })?;
        let thread = frame.to_thread(index).ok_or(Error::Closed)?;
        let job = Job {
            thread,
            anchor: frame.anchor(index)?,
            is_hooked: false,
            state: frame.state().clone(),
        };
        job.frame().push(frame.state().message_handler.get())?;
        Ok(job)
    }

    /// The thread's stack. After a run, the results are on top.
    pub fn frame(&self) -> Frame<'_> {
        // SAFETY: the anchor keeps the thread alive, and it is never resumed, so never suspended.
        unsafe { Frame::new(self.thread, &self.state) }.owning(c_int::MAX)
    }

    /// Calls the function, on a native stack that must be of Lua's size. Returns the number of its
    /// results.
    pub fn run(&self) -> Result<c_int> {
        self.run_within(Limits::default(), |_| {})
    }

    fn run_within(
        &self,
        limits: Limits,
        observe: impl Fn(Option<*mut sys::cw_scope>),
    ) -> Result<c_int> {
        let frame = self.frame();
        enter(&frame, limits, |call| {
            let restart = || {
                if call.parent().is_none() {
                    frame.state().budget.restart();
                }
            };
            interrupt::apply_budget(&frame)?;
            restart();
            observe(Some(call.scope));
            let outcome = frame.call_above(HANDLER, Some(call));
            observe(None);
            restart();
            interrupt::after_call(call);
            // Lua 5.1 would keep the hook's function for ever.
            if self.is_hooked
                && let Err(error) = self.set_script_hook(&frame, false)
            {
                frame.report(&error);
            }
            outcome
        })
    }

    /// The `count` results of a run, in a form that outlives the job.
    pub fn anchor_results(&self, count: c_int) -> Result<Vec<Anchor>> {
        let frame = self.frame();
        (HANDLER + 1..=HANDLER + count)
            .map(|index| frame.anchor(index))
            .collect()
    }
}

impl Drop for Job {
    fn drop(&mut self) {
        let state = &self.state;
        if state.thread_cache.has_room() {
            self.frame().truncate(HANDLER);
            state.thread_cache.put(self.thread, self.anchor.take_slot());
        } else {
            // A script may have kept the thread, and one with values would pass for suspended.
            self.frame().truncate(0);
        }
    }
}

/// A job in a task of its own.
pub(crate) struct Spawned {
    pub job: Job,
    shield_watch: Option<Rc<ShieldWatch>>,
    stack: StackCharge,
    _task: Charge,
}

impl Spawned {
    pub fn run(&self) -> Result<c_int> {
        self.run_observed(|_| {})
    }

    /// `observe` gets the call's scope when that is open, and `None` before it is closed.
    pub fn run_observed(&self, observe: impl Fn(Option<*mut sys::cw_scope>)) -> Result<c_int> {
        let limits = Limits {
            shield_watch: self.shield_watch.as_ref(),
            stack: Some(&self.stack),
        };
        self.job.run_within(limits, observe)
    }
}

/// Starts `task` with `job`, on a stack of Lua's size, if the host's quotas allow. Returns `cw_spawn`'s
/// status, and like it, waits if the group is full.
///
/// # Safety
/// `group` is open, and `shield_watch` is its opener's. For the root group, they are null and `None`.
pub(crate) unsafe fn spawn(
    frame: &Frame,
    group: *mut sys::cw_group,
    shield_watch: Option<Rc<ShieldWatch>>,
    job: Job,
    task: impl FnOnce(&Spawned) -> c_int + 'static,
) -> Result<c_int> {
    let spawned = Spawned {
        job,
        shield_watch,
        stack: StackCharge::new(frame)?,
        _task: frame.hold_task()?,
    };
    let body = move || {
        // SAFETY: this is the task's function, and `spawn_closure` chooses the stack.
        unsafe { spawned.stack.start() };
        task(&spawned)
    };
    // SAFETY: the caller's promise. A finalizer cannot wait, so none has joined the group.
    Ok(unsafe { spawn_closure(group, body) })
}

/// # Safety
/// `group` is open, or null for the root group.
unsafe fn spawn_closure<F: FnOnce() -> c_int + 'static>(
    group: *mut sys::cw_group,
    task: F,
) -> c_int {
    unsafe extern "C" fn start<F: FnOnce() -> c_int>(task: *mut c_void) -> c_int {
        // SAFETY: the task runs exactly when `cw_spawn` succeeded, and then owns the box.
        let task = *unsafe { Box::from_raw(task.cast::<F>()) };
        task()
    }
    let task = Box::into_raw(Box::new(task));
    // SAFETY: the caller's promise; after a failure the box is still ours.
    unsafe {
        let status = sys::cw_spawn(
            group,
            Some(start::<F>),
            task.cast(),
            &native_stack::options(),
        );
        if status != 0 {
            drop(Box::from_raw(task));
        }
        status
    }
}
