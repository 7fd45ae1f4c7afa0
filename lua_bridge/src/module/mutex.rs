//! `cw.mutex` and `cw.condition`.

use super::lock::{self, Lock, Nothing};
use super::simple_handle::{self, Action, CoreObject, SimpleHandle};
use crate::call::Wait;
use crate::frame::{Frame, Function, Push};
use crate::handle::Handles;
use crate::state::Result;
use crate::sys;
use std::ffi::c_int;

pub(super) const FUNCTIONS: &[Function] = &[
    Function::new("condition", condition),
    Function::new("mutex", mutex),
];

type Mutex = SimpleHandle<sys::cw_mutex>;

const NOT_HELD: &str = "this task does not hold the mutex";

impl CoreObject for sys::cw_mutex {
    const NAME: &'static str = "mutex";
    const METHODS: &'static [Function] = &[
        Function::new("lock", |frame| lock::acquire::<Mutex>(frame, true)),
        Function::new("try_lock", |frame| lock::acquire::<Mutex>(frame, false)),
        Function::new("unlock", unlock),
        Function::new("with", lock::with::<Mutex>),
    ];
    const FREE: Action<Self> = sys::cw_mutex_destroy;
}

impl Lock for Mutex {
    type Token = ();

    fn acquire(&self, may_wait: bool, (): &mut ()) -> c_int {
        self.apply(if may_wait {
            sys::cw_mutex_lock
        } else {
            sys::cw_mutex_try_lock
        })
    }

    fn release(&self, (): ()) -> c_int {
        self.apply(sys::cw_mutex_unlock)
    }

    fn item(&self, (): ()) -> impl Push {
        Nothing
    }
}

impl CoreObject for sys::cw_condition {
    const NAME: &'static str = "condition";
    const METHODS: &'static [Function] = &[
        Function::new("broadcast", |frame| {
            simple_handle::call_action(frame, sys::cw_condition_broadcast)
        }),
        Function::new("signal", |frame| {
            simple_handle::call_action(frame, sys::cw_condition_signal)
        }),
        Function::new("wait", wait),
    ];
    const FREE: Action<Self> = sys::cw_condition_destroy;
}

fn mutex(frame: &Frame) -> Result<c_int> {
    // SAFETY: `out` is valid for writing.
    simple_handle::create(frame, |out| unsafe { sys::cw_mutex_create(out) })
}

fn unlock(frame: &Frame) -> Result<c_int> {
    match frame.handle::<Mutex>(1)?.release(()) {
        sys::CW_ESTATE => Err(frame.misuse(NOT_HELD)),
        status => frame.check(status).and_then(|_| frame.push_results(true)),
    }
}

fn condition(frame: &Frame) -> Result<c_int> {
    // SAFETY: `out` is valid for writing.
    simple_handle::create(frame, |out| unsafe { sys::cw_condition_create(out) })
}

fn wait(frame: &Frame) -> Result<c_int> {
    let condition = frame.handle::<SimpleHandle<sys::cw_condition>>(1)?;
    let mutex = frame.handle::<Mutex>(2)?;
    let wait = |condition| {
        mutex
            .0
            // SAFETY: both handles are open.
            .with(|mutex| unsafe { sys::cw_condition_wait(condition, mutex) })
    };
    match frame.as_task(|_| Ok(condition.0.with(wait)))? {
        sys::CW_ESTATE => Err(frame.misuse(NOT_HELD)),
        status => frame
            .after_wait(status)
            .and_then(|_| frame.push_results(true)),
    }
}
