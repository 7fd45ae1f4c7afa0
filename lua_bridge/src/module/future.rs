//! `cw.future`: a future of Lua values, and the promise that completes it.

use super::outcome::Outcome;
use crate::call::traceback;
use crate::frame::{Frame, Function};
use crate::handle::{Handle, Handles};
use crate::state::Result;
use std::cell::Cell;
use std::ffi::c_int;
use std::rc::Rc;

pub(super) const FUNCTIONS: &[Function] = &[Function::new("future", future)];

pub(super) struct Future(pub Rc<Outcome>);

impl Handle for Future {
    const NAME: &'static str = "future";
    const METHODS: &'static [Function] = &[
        Function::new("try_wait", |frame| {
            frame.handle::<Future>(1)?.0.receive(frame, false)
        }),
        Function::new("wait", |frame| {
            frame.handle::<Future>(1)?.0.receive(frame, true)
        }),
    ];

    fn close(&self) {
        self.0.discard();
    }

    fn is_closed(&self) -> bool {
        self.0.is_discarded()
    }
}

struct Promise {
    outcome: Rc<Outcome>,
    used: Cell<bool>,
}

impl Handle for Promise {
    const NAME: &'static str = "promise";
    const METHODS: &'static [Function] = &[
        Function::new("complete", complete),
        Function::new("fail", fail),
    ];

    fn close(&self) {
        self.used.set(true);
        self.outcome.end_waits();
    }

    fn is_closed(&self) -> bool {
        self.used.get()
    }
}

fn future(frame: &Frame) -> Result<c_int> {
    let outcome = Outcome::new(frame)?;
    frame.push_handle::<Future>(Future(outcome.clone()))?;
    frame.push_handle::<Promise>(Promise {
        outcome,
        used: Cell::new(false),
    })?;
    Ok(2)
}

fn complete(frame: &Frame) -> Result<c_int> {
    let values = frame
        .arguments_from(2)
        .map(|index| frame.anchor(index))
        .collect::<Result<_>>()?;
    fulfil(frame)?.outcome.settle(frame, Ok(values));
    frame.push_results(true)
}

fn fail(frame: &Frame) -> Result<c_int> {
    frame.handle::<Promise>(1)?;
    frame.required(2)?;
    let error = frame.raised(2, frame.balanced(|| traceback::of(frame, 2))?);
    fulfil(frame)?.outcome.settle(frame, Err(error));
    frame.push_results(true)
}

/// Uses the promise up. It comes last, since a finalizer may use it during any allocation.
fn fulfil(frame: &Frame) -> Result<Rc<Promise>> {
    frame
        .handle::<Promise>(1)
        .inspect(|promise| promise.used.set(true))
}
