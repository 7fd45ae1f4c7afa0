//! Making one of the core's waits on behalf of Lua code.

use super::enter::enter;
use super::record::{Call, Limits};
use super::{ctrl_c, interrupt};
use crate::frame::Frame;
use crate::state::Result;
use crate::sys;
use std::ffi::c_int;

/// Waiting in a frame.
pub(crate) trait Wait {
    /// Makes one of the core's waits. With `?`, a failure becomes `nil, message, code`, and misuse
    /// or cancellation is raised.
    ///
    /// Other tasks run meanwhile, so hold no `RefCell` across it. It can fail although `wait`
    /// succeeded, if the state was closed: give what `wait` acquires an owner inside `wait`.
    fn wait(&self, wait: impl FnOnce() -> c_int) -> Result<c_int>;

    /// Like `wait` if `may_wait`, and otherwise like `Frame::check`, which needs no task.
    fn wait_if(&self, may_wait: bool, call: impl FnOnce() -> c_int) -> Result<c_int>;

    /// For a call that waits in a task, to resolve a name, but may be made before the loop starts.
    fn wait_if_in_task(&self, call: impl FnOnce() -> c_int) -> Result<c_int> {
        self.wait_if(sys::task_id() != 0, call)
    }

    /// Checks that the code may wait, and runs `body` as part of a `Call`.
    fn as_task<T>(&self, body: impl FnOnce(&Call) -> Result<T>) -> Result<T>;

    /// Fails unless the running code may wait.
    fn check_wait(&self) -> Result<()>;

    /// The second half of `wait`, for a wait that was made in another way.
    fn after_wait(&self, status: c_int) -> Result<c_int>;
}

impl Wait for Frame<'_> {
    fn wait(&self, wait: impl FnOnce() -> c_int) -> Result<c_int> {
        let status = self.as_task(|_| Ok(wait()))?;
        self.after_wait(status)
    }

    fn wait_if(&self, may_wait: bool, call: impl FnOnce() -> c_int) -> Result<c_int> {
        if may_wait {
            self.wait(call)
        } else {
            self.check(call())
        }
    }

    fn as_task<T>(&self, body: impl FnOnce(&Call) -> Result<T>) -> Result<T> {
        self.check_wait()?;
        if let Some(call) = Call::current(self.state()) {
            if self.state().quotas.memory.limit.get().is_some()
                && let Some(stack) = call.limits().stack
            {
                stack.before_wait(self)?;
            }
            let result = body(call);
            call.note_running();
            ctrl_c::before_running(self.state(), call);
            return result;
        }
        let lua = self.lua()?;
        // The host ran this code with a lua_pcall or lua_resume of its own.
        if !self.state().waiting_host_threads.borrow_mut().insert(lua) {
            return Err(self.misuse("another task is waiting on this Lua thread; use cw_lua_await"));
        }
        let result = enter(self, Limits::default(), body);
        self.state().waiting_host_threads.borrow_mut().remove(&lua);
        result
    }

    #[inline]
    fn check_wait(&self) -> Result<()> {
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

    #[inline]
    fn after_wait(&self, status: c_int) -> Result<c_int> {
        interrupt::after_wait(self)?;
        self.check(status)
    }
}
