//! `cw.signals`: waiting for the operating system's signals.

use super::simple_handle::{self, Action, CoreObject, SimpleHandle};
use crate::call::{Wait, with_descriptors};
use crate::frame::{Frame, Function};
use crate::handle::Handles;
use crate::state::Result;
use crate::sys;
use std::ffi::c_int;

pub(super) const FUNCTIONS: &[Function] = &[Function::new("signals", signals)];

impl CoreObject for sys::cw_signals {
    const NAME: &'static str = "signal set";
    const HOLDS_DESCRIPTOR: bool = true;
    const METHODS: &'static [Function] = &[
        Function::new("shutdown", |frame| {
            simple_handle::call_action(frame, sys::cw_signals_shutdown)
        }),
        Function::new("wait", wait),
    ];
    const FREE: Action<Self> = sys::cw_signals_close;
}

pub(super) fn number(frame: &Frame, index: c_int) -> Result<c_int> {
    Ok(frame.integer(index, 0..=c_int::MAX.into())? as c_int)
}

fn signals(frame: &Frame) -> Result<c_int> {
    number(frame, 1)?;
    let numbers: Vec<_> = frame
        .arguments_from(1)
        .map(|index| number(frame, index))
        .collect::<Result<_>>()?;
    let signals = SimpleHandle::<sys::cw_signals>::new();
    // SAFETY: `out` is valid for writing, and the numbers outlive the call.
    let open = || unsafe { sys::cw_signals_open(signals.0.out(), numbers.as_ptr(), numbers.len()) };
    with_descriptors(frame, || match open() {
        sys::CW_EINVAL => Err(frame.misuse(format_args!(
            "one of the signals cannot be caught: {numbers:?}"
        ))),
        status => frame.check(status),
    })?;
    frame.return_handle(signals)
}

fn wait(frame: &Frame) -> Result<c_int> {
    let (signals, mut number) = (frame.handle::<SimpleHandle<sys::cw_signals>>(1)?, 0);
    frame.wait(|| {
        signals
            .0
            // SAFETY: the handle is open, and `number` outlives the wait.
            .with(|raw| unsafe { sys::cw_signals_wait(raw, &mut number) })
    })?;
    frame.push_results(i64::from(number))
}
