//! `cw.event`: a flag that tasks can wait for.

use super::simple_handle::{self, Action, CoreObject, SimpleHandle};
use crate::call::Wait;
use crate::frame::{Frame, Function};
use crate::handle::Handles;
use crate::state::Result;
use crate::sys;
use std::ffi::c_int;

pub(super) const FUNCTIONS: &[Function] = &[Function::new("event", event)];

type Event = SimpleHandle<sys::cw_event>;

impl CoreObject for sys::cw_event {
    const NAME: &'static str = "event";
    const METHODS: &'static [Function] = &[
        Function::new("clear", |frame| {
            simple_handle::call_action(frame, sys::cw_event_clear)
        }),
        Function::new("is_set", is_set),
        Function::new("set", |frame| {
            simple_handle::call_action(frame, sys::cw_event_set)
        }),
        Function::new("wait", wait),
    ];
    const FREE: Action<Self> = sys::cw_event_destroy;
}

fn event(frame: &Frame) -> Result<c_int> {
    // SAFETY: `out` is valid for writing.
    simple_handle::create(frame, |out| unsafe { sys::cw_event_create(out) })
}

fn is_set(frame: &Frame) -> Result<c_int> {
    // SAFETY: the event is open.
    let status = frame
        .handle::<Event>(1)?
        .0
        .with(|raw| unsafe { sys::cw_event_is_set(raw) });
    frame.push_results(frame.check(status)? == 1)
}

fn wait(frame: &Frame) -> Result<c_int> {
    let event = frame.handle::<Event>(1)?;
    frame.wait(|| event.apply(sys::cw_event_wait))?;
    frame.push_results(true)
}
