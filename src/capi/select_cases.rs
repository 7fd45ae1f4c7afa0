//! The cases of a `cw_select` whose `item` leads to their handle, since `cw_case` cannot grow.
//!
//! Each is a poll that keeps a count of its handle, and finds `item` anew whenever it is called.

use super::listener::cw_listener;
use super::shared_listener::cw_shared_listener;
use super::signals::cw_signals;
use super::stream::cw_stream;
use super::thread_channel::{cw_thread_chan, parts};
use super::ticker::cw_ticker;
use super::{counted, handle, range, required};
use crate::net::Acceptor;
use crate::pool::Side;
use crate::reactor::{READ, WRITE};
use crate::sync::raw_select::CaseState;
use crate::sync::ticker::TickWait;
use crate::sync::{pending_if_blocked, poll_sleep};
use crate::{Error, Result};
use std::ffi::{c_int, c_void};
use std::rc::Rc;
use std::sync::Arc;
use std::time::Duration;

/// A case that wins once the select has waited for as many nanoseconds as the `int64_t` at `item` says.
pub const CW_CASE_SLEEP: u32 = 6;
/// A case like `cw_ticker_wait`. Its `item` points to a `cw_tick_case`.
pub const CW_CASE_TICK: u32 = 7;
/// A case that wins once `cw_read` has bytes, the end or an error to give. Its `item` is the `cw_stream`,
/// out of which it takes no bytes.
pub const CW_CASE_READABLE: u32 = 8;
/// A case that wins once the `cw_stream` that is its `item` has room for some bytes, or a write would
/// fail. A transport has room once it is flushed and its inner stream, if any, has room.
pub const CW_CASE_WRITABLE: u32 = 9;
/// A case like `cw_listener_accept`. Its `item` points to a `cw_accept_case`.
pub const CW_CASE_ACCEPT: u32 = 10;
/// A case like `cw_signals_wait`. Its `item` points to a `cw_signal_case`.
pub const CW_CASE_SIGNAL: u32 = 11;
/// A case like `cw_thread_chan_send`. Its `item` points to a `cw_thread_chan_case`.
pub const CW_CASE_THREAD_SEND: u32 = 12;
/// A case like `cw_thread_chan_recv`. Its `item` points to a `cw_thread_chan_case`.
pub const CW_CASE_THREAD_RECV: u32 = 13;

/// The arguments of a `CW_CASE_TICK`.
#[repr(C)]
pub struct cw_tick_case {
    /// The ticker to wait for.
    pub ticker: *mut cw_ticker,
    /// If the case wins, how many ticks have fallen.
    pub ticks: u64,
}

/// The arguments of a `CW_CASE_ACCEPT`.
#[repr(C)]
pub struct cw_accept_case {
    /// The listener to accept from, or NULL.
    pub listener: *mut cw_listener,
    /// The one to accept from if `listener` is NULL.
    pub shared: *mut cw_shared_listener,
    /// If the case wins with 0, the connection, which the caller closes.
    pub stream: *mut cw_stream,
}

/// The arguments of a `CW_CASE_SIGNAL`.
#[repr(C)]
pub struct cw_signal_case {
    /// The signals to wait for.
    pub set: *mut cw_signals,
    /// If the case wins, the one that came.
    pub number: c_int,
}

/// The arguments of a `CW_CASE_THREAD_SEND` or a `CW_CASE_THREAD_RECV`.
#[repr(C)]
pub struct cw_thread_chan_case {
    /// The channel to send to or receive from.
    pub chan: *mut cw_thread_chan,
    /// The item to send, or where the item goes if the case wins.
    pub item: *mut c_void,
}

pub(super) unsafe fn state_of(kind: u32, item: *mut c_void) -> Result<CaseState> {
    let item = required(item)?;
    // SAFETY: the module's contract. A poll is given the `item` of the same case.
    unsafe {
        Ok(match kind {
            CW_CASE_SLEEP => {
                let nanoseconds = item.cast::<i64>().read().try_into().unwrap_or(0);
                let poll = poll_sleep(Duration::from_nanos(nanoseconds));
                CaseState::polling(move |context, _| poll(context))
            }
            CW_CASE_TICK => {
                let ticker = Rc::clone(&*handle((*item.cast::<cw_tick_case>()).ticker)?);
                let wait = TickWait::new(&ticker);
                CaseState::polling(move |context, item| {
                    let _kept = &ticker;
                    (wait.poll(context)).map_ok(|it| (*item.cast::<cw_tick_case>()).ticks = it)
                })
            }
            CW_CASE_READABLE | CW_CASE_WRITABLE => {
                let stream = Rc::clone(&*handle(item.cast::<cw_stream>())?);
                let direction = if kind == CW_CASE_READABLE {
                    READ
                } else {
                    WRITE
                };
                CaseState::polling(move |context, _| stream.poll_ready(context, direction))
            }
            CW_CASE_ACCEPT => {
                let case = item.cast::<cw_accept_case>();
                let acceptor = match (*case).listener.is_null() {
                    true => Acceptor::for_shared(&*counted((*case).shared)?)?,
                    false => Rc::clone(&*handle((*case).listener)?),
                };
                CaseState::polling(move |context, item| {
                    acceptor.poll_accept(context).map_ok(|stream| {
                        let stream = Rc::into_raw(stream).cast_mut().cast();
                        (*item.cast::<cw_accept_case>()).stream = stream;
                    })
                })
            }
            CW_CASE_SIGNAL => {
                let signals = Rc::clone(&*handle((*item.cast::<cw_signal_case>()).set)?);
                CaseState::polling(move |context, item| {
                    (signals.poll_wait(context))
                        .map_ok(|it| (*item.cast::<cw_signal_case>()).number = it)
                })
            }
            CW_CASE_THREAD_SEND | CW_CASE_THREAD_RECV => {
                let case = item.cast::<cw_thread_chan_case>();
                let channel = Arc::clone(&*parts((*case).chan, (*case).item)?.0);
                let side = match kind {
                    CW_CASE_THREAD_SEND => Side::Send,
                    _ => Side::Recv,
                };
                let is_preferred = side == Side::Recv && channel.is_rendezvous();
                let mut state = CaseState::polling(move |context, item| {
                    let item = (*item.cast::<cw_thread_chan_case>()).item;
                    let item = range(item.cast::<u8>(), channel.item_size)?;
                    pending_if_blocked(channel.select_step(side, item.cast(), context))
                });
                state.prefer_if(is_preferred);
                state
            }
            _ => return Err(Error::INVAL),
        })
    }
}
