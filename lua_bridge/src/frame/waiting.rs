//! Calling the core, and turning its statuses into errors.

use super::Frame;
use crate::call::Call;
use crate::error::{Error, Result, explain};
use crate::{interrupt, sys};
use std::ffi::c_int;

impl Frame<'_> {
    /// Makes one of the core's waits. With `?`, a failure becomes `nil, message, code`, and misuse
    /// or cancellation is raised.
    ///
    /// Other tasks run meanwhile, so hold no `RefCell` across it. It can fail although `wait`
    /// succeeded, if the state was closed: give what `wait` acquires an owner inside `wait`.
    pub fn wait(&self, wait: impl FnOnce() -> c_int) -> Result<c_int> {
        let status = self.as_task(|_| Ok(wait()))?;
        self.after_wait(status)
    }

    /// For a call that waits in a task, to resolve a name, but may be made before the loop starts.
    pub fn wait_if_in_task(&self, call: impl FnOnce() -> c_int) -> Result<c_int> {
        if sys::task_id() == 0 {
            self.check(call())
        } else {
            self.wait(call)
        }
    }

    /// Checks that the code may wait, and runs `body` as part of a `Call`.
    pub fn as_task<T>(&self, body: impl FnOnce(&Call) -> Result<T>) -> Result<T> {
        self.check_wait()?;
        if let Some(call) = Call::current(self.state) {
            return body(call);
        }
        // The host ran this code with a lua_pcall or lua_resume of its own.
        if !self.state.lent_threads.borrow_mut().insert(self.lua) {
            return Err(self.misuse("another task is waiting on this Lua thread; use cw_lua_await"));
        }
        let result = Call::enter(self.state, self.lua, body);
        self.state.lent_threads.borrow_mut().remove(&self.lua);
        result
    }

    pub fn check_wait(&self) -> Result<()> {
        self.refuse_in_finalizer()?;
        // SAFETY: it takes no arguments and may be called anywhere.
        if unsafe { sys::cw_task_can_wait() } != 0 {
            return Err(self.misuse(match sys::task_id() {
                0 => "cannot wait outside a task; use cw.run or cw_lua_await",
                _ => "cannot wait in a stackless task; run this code in a stackful one",
            }));
        }
        Ok(())
    }

    pub fn refuse_in_finalizer(&self) -> Result<()> {
        if self.in_finalizer()? {
            return Err(self.misuse("not allowed in a finalizer (__gc) or a hook, or in a metamethod that coweave calls"));
        }
        Ok(())
    }

    pub fn in_finalizer(&self) -> Result<bool> {
        let lua = self.reserve(0)?;
        // SAFETY: the thread is valid, and has the spare slots.
        Ok(self.state.busy.get() > 0 || unsafe { sys::cwl_in_finalizer(lua) })
    }

    pub fn after_wait(&self, status: c_int) -> Result<c_int> {
        interrupt::after_wait(self)?;
        self.check(status)
    }

    /// Sorts the status of a call that does not wait, as `wait` does.
    pub fn check(&self, status: c_int) -> Result<c_int> {
        self.lua()?;
        match status {
            0.. => Ok(status),
            sys::CW_ECANCELED if sys::task_cancelled() => Err(Error::Cancelled),
            sys::CW_EINVAL
            | sys::CW_ESTATE
            | sys::CW_ETHREAD
            | sys::CW_ENOTASK
            | sys::CW_ESCOPE => Err(self.misuse(explain(status, None))),
            _ => Err(Error::Failed(status, None)),
        }
    }

    /// Like `check`, but raises every failure: for a call whose results are the script's own.
    pub fn insist(&self, status: c_int) -> Result<c_int> {
        self.check(status)
            .map_err(|error| self.raise_failure(error))
    }

    pub fn raise_failure(&self, error: Error) -> Error {
        match error {
            Error::Failed(code, subject) => self.misuse(explain(code, subject.as_deref())),
            other => other,
        }
    }
}
