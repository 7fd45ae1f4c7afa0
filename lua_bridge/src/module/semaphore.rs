//! `cw.semaphore`: a counting semaphore.

use super::lock::{self, Lock, Nothing};
use super::simple_handle::{self, Action, CoreObject, SimpleHandle};
use crate::frame::{Frame, Function, Push};
use crate::state::Result;
use crate::sys;
use std::ffi::c_int;

pub(super) const FUNCTIONS: &[Function] = &[Function::new("semaphore", semaphore)];

type Semaphore = SimpleHandle<sys::cw_semaphore>;

impl CoreObject for sys::cw_semaphore {
    const NAME: &'static str = "semaphore";
    const METHODS: &'static [Function] = &[
        Function::new("acquire", |frame| lock::acquire::<Semaphore>(frame, true)),
        Function::new("release", |frame| {
            simple_handle::call_action(frame, sys::cw_semaphore_release)
        }),
        Function::new("try_acquire", |frame| {
            lock::acquire::<Semaphore>(frame, false)
        }),
        Function::new("with", lock::with::<Semaphore>),
    ];
    const FREE: Action<Self> = sys::cw_semaphore_destroy;
}

impl Lock for Semaphore {
    type Token = ();

    const HAS_HOLDER: bool = false;

    fn acquire(&self, may_wait: bool, (): &mut ()) -> c_int {
        self.apply(if may_wait {
            sys::cw_semaphore_acquire
        } else {
            sys::cw_semaphore_try_acquire
        })
    }

    fn release(&self, (): ()) -> c_int {
        self.apply(sys::cw_semaphore_release)
    }

    fn item(&self, (): ()) -> impl Push {
        Nothing
    }
}

fn semaphore(frame: &Frame) -> Result<c_int> {
    let permits = frame.size(1)?;
    // SAFETY: `out` is valid for writing.
    simple_handle::create(frame, |out| unsafe {
        sys::cw_semaphore_create(out, permits)
    })
}
