//! `cw.rwlock`: a lock for many readers or one writer.

use super::lock::{self, Lock, Nothing};
use super::simple_handle::{self, Action, CoreObject, SimpleHandle};
use crate::frame::{Frame, Function, Push};
use crate::handle::Handles;
use crate::state::Result;
use crate::sys;
use std::ffi::c_int;

pub(super) const FUNCTIONS: &[Function] = &[Function::new("rwlock", rwlock)];

type RwLock = SimpleHandle<sys::cw_rwlock>;

#[derive(Clone, Copy, Default)]
pub(super) enum Access {
    #[default]
    Read,
    Write,
}

impl CoreObject for sys::cw_rwlock {
    const NAME: &'static str = "rwlock";
    const METHODS: &'static [Function] = &[
        Function::new("read", |frame| lock::acquire::<RwLock>(frame, true)),
        Function::new("try_read", |frame| lock::acquire::<RwLock>(frame, false)),
        Function::new("try_write", |frame| {
            lock::acquire_as::<RwLock>(frame, false, Access::Write)
        }),
        Function::new("unlock", unlock),
        Function::new("with_read", lock::with::<RwLock>),
        Function::new("with_write", |frame| {
            lock::with_as::<RwLock>(frame, Access::Write)
        }),
        Function::new("write", |frame| {
            lock::acquire_as::<RwLock>(frame, true, Access::Write)
        }),
    ];
    const FREE: Action<Self> = sys::cw_rwlock_destroy;
}

impl Lock for RwLock {
    type Token = Access;

    fn acquire(&self, may_wait: bool, access: &mut Access) -> c_int {
        self.apply(match (access, may_wait) {
            (Access::Read, true) => sys::cw_rwlock_read,
            (Access::Read, false) => sys::cw_rwlock_try_read,
            (Access::Write, true) => sys::cw_rwlock_write,
            (Access::Write, false) => sys::cw_rwlock_try_write,
        })
    }

    fn release(&self, _: Access) -> c_int {
        self.apply(sys::cw_rwlock_unlock)
    }

    fn item(&self, _: Access) -> impl Push {
        Nothing
    }
}

fn rwlock(frame: &Frame) -> Result<c_int> {
    // SAFETY: `out` is valid for writing.
    simple_handle::create(frame, |out| unsafe { sys::cw_rwlock_create(out) })
}

fn unlock(frame: &Frame) -> Result<c_int> {
    match frame.handle::<RwLock>(1)?.apply(sys::cw_rwlock_unlock) {
        sys::CW_ESTATE => Err(frame.misuse("this task does not hold the rwlock")),
        status => frame.check(status).and_then(|_| frame.push_results(true)),
    }
}
