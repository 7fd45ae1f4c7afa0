//! What locks, semaphores and resource pools share: three ways to acquire one, and the guard.

use crate::call::{Invoke, Wait};
use crate::frame::{Frame, Function, Push};
use crate::handle::{Handle, Handles};
use crate::state::Result;
use crate::sys;
use std::cell::Cell;
use std::ffi::c_int;
use std::rc::Rc;

pub(super) trait Lock: Handle {
    /// Identifies what is acquired: a pool's item, a kind of access, or nothing.
    type Token: Copy + Default;

    /// Whether only the task that acquired it may release it.
    const HAS_HOLDER: bool = true;

    /// Returns the core's status.
    fn acquire(&self, may_wait: bool, token: &mut Self::Token) -> c_int;

    fn release(&self, token: Self::Token) -> c_int;

    /// What the holder gets to use, if anything.
    fn item(&self, token: Self::Token) -> impl Push;
}

/// Releases the lock when it is closed.
struct Guard<T: Lock> {
    lock: Rc<T>,
    token: Cell<Option<T::Token>>,
    holder: u64,
}

impl<T: Lock> Handle for Guard<T> {
    const NAME: &'static str = "guard";
    const METHODS: &'static [Function] = &[];

    fn close(&self) {
        // A refusal means that the script has released it by hand, or has closed the lock.
        self.token.take().map(|token| self.lock.release(token));
    }

    fn before_close(&self, frame: &Frame) -> Result<()> {
        if T::HAS_HOLDER && !self.is_closed() && ![0, self.holder].contains(&sys::task_id()) {
            return Err(frame.misuse(format_args!("another task took the {}", T::NAME)));
        }
        Ok(())
    }

    /// A script that unlocks by hand drops its guard at once.
    fn on_collect(&self) {}

    fn is_closed(&self) -> bool {
        self.token.get().is_none()
    }
}

fn take<T: Lock>(frame: &Frame, lock: &T, may_wait: bool, mut token: T::Token) -> Result<T::Token> {
    let mut status = 0;
    let take = || {
        status = lock.acquire(may_wait, &mut token);
        status
    };
    let taken = frame.wait_if(may_wait, take);
    if status == sys::CW_ESTATE {
        return Err(frame.misuse(format_args!("this task holds the {} already", T::NAME)));
    }
    taken.and(Ok(token))
}

/// A method that returns the item, if any, and then a guard.
pub(super) fn acquire<T: Lock>(frame: &Frame, may_wait: bool) -> Result<c_int> {
    acquire_as::<T>(frame, may_wait, T::Token::default())
}

/// Like `acquire`, for a lock whose token says how to take it.
pub(super) fn acquire_as<T: Lock>(frame: &Frame, may_wait: bool, token: T::Token) -> Result<c_int> {
    let lock = frame.handle::<T>(1)?;
    let token = take(frame, &*lock, may_wait, token)?;
    let guard = Rc::new(Guard {
        lock: lock.clone(),
        token: Cell::new(Some(token)),
        holder: sys::task_id(),
    });
    frame
        .push_results(lock.item(token))
        .and_then(|count| {
            frame
                .push_handle::<Guard<T>>(guard.clone())
                .and(Ok(count + 1))
        })
        .inspect_err(|_| guard.close())
}

/// The method `with`, which holds the lock around a function.
pub(super) fn with<T: Lock>(frame: &Frame) -> Result<c_int> {
    with_as::<T>(frame, T::Token::default())
}

/// Like `with`, for a lock whose token says how to take it.
pub(super) fn with_as<T: Lock>(frame: &Frame, token: T::Token) -> Result<c_int> {
    let lock = frame.handle::<T>(1)?;
    frame.callable(2)?;
    let token = take(frame, &*lock, true, token)?;
    let outcome = frame.call(2, (lock.item(token), frame.arguments_from(3)));
    lock.release(token);
    outcome
}

/// Stands for no value at all.
pub(super) struct Nothing;

impl Push for Nothing {
    fn push(self, _: &Frame) -> Result<()> {
        Ok(())
    }
}
