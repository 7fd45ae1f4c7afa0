//! The bridge's error type: the ways in which a function ends without results. Also the error hook.

use super::quota::Charge;
use super::registry::Anchor;
use crate::sys;
use std::ffi::{CStr, c_int};
use std::rc::Rc;

pub(crate) type Result<T> = std::result::Result<T, Error>;

#[derive(Clone)]
pub(crate) enum Error {
    /// Returned to Lua as `nil, message, code`. The text, if any, says what the failure concerns.
    Failed(c_int, Option<String>),
    /// Raised as a string, behind the caller's position.
    Misuse(String),
    /// An error of Lua's on its way through Rust, raised again unchanged.
    Raised(Rc<Raised>),
    /// Raised as `cw.CANCELLED`.
    Cancelled,
    /// Raised as Lua's memory error.
    NoMemory,
    /// `lua_close` was called: no Lua code may run again.
    Closed,
}

pub(crate) struct Raised {
    pub value: Anchor,
    /// The start of the value if it is a string, for a report after the state is closed.
    pub text: Option<Vec<u8>>,
    /// Empty if none could be taken.
    pub traceback: Vec<u8>,
    /// The thread whose calls the traceback ends with. It is only compared.
    pub thread: *mut sys::lua_State,
    /// For the text and the traceback.
    pub _memory: Charge,
}

impl Error {
    /// Names the address, path or the like that a failure concerns, as `io.open` does.
    pub fn about(self, subject: impl std::fmt::Display) -> Error {
        match self {
            Error::Failed(code, _) => Error::Failed(code, Some(subject.to_string())),
            other => other,
        }
    }

    /// Says which field or item of an argument was misused.
    pub fn at(self, place: impl std::fmt::Display) -> Error {
        match self {
            Error::Misuse(message) => Error::Misuse(format!("{message} at {place}")),
            other => other,
        }
    }

    /// False for a cancellation and a closed state, which stop code without being its fault.
    pub fn is_failure(&self) -> bool {
        self.code() == sys::CW_ELUA
    }

    /// The code that a task or an await ends with.
    pub fn code(&self) -> c_int {
        match self {
            Error::Cancelled => sys::CW_ECANCELED,
            Error::Closed => sys::CW_ECLOSED,
            _ => sys::CW_ELUA,
        }
    }
}

/// The core's words for `code`, after the subject if there is one.
pub(crate) fn explain(code: c_int, subject: Option<&str>) -> String {
    // SAFETY: cw_strerror returns a NUL-terminated string for any code.
    let text = unsafe { CStr::from_ptr(sys::cw_strerror(code)) }.to_string_lossy();
    match subject {
        Some(subject) => format!("{subject}: {text}"),
        None => text.into_owned(),
    }
}

/// The most of a message that the error hook gets.
pub(crate) const MAX_REPORT: usize = 16_384;

/// Hands the text of a Lua error to the error hook.
pub(crate) fn report(text: Vec<u8>) {
    report_code(sys::CW_ELUA, text);
}

/// Hands any failure to the error hook.
pub(crate) fn report_code(code: c_int, mut text: Vec<u8>) {
    text.retain(|&byte| byte != 0);
    text.push(0);
    // SAFETY: the text ends in a NUL.
    unsafe { sys::cw_error_report(code, text.as_ptr().cast()) };
}
