//! Turning the core's statuses into errors, and refusing calls that a finalizer may not make.

use super::stack::Frame;
use crate::state::error::{Error, Result, explain};
use crate::sys;
use std::ffi::c_int;

impl Frame<'_> {
    #[inline]
    pub fn refuse_in_finalizer(&self) -> Result<()> {
        if self.in_finalizer()? {
            return Err(self.misuse("not allowed in a finalizer (__gc) or a hook, or in a metamethod that coweave calls"));
        }
        Ok(())
    }

    #[inline]
    pub fn in_finalizer(&self) -> Result<bool> {
        let lua = self.reserve(0)?;
        // SAFETY: the thread is valid, and has the spare slots.
        Ok(self.state.protected_depth.get() > 0 || unsafe { sys::cwl_in_finalizer(lua) })
    }

    /// Sorts the core's status. With `?`, a failure becomes `nil, message, code`, and misuse or
    /// cancellation is raised.
    #[inline]
    pub fn check(&self, status: c_int) -> Result<c_int> {
        self.lua()?;
        if status >= 0 {
            Ok(status)
        } else {
            self.sort_failure(status)
        }
    }

    #[inline(never)]
    fn sort_failure(&self, status: c_int) -> Result<c_int> {
        match status {
            sys::CW_ECANCELED if sys::task_cancelled() => Err(Error::Cancelled),
            sys::CW_ENOTASK if sys::task_id() == 0 => {
                Err(self.misuse("not allowed outside a task; use cw.run or cw_lua_await"))
            }
            sys::CW_EINVAL
            | sys::CW_ESTATE
            | sys::CW_ETHREAD
            | sys::CW_ENOTASK
            | sys::CW_ESCOPE => Err(self.misuse(explain(status, None))),
            _ => Err(Error::Failed(status, None)),
        }
    }

    /// Like `check`, but raises every failure: for a call whose results are the script's own.
    pub fn check_or_raise(&self, status: c_int) -> Result<c_int> {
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
