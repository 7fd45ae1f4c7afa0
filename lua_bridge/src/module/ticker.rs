//! `cw.ticker`: a periodic timer.

use super::simple_handle::{self, Action, CoreObject, SimpleHandle};
use crate::call::Wait;
use crate::frame::{Frame, Function};
use crate::handle::Handles;
use crate::state::Result;
use crate::sys;
use std::ffi::c_int;

pub(super) const FUNCTIONS: &[Function] = &[Function::new("ticker", ticker)];

impl CoreObject for sys::cw_ticker {
    const NAME: &'static str = "ticker";
    const METHODS: &'static [Function] = &[Function::new("wait", wait)];
    const FREE: Action<Self> = sys::cw_ticker_destroy;
}

fn ticker(frame: &Frame) -> Result<c_int> {
    let period = frame.duration(1)?;
    if period <= 0 {
        return Err(frame.bad_argument(1, "the period must be positive"));
    }
    // SAFETY: `out` is valid for writing.
    simple_handle::create(frame, |out| unsafe { sys::cw_ticker_create(out, period) })
}

fn wait(frame: &Frame) -> Result<c_int> {
    let ticker = frame.handle::<SimpleHandle<sys::cw_ticker>>(1)?;
    let mut ticks = 0;
    frame.wait(|| {
        ticker
            .0
            // SAFETY: the ticker is open, and `ticks` outlives the wait.
            .with(|raw| unsafe { sys::cw_ticker_wait(raw, &mut ticks) })
    })?;
    frame.push_results(ticks as i64)
}
