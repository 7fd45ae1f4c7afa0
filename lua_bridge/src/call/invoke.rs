//! Calling Lua code, which may wait.

use super::record::Call;
use crate::frame::{At, Frame, Push};
use crate::state::{Error, Result};
use crate::sys;
use std::cell::Cell;
use std::ffi::c_int;

/// Calling Lua code from a frame.
pub(crate) trait Invoke {
    /// Calls the value at `function`. Returns the number of its results, which are on top.
    fn call(&self, function: c_int, arguments: impl Push) -> Result<c_int>;

    /// Calls what lies above the message handler: a function and its arguments.
    fn call_above(&self, handler: c_int, call: Option<&Call>) -> Result<c_int>;
}

impl Invoke for Frame<'_> {
    fn call(&self, function: c_int, arguments: impl Push) -> Result<c_int> {
        let handler = self.push(self.state().message_handler.get())?;
        self.push((At(function), arguments))?;
        self.call_above(handler, Call::current(self.state()))
    }

    fn call_above(&self, handler: c_int, call: Option<&Call>) -> Result<c_int> {
        let lua = self.lua()?;
        let count = self.top() - handler - 1;
        assert!(handler >= self.argument_count() && count >= 0);
        // A <close> handler may get here while an error, already traced, is on its way out.
        let take_errors = || {
            let mut unwinding = self.state().unwinding.borrow_mut();
            (!unwinding.is_empty()).then(|| unwinding.remove(&lua))?
        };
        let outer_errors = take_errors();
        // SAFETY: the handler, the function and the arguments are there.
        let run = |escape: &Cell<_>| unsafe { sys::cwl_call(lua, count, handler, escape.as_ptr()) };
        let status = match call {
            Some(call) => call.nested(|| run(&call.escape)),
            None => Ok(run(&Cell::default())),
        };
        let errors = match outer_errors {
            Some(outer) => self.state().unwinding.borrow_mut().insert(lua, outer),
            None => take_errors(),
        };
        let status = self.lua().and(status);
        if let Ok(sys::CWL_OK) = status {
            return Ok(self.top() - handler);
        }
        let mut errors = errors.unwrap_or_default();
        let last = match status {
            Ok(sys::CWL_NO_MEMORY) => Error::NoMemory,
            Ok(_) => errors
                .pop_if(|error| self.is_value_of(self.top(), error))
                .unwrap_or_else(|| self.raised(self.top(), Vec::new())),
            Err(error) => error,
        };
        errors.iter().for_each(|replaced| self.report(replaced));
        Err(last)
    }
}
