//! `cw_select`.

use super::channel::{cw_chan, place};
use super::future::{cw_future, shared};
use super::wait::{cw_poll_fn, polled, waiter_of};
use super::{boundary, handle, only_flag, put, range};
use crate::fallible;
use crate::lowlevel::Context;
use crate::sync::raw_select::{CaseState, Cases, Outcome, select};
use crate::{Error, Result, Sides};
use std::cell::Cell;
use std::ffi::{c_int, c_void};

/// A case that is passed over.
pub const CW_CASE_NONE: u32 = 0;
/// A case like `cw_chan_send(chan, item)`.
pub const CW_CASE_SEND: u32 = 1;
/// A case like `cw_chan_recv(chan, item)`.
pub const CW_CASE_RECV: u32 = 2;
/// A case like `cw_fd_wait(fd, events, item)`.
pub const CW_CASE_FD: u32 = 3;
/// A case like `cw_future_wait(future, item)`.
pub const CW_CASE_FUTURE: u32 = 4;
/// A case like `cw_wait`. Its `item` points to a `cw_wait_case`.
pub const CW_CASE_WAIT: u32 = 5;

/// Of the cases that are ready at once, the select takes the first. Without it each has a chance.
pub const CW_IN_ORDER: u32 = 4;

/// One case of a `cw_select`. Only the fields that its kind names are read.
#[repr(C)]
pub struct cw_case {
    /// One of the `CW_CASE_` constants.
    pub kind: u32,
    /// The channel to send to or receive from.
    pub chan: *mut cw_chan,
    /// The item to send, where the result goes if this case wins, or what its kind says.
    pub item: *mut c_void,
    /// The future to wait for.
    pub future: *mut cw_future,
    /// The descriptor to wait for.
    pub fd: c_int,
    /// `CW_READ`, `CW_WRITE` or both.
    pub events: u32,
}

/// The wait of a `CW_CASE_WAIT`. It wins when its poll returns something other than `CW_PENDING`.
#[repr(C)]
pub struct cw_wait_case {
    /// Called as by `cw_wait`.
    pub poll: cw_poll_fn,
    /// The poll's argument.
    pub arg: *mut c_void,
}

/// Polls a `CW_CASE_WAIT`, or without a `context` only checks that the case is one.
unsafe fn poll(case: &cw_case, context: Option<&Context<'_>>) -> Result<c_int> {
    let item = (case.kind == CW_CASE_WAIT).then_some(case.item);
    // SAFETY: the module's contract; the caller vouches for the function and its argument.
    unsafe {
        let wait = item.and_then(|item| item.cast::<cw_wait_case>().as_ref());
        let (poll, arg) =
            (wait.and_then(|wait| Some((wait.poll?, wait.arg)))).ok_or(Error::INVAL)?;
        Ok(context.map_or(0, |context| poll(arg, waiter_of(context))))
    }
}

unsafe fn state_of(case: &cw_case) -> Result<CaseState> {
    // SAFETY: the module's contract.
    let chan =
        || unsafe { handle(case.chan) }.and_then(|chan| place(&chan, case.item).map(|_| chan));
    Ok(match case.kind {
        CW_CASE_NONE => CaseState::idle(),
        CW_CASE_SEND => CaseState::send(&*chan()?),
        CW_CASE_RECV => CaseState::recv(&*chan()?),
        CW_CASE_FD => CaseState::fd(case.fd.into(), Sides::from_bits(case.events)?),
        // SAFETY: the module's contract.
        CW_CASE_FUTURE => CaseState::future(&*unsafe { shared(case.future) }?),
        // SAFETY: the module's contract.
        CW_CASE_WAIT => unsafe { poll(case, None) }.map(|_| CaseState::custom())?,
        // SAFETY: the module's contract.
        kind => unsafe { super::select_cases::state_of(kind, case.item) }?,
    })
}

unsafe fn run(
    cases: *const cw_case,
    count: usize,
    flags: u32,
    index: *mut usize,
    may_wait: bool,
) -> Result<c_int> {
    // SAFETY: the module's contract. No reference to the cases is kept across the wait.
    unsafe {
        put(index, count);
        let in_order = only_flag(flags, CW_IN_ORDER)?;
        let states = (*range(cases.cast_mut(), count)?)
            .iter()
            .map(|case| state_of(case));
        let item = |index: usize| (*cases.add(index)).item.cast::<u8>();
        let status = Cell::new(0);
        let source = Cases {
            item: &item,
            poll: &|index, context| {
                polled(poll(&*cases.add(index), Some(context))?).map_ok(|ready| status.set(ready))
            },
            in_order,
        };
        let (winner, outcome) = select(fallible::collect_results(states)?, &source, may_wait)?;
        put(index, winner);
        match outcome? {
            Outcome::Done => {}
            Outcome::Ready(sides) => put(item(winner).cast(), sides.0),
            Outcome::Value(value) => put(item(winner).cast(), value.pointer),
        }
        Ok(status.get())
    }
}

/// Waits until one case can take effect, and lets that one alone. Stores its position in `index`, and
/// returns what its own call would: so a closed channel wins, with `CW_ECLOSED`.
///
/// If no case won, as when the wait is cancelled, `index` is `count` and nothing was sent or taken. With
/// no cases it waits until it is cancelled. `flags` is 0 or `CW_IN_ORDER`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn cw_select(
    cases: *const cw_case,
    count: usize,
    flags: u32,
    index: *mut usize,
) -> c_int {
    // SAFETY: the module's contract.
    boundary(|| unsafe { run(cases, count, flags, index, true) })
}

/// Like `cw_select`, but returns `CW_EWOULDBLOCK` rather than wait. It needs no task.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn cw_try_select(
    cases: *const cw_case,
    count: usize,
    flags: u32,
    index: *mut usize,
) -> c_int {
    // SAFETY: the module's contract.
    boundary(|| unsafe { run(cases, count, flags, index, false) })
}
