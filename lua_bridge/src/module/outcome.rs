//! Results or an error that arrive later: what a future and a task handle are made of.

use crate::call::Wait;
use crate::frame::Frame;
use crate::state::{Anchor, Charge, Error, Result, error};
use crate::sys::{self, Owned};
use std::cell::{Cell, RefCell};
use std::ffi::c_int;
use std::ptr::null_mut;
use std::rc::Rc;

pub(super) struct Outcome {
    /// A channel that carries nothing, and is closed when the wait is over. A select can take it,
    /// and unlike a `cw_future`, which another thread might complete, it lets a deadlock be found.
    pub latch: Owned<sys::cw_chan>,
    result: RefCell<Option<Result<Rc<[Anchor]>>>>,
    discarded: Cell<bool>,
    /// What the error hook is told if the result is discarded before anyone has received it.
    unreported: Cell<Option<(Vec<u8>, Charge)>>,
    /// In its place, the key under which a strict run keeps the failure.
    strict_key: Cell<Option<u64>>,
}

impl Outcome {
    pub fn new(frame: &Frame) -> Result<Rc<Outcome>> {
        // SAFETY: `cw_chan_destroy` frees what `cw_chan_create` makes.
        let latch = unsafe { Owned::new(sys::cw_chan_destroy) };
        // SAFETY: `out` is valid for writing.
        frame.check_or_raise(unsafe { sys::cw_chan_create(latch.out(), 0, 0) })?;
        Ok(Rc::new(Outcome {
            latch,
            result: RefCell::default(),
            discarded: Cell::new(false),
            unreported: Cell::new(None),
            strict_key: Cell::new(None),
        }))
    }

    /// Stores the result, and wakes the waits. If nobody can receive a failure, it is reported.
    pub fn settle(&self, frame: &Frame, result: Result<Vec<Anchor>>) {
        if let Some(failure) = result.as_ref().err().filter(|error| error.is_failure()) {
            self.keep_for_report(frame, failure);
        }
        self.result.replace(Some(match result {
            // Raising it would tell the receiver that it was cancelled itself.
            Err(Error::Cancelled) => Err(Error::Failed(-sys::os::ECANCELED, None)),
            result => result.map(Rc::from),
        }));
        self.end_waits();
        if self.discarded.get() {
            self.discard();
        }
    }

    /// Describing the failure may run a script's code, which may discard this.
    fn keep_for_report(&self, frame: &Frame, failure: &Error) {
        let state = frame.state();
        self.strict_key
            .set(state.strict.keep_until_received(failure));
        if self.strict_key.get().is_none() {
            let mut text = frame.error_text(failure);
            text.truncate(error::MAX_REPORT);
            text.shrink_to_fit();
            let charge = Charge::regardless_of_limit(&state.quotas.memory, text.len());
            self.unreported.set(Some((text, charge)));
        }
    }

    /// Without a result, the waits fail with `CW_ECLOSED`.
    pub fn end_waits(&self) {
        // SAFETY: the channel lives until this is dropped.
        self.latch.with(|raw| unsafe { sys::cw_chan_close(raw) });
    }

    pub fn discard(&self) {
        self.discarded.set(true);
        self.result.take();
        self.end_waits();
        if let Some((text, _)) = self.unreported.take() {
            error::report(text);
        }
    }

    pub fn is_discarded(&self) -> bool {
        self.discarded.get()
    }

    /// Returns the results, or raises the error.
    pub fn receive(&self, frame: &Frame, may_wait: bool) -> Result<c_int> {
        let receive = if may_wait {
            sys::cw_chan_recv
        } else {
            sys::cw_chan_try_recv
        };
        // SAFETY: the channel lives until this is dropped, and its items have no size.
        let pass = || match self.latch.with(|raw| unsafe { receive(raw, null_mut()) }) {
            sys::CW_ECLOSED => 0,
            status => status,
        };
        frame.wait_if(may_wait, pass)?;
        self.push_results(frame)
    }

    /// Like `receive`, once the latch is closed.
    pub fn push_results(&self, frame: &Frame) -> Result<c_int> {
        self.unreported.take();
        if let Some(key) = self.strict_key.take() {
            frame.state().strict.forget(key);
        }
        let result = self.result.borrow().clone();
        let missing = || {
            let subject = (!self.discarded.get()).then(|| "promise".into());
            Err(Error::Failed(sys::CW_ECLOSED, subject))
        };
        frame.push_results(&result.unwrap_or_else(missing)?[..])
    }
}
