//! Errors, as a Rust host sees them.

use super::value::Value;
use crate::frame::Frame;
use crate::state::error::{self, Error as Inner};
use crate::sys;
use std::cell::Cell;
use std::fmt;
use std::rc::Rc;

/// The result of anything that runs Lua.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Why Lua code, or a callback, did not return results.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub enum Error {
    /// A Lua error.
    Lua(Raised),
    /// A wait failed. This is how cancellation arrives.
    Wait(coweave::Error),
    /// The state was closed.
    Closed,
}

/// A Lua error: any value, and where it was raised.
#[derive(Clone)]
pub struct Raised {
    value: Value,
    report: String,
    /// Lets a callback pass the error on with its first traceback.
    original: Option<Inner>,
    /// Whether the program has looked at this error, or at a clone of it.
    seen: Rc<Cell<bool>>,
}

impl Raised {
    /// The value given to `error`.
    pub fn value(&self) -> &Value {
        self.seen.set(true);
        &self.value
    }

    /// For an error whose value and message go no further.
    pub(super) fn report_unless_seen(&self) {
        if !self.seen.replace(true) {
            error::report(self.report.clone().into());
        }
    }
}

impl Error {
    /// An error for a callback to raise: a message, a table or any other value.
    pub fn new(value: impl Into<Value>) -> Error {
        let value = value.into();
        let report = value
            .as_str()
            .map_or_else(|| format!("{value:?}"), String::from);
        Error::Lua(Raised {
            value,
            report,
            original: None,
            seen: Rc::default(),
        })
    }

    /// Whether a scope around the call was cancelled.
    pub fn is_cancelled(&self) -> bool {
        matches!(self, Error::Wait(error) if error.code() == sys::CW_ECANCELED)
    }

    pub(super) fn from_lua(frame: &Frame, error: Inner) -> Error {
        match error.code() {
            sys::CW_ECLOSED => Error::Closed,
            sys::CW_ELUA => Error::Lua(Raised {
                value: frame
                    .balanced(|| Value::at(frame, frame.push_error(&error)?))
                    .unwrap_or_default(),
                report: String::from_utf8_lossy(&frame.error_text(&error)).into(),
                original: Some(error),
                seen: Rc::default(),
            }),
            _ => Error::Wait(coweave::Error::CANCELED),
        }
    }

    pub(super) fn into_lua(self, frame: &Frame) -> Inner {
        match self {
            Error::Lua(Raised {
                original: Some(Inner::Raised(raised)),
                report,
                ..
            }) => {
                if raised.value.is_in(&frame.state().registry) {
                    Inner::Raised(raised)
                } else {
                    Inner::Misuse(report)
                }
            }
            Error::Lua(raised) => frame
                .push(&raised.value)
                .map_or_else(|error| error, |index| frame.raised(index, Vec::new())),
            Error::Wait(error) => frame.check(error.code()).err().unwrap_or(Inner::Closed),
            Error::Closed => Inner::Failed(sys::CW_ECLOSED, None),
        }
    }
}

impl From<coweave::Error> for Error {
    fn from(error: coweave::Error) -> Error {
        Error::Wait(error)
    }
}

/// For `?` in a task. A Lua error becomes a bare code, so its message goes to the error hook, unless
/// the program has already printed it or taken its value.
impl From<Error> for coweave::Error {
    fn from(error: Error) -> coweave::Error {
        match error {
            Error::Lua(raised) => {
                raised.report_unless_seen();
                coweave::Error::LUA
            }
            Error::Wait(error) => error,
            Error::Closed => coweave::Error::CLOSED,
        }
    }
}

/// The message, and the traceback if there is one.
impl fmt::Display for Raised {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        self.seen.set(true);
        out.write_str(&self.report)
    }
}

impl fmt::Debug for Raised {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        fmt::Display::fmt(self, out)
    }
}

impl fmt::Display for Error {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Error::Lua(raised) => raised.fmt(out),
            Error::Wait(error) => error.fmt(out),
            Error::Closed => out.write_str("the Lua state is closed"),
        }
    }
}

impl std::error::Error for Error {}
