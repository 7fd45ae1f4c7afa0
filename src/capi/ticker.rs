//! `cw_ticker`.

use super::owned::Owned;
use super::{Handle, boundary, create, handle, put, release};
use crate::owner::Owner;
use crate::sync::ticker::{NAME, TickWait};
use crate::{Ticker, lowlevel};
use std::ffi::c_int;
use std::rc::Rc;
use std::time::Duration;

/// A periodic timer that does not drift.
pub struct cw_ticker;

impl Handle for cw_ticker {
    type Object = Owned<Ticker>;

    fn owner(object: &Self::Object) -> Owner {
        object.owner
    }
}

/// Makes a ticker whose ticks fall at whole multiples of `period` nanoseconds from now. The period must
/// be positive. It needs no loop yet.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn cw_ticker_create(ticker: *mut *mut cw_ticker, period: i64) -> c_int {
    let period = Duration::from_nanos(period.try_into().unwrap_or(0));
    // SAFETY: the module's contract.
    boundary(|| unsafe { create(ticker, || Ticker::new(period).map(Owned::new)) })
}

/// Waits for the next tick, and stores in `ticks` how many have fallen since the last wait: more than
/// one if some were missed. Each tick goes to one waiter.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn cw_ticker_wait(ticker: *mut cw_ticker, ticks: *mut u64) -> c_int {
    // SAFETY: the module's contract.
    boundary(|| unsafe {
        let ticker = handle(ticker)?;
        let state = || (TickWait::new(&ticker), Rc::clone(&ticker));
        lowlevel::wait_with(NAME, state, |(wait, _), context| wait.poll(context))
            .map(|count| put(ticks, count))
    })
}

/// Frees the ticker. Tasks that wait on it get `CW_ECLOSED`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn cw_ticker_destroy(ticker: *mut cw_ticker) -> c_int {
    // SAFETY: the module's contract.
    boundary(|| unsafe { release(ticker) }.map(|ticker| ticker.close()))
}
