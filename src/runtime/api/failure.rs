//! The user's own error types. The loop knows a failure only by its code, so this finds the code in
//! such an error, and its text for the error hook.

use crate::error::{Cancellation, causes};
use crate::runtime::Task;
use crate::{Error, report_error};
use std::any::Any;
use std::error::Error as StdError;
use std::ops::Deref;

/// An error type that tasks can fail with, in [`try_run`](crate::try_run),
/// [`try_group`](crate::try_group) and the like.
///
/// These are such types already, provided that they convert from [`Error`]:
///
/// - those that implement [`std::error::Error`], such as `io::Error` and what `thiserror` derives;
/// - those that point to one, such as `anyhow::Error` and `Box<dyn Error>`.
///
/// `Kind` only tells the two apart, and the compiler infers it. Generic code asks for
/// `<E: Failure<K>, K>`.
///
/// A value stands for a cancellation if [`Error::find`] finds [`Error::CANCELED`] in it. A type that
/// hides its sources is compared, by `Debug`, with what `Error::CANCELED` converts to.
pub trait Failure<Kind>: From<Error> + 'static {
    /// The error whose text and sources describe this failure.
    fn as_error(&self) -> &(dyn StdError + 'static);
}

/// The kind of a type that is an error itself.
pub enum Direct {}

/// The kind of a type that points to a `dyn Error`.
pub enum Boxed {}

impl<E: StdError + From<Error> + 'static> Failure<Direct> for E {
    fn as_error(&self) -> &(dyn StdError + 'static) {
        self
    }
}

impl<E: Deref<Target: DynError> + From<Error> + 'static> Failure<Boxed> for E {
    fn as_error(&self) -> &(dyn StdError + 'static) {
        (**self).as_dyn()
    }
}

/// `dyn Error`, with any of the usual bounds.
pub trait DynError {
    /// Drops the bounds.
    fn as_dyn(&self) -> &(dyn StdError + 'static);
}

macro_rules! dyn_errors {
    ($($type:ty),*) => {$(
        impl DynError for $type {
            fn as_dyn(&self) -> &(dyn StdError + 'static) {
                self
            }
        }
    )*};
}

dyn_errors!(
    dyn StdError,
    dyn StdError + Send,
    dyn StdError + Send + Sync
);

/// `failure` itself, if its type is the library's own. The compiler knows which it is.
#[inline(always)]
pub(crate) fn as_plain(failure: &impl Any) -> Option<Error> {
    (failure as &dyn Any).downcast_ref().copied()
}

/// The code that `failure` goes by in the loop.
#[inline]
pub(crate) fn code_of<E: Failure<K>, K>(failure: &E) -> Error {
    as_plain(failure).unwrap_or_else(|| {
        let debug = |failure: &E| format!("{:?}", failure.as_error());
        match Error::find(failure.as_error()) {
            Some(code) => code,
            None if debug(failure) == debug(&Error::CANCELED.into()) => Error::CANCELED,
            None => Error::FAILED,
        }
    })
}

/// The text of `error` and of each source that adds to it.
fn full_text(error: &(dyn StdError + 'static)) -> String {
    let mut text = String::new();
    for cause in causes(error).filter(|cause| !cause.is::<Cancellation>()) {
        let part = cause.to_string();
        if !text.contains(&part) {
            text.extend([if text.is_empty() { "" } else { ": " }, &part]);
        }
    }
    text
}

/// A failure of any type, as the loop and the error hook know it.
#[derive(PartialEq)]
pub(crate) struct Summary {
    pub(crate) code: Error,
    /// Empty for an [`Error`], whose code says it all.
    text: String,
}

impl From<Error> for Summary {
    fn from(code: Error) -> Summary {
        let text = String::new();
        Summary { code, text }
    }
}

impl Summary {
    pub(crate) fn of<E: Failure<K>, K>(failure: &E) -> Summary {
        match as_plain(failure) {
            Some(code) => code.into(),
            None => Summary {
                code: code_of(failure),
                text: full_text(failure.as_error()),
            },
        }
    }

    /// Keeps the text for the report of the calling task, which is ending. Returns the code.
    pub(crate) fn note(self) -> Error {
        if !self.text.is_empty() {
            let _ = Task::with_current(|task| task.extras().failure_message.replace(self.text));
        }
        self.code
    }

    /// Hands the failure to the error hook, after the words `lead`.
    #[cold]
    pub(crate) fn report(&self, lead: &str) {
        let Summary { code, text } = self;
        let mut message = format!("{lead}: {code} ({})", code.code());
        if !text.is_empty() {
            message += &format!(": {text:?}");
        }
        report_error(*code, &message);
    }

    /// Reports this failure of `what`, since the caller gets `returned` in its place. A cancellation
    /// is no loss.
    #[cold]
    pub(crate) fn report_superseded(&self, what: &str, returned: &Summary) {
        if self.code != Error::CANCELED && self != returned {
            self.report(&format!("{what} failed too"));
        }
    }
}
