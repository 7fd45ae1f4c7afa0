//! `cw.channel`: a channel of Lua values. The core's channel carries each one's registry slot.

use crate::call::Wait;
use crate::frame::{Frame, Function};
use crate::handle::{Handle, Handles};
use crate::state::{Anchor, Charge, Registry, Result};
use crate::sys::{self, Owned};
use std::ffi::c_int;
use std::rc::Rc;

pub(super) const FUNCTIONS: &[Function] = &[Function::new("channel", channel)];

pub(super) struct Channel {
    pub raw: Owned<sys::cw_chan>,
    registry: Rc<Registry>,
    _buffer: Charge,
}

impl Handle for Channel {
    const NAME: &'static str = "channel";
    const METHODS: &'static [Function] = &[
        Function::new("recv", |frame| recv(frame, true)),
        Function::new("send", |frame| send(frame, true)),
        Function::new("try_recv", |frame| recv(frame, false)),
        Function::new("try_send", |frame| send(frame, false)),
    ];

    fn close(&self) {
        // SAFETY: the channel lives until this is dropped.
        self.raw.with(|raw| unsafe { sys::cw_chan_close(raw) });
    }

    /// A closed channel can still be drained, and refuses a send with a result.
    fn is_closed(&self) -> bool {
        false
    }
}

impl Channel {
    /// Takes a value with `receive`, one of the core's functions that do so.
    fn take(
        &self,
        value: &mut Option<Anchor>,
        receive: unsafe extern "C" fn(*mut sys::cw_chan, *mut std::ffi::c_void) -> c_int,
    ) -> c_int {
        let mut slot: c_int = 0;
        // SAFETY: the channel's items are slots.
        let status = self
            .raw
            .with(|raw| unsafe { receive(raw, (&raw mut slot).cast()) });
        // SAFETY: the sender gave the slot up.
        *value = (status == 0).then(|| unsafe { Anchor::from_slot(&self.registry, slot) });
        status
    }
}

impl Drop for Channel {
    fn drop(&mut self) {
        while self.take(&mut None, sys::cw_chan_try_recv) == 0 {}
    }
}

fn channel(frame: &Frame) -> Result<c_int> {
    let capacity = frame.optional(1, Frame::size)?.unwrap_or(0);
    let buffer = frame.hold(capacity.saturating_mul(size_of::<c_int>()))?;
    // SAFETY: `cw_chan_destroy` frees what `cw_chan_create` makes.
    let raw = unsafe { Owned::new(sys::cw_chan_destroy) };
    // SAFETY: `out` is valid for writing.
    let status = unsafe { sys::cw_chan_create(raw.out(), size_of::<c_int>(), capacity) };
    if status != 0 {
        return Err(frame.bad_argument(1, "not enough memory for this capacity"));
    }
    frame.return_handle(Channel {
        raw,
        registry: frame.state().registry.clone(),
        _buffer: buffer,
    })
}

fn send(frame: &Frame, may_wait: bool) -> Result<c_int> {
    let channel = frame.handle::<Channel>(1)?;
    let value = frame.anchor(frame.required(2)?)?;
    let send = if may_wait {
        sys::cw_chan_send
    } else {
        sys::cw_chan_try_send
    };
    frame.wait_if(may_wait, || {
        let slot = value.slot();
        // SAFETY: the channel's items are slots.
        let status = channel
            .raw
            .with(|raw| unsafe { send(raw, (&raw const slot).cast()) });
        if status == 0 {
            value.into_slot();
        }
        status
    })?;
    frame.push_results(true)
}

fn recv(frame: &Frame, may_wait: bool) -> Result<c_int> {
    let channel = frame.handle::<Channel>(1)?;
    let recv = if may_wait {
        sys::cw_chan_recv
    } else {
        sys::cw_chan_try_recv
    };
    let mut value = None;
    frame.wait_if(may_wait, || channel.take(&mut value, recv))?;
    frame.push_results(value.as_ref())
}
