//! How a Rust coroutine's end reaches its owner: as a value, an error, a panic, or a report.

use super::Step;
use super::value::unpack;
use crate::arch::Word;
use crate::coro::raw::{ABANDONED, Coro, Status};
use crate::{Error, Result};
use std::any::Any;
use std::{panic, thread};

/// The payload that unwinds a coroutine which was dropped or thrown into.
pub(super) struct Unwind(pub(super) Error);

/// The result of a coroutine that did not yield. A panic goes on from here.
///
/// # Safety
/// The arguments come straight from a resume of a coroutine that returns `R`.
#[cold]
pub(super) unsafe fn conclude<R>(word: Word, status: i32) -> Result<R> {
    if status == ABANDONED {
        return Err(Error::CANCELED);
    }
    // SAFETY: `enter` packed this type, and its stack is intact.
    match unsafe { unpack::<thread::Result<R>>(word) } {
        Ok(value) => Error::from_code(status).map_or(Ok(value), Err),
        Err(payload) => match payload.downcast::<Unwind>() {
            Ok(unwind) => Err(unwind.0),
            Err(payload) => panic::resume_unwind(payload),
        },
    }
}

/// An iterator's next item. `resume` is called only if the coroutine is resumable.
#[inline(always)]
pub(super) fn next_item<Y>(coro: &Coro, resume: impl FnOnce() -> Result<Step<Y, ()>>) -> Option<Y> {
    if coro.check_resumable().is_err() {
        check_finished(coro);
        return None;
    }
    match resume() {
        Ok(Step::Yielded(value)) => Some(value),
        Ok(Step::Done(())) => None,
        Err(error) => fail_iteration(error),
    }
}

/// An iterator cannot return an error, and must not pass one off as its end.
#[cold]
fn fail_iteration(error: Error) -> ! {
    panic!("a coroutine did not run to its end: {error}")
}

#[cold]
fn check_finished(coro: &Coro) {
    if coro.abandoned.get() {
        // That happens while thread-locals are destroyed, where a panic would abort the process.
        report(Error::CANCELED, "a coroutine was abandoned before its end");
    } else if coro.status() != Status::Finished {
        fail_iteration(Error::STATE);
    }
}

/// For a panic in a coroutine that is dropped while its owner is panicking too.
#[cold]
pub(super) fn report_second_panic(payload: Box<dyn Any + Send>) {
    let text = (payload.downcast_ref::<&str>().copied())
        .or_else(|| payload.downcast_ref::<String>().map(String::as_str))
        .unwrap_or("(no message)");
    let message = format!("a coroutine panicked while it was dropped: {text}");
    report(Error::PANIC, &message);
}

/// Hands on a failure that no caller can receive.
fn report(error: Error, message: &str) {
    #[cfg(feature = "runtime")]
    crate::report_error(error, message);
    #[cfg(not(feature = "runtime"))]
    crate::sys::fault::print(format!("coweave: {message} ({error})\n").as_bytes());
}
