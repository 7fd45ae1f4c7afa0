//! `cw_wait`, and the `cw_waiter` that its poll is given.

use super::argument::Argument;
use super::offload::cw_release_fn;
use super::wait_queue::cw_wait_queue;
use super::waker::cw_waker;
use super::{boundary, c_string, handle, required};
use crate::lowlevel::{self, Context};
use crate::{Error, Result, Sides};
use std::ffi::{c_char, c_int, c_void};
use std::sync::Arc;
use std::task::Poll;
use std::time::Duration;

/// One poll of a wait. It is valid only during that call.
pub struct cw_waiter;

/// The poll of a wait of your own. It never blocks. It returns the wait's result, or tells `waiter` what
/// should have it called again and returns `CW_PENDING`.
///
/// Each call says anew what it waits for, as many things as it likes. It runs outside any task, so it
/// cannot wait, and it may be called when nothing has changed.
pub type cw_poll_fn =
    Option<unsafe extern "C" fn(arg: *mut c_void, waiter: *mut cw_waiter) -> c_int>;

pub(super) fn waiter_of(context: &Context<'_>) -> *mut cw_waiter {
    std::ptr::from_ref(context).cast_mut().cast()
}

pub(super) unsafe fn context_of<'a>(waiter: *mut cw_waiter) -> Result<&'a Context<'a>> {
    // SAFETY: a waiter comes from `waiter_of`, and is used only during its poll.
    Ok(unsafe { &*required(waiter)?.cast() })
}

/// What a C poll's `status` means.
pub(super) fn polled(status: c_int) -> Poll<Result<c_int>> {
    match status {
        _ if status == Error::PENDING.code() => Poll::Pending,
        _ => Poll::Ready(Error::from_code(status).map_or(Ok(status), Err)),
    }
}

/// A failure also fails the wait, so that a poll which ignores it cannot hang.
unsafe fn register(waiter: *mut cw_waiter, call: impl FnOnce(&Context<'_>) -> Result<()>) -> c_int {
    boundary(|| {
        // SAFETY: the module's contract.
        let context = unsafe { context_of(waiter) }?;
        call(context).inspect_err(|&error| context.fail(error))?;
        Ok(Error::PENDING.code())
    })
}

/// A wait of your own, for every kind of task: calls `poll(arg, waiter)` until it returns something other
/// than `CW_PENDING`, and returns that. `arg` must stay valid until then. Reports call the wait `name`,
/// cut to 31 bytes.
///
/// A wait that is cancelled returns `CW_ECANCELED` with no further poll. So that it has had no effect,
/// take things only in the poll that ends the wait.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn cw_wait(name: *const c_char, poll: cw_poll_fn, arg: *mut c_void) -> c_int {
    // SAFETY: the module's contract; the caller vouches for the function and its argument.
    boundary(|| unsafe {
        let (name, poll) = (c_string(name)?.to_string_lossy(), poll.ok_or(Error::INVAL)?);
        lowlevel::wait(&name, |context| polled(poll(arg, waiter_of(context))))
    })
}

/// Makes the state of a `cw_wait_with`. It runs outside any task.
pub type cw_begin_fn = Option<unsafe extern "C" fn(arg: *mut c_void) -> *mut c_void>;

/// Like a `cw_poll_fn`, with the wait's state.
pub type cw_state_poll_fn = Option<
    unsafe extern "C" fn(state: *mut c_void, arg: *mut c_void, waiter: *mut cw_waiter) -> c_int,
>;

/// Like `cw_wait`, with a state that lasts as long as the wait. `begin(arg)` makes it before any other task
/// can run, and `release`, unless NULL, gets it when the wait ends, however it ends.
///
/// A protothread repeats the call at each step, with a new `arg`, and may abandon it. So a wait that keeps
/// progress, or a count of an object that others may destroy, keeps it here.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn cw_wait_with(
    name: *const c_char,
    begin: cw_begin_fn,
    poll: cw_state_poll_fn,
    release: cw_release_fn,
    arg: *mut c_void,
) -> c_int {
    // SAFETY: the module's contract; the caller vouches for the functions and their argument.
    boundary(|| unsafe {
        let name = c_string(name)?.to_string_lossy();
        let (begin, poll) = begin.zip(poll).ok_or(Error::INVAL)?;
        lowlevel::wait_with(
            &name,
            || Argument::new(begin(arg), release),
            |state, context| polled(poll(state.get(), arg, waiter_of(context))),
        )
    })
}

/// Waits to be woken by `queue`, in the place that the last poll had if it was not woken. Returns
/// `CW_PENDING`, for the poll to return.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn cw_waiter_enqueue(
    waiter: *mut cw_waiter,
    queue: *mut cw_wait_queue,
) -> c_int {
    // SAFETY: the module's contract.
    unsafe {
        register(waiter, |context| {
            handle(queue).map(|queue| context.enqueue(&queue))
        })
    }
}

/// Returns 1 if `queue` has woken this wait since its last poll, and otherwise 0.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn cw_waiter_woken_by(
    waiter: *mut cw_waiter,
    queue: *mut cw_wait_queue,
) -> c_int {
    // SAFETY: the module's contract.
    boundary(|| unsafe { Ok(c_int::from(context_of(waiter)?.woken_by(&*handle(queue)?))) })
}

/// Waits until `cw_now` has reached `time`. Returns `CW_PENDING`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn cw_waiter_wake_at(waiter: *mut cw_waiter, time: i64) -> c_int {
    let time = Duration::from_nanos(time.try_into().unwrap_or(0));
    // SAFETY: the module's contract.
    unsafe {
        register(waiter, |context| {
            context.wake_at(time);
            Ok(())
        })
    }
}

/// Waits until a read or a write on `fd` would not block, or would fail. `events` is `CW_READ`,
/// `CW_WRITE` or both. Returns `CW_PENDING`. If the descriptor cannot be watched, the wait fails.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn cw_waiter_watch(waiter: *mut cw_waiter, fd: c_int, events: u32) -> c_int {
    // SAFETY: the module's contract.
    unsafe {
        register(waiter, |context| {
            Sides::from_bits(events).map(|sides| context.watch_source(fd.into(), sides))
        })
    }
}

/// Makes a waker with which any thread can have this wait polled again, after this poll and after every
/// later one. Returns `CW_PENDING`. While a waker is kept, the wait is no deadlock.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn cw_waiter_waker(
    waiter: *mut cw_waiter,
    waker: *mut *mut cw_waker,
) -> c_int {
    // SAFETY: the module's contract.
    unsafe {
        register(waiter, |context| {
            let flag = || Arc::into_raw(context.wake_flag()).cast_mut().cast();
            required(waker).map(|out| out.write(flag()))
        })
    }
}
