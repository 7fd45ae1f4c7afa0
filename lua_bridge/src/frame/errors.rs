//! Converting between Lua's error values and `Error`, and reporting those that no caller will get.

use super::stack::Frame;
use crate::state::Charge;
use crate::state::error::{self, Error, MAX_REPORT, Raised, Result, explain};
use crate::sys;
use std::ffi::c_int;
use std::rc::Rc;

impl Frame<'_> {
    /// The error that raising the value at `index` amounts to.
    pub fn raised(&self, index: c_int, traceback: Vec<u8>) -> Error {
        // A script can keep the value and raise it later: that cancels nothing, and must be seen.
        if self.is_cancellation(index) && sys::task_cancelled() {
            return Error::Cancelled;
        }
        // SAFETY: the bytes are copied at once.
        let text = unsafe { self.borrow_string(index) };
        let text = text.map(|text| text[..text.len().min(MAX_REPORT)].to_vec());
        let size = size_of::<Raised>() + text.as_ref().map_or(0, Vec::len) + traceback.len();
        match self.anchor(index) {
            Ok(value) => Error::Raised(Rc::new(Raised {
                value,
                text,
                traceback,
                thread: self.lua,
                _memory: Charge::regardless_of_limit(&self.state.quotas.memory, size),
            })),
            Err(error) => error,
        }
    }

    /// Whether the value at `index` is `cw.CANCELLED`.
    pub fn is_cancellation(&self, index: c_int) -> bool {
        self.state
            .cancelled
            .get()
            .is_some_and(|pinned| pinned.address == self.address(index))
    }

    /// Whether the value at `index` is the one that `error` carries.
    pub fn is_value_of(&self, index: c_int, error: &Error) -> bool {
        let is_nan = |index| self.to_number(index).is_some_and(f64::is_nan);
        let is_same = |value| self.are_same(index, value) || (is_nan(index) && is_nan(value));
        self.balanced(|| self.push_error(error).is_ok_and(is_same))
    }

    /// Pushes the value that Lua code would catch.
    pub fn push_error(&self, error: &Error) -> Result<c_int> {
        match error {
            Error::Raised(raised) => self.push(&raised.value),
            Error::Cancelled => self.push(self.state.cancelled.get()),
            Error::Closed => Err(Error::Closed),
            _ => self.push(&self.error_text(error)[..]),
        }
    }

    /// The error's message and its traceback, for a person to read.
    pub fn error_text(&self, error: &Error) -> Vec<u8> {
        match error {
            Error::Raised(raised) => {
                let message = self.balanced(|| self.describe(self.push(&raised.value)?));
                let mut text = message.unwrap_or_else(|cause| {
                    raised.text.clone().unwrap_or_else(|| {
                        // Describing an object that `__tostring` raised might never end.
                        let cause = match cause {
                            Error::Raised(_) => b"error in __tostring".into(),
                            cause => self.error_text(&cause),
                        };
                        [b"(error object cannot be described): ", &cause[..]].concat()
                    })
                });
                if !raised.traceback.is_empty() {
                    text.push(b'\n');
                    text.extend_from_slice(&raised.traceback);
                }
                text
            }
            Error::Failed(code, subject) => explain(*code, subject.as_deref()).into(),
            Error::Misuse(message) => message.as_bytes().into(),
            Error::Cancelled => b"cancelled".into(),
            Error::NoMemory => b"not enough memory".into(),
            Error::Closed => b"the Lua state is closed".into(),
        }
    }

    /// Hands an error that no caller will receive to the error hook, if it is a failure. In a strict
    /// run, the first one ends the run instead.
    pub fn report(&self, error: &Error) {
        if !error.is_failure() {
            return;
        }
        if !self.state.is_closed() && self.state.strict.take_first(error) {
            self.state.cancel_main();
        } else {
            error::report(self.error_text(error));
        }
    }

    /// The error to pass on when clean-up after `first` ended in `second`. As in Lua, that is the
    /// second, and the first is reported; but a cancellation never replaces a failure.
    pub fn after_cleanup(&self, first: Error, second: Error) -> Error {
        let is_repeat = || {
            let value = self.push_error(&second);
            value.is_ok_and(|value| self.is_value_of(value, &first))
        };
        if first.is_failure() && (!second.is_failure() || self.balanced(is_repeat)) {
            return first;
        }
        self.report(&first);
        second
    }

    /// Runs a step in passing an error on. Before Lua 5.4, any allocation can raise the error of
    /// some finalizer: that is reported, so that it does not take the place of the first.
    pub fn retry_after_finalizers<T>(&self, mut step: impl FnMut() -> Result<T>) -> Result<T> {
        const ATTEMPTS: usize = 16;
        for _ in 1..ATTEMPTS {
            match step() {
                Err(error @ (Error::Misuse(_) | Error::Raised(_))) if !is_overflow(&error) => {
                    self.report(&error);
                }
                outcome => return outcome,
            }
        }
        step()
    }
}

/// Apart from memory and finalizers, all that an allocation can fail for is the depth of the stack.
fn is_overflow(error: &Error) -> bool {
    matches!(error, Error::Misuse(message)
        if message.ends_with("stack overflow") || message.starts_with("error in error handling"))
}
