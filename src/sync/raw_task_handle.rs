//! What a task shares with its handle.
//!
//! The task runs in a scope of its own, which the handle can cancel. Its result is handed over once
//! it has ended altogether, so a joiner sees everything the task held given back, and hears of an
//! end that the task's function had no part in.

use super::event::RawEvent;
use crate::owner::Owner;
use crate::pointer::OptionalRef;
use crate::runtime::{EndHook, Progress, RawScope, Reason, Task, Waiter, wait};
use crate::{Error, Result, clock, report_error};
use std::any::Any;
use std::cell::Cell;
use std::ptr::NonNull;
use std::rc::Rc;

pub(crate) struct RawTaskHandle {
    pub(crate) owner: Owner,
    /// The task and its scope, from `begin` until its function has returned or it has ended.
    task: OptionalRef<Task>,
    scope: Cell<Option<NonNull<RawScope>>>,
    /// What must be freed when the task ends, however it does.
    task_data: Cell<Option<Rc<dyn Any>>>,
    cancelled: Cell<bool>,
    ended: Rc<RawEvent>,
    /// Whether the handle has been joined or detached.
    closed: Cell<bool>,
    result: Cell<i32>,
    /// For the error hook, if the task failed and no one has been told.
    unreported: Cell<Option<(Error, String)>>,
}

impl EndHook for RawTaskHandle {
    fn task_ended(&self, task: &Task) {
        self.task.take();
        self.scope.take();
        self.task_data.take();
        let result = task.result.get();
        let was_cancelled = self.cancelled.get() || task.is_cancelled();
        let failure = Error::from_code(result);
        let failure = failure.filter(|&error| error != Error::CANCELED || !was_cancelled);
        if !self.closed.get() {
            self.result.set(result);
            self.unreported.set(failure.map(|error| {
                let (task, what) = (task.label(), task.describe(error));
                (error, format!("{task} failed and was never joined: {what}"))
            }));
        }
        // Only a detached task's failure is its group's.
        if !self.closed.get() || failure.is_none() {
            task.result.set(0);
        }
        self.ended.set();
    }
}

impl RawTaskHandle {
    pub(crate) fn new() -> Rc<RawTaskHandle> {
        Rc::new(RawTaskHandle {
            owner: Owner::current(),
            task: OptionalRef::default(),
            scope: Cell::new(None),
            task_data: Cell::new(None),
            cancelled: Cell::new(false),
            ended: RawEvent::new(),
            closed: Cell::new(false),
            result: Cell::new(0),
            unreported: Cell::new(None),
        })
    }

    /// The first thing that the task does. `task_data` is kept until it ends.
    pub(crate) fn begin(self: &Rc<Self>, task_data: Option<Rc<dyn Any>>) -> Result<()> {
        Task::with_current(|task| {
            task.extras().locals.handle.replace(Some(self.clone()));
            self.task_data.set(task_data);
            // SAFETY: `task_ended` clears it before the task is freed.
            unsafe { self.task.set(Some(task)) };
        })?;
        (self.scope).set(Some(RawScope::enter(clock::FOREVER, false)?));
        if self.cancelled.get() {
            self.cancel();
        }
        Ok(())
    }

    /// What the task does when its function has returned. If that left a scope open, this one stays
    /// open too, and the loop closes both.
    pub(crate) fn finish(&self) {
        self.task.take();
        // SAFETY: the loop closes the scope only after this.
        let exit = |scope: NonNull<RawScope>| unsafe { RawScope::exit(scope.as_ptr()) };
        let _ = self.scope.take().map(exit);
    }

    pub(crate) fn cancel(&self) {
        self.cancelled.set(true);
        // The loop may have closed the scope of a task that it is ending, so the task is asked.
        if let Some(task) = self.task.get() {
            task.outermost_scope().inspect(|scope| scope.cancel());
        }
    }

    pub(crate) fn has_ended(&self) -> bool {
        self.ended.is_set()
    }

    /// Waits for the task's end, and closes the handle.
    pub(crate) fn join(self: &Rc<Self>) -> Result<i32> {
        if Task::with_current(|caller| self.task.is(&caller))? {
            return Err(Error::STATE);
        }
        wait(
            Reason::Task,
            || (Waiter::default(), Rc::clone(self)),
            |(waiter, this), cx| {
                this.ended.step(waiter, cx).and_then(|()| {
                    this.unreported.take();
                    let is_first = !this.closed.replace(true);
                    Progress::Done(is_first.then(|| this.result.get()).ok_or(Error::CLOSED))
                })
            },
        )
    }

    /// Closes the handle, and leaves the task to its group.
    pub(crate) fn detach(&self) {
        self.closed.set(true);
        self.ended.destroy();
        if let Some((error, message)) = self.unreported.take() {
            report_error(error, &message);
        }
    }
}
