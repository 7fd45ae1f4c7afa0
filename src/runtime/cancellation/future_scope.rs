//! A scope that belongs to a Rust future rather than to a task.
//!
//! A task's scopes form a stack, but one future may have several open side by side, and may be moved,
//! dropped or leaked at any `await`. So this scope is its task's innermost only during a poll:
//!
//! ```text
//!           run_inside                returns
//!   idle  ------------->  entered  ------------->  idle  ---- exit, or drop ---->  left
//!   no opener             as if the polling
//!                         task had opened it
//! ```
//!
//! While it is idle it stays in the tree, so that cancellation reaches the waits that are pending in it.
//! It holds up nothing: if its parent is left first, it moves to the scope around that. It points to
//! nothing of the future's, so leaking it is harmless.

use super::{Kind, RawScope, ScopeRef};
use crate::runtime::api::run_inside;
use crate::runtime::{Scheduler, Task};
use crate::{Error, Result};
use std::cell::Cell;
use std::panic;
use std::ptr::{self, NonNull};
use std::rc::Rc;

pub(crate) struct FutureScope {
    /// From a box, which `drop` frees.
    scope: NonNull<RawScope>,
    is_open: Cell<bool>,
    /// A future may outlive its loop.
    scheduler: Rc<Scheduler>,
}

impl FutureScope {
    /// Opens an idle scope inside the calling task's innermost.
    pub(crate) fn open(timeout: i64, shield: bool) -> Result<FutureScope> {
        Task::with_current(|task| {
            let (parent, scheduler) = (task.scope(), task.scheduler());
            scheduler.timers.reserve()?;
            let kind = if shield { Kind::Shield } else { Kind::Plain };
            // SAFETY: it is boxed, and is popped before it is freed. The result has a count of the
            // loop's record, and a parent passes its idle children on when it is left.
            let scope = unsafe {
                let scope = RawScope::new(scheduler.node_ref(), Some(parent), None, kind);
                ScopeRef::new(Box::leak(Box::new(scope)).into()).push()
            };
            scope.set_timeout(timeout);
            Ok(FutureScope {
                scope: scope.pointer(),
                is_open: Cell::new(true),
                scheduler: scheduler.share(),
            })
        })?
    }

    fn get(&self) -> ScopeRef<'_> {
        // SAFETY: only `drop` frees it.
        unsafe { ScopeRef::new(self.scope) }
    }

    /// The scope, which lasts as long as this does.
    pub(crate) fn raw(&self) -> &RawScope {
        self.get().get()
    }

    pub(crate) fn is_shield(&self) -> bool {
        self.raw().kind == Kind::Shield
    }

    /// Whether its waits are being cut short.
    pub(crate) fn is_cancelled(&self) -> bool {
        self.raw().is_cancelled_by_now()
    }

    /// Runs `poll` with this as the calling task's innermost scope. Under a later loop it fails with
    /// `CANCELED`, since its own has cancelled everything.
    pub(crate) fn run_inside<T>(&self, poll: impl FnOnce() -> T) -> Result<T> {
        let scope = self.get();
        Task::with_current(|task| {
            let is_idle = self.is_open.get() && scope.opener.get().is_none();
            if !is_idle || !ptr::eq(task.scheduler(), &*self.scheduler) {
                return Err(Error::CANCELED);
            }
            let _in_this_task = task.thread().forbid_yield();
            // SAFETY: no scope around a running task is idle, so `outer` is not inside this one. The
            // poll cannot yield or leave a scope that it did not open, so `outer` and the task outlast
            // it, and `run_inside` closes whatever it leaves open.
            let outcome = unsafe {
                let outer = task.scope();
                outer.adopt(scope);
                scope.opener.set(Some(task));
                task.scope.set(scope);
                let outcome = run_inside(self.scope.as_ptr(), poll);
                task.scope.set(outer);
                scope.opener.take();
                outcome
            };
            Ok(outcome.unwrap_or_else(|payload| panic::resume_unwind(payload)))
        })?
    }

    /// Leaves the scope if it is idle, and says why its waits were cut short.
    pub(crate) fn exit(&self) -> Result<()> {
        let scope = self.raw();
        match scope.opener.get().is_none() && self.is_open.take() {
            true => scope.pop(),
            false => Ok(()),
        }
    }
}

impl Drop for FutureScope {
    fn drop(&mut self) {
        let _ = self.exit();
        if !self.is_open.get() {
            // SAFETY: it was boxed, and nothing points to a scope that has been popped.
            drop(unsafe { Box::from_raw(self.scope.as_ptr()) });
        }
    }
}
